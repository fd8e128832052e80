from collections.abc import Sequence
from uuid import UUID

from plans.actions.files import require_read
from plans.actions.lookup import find_run, find_upload
from plans.actions.refusals import invalid_on_fault
from plans.config import server_checks
from plans.config.limits import DEFAULT, Budget, checked_text
from plans.config.providers import has_model
from plans.config.services import default_tools, known_tools
from plans.engine.context import earlier_turns
from plans.engine.context.run import RunContext, offered_to
from plans.engine.core.transitions import Actor
from plans.engine.review import mending, previews, run_tools, steering
from plans.engine.review.editing import edit
from plans.engine.runs import lifecycle, revisions
from plans.errors import Conflict, Invalid, NotFound
from plans.language.continuity import with_confirms_settled
from plans.language.document import read_document
from plans.language.exploring import exploring_plan
from plans.language.inputs import with_input_values
from plans.language.validation import input_objections
from plans.language.values import JsonObject
from plans.language.wording import shorten, suggestion
from plans.llm.prices import in_nano
from plans.models import Access, Attachment, Goal, Plan, Policy, Run, StepRun, Upload
from plans.tools.analysis import availability as analysis_availability

_INHERITED = (
    *("goal", "goal_text", "strategy", "playbook_version", "replanning"),
    *("origin", "follows", "background", "earlier_tables"),
)


def start_run(
    actor: Actor,
    text: str,
    *,
    file_ids: Sequence[UUID | str] = (),
    tools: list[str] | None = None,
    plan: JsonObject | None = None,
    inputs: JsonObject | None = None,
    strategy: str = Run.Strategy.PLAN,
    budget: Budget = DEFAULT,
    look: bool = True,
    reason: str = "",
) -> Run:
    goal = Goal(owner=actor.user, text=text, tools=tools, strategy=strategy, look=look)
    goal.budget_nano, goal.budget_tokens = budget.nano, budget.tokens
    run = Run(goal=goal, goal_text=text, inputs=inputs or {}, strategy=strategy)
    return launch(actor, run, _attachments_for(actor, file_ids), plan, reason)


def start_draft(actor: Actor, goal: Goal, *, by_hand: bool = False) -> Run:
    plan: JsonObject | None = {"steps": []} if by_hand else None
    strategy = Run.Strategy.PLAN if by_hand else goal.strategy
    run = Run(goal=goal, goal_text=goal.text, strategy=strategy)
    if deleted := goal.files.exclude(deleted_at=None).first():
        raise Invalid(f"{deleted.name} has been deleted. Remove it from this goal to go on.")
    # A file that was shared when it was added to the draft may no longer be.
    attachments = _attachments_for(actor, [upload.id for upload in goal.files.all()])
    return launch(actor, run, attachments, plan)


def try_again(actor: Actor, run_id: UUID | str) -> Run:
    if not find_run(actor.user, run_id, Access.REVIEW).has_ended:
        raise Conflict("This run is still under way.")
    return fork_run(actor, run_id)


def fork_run(
    actor: Actor, run_id: UUID | str, from_step: str = "", inputs: JsonObject | None = None
) -> Run:
    """A new run of the same plan, up for review. With `from_step`, other results are reused."""
    source = find_run(actor.user, run_id, Access.OWN)
    if source.parent_id:
        raise Conflict("This is a sub-plan. Fork the run that it is part of.")
    step_ids = source.plan.graph if source.plan else {}
    if from_step and from_step not in step_ids:
        hint = suggestion(from_step, step_ids)
        raise Invalid(f"This run has no step `{shorten(from_step)}`. {hint}")
    fork = Run(forked_from=source, **{name: getattr(source, name) for name in _INHERITED})
    document = None
    if source.plan:
        document = _with_other_values(source, source.plan, inputs or {})
    else:
        fork.inputs = source.inputs | (inputs or {})
    reason = "Forked from an earlier run" if from_step else "Taken from an earlier run"
    return launch(actor, fork, _files_of(source), document, reason, from_step)


def follow_up(actor: Actor, run_id: UUID | str, text: str, in_place_of: Run | None = None) -> Run:
    """A linked run, whose planner is given this one's goal, answer, files and results.

    If it is asked `in_place_of` another follow-up, it has that one's files.
    """
    earlier = find_run(actor.user, run_id, Access.OWN)
    if not (earlier.has_ended and earlier.started_at) or earlier.parent_id:
        raise Conflict("Only a whole run that has been carried out can be followed up.")
    run = Run(goal=earlier.goal, goal_text=checked_text(text, "question"), follows=earlier)
    _require_model()
    with invalid_on_fault("The earlier results could not be handed on. "):
        earlier_turns.pass_to_follow_up(run, earlier)
    return launch(actor, run, _files_of(in_place_of or earlier), None)


def edit_plan(
    actor: Actor, run_id: UUID | str, base: int, document: JsonObject, reason: str = ""
) -> None:
    run = find_run(actor.user, run_id, Access.REVIEW)
    edit(run, base, document, actor, reason.replace("\0", ""))


def undo_edit(actor: Actor, run_id: UUID | str, base: int) -> None:
    """Undoing makes a new revision, so the trace keeps what was undone."""
    run = find_run(actor.user, run_id, Access.REVIEW)
    if not (target := revisions.undo_target(run)):
        raise Conflict("There is nothing to undo.")
    edit(run, base, target.document, actor, f"{revisions.UNDO} {target.revision}", again=True)


def mend_wording(
    actor: Actor, run_id: UUID | str, base: int, chosen: Sequence[int] | None = None
) -> None:
    mending.mend(find_run(actor.user, run_id, Access.REVIEW), base, actor, chosen)


