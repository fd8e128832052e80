"""Making an approved revision the one that runs, keeping all the work that still stands."""

from collections.abc import Collection
from dataclasses import asdict
from uuid import UUID

from django.db.models import QuerySet

from plans.engine.context import estimates, progress
from plans.engine.context.run import RunContext
from plans.engine.context.step_bases import bases_of
from plans.engine.core import steps
from plans.engine.core.transitions import Transition
from plans.engine.runs import forks, lifecycle, previewed_results, previewing
from plans.errors import Conflict, Fault, Invalid
from plans.language.continuity import altered_steps
from plans.language.graph import ancestors
from plans.language.values import JsonObject
from plans.models import Job, Plan, Rehearsal, Run, StepRun
from plans.models.prepared import append, prepared

Status = StepRun.Status
_RECONSIDERED = ("dependency_skipped", "finished_early", steps.NOT_TAKEN)


def adopt(change: Transition, plan: Plan, pins: JsonObject, retry: Collection[str] = ()) -> None:
    """Make `plan` the run's plan. `retry` names unchanged failed steps to try again."""
    run = change.run
    if run.playbook_version_id and Rehearsal.objects.filter(run=run).exists():
        raise Conflict("This is only the preview for a standing approval, and cannot be run.")
    previewing.stop(change)
    altered = _altered(run, plan, retry)
    # Validation said the same, but a step may have finished since.
    if clash := altered and altered & progress.locked_steps(run).keys():
        assert run.plan
        title = run.plan.parsed.step(min(clash)).label
        raise Conflict(f"“{title}” has run meanwhile, and can no longer be changed.")
    latest = {row.step_id: row for row in _attempts(run.id)}
    rows = run.step_runs.steps().select_related("job").defer("output") if latest else []
    kept = {row.step_id for row in rows if _survives(change, row, plan, altered, retry)}
    afresh = (step_id for step_id in plan.graph if step_id not in kept)
    append([steps.successor(latest.get(step_id), run, plan, step_id) for step_id in afresh])
    try:
        steps.require_room(run, 0)
    except Fault as full:
        raise Invalid(f"The plan cannot be approved. {full.message}") from None
    if kept:
        run.step_runs.filter(current=True, status=Status.PENDING).update(plan=plan)
    run.plan, run.pins, run.started_at = plan, pins, run.started_at or change.now
    _offer_previewed_results(change, plan)
    run.estimate = asdict(estimates.estimate(run, plan).total)
    change.record("plan.adopted", revision=plan.revision, estimate=run.estimate)
    release_hold(change)


@prepared
def _attempts(run_id: UUID) -> QuerySet[StepRun]:
    """The run's own, at whole steps."""
    own = StepRun.objects.filter(run=run_id, item_index=None).exclude(origin=StepRun.Origin.PREVIEW)
    return own.order_by("attempt").defer("output")


def release_hold(change: Transition) -> None:
    run = change.run
    run.replan, run.proposal, run.paused, run.error = None, None, False, None


def rows_that_stand(run: Run, plan: Plan) -> list[StepRun]:
    """The steps that adopting `plan` now would not begin afresh."""
    retry = run.replan.failed_steps() if run.replan else []
    altered = _altered(run, plan, retry)
    rows = run.step_runs.steps().filter(step_id__in=plan.graph).select_related("job")
    return [
        row
        for row in rows.defer("output")
        if not _is_untouched(row) and _is_left_alone(row, altered, retry)
    ]


def _altered(run: Run, plan: Plan, retry: Collection[str]) -> set[str]:
    if run.plan is None:
        return set()
    if not run.started_at:
        return forks.made_stale(run.plan, plan)
    altered = altered_steps(run.plan.parsed, plan.parsed)
    # A loop past a failed step listed its items without that step's result.
    redone = altered | set(retry)
    loops = run.step_runs.steps().filter(job__state=Job.State.PARKED, step_id__in=plan.graph)
    return altered | {
        row.step_id
        for row in loops.exclude(step_id__in=progress.locked_steps(run)).defer("output")
        if redone & ancestors(plan.graph, row.step_id) and row.item_rows().exists()
    }


def _offer_previewed_results(change: Transition, plan: Plan) -> None:
    """Give each step that has not begun its basis, by which scheduling finds a result for it."""
    run = change.run
    if previewed_results.is_any_on_offer(run.id):
        previewed_results.forget_old_reads(change)
        bases = bases_of(plan, RunContext(run))
        pending = run.step_runs.steps().filter(status=Status.PENDING).select_related("job")
        untouched = list(filter(_is_untouched, pending.defer("output")))
        for row in untouched:
            row.basis = bases[row.step_id]
        StepRun.objects.bulk_update(untouched, ["basis"])


def _survives(
    change: Transition, row: StepRun, plan: Plan, altered: set[str], retry: Collection[str]
) -> bool:
    if _is_untouched(row) and row.step_id in plan.graph:
        return True
    if _is_left_alone(row, altered, retry):
        if _has_items_waiting(row):
            _resume_items(change, row, retry_failed=row.step_id in retry)
        return True
    give_up_on(change, row, Status.CANCELLED)
    row.item_rows().update(current=False)
    steps.retire(row)
    return False


def _is_untouched(row: StepRun) -> bool:
    job: Job | None = getattr(row, "job", None)
    return row.status == Status.PENDING and not (job and _has_begun(job))


def _has_items_waiting(row: StepRun) -> bool:
    job: Job | None = getattr(row, "job", None)
    return bool(job and job.state == Job.State.PARKED and job.payload)


def _is_left_alone(row: StepRun, altered: set[str], retry: Collection[str]) -> bool:
    if row.step_id in altered:
        return False
    # Skipped for a reason that a new approval sets aside.
    reconsidered = (
        row.status == Status.SKIPPED and row.error["code"] in _RECONSIDERED and not row.reused
    )
    retried = row.status == Status.FAILED and row.step_id in retry
    return _has_items_waiting(row) or not (reconsidered or retried)


def give_up_on(change: Transition, row: StepRun, status: Status, why: Fault | None = None) -> None:
    """Stop a step that has no call in flight, with its items or its sub-plan."""
    for item in row.item_rows().filter(status__in=StepRun.UNFINISHED).select_related("job"):
        if not steps.write_made_by(item):
            steps.abandon(change, item, status, why)
    for child in change.live_children():
        if child.run.parent_step_id == row.pk:
            lifecycle.end(child, Run.Status.CANCELLED)
    steps.abandon(change, row, status, why)


def _resume_items(change: Transition, row: StepRun, retry_failed: bool) -> None:
    """The step looks at its items again, and asks about those that are tried anew."""
    if retry_failed and (failed := list(row.item_rows().filter(status=Status.FAILED))):
        for item in failed:
            steps.next_attempt(item)
        # The next decision must list all that is unsent, or "send none" would not mean none.
        row.item_rows().unbegun().update(approval=None)
    if row.status != Status.PENDING:
        steps.move(change, row, Status.PENDING)


def _has_begun(job: Job) -> bool:
    """A call made, a question asked or items listed belong to the step as it was then."""
    return bool(job.payload) or job.calls.exists() or job.decisions.exists()
