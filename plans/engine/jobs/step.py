"""Running one step, or one item of it."""

from collections.abc import Callable
from importlib import import_module

from django.conf import settings

from plans.engine.calls.tool import require_within_limit
from plans.engine.context import preview_rules
from plans.engine.context.attempt import Attempt, is_true, surprise_in
from plans.engine.core import database, steps
from plans.engine.core.leases import Lease
from plans.engine.core.transitions import Transition
from plans.engine.jobs.kinds import for_each, tool
from plans.engine.runs import failures
from plans.engine.runs.scheduling import advancing_under
from plans.engine.writes import previewed
from plans.errors import Fault
from plans.language.expressions import ExpressionError
from plans.language.kinds import KINDS
from plans.language.values import JsonObject
from plans.language.wording import megabytes, shorten
from plans.models import Job, Preview, Run, StepRun

# Each gives the step's output, or raises `Parked` to be called again later.
_BY_KIND: dict[str, Callable[[Attempt], JsonObject]] = {
    name: import_module(f"plans.engine.jobs.kinds.{name}").work for name in KINDS
}


def work(lease: Lease) -> None:
    attempt = Attempt(lease)
    step, row = attempt.step, attempt.row
    gathers = bool(step.for_each) and not row.is_item
    try:
        if step.when and not row.is_item and not is_true(step, "when", attempt.names):
            _skip(attempt)
            return
        if row.is_preview and _writes(attempt):
            previewed.propose(attempt, _rows_that_would_write(attempt))
            return
        output = (for_each.work if gathers else _BY_KIND[step.traits.name])(attempt)
    except ExpressionError as error:
        raise Fault("expression_error", str(error)) from None
    # Each item has been checked and counted by itself.
    size = 0 if gathers else require_within_limit(output)
    surprise = None if gathers else _surprise(attempt, output)
    # Writes and model replies are on disk already. A surprise may end the run, and must be too.
    with database.repeatable(when=not surprise), advancing_under(lease) as change:
        _count_output(change, row, size)
        steps.keep_output(row, output)
        if surprise:
            give_up(change, lease.job, surprise)
        else:
            steps.move(change, row, StepRun.Status.SUCCEEDED)
            change.release(lease.job)


def _writes(attempt: Attempt) -> bool:
    tools = {name: tool.spec for name, tool in attempt.context.tools.items()}
    return preview_rules.writes(attempt.step, tools)


def _rows_that_would_write(attempt: Attempt) -> list[StepRun]:
    if not attempt.step.for_each:
        tool.prepared_call(attempt)
        return [attempt.row]
    rows, faults = for_each.plan_items(attempt)
    if faults and attempt.step.on_failure != "continue":
        row, fault = faults[0]
        raise Fault(fault.code, f"{row.item_label}: {fault.message}")
    return [row for row in rows if not row.reused]


def _surprise(attempt: Attempt, output: JsonObject) -> Fault | None:
    step = attempt.step
    if attempt.row.is_sample and not attempt.row.is_item:
        return None  # A check is about all the rows.
    if step.traits.adds_columns:
        if attempt.row.is_item:
            return None  # The check is about the whole table.
        if output["failed"] and step.on_failure != "continue":
            return Fault("surprise", output["note"])
    return surprise_in(step, attempt.context.readable(output), attempt.names)


def give_up(change: Transition, job: Job, fault: Fault) -> None:
    assert job.step_run
    steps.move(change, job.step_run, failures.status_after(fault), fault)
    change.release(job)
    failures.escalate(change, job.step_run, fault)


def _skip(attempt: Attempt) -> None:
    why = Fault(steps.NOT_TAKEN, f"It runs only if `{shorten(attempt.step.when, 200)}`.")
    with advancing_under(attempt.lease) as change:
        steps.move(change, attempt.row, StepRun.Status.SKIPPED, why)
        change.release(attempt.job)


def _count_output(change: Transition, row: StepRun, size: int) -> None:
    """A preview counts for itself, or a plan that is edited often would use up its run's room."""
    total: Run | Preview = change.root.run
    if row.is_preview and change.run.preview:
        total = change.run.preview
        Preview.objects.filter(pk=total.pk).update(output_bytes=total.output_bytes + size)
    total.output_bytes += size
    if total.output_bytes > (limit := settings.PLANROOM_MAX_RUN_OUTPUT_BYTES):
        message = f"The run's results together are over the limit of {megabytes(limit)}."
        raise Fault("output_too_large", message)