def preview_plan(actor: Actor, run_id: UUID | str) -> list[StepRun]:
    """Wait for the automatic preview, and give what it ran."""
    return previews.wait_for_results(find_run(actor.user, run_id, Access.REVIEW), actor)


def start_preview(actor: Actor, run_id: UUID | str, is_full: bool) -> None:
    previews.request(find_run(actor.user, run_id, Access.REVIEW), actor, is_full)


def stop_planning(actor: Actor, run_id: UUID | str) -> None:
    steering.stop_planning(find_run(actor.user, run_id, Access.REVIEW), actor)


def recheck_plan(actor: Actor, run_id: UUID | str) -> None:
    revisions.recheck_open(find_run(actor.user, run_id, Access.REVIEW))


def cancel_run(actor: Actor, run_id: UUID | str) -> None:
    lifecycle.cancel(find_run(actor.user, run_id, Access.REVIEW), actor)


def pause_run(actor: Actor, run_id: UUID | str) -> None:
    steering.set_paused(find_run(actor.user, run_id, Access.REVIEW), actor, True)


def resume_run(actor: Actor, run_id: UUID | str) -> None:
    steering.set_paused(find_run(actor.user, run_id, Access.REVIEW), actor, False)


def request_replan(
    actor: Actor,
    run_id: UUID | str,
    *,
    comment: str = "",
    goal: str | None = None,
    file_ids: Sequence[UUID | str] = (),
) -> None:
    steering.request_replan(
        find_run(actor.user, run_id, Access.REVIEW),
        actor,
        checked_text(comment, "comment", required=False),
        "" if goal is None else checked_text(goal, "goal"),
        find_uploads(actor, file_ids),
    )


def add_tools(actor: Actor, run_id: UUID | str, names: list[str]) -> None:
    """Only the owner, who chose the run's tools, can widen them."""
    run = find_run(actor.user, run_id, Access.OWN)
    if not names:
        raise Invalid("Choose a tool to add.")
    run_tools.add(run, actor, _usable_tools(run, names))


def find_uploads(
    actor: Actor, file_ids: Sequence[UUID | str], with_unread: bool = False
) -> list[Upload]:
    try:
        uploads = [find_upload(actor.user, each, Access.REVIEW) for each in file_ids]
    except NotFound as missing:
        raise Invalid(str(missing)) from None
    if not with_unread:
        for upload in uploads:
            require_read(upload)
    return list(dict.fromkeys(uploads))


def launch(
    actor: Actor,
    run: Run,
    attachments: list[Attachment],
    plan: JsonObject | None,
    reason: str = "",
    from_step: str = "",
    occasion: lifecycle.Occasion | None = None,
) -> Run:
    """Check the unsaved `run`, and set it going towards its review."""
    run.owner, run.goal_text = actor.user, checked_text(run.goal_text, "goal")
    if server_checks.has_new_servers():
        server_checks.wait_for_new_servers(_tools_named(run.goal, plan))
    run.tools, policy = _usable_tools(run, run.goal.tools), Policy.in_force()
    nano, tokens = run.goal.budget_nano, run.goal.budget_tokens
    run.budget_nano = in_nano(policy.budget_usd) if nano is None else nano
    run.budget_tokens = policy.budget_tokens if tokens is None else tokens
    if plan is None:
        _require_model()
    if plan is None and run.strategy == Run.Strategy.REACT:
        tools = list(RunContext(run, attachments).situation().tools)
        plan, reason = exploring_plan(run.goal_text, tools), "Made for exploring"
    if plan is not None and run.goal._state.adding:
        _require_declared(plan, run.inputs)
    return lifecycle.create_run(run, attachments, plan, actor, reason, from_step, occasion)


def _tools_named(goal: Goal, plan: JsonObject | None) -> list[str] | None:
    if goal.tools is not None or plan is None:
        return goal.tools
    return [name for step in read_document(plan)[0].steps for name in step.tool_names]


def _require_declared(plan: JsonObject, inputs: JsonObject) -> None:
    document, _ = read_document(plan, max_steps=0)
    for _, objection in input_objections(document, inputs):
        raise Invalid(objection)


def _with_other_values(run: Run, plan: Plan, inputs: JsonObject) -> JsonObject:
    """As after any edit, a waiver lapses if its step reads a value that has changed."""
    if not inputs:
        return plan.document
    _require_declared(plan.document, inputs)
    changed = with_input_values(plan.document, inputs)
    return with_confirms_settled(plan.document, changed, RunContext(run).specs, by_model=False)


def _require_model() -> None:
    if not has_model():
        raise Invalid(
            "No planner model is set up. An admin can add one under Settings;"
            " until then, you can write a plan of tool steps yourself."
        )


def _attachments_for(actor: Actor, file_ids: Sequence[UUID | str]) -> list[Attachment]:
    return [Attachment(upload=upload) for upload in find_uploads(actor, file_ids)]


def _files_of(run: Run) -> list[Attachment]:
    """The run's files that its owner may still use."""
    usable = Upload.objects.visible_to(run.owner, Access.REVIEW)
    attached = RunContext(run).pinned_attachments().values()
    return [each for each in attached if usable.filter(pk=each.upload_id).exists()]


def _usable_tools(run: Run, names: list[str] | None) -> list[str]:
    analysis_availability.verdict()  # Only a self-test that has ended can offer that tool.
    available = offered_to(run)
    for name in names or ():
        if name in known_tools() and name not in available:
            raise Invalid(f"The tool {name} is not set up.")
        if name not in available:
            raise Invalid(f"There is no tool `{shorten(name)}`. {suggestion(name, available)}")
    return list(default_tools()) if names is None else [name for name in available if name in names]
