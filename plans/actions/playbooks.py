"""Saving a plan under a name, and running it again on other files and values."""

from collections.abc import Mapping, Sequence
from copy import copy
from functools import partial
from uuid import UUID

from django.db import transaction
from django.utils import timezone

from plans.actions import playbook_readings, runs
from plans.actions.files import require_read
from plans.actions.lookup import find_playbook, find_run
from plans.config.limits import checked_text
from plans.config.services import available_tools, default_tools, known_specs
from plans.engine.context.file_readers import names_table
from plans.engine.context.run import RunContext
from plans.engine.context.standalone import Standalone, standalone_plan
from plans.engine.core.transitions import Actor
from plans.errors import Conflict, Invalid, NotFound
from plans.language import parameters
from plans.language.continuity import without_waivers
from plans.language.document import read_document
from plans.language.filling import filled_description
from plans.language.following import following_inputs
from plans.language.problems import errors
from plans.language.validation import ID_PATTERN
from plans.language.values import JsonObject, dumps
from plans.language.wording import shorten, suggestion
from plans.models import (
    Access,
    Attachment,
    Goal,
    Plan,
    Playbook,
    PlaybookVersion,
    Run,
    Upload,
    User,
)
from plans.tables import matching
from plans.tables.schema import AttachedTable

REASON = "From a playbook"
_LONGEST_NAME = 120


def find_version(user: User, playbook_id: UUID | str, number: int | None) -> PlaybookVersion:
    playbook = find_playbook(user, playbook_id)
    if number is None:
        return playbook.latest()
    version = playbook.versions.filter(number=number).first()
    if version is None:
        raise NotFound(f"{playbook} has no version {number}.")
    return version


def plan_to_save(run: Run) -> Standalone:
    if not (run.plan and run.plan.parsed.steps):
        raise Conflict("This run has no plan to save yet.")
    return standalone_plan(run)


def _goal_to_save(run: Run, text: str) -> str:
    """If `text` is the playbook's own goal filled in, that is kept, with its references."""
    version = run.playbook_version
    if version and filled_description(version.goal, run.input_values()) == text:
        return version.goal
    return text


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
    run, chosen = find_run(user, run_id, Access.OWN), inputs or {}
    saved = plan_to_save(run)
    document = saved.document
    # As for a new run, which has no earlier turns, and no step that is locked for having succeeded.
    context = RunContext(copy(run))
    context.run.started_at, context.run.earlier_tables = None, []
    if saved.carried and (found := errors(context.analyse(document, Plan.Source.PERSON).problems)):
        raise Invalid(f"With the steps of earlier turns, this plan has an error. {found[0]}")
    for each in chosen:
        if not ID_PATTERN.fullmatch(each) or each in read_document(document, 0)[0].inputs:
            raise Invalid(
                f"“{shorten(each)}” must be a new name of lower-case letters, digits and _."
            )
    if chosen:
        before = errors(context.analyse(document, Plan.Source.PERSON).problems)
        # A waiver was given for the values that stood there.
        document = without_waivers(parameters.with_inputs(document, known_specs(), chosen))
        after = errors(context.analyse(document, Plan.Source.PERSON).problems)
        if after and not before:
            raise Invalid(f"One of those values cannot be an input. {after[0]}")
    if run.parent_id and _reads_its_parents_results(run, document):
        raise Invalid("This plan reads an earlier run's results, which a playbook would not have.")
    read = _tables_read_by(document, context)
    text = _goal_to_save(run, run.goal_text if goal is None else checked_text(goal, "goal"))
    document, text = following_inputs(document, text, known_specs())
    version = PlaybookVersion(goal=text, document=document, strategy=run.strategy, source=run)
    version.source_goal_id = run.goal_id
    version.tables = list(map(matching.outline, read))
    attachments = list(RunContext(run).attachments.values())
    version.readings = playbook_readings.saved_readings(attachments, read)
    return add_version(user, name, version, replanning)


def add_version(
    user: User, name: str, version: PlaybookVersion, replanning: bool | None
) -> Playbook:
    """Add a version to the person's playbook of that name, which is made if need be."""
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
    """Rename a playbook or set its replanning. Runs that have begun keep their own setting."""
    playbook = find_playbook(user, playbook_id, Access.OWN)
    playbook.name = playbook.name if name is None else _checked_name(name)
    playbook.replanning = playbook.replanning if replanning is None else replanning
    if user.playbooks.filter(name=playbook.name, deleted_at=None).exclude(pk=playbook.pk):
        raise Invalid(f"Another of your playbooks is called {playbook}.")
    playbook.save()
    return playbook


def delete_playbook(user: User, playbook_id: UUID | str) -> None:
    playbook = find_playbook(user, playbook_id, Access.OWN)
    playbook.deleted_at = timezone.now()
    playbook.save()


