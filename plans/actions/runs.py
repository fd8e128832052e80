from collections.abc import Sequence
from uuid import UUID

from django.core.files.uploadedfile import UploadedFile

from plans.actions.files import upload_file
from plans.actions.lookup import find_run, find_upload
from plans.actions.text import checked_text
from plans.engine import lifecycle, review, steering
from plans.engine.endpoints import has_model
from plans.engine.toolbox import available_tools, default_tools, known_tools
from plans.engine.transitions import Actor
from plans.errors import Conflict, Invalid, NotFound
from plans.language.document import read_document
from plans.language.validation import input_objections
from plans.language.values import JsonObject
from plans.language.wording import shorten, suggestion
from plans.models import Goal, Run, Upload


def start_run(
    actor: Actor,
    text: str,
    *,
    file_ids: Sequence[UUID | str] = (),
    tools: list[str] | None = None,
    plan: JsonObject | None = None,
    inputs: JsonObject | None = None,
    reason: str = "",
) -> Run:
    goal = Goal(owner=actor.user, text=text, tools=tools)
    return _start(actor, goal, text, _uploads(actor, file_ids), plan, inputs or {}, reason)


def start_draft(actor: Actor, goal: Goal, *, by_hand: bool = False) -> Run:
    plan: JsonObject | None = {"steps": []} if by_hand else None
    return _start(actor, goal, goal.text, list(goal.files.all()), plan, {})


def try_again(actor: Actor, run_id: UUID | str) -> Run:
    """A new run of the same goal. A plan that exists is kept, and comes up for review again."""
    run = find_run(actor.user, run_id)
    if not run.has_ended:
        raise Conflict("This run is still under way.")
    document = run.plan.document if run.plan else None
    uploads = [upload for upload in run.uploads() if not upload.deleted_at]
    reason = "Taken from an earlier run"
    return _start(actor, run.goal, run.goal_text, uploads, document, run.inputs, reason)


def edit_plan(
    actor: Actor, run_id: UUID | str, base: int, document: JsonObject, reason: str = ""
) -> None:
    review.edit(find_run(actor.user, run_id), base, document, actor, reason.replace("\0", ""))


def recheck_plan(actor: Actor, run_id: UUID | str) -> None:
    steering.recheck(find_run(actor.user, run_id))


def cancel_run(actor: Actor, run_id: UUID | str) -> None:
    lifecycle.cancel(find_run(actor.user, run_id), actor)


def pause_run(actor: Actor, run_id: UUID | str) -> None:
    steering.set_paused(find_run(actor.user, run_id), actor, True)


def resume_run(actor: Actor, run_id: UUID | str) -> None:
    steering.set_paused(find_run(actor.user, run_id), actor, False)


def request_replan(
    actor: Actor,
    run_id: UUID | str,
    *,
    comment: str = "",
    goal: str | None = None,
    file_ids: Sequence[UUID | str] = (),
) -> None:
    steering.request_replan(
        find_run(actor.user, run_id),
        actor,
        checked_text(comment, "comment", required=False),
        "" if goal is None else checked_text(goal, "goal"),
        _uploads(actor, file_ids),
    )


def attach_file(actor: Actor, run_id: UUID | str, file: "UploadedFile[bytes]") -> None:
    run = find_run(actor.user, run_id)
    review.require_editable(run)
    steering.attach_files(run, actor, [upload_file(actor.user, file)])


def _uploads(actor: Actor, file_ids: Sequence[UUID | str]) -> list[Upload]:
    try:
        return list(dict.fromkeys(find_upload(actor.user, each) for each in file_ids))
    except NotFound as missing:
        raise Invalid(str(missing)) from None


def _start(
    actor: Actor,
    goal: Goal,
    text: str,
    uploads: list[Upload],
    plan: JsonObject | None,
    inputs: JsonObject,
    reason: str = "",
) -> Run:
    text, tools = checked_text(text, "goal"), _usable_tools(goal.tools)
    if plan is None and not has_model():
        raise Invalid(
            "No planner model is set up. An admin can add one under Settings;"
            " until then, you can write a plan of tool steps yourself."
        )
    if plan is not None and goal._state.adding:
        document, _ = read_document(plan, max_steps=0)
        for _, objection in input_objections(document, inputs):
            raise Invalid(objection)
    run = Run(goal=goal, owner=actor.user, goal_text=text, tools=tools, inputs=inputs)
    lifecycle.create_run(run, uploads, plan, actor, reason)
    return run


def _usable_tools(names: list[str] | None) -> list[str]:
    available = available_tools()
    for name in names or ():
        if name in known_tools() and name not in available:
            raise Invalid(f"The tool {name} is not set up.")
        if name not in available:
            raise Invalid(f"There is no tool `{shorten(name)}`. {suggestion(name, available)}")
    return list(default_tools()) if names is None else [name for name in available if name in names]
