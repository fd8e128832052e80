"""Changes to one step's row, each with its event."""

from collections.abc import Iterable
from typing import Any
from uuid import UUID

from django.conf import settings
from django.db.models import Count, F, Q, QuerySet

from plans.engine.core import seals
from plans.engine.core.transitions import Transition
from plans.errors import Fault
from plans.language.values import Json, JsonObject
from plans.language.wording import count
from plans.models import Call, Plan, Run, StepRun
from plans.models.prepared import prepared, store
from plans.tools.services import digest_of

Status = StepRun.Status
# Why a step was skipped, when that is just what the plan meant.
NOT_TAKEN = "branch_not_taken"
# Why a step was skipped by a person, who would not expect it to come back unasked.
DECIDED = ("rejected", "outcome_unknown")


def move(change: Transition, step_run: StepRun, status: Status, why: Fault | None = None) -> None:
    step_run.status = status
    step_run.error = why.as_json() if why else None
    if status == Status.RUNNING:
        step_run.started_at = step_run.started_at or change.now
    if status not in StepRun.UNFINISHED:
        step_run.finished_at = change.now
    else:
        step_run.finished_at = None
    store(step_run, "status", "error", "started_at", "finished_at")
    details: JsonObject = {"error": step_run.error} if why else {}
    if step_run.is_item:
        details["index"] = step_run.item_index
    event = f"{'item' if step_run.is_item else 'step'}.{status}"
    record(change, step_run, event, seals_of([step_run]), attempt=step_run.attempt, **details)


def record(
    change: Transition, row: StepRun, event: str, seals: dict[str, str] | None = None, **data: Json
) -> None:
    """A preview's events are named apart, since the run's own steps have not moved."""
    change.record(f"preview.{event}" if row.is_preview else event, row.step_id, seals, **data)


def seals_of(rows: Iterable[StepRun]) -> dict[str, str]:
    sealed = (seals.seal("output", row) for row in rows if row.output is not None)
    return {name: digest for each in sealed for name, digest in each.items()}


def keep_output(step_run: StepRun, output: JsonObject) -> None:
    step_run.output = output
    if step_run.work_key:
        step_run.digest = digest_of(output)
    store(step_run, "output", "digest", "work_key")


def retire(step_run: StepRun) -> None:
    step_run.current, step_run.preview = False, None
    step_run.save(update_fields=["current", "preview"])


def next_attempt(step_run: StepRun, approval: JsonObject | None = None) -> StepRun:
    preview = step_run.preview
    retire(step_run)
    return StepRun.objects.create(
        current=not step_run.is_preview,
        origin=StepRun.Origin.PREVIEW if step_run.is_preview else StepRun.Origin.RUN,
        preview=preview,
        work_key=step_run.work_key,
        shown_writes=step_run.shown_writes,
        run_id=step_run.run_id,
        plan_id=step_run.plan_id,
        step_id=step_run.step_id,
        item_index=step_run.item_index,
        attempt=step_run.attempt + 1,
        error=step_run.error,
        approval=approval,
        boxed_item=step_run.boxed_item,
        item_digest=step_run.item_digest,
        work_digest=step_run.work_digest,
    )


def successor(earlier: StepRun | None, run: Run, plan: Plan, step_id: str) -> StepRun:
    """An unsaved row that begins a step afresh. What was ticked of its writes still holds."""
    row = StepRun(run=run, plan=plan, step_id=step_id)
    if earlier:
        row.attempt, row.shown_writes = earlier.attempt + 1, earlier.shown_writes
    return row


def reuse(original: StepRun, row: StepRun) -> StepRun:
    """Give the unsaved `row` the result of `original`."""
    row.status, row.output, row.error = original.status, original.output, original.error
    row.started_at, row.finished_at = original.started_at, original.finished_at
    rows = [original] if original.is_item else [*original.item_rows(), original]
    row.unchecked = unchecked_in(rows) or None
    row.reused = original.reused or {"run": str(original.run_id), "files": files_made_by(rows)}
    return row


def unchecked_in(rows: Iterable[StepRun]) -> list[JsonObject]:
    """The findings about the documents of a step and its items, each document once."""
    return list({each["file"]: each for row in rows for each in row.unchecked or ()}.values())


def files_made_by(rows: Iterable[StepRun]) -> list[tuple[str, str]]:
    """The name and checksum of each file made, oldest first. Of an agent's, the last of a name."""
    rows = list(rows)
    taken_over = [(name, sha) for row in rows if row.reused for name, sha in row.reused["files"]]
    made = Call.objects.filter(job__step_run__in=rows).files_by_job()
    latest = {(job, name): checksum for job, name, checksum in made}
    return taken_over + [(name, checksum) for (_, name), checksum in latest.items()]


def require_room(run: Run, more: int) -> None:
    limit = settings.PLANROOM_MAX_STEP_RUNS
    if sum(rows for _, rows in _rows_by_run(run.root_id)) + more > limit:
        raise Fault("step_run_limit", f"It would pass the limit of {count(limit, 'step run')}.")


@prepared
def _rows_by_run(root_id: UUID) -> QuerySet[StepRun, Any]:
    # Earlier previews do not count, or a plan that is edited often would use up its run's room.
    is_shown = Q(preview__isnull=False, preview=F("run__preview"))
    rows = StepRun.objects.filter(~Q(origin=StepRun.Origin.PREVIEW) | is_shown, run__root=root_id)
    return rows.order_by().values_list("run").annotate(Count("id"))


def abandon(change: Transition, step_run: StepRun, status: Status, why: Fault | None) -> None:
    if step_run.status in StepRun.UNFINISHED:
        move(change, step_run, status, why)
    if job := getattr(step_run, "job", None):
        change.release(job)


def write_made_by(step_run: StepRun) -> Call | None:
    """The write that a tool step has made, if any. A hold can come before the step is closed."""
    made = [call for call in step_run.calls.filter(is_write=True) if call.went_through]
    return made[0] if made and step_run.step.traits.calls_one_tool else None


def close_unfinished(change: Transition, step_run: StepRun) -> None:
    """Close a step that its run has ended without."""
    if call := write_made_by(step_run):
        keep_output(step_run, call.response)
    move(change, step_run, Status.SUCCEEDED if call else Status.CANCELLED)
