"""Starting each step the moment its own dependencies have finished."""

from django.conf import settings

from plans.engine import budget, holds, replans, steps
from plans.engine.steps import NOT_TAKEN
from plans.engine.transitions import Transition
from plans.errors import Fault
from plans.language.graph import Graph
from plans.models import Job, Plan, StepRun

Status = StepRun.Status
_IDLE = (None, Job.State.PARKED)
_LOST = (Status.SKIPPED, Status.FAILED)


def advance(change: Transition) -> None:
    """Start whatever can start now, and set aside whatever may not. Safe to call at any time.

    It begins at the root, since a family of runs shares its holds and its limit on steps at once.
    """
    if not change.root.run.has_ended:
        budget.review(change.root)
        _advance(change.root)


def _advance(change: Transition) -> None:
    run = change.run
    if run.has_ended:
        return
    is_frozen = holds.is_frozen(change)
    if is_frozen or run.replan_id:
        holds.park_idle_jobs(change)
    if not is_frozen:
        for job in run.jobs.filter(state=Job.State.PARKED, step_run=None, awaits=None):
            change.enqueue(job)
        if run.replan_id:
            replans.proceed(change)
        elif run.started_at:
            _start_steps(change)
    for child in change.live_children():
        _advance(child)


def _start_steps(change: Transition) -> None:
    run = change.run
    graph = Plan.objects.values_list("graph", flat=True).get(pk=run.plan_id or 0)
    rows = list(run.step_runs.steps().values_list("step_id", "status", "job__state", "job__awaits"))
    status = {step_id: each for step_id, each, *_ in rows}
    _skip_dependents(change, graph, status)
    idle = {step_id for step_id, _, state, awaits in rows if state in _IDLE and not awaits}
    ready = [
        step_id
        for step_id, needs in graph.items()
        if step_id in idle
        and status[step_id] == Status.PENDING
        and not any(status[needed] in StepRun.UNFINISHED for needed in needs)
    ]
    looking_on = [step_id for step_id in idle if status[step_id] == Status.RUNNING]
    ready += [step_id for step_id in looking_on if not _is_outstanding(change, step_id)]
    # A step that waits for budget keeps its place, or every item would come to wait behind it.
    family = Job.objects.filter(run__root=run.root_id, kind=Job.Kind.STEP)
    busy = (family.active() | family.filter(state=Job.State.PARKED, awaits__isnull=False)).count()
    room = max(0, settings.PLANROOM_MAX_PARALLEL_STEPS - busy)
    due = list(run.step_runs.steps().filter(step_id__in=ready[:room]).select_related("job"))
    items = run.step_runs.items().filter(step_id__in=looking_on, status=Status.PENDING)
    items = items.exclude(job__state__in=(Job.State.READY, Job.State.RUNNING))
    items = items.filter(job__awaits=None)
    due += items.order_by("item_index").select_related("job")[: room - len(due)]
    for row in due:
        # A step that waited carries on in the job that holds its calls.
        parked = getattr(row, "job", None)
        change.enqueue(parked or Job(run=run, kind=Job.Kind.STEP, step_run=row))
    at_work = run.jobs.active() | run.jobs.filter(state=Job.State.PARKED, kind=Job.Kind.FINALIZE)
    if not (any(each in StepRun.UNFINISHED for each in status.values()) or at_work):
        change.enqueue(Job(run=run, kind=Job.Kind.FINALIZE))


def _is_outstanding(change: Transition, step_id: str) -> bool:
    """Whether the step's items, or its sub-plan, have yet to finish."""
    items = change.run.step_runs.items().filter(step_id=step_id, status__in=StepRun.UNFINISHED)
    children = (child.run.parent_step for child in change.live_children())
    return items.exists() or any(row and row.step_id == step_id for row in children)


def _skip_dependents(change: Transition, graph: Graph, status: dict[str, str]) -> None:
    """A step that is still failed while nothing holds the run is one that the run goes on past."""
    while blocked := [each for each in graph if _is_blocked(change, each, graph[each], status)]:
        rows = change.run.step_runs.steps().select_related("job").defer("output")
        for row in rows.filter(step_id__in=blocked):
            lost = rows.filter(step_id__in=graph[row.step_id], status__in=_LOST)
            # A branch that was not taken is no fault, so any other cause is named first.
            cause = min(lost, key=lambda each: each.error["code"] == NOT_TAKEN)
            fate = "failed" if cause.status == Status.FAILED else "was skipped"
            code = NOT_TAKEN if cause.error["code"] == NOT_TAKEN else "dependency_skipped"
            why = Fault(code, f"It needs “{cause.step.title}”, which {fate}.")
            steps.abandon(change, row, Status.SKIPPED, why)
            status[row.step_id] = Status.SKIPPED


def _is_blocked(change: Transition, step_id: str, needs: list[str], status: dict[str, str]) -> bool:
    lost = [status[needed] in _LOST for needed in needs]
    if status[step_id] != Status.PENDING or not any(lost):
        return False
    assert change.run.plan
    return all(lost) or change.run.plan.step(step_id).join == "all"
