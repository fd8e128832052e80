"""Starting each step the moment its own dependencies have finished."""

from django.conf import settings

from plans.engine import steps
from plans.engine.transitions import Transition
from plans.errors import Fault
from plans.models import Job, Plan, StepRun

Status = StepRun.Status


def advance(change: Transition) -> None:
    """Start whatever can start now. Safe to call at any time."""
    run = change.run
    if run.has_ended or not run.started_at:
        return
    graph = Plan.objects.values_list("graph", flat=True).get(pk=run.plan_id or 0)
    current = run.step_runs.filter(current=True)
    status = dict(current.values_list("step_id", "status"))
    _skip_dependents(change, graph, status)
    busy = set(run.jobs.active().values_list("step_run__step_id", flat=True))
    ready = [
        step_id
        for step_id, needs in graph.items()
        if status[step_id] == Status.PENDING
        and step_id not in busy
        and all(status[needed] == Status.SUCCEEDED for needed in needs)
    ]
    room = max(0, settings.PLANROOM_MAX_PARALLEL_STEPS - len(busy))
    for step_run in current.filter(step_id__in=ready[:room]).select_related("job"):
        # A step that waited for a person carries on in the job that holds its calls.
        parked = getattr(step_run, "job", None)
        change.enqueue(parked or Job(run=run, kind=Job.Kind.STEP, step_run=step_run))
    if not busy and not any(each in StepRun.UNFINISHED for each in status.values()):
        change.enqueue(Job(run=run, kind=Job.Kind.FINALIZE))


def _skip_dependents(
    change: Transition, graph: dict[str, list[str]], status: dict[str, str]
) -> None:
    while blocked := {
        step_id: needed
        for step_id, needs in graph.items()
        if status[step_id] == Status.PENDING
        for needed in needs
        if status[needed] == Status.SKIPPED
    }:
        for step_run in change.run.step_runs.filter(current=True, step_id__in=blocked):
            title = step_run.plan.step(blocked[step_run.step_id]).title
            why = Fault("dependency_skipped", f"It needs “{title}”, which was skipped.")
            steps.move(change, step_run, Status.SKIPPED, why)
            status[step_run.step_id] = Status.SKIPPED