def run_playbook(
    actor: Actor,
    version: PlaybookVersion,
    *,
    inputs: JsonObject | None = None,
    file_ids: Sequence[UUID | str] = (),
    tables: Mapping[str, UUID | str] | None = None,
    look: bool = True,
) -> Run:
    """`tables` gives a table's stand-in: a file's id, with `/NAME` for one of several sheets.

    The others are matched by their columns.
    """
    run, attachments, document = prepare_run(actor, version, inputs, file_ids, tables, look)
    return runs.launch(actor, run, attachments, document, REASON)


def prepare_run(
    actor: Actor,
    version: PlaybookVersion,
    inputs: JsonObject | None,
    file_ids: Sequence[UUID | str],
    tables: Mapping[str, UUID | str] | None,
    look: bool = True,
) -> tuple[Run, list[Attachment], JsonObject]:
    """The unsaved run, with its files and its plan."""
    find_playbook(actor.user, version.playbook_id, Access.REVIEW)
    given = {name: str(each).partition("/") for name, each in (tables or {}).items()}
    find = partial(runs.find_uploads, actor, with_unread=True)
    told = {name: (find([key])[0], own) for name, (key, _, own) in given.items()}
    uploads = list(dict.fromkeys([*(upload for upload, _ in told.values()), *find(file_ids)]))
    named = {name for step in read_document(version.document)[0].steps for name in step.tool_names}
    extra = (named & available_tools().keys()) - default_tools().keys()
    goal = Goal(
        owner=actor.user,
        text=version.goal,
        tools=[*default_tools(), *extra] if extra else None,
        look=look,
    )
    run = Run(goal=goal, goal_text=version.goal, inputs=inputs or {}, playbook_version=version)
    run.replanning, run.strategy = version.playbook.replanning, version.strategy
    values = read_document(version.document, 0)[0].input_values() | run.inputs
    run.goal_text = filled_description(version.goal, values)
    attachments = _attachments_as_chosen(actor.user, version, uploads, told)
    # A waiver is one person's own.
    is_theirs = version.author_id == actor.user.pk
    document = version.document if is_theirs else without_waivers(version.document)
    return run, attachments, document


def _attachments_as_chosen(
    user: User, version: PlaybookVersion, uploads: list[Upload], told: playbook_readings.StandIns
) -> list[Attachment]:
    """The files are read with the playbook's choices, and then matched to its tables again."""
    stand_ins = dict(told)
    for attachment in _attachments(version, uploads, told):
        stand_ins |= {name: (attachment.upload, own) for own, name in attachment.aliases.items()}
    read = playbook_readings.with_choices(user, version, uploads, stand_ins)
    for upload in read.values():
        require_read(upload)
    told = {name: (read[upload], own) for name, (upload, own) in told.items()}
    return _attachments(version, list(dict.fromkeys(read.values())), told)


def _attachments(
    version: PlaybookVersion, uploads: list[Upload], told: Mapping[str, tuple[Upload, str]]
) -> list[Attachment]:
    wanted = {table["name"]: table for table in version.tables}
    for name in told.keys() - wanted.keys():
        raise Invalid(f"The playbook has no table `{shorten(name)}`. {suggestion(name, wanted)}")
    offered = {(upload, table["name"]): table for upload in uploads for table in upload.tables}
    chosen = {name: key for name, key in told.items() if key[1]}
    for upload, sheet in set(chosen.values()) - offered.keys():
        raise Invalid(f"{upload} has no table `{shorten(sheet)}`.")
    for upload in uploads:
        own = {
            k: table for k, table in offered.items() if k[0] == upload and k not in chosen.values()
        }
        chosen |= matching.match([wanted[n] for n in told if told[n] == (upload, "")], own)
    free = {key: table for key, table in offered.items() if key not in chosen.values()}
    chosen |= matching.match([wanted[name] for name in wanted if name not in told], free)
    return [
        Attachment(upload=upload, aliases={own: n for n, (u, own) in chosen.items() if u == upload})
        for upload in uploads
    ]


def _reads_its_parents_results(run: Run, document: JsonObject) -> bool:
    read = _tables_read_by(document, RunContext(run))
    return any(each.database == str(run.earlier_database) for each in read)


def _tables_read_by(document: JsonObject, context: RunContext) -> list[AttachedTable]:
    planned = read_document(document)[0].steps
    readers = {name: spec.table_reader for name, spec in known_specs().items() if spec.table_reader}
    steps = [step for step in planned if readers.keys() & step.tool_names]
    tables = list(context.workspace.tables)
    if not all(step.traits.calls_one_tool for step in steps):
        return tables  # A model writes the queries, so any table may be read.
    code = " ".join(str(step.arguments.get(readers[step.tool])) for step in steps)
    named = [step.table.lower() for step in planned]
    return [each for each in tables if each.name in named or names_table(code, each.name)]


def _checked_name(name: str) -> str:
    name = " ".join(name.replace("\0", "").split())
    if not 0 < len(name) <= _LONGEST_NAME:
        raise Invalid(f"A playbook needs a name of at most {_LONGEST_NAME} characters.")
    return name


def _content(version: PlaybookVersion) -> str:
    parts = [version.goal, version.document, version.tables, version.readings, version.strategy]
    return dumps(parts, sort_keys=True)
