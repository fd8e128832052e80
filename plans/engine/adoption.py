"""Making an approved revision the one that runs, keeping all the work that still stands."""

from collections.abc import Collection

from django.conf import settings

from plans.engine import steps
from plans.engine.context import RunContext
from plans.engine.transitions import Transition
from plans.errors import Conflict, Invalid
from plans.language.continuity import altered_steps
from plans.language.values import JsonObject
from plans.language.wording import count
from plans.models import Job, Plan, StepRun

Status = StepRun.Status


def adopt(change: Transition, plan: Plan, pins: JsonObject, retry: Collection[str] = ()) -> None:
    """`retry` names failed steps to try again even though they have not changed."""
    run = change.run
    altered: set[str] = set()
    if run.started_at and run.plan:
        altered = altered_steps(run.plan.parsed, plan.parsed, run.inputs)
        # Validation said the same, but a step may have finished since.
        if clash := altered & RunContext(run).locked_steps().keys():
            raise Conflict(f"`{min(clash)}` has run meanwhile, and can no longer be changed.")
    rows = run.step_runs.filter(current=True).select_related("job").defer("output")
    kept = {row.step_id for row in rows if _survives(change, row, plan, altered, retry)}
    attempts = dict(run.step_runs.order_by("attempt").values_list("step_id", "attempt"))
    StepRun.objects.bulk_create(
        StepRun(run=run, plan=plan, step_id=step_id, attempt=attempts.get(step_id, 0) + 1)
        for step_id in plan.graph
        if step_id not in kept
    )
    if run.step_runs.count() > (limit := settings.PLANROOM_MAX_STEP_RUNS):
        raise Invalid(f"The plan would pass the limit of {count(limit, 'step run')}.")
    run.step_runs.filter(current=True, status=Status.PENDING).update(plan=plan)
    run.plan, run.pins, run.started_at = plan, pins, run.started_at or change.now
    release_hold(change)


def release_hold(change: Transition) -> None:
    run = change.run
    run.replan, run.proposal, run.paused, run.error = None, None, False, None


def _survives(
    change: Transition, row: StepRun, plan: Plan, altered: set[str], retry: Collection[str]
) -> bool:
    job: Job | None = getattr(row, "job", None)
    untouched = row.status == Status.PENDING and not (job and _has_begun(job))
    if untouched and row.step_id in plan.graph:
        return True
    # Skipped for a reason that a new approval sets aside.
    again = (row.error or {}).get("code") in ("dependency_skipped", "finished_early")
    again |= row.status == Status.FAILED and row.step_id in retry
    if row.step_id not in altered and not again:
        return True
    if row.status in StepRun.UNFINISHED:
        steps.move(change, row, Status.CANCELLED)
    if job:
        change.release(job)
    steps.retire(row)
    return False


def _has_begun(job: Job) -> bool:
    """A call made or a question asked belongs to the step as it was then."""
    return job.calls.exists() or job.decisions.exists()
