"""What a run has done so far: its results, its files, and the steps that can no longer change."""

from collections.abc import Iterable, Mapping
from uuid import UUID

from django.db.models import QuerySet

from plans.engine.core import steps
from plans.language.graph import ancestors
from plans.language.values import Json, JsonObject, to_text
from plans.language.wording import count, shorten
from plans.models import Attachment, Call, Decision, Run, StepRun
from plans.models.decision_kinds import OutcomeShown
from plans.models.prepared import prepared
from plans.roles.briefs.situation import Outcome
from plans.tools.base import Tool

Status = StepRun.Status
_MOST_ITEMS_NAMED = 5
_MOST_CALLS_TOLD = 30


def results(run: Run, step_ids: Iterable[str]) -> dict[str, JsonObject]:
    return {step_id: output for step_id in step_ids for (output,) in _output_of(run.id, step_id)}


def results_among(rows: QuerySet[StepRun], step_ids: Iterable[str]) -> dict[str, JsonObject]:
    """`results`, from the rows of a preview."""
    done = rows.filter(item_index=None, status=Status.SUCCEEDED, step_id__in=list(step_ids))
    return dict(done.values_list("step_id", "output"))


@prepared
def _output_of(run_id: UUID, step_id: str) -> QuerySet[StepRun, tuple[JsonObject]]:
    rows = StepRun.objects.steps().filter(run=run_id, step_id=step_id, status=Status.SUCCEEDED)
    return rows.order_by().values_list("output")


def succeeded_steps(run: Run) -> set[str]:
    return {
        row.step_id for row in step_rows_without_outputs(run.id) if row.status == Status.SUCCEEDED
    }


@prepared
def step_rows(run_id: UUID) -> QuerySet[StepRun]:
    return StepRun.objects.filter(run=run_id).steps()


@prepared
def step_rows_without_outputs(run_id: UUID) -> QuerySet[StepRun]:
    """Outputs can be large. Each is fetched if it is read."""
    return StepRun.objects.filter(run=run_id).steps().defer("output")


@prepared
def _possible_writes(run_id: UUID) -> QuerySet[Call]:
    return Call.objects.filter(run=run_id).possible_writes()


def files_made(run: Run) -> list[tuple[str, str]]:
    return steps.files_made_by(run.step_runs.filter(current=True).only("run", "reused"))


def files_in_reach(step_run: StepRun) -> list[tuple[str, str]]:
    """The name and checksum of each file made by this step and its ancestors."""
    before = ancestors(step_run.plan.graph, step_run.step_id)
    rows = step_run.peers().filter(step_id__in=before)
    return steps.files_made_by([*rows.only("reused"), step_run])


def locked_steps(run: Run) -> dict[str, str]:
    """The steps that a new revision may not change, each with the reason."""
    rows = run.step_runs.filter(current=True).defer("output")
    held = rows.filter(status=Status.PENDING, calls__is_write=True)
    reasons: dict[str, Iterable[StepRun]] = {
        "has a sub-plan under way": rows.filter(
            child__started_at__isnull=False, child__finished_at=None
        ),
        "is still running": rows.in_flight(),
        "has already succeeded": rows.steps().filter(status=Status.SUCCEEDED),
        "has made its write": filter(steps.write_made_by, held),
    }
    locked = {row.step_id: reason for reason, each in reasons.items() for row in each}
    for decision in run.decisions.open().filter(kind=Decision.Kind.OUTCOME):
        locked[decision.content_as(OutcomeShown).step] = "has a write in doubt"
    return locked


def outcomes(run: Run, tools: Mapping[str, Tool]) -> list[Outcome]:
    assert run.plan
    rows = {row.step_id: row for row in step_rows(run.id)}
    written = {c.step_id: c for c in _possible_writes(run.id) if c.went_through}
    found = []
    for step in run.plan.parsed.steps:
        row, tool = rows[step.id], tools.get(step.tool)
        reason = row.error["message"] if row.error else ""
        if step.for_each:
            reason = f"{reason} {_shortfall(row, tool)}"
        elif row.status == Status.SUCCEEDED:
            reason = caveat_of(row, tool) if tool else ""
        else:
            reason += _write_note(written.get(step.id))
        is_cut_short = step.traits.chooses_calls and row.status != Status.SUCCEEDED
        gathered = _gathered_by(row) if is_cut_short else []
        found.append(Outcome(step, row.status, row.output, reason.strip(), gathered))
    for step_id, call in written.items():
        if step_id not in rows and call.step_run:
            found.append(Outcome(call.step_run.step, "removed", None, _write_note(call).strip()))
    return found


def _gathered_by(row: StepRun) -> list[JsonObject]:
    """The last reads of an agent that failed, or of its loop's items that did."""
    failed = StepRun.objects.filter(
        run=row.run_id, step_id=row.step_id, current=True, status=Status.FAILED
    )
    reads = Call.objects.filter(
        job__step_run__in=failed, kind=Call.Kind.TOOL, status=Call.Status.SUCCEEDED, is_write=False
    )
    last = list(reads.order_by("-pk")[:_MOST_CALLS_TOLD])[::-1]
    return [{"tool": c.name, "arguments": c.request, "result": c.response} for c in last]


def caveat_of(row: StepRun, tool: Tool) -> str:
    """What a reader must know of a tool step that succeeded."""
    if tool.spec.makes_file:
        name = row.output["name"]
        if Attachment.objects.current().filter(run=row.run_id, is_replacement=True, name=name):
            return f"A person attached another {name}, which is used in place of this one."
    return tool.caveat(row.output)


def name_of(item: Json) -> str:
    """What a person knows a loop's item by: a row's first few values."""
    values = list(item.values())[:3] if isinstance(item, dict) else [item]
    return shorten(", ".join(map(to_text, values)))


def _write_note(write: Call | None) -> str:
    return f" Even so, its call of {write.name} had gone through." if write else ""


def _shortfall(row: StepRun, tool: Tool | None) -> str:
    """Describe the items that were not done in full. Blank if there are none."""
    if row.reused and row.output:
        kept, rest = len(row.output["items"]), len(row.output["failed"] + row.output["skipped"])
        if not rest:
            return ""
        return f"{kept} of {count(kept + rest, 'item')} succeeded in the earlier run."
    items = list(row.item_rows().order_by("item_index"))
    done = [each for each in items if each.status == Status.SUCCEEDED]
    notes = [
        f"Item {number} ({name_of(each.item)}): {shorten(note, 200)}"
        for number, each in enumerate(items, start=1)
        if (note := _note_on(each, tool))
    ]
    if len(done) == len(items) and not notes:
        return ""
    if len(notes) > _MOST_ITEMS_NAMED:
        notes = [*notes[:_MOST_ITEMS_NAMED], "…"]
    tally = f"{len(done)} of {count(len(items), 'item')} succeeded."
    return " ".join([tally, *notes])


def _note_on(item: StepRun, tool: Tool | None) -> str:
    if item.error:
        return item.error["message"]
    return tool.caveat(item.output) if tool and item.output else ""
