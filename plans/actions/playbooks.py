"""Saving a plan under a name, and running it again on other files and values."""

import re
from collections.abc import Mapping, Sequence
from uuid import UUID

from django.db import transaction
from django.utils import timezone

from plans.actions import runs
from plans.actions.lookup import find_run, one_of
from plans.actions.text import checked_text
from plans.engine.context import RunContext
from plans.engine.toolbox import available_tools, default_tools, known_specs
from plans.engine.transitions import Actor
from plans.errors import Conflict, Invalid, NotFound
from plans.language import parameters
from plans.language.document import read_document
from plans.language.validation import ID_PATTERN
from plans.language.values import JsonObject, dumps
from plans.language.wording import shorten, suggestion
from plans.models import Attachment, Goal, Playbook, PlaybookVersion, Run, Upload, User
from plans.tables import stand_ins

_LONGEST_NAME = 120


def find_playbook(user: User, playbook_id: UUID | str) -> Playbook:
    return one_of(Playbook.objects.visible_to(user), playbook_id, "playbook")


def find_version(user: User, playbook_id: UUID | str, number: int | None) -> PlaybookVersion:
    playbook = find_playbook(user, playbook_id)
    version = (
        playbook.latest() if number is None else playbook.versions.filter(number=number).first()
    )
    if version is None:
        raise NotFound(f"{playbook} has no version {number}.")
    return version


def plan_to_save(run: Run) -> JsonObject:
    """The run's own values become the defaults."""
    if not (run.plan and run.plan.parsed.steps):
        raise Conflict("This run has no plan to save yet.")
    document, declared = run.plan.document, run.plan.parsed.inputs
    given = {
        name: {**document["inputs"][name], "default": value}
        for name, value in run.inputs.items()
        if name in declared
    }
    return {**document, "inputs": document["inputs"] | given} if given else document


def save_playbook(
    user: User,
    run_id: UUID | str,
    name: str,
    *,
    goal: str | None = None,
    inputs: Mapping[str, parameters.Candidate] | None = None,
    replanning: bool | None = None,
) -> Playbook:
    """`inputs` are the values to turn into inputs, by the name that each is to have."""
    run, chosen = find_run(user, run_id), inputs or {}
    document = plan_to_save(run)
    for each in chosen:
        if not ID_PATTERN.fullmatch(each) or each in read_document(document, 0)[0].inputs:
            raise Invalid(
                f"“{shorten(each)}” must be a new name of lower-case letters, digits and _."
            )
    if chosen:
        document = parameters.with_inputs(document, known_specs(), chosen)
    text = parameters.described(run.goal_text if goal is None else goal, chosen)
    version = PlaybookVersion(goal=text, document=document, tables=_tables_read_by(run))
    return add_version(user, name, version, replanning)


def add_version(
    user: User, name: str, version: PlaybookVersion, replanning: bool | None
) -> Playbook:
    """To the person's playbook of that name, which is made if need be."""
    name, version.goal = _checked_name(name), checked_text(version.goal, "goal")
    with transaction.atomic():
        playbook, is_new = Playbook.objects.select_for_update().get_or_create(
            owner=user, name=name, deleted_at=None
        )
        if replanning is not None:
            playbook.replanning = replanning
            playbook.save()
        latest = None if is_new else playbook.latest()
        if not latest or _content(latest) != _content(version):
            version.playbook, version.author = playbook, user
            version.number = latest.number + 1 if latest else 1
            version.save()
    return playbook


def change_playbook(
    user: User, playbook_id: UUID | str, *, name: str | None = None, replanning: bool | None = None
) -> Playbook:
    """Runs that have begun keep the setting that they began with."""
    playbook = find_playbook(user, playbook_id)
    playbook.name = playbook.name if name is None else _checked_name(name)
    playbook.replanning = playbook.replanning if replanning is None else replanning
    if user.playbooks.filter(name=playbook.name, deleted_at=None).exclude(pk=playbook.pk):
        raise Invalid(f"Another of your playbooks is called {playbook}.")
    playbook.save()
    return playbook


def delete_playbook(user: User, playbook_id: UUID | str) -> None:
    playbook = find_playbook(user, playbook_id)
    playbook.deleted_at = timezone.now()
    playbook.save()


def run_playbook(
    actor: Actor,
    version: PlaybookVersion,
    *,
    inputs: JsonObject | None = None,
    file_ids: Sequence[UUID | str] = (),
    tables: Mapping[str, UUID | str] | None = None,
) -> Run:
    """`tables` says which file stands in for a table. The others are matched by their columns."""
    told = {name: runs.find_uploads(actor, [each])[0] for name, each in (tables or {}).items()}
    uploads = list(dict.fromkeys([*told.values(), *runs.find_uploads(actor, file_ids)]))
    named = {name for step in read_document(version.document)[0].steps for name in step.tool_names}
    extra = (named & available_tools().keys()) - default_tools().keys()
    goal = Goal(
        owner=actor.user, text=version.goal, tools=[*default_tools(), *extra] if extra else None
    )
    run = Run(goal=goal, goal_text=version.goal, inputs=inputs or {}, playbook_version=version)
    run.replanning = version.playbook.replanning
    attachments = _attachments(version, uploads, told)
    return runs.launch(actor, run, attachments, version.document, "From a playbook")


def _attachments(
    version: PlaybookVersion, uploads: list[Upload], told: Mapping[str, Upload]
) -> list[Attachment]:
    wanted = {table["name"]: table for table in version.tables}
    for name in told.keys() - wanted.keys():
        raise Invalid(f"The playbook has no table `{shorten(name)}`. {suggestion(name, wanted)}")
    offered = {(upload, table["name"]): table for upload in uploads for table in upload.tables}
    chosen: dict[str, tuple[Upload, str]] = {}
    for upload in dict.fromkeys(told.values()):
        own = {key: table for key, table in offered.items() if key[0] == upload}
        chosen |= stand_ins.match([wanted[n] for n in told if told[n] == upload], own)
    free = {key: table for key, table in offered.items() if key not in chosen.values()}
    chosen |= stand_ins.match([wanted[name] for name in wanted if name not in told], free)
    return [
        Attachment(upload=upload, aliases={own: n for n, (u, own) in chosen.items() if u == upload})
        for upload in uploads
    ]


def _tables_read_by(run: Run) -> list[JsonObject]:
    assert run.plan
    steps = [step for step in run.plan.parsed.steps if "sql_query" in step.tool_names]
    words = set(re.findall(r"\w+", " ".join(str(s.arguments.get("query")) for s in steps).lower()))
    reads_any = any(step.kind != "tool" for step in steps)
    return [
        stand_ins.outline(each)
        for each in RunContext(run).workspace.tables
        if reads_any or each.name in words
    ]


def _checked_name(name: str) -> str:
    name = " ".join(name.replace("\0", "").split())
    if not 0 < len(name) <= _LONGEST_NAME:
        raise Invalid(f"A playbook needs a name of at most {_LONGEST_NAME} characters.")
    return name


def _content(version: PlaybookVersion) -> str:
    return dumps([version.goal, version.document, version.tables], sort_keys=True)
