"""Starting each step the moment its own dependencies have finished."""

from django.conf import settings

from plans.engine import holds, replans, steps
from plans.engine.transitions import Transition
from plans.errors import Fault
from plans.language.graph import Graph
from plans.models import Job, Plan, StepRun

Status = StepRun.Status


def advance(change: Transition) -> None:
    """Start whatever can start now, and set aside whatever may not. Safe to call at any time."""
    run = change.run
    if run.has_ended:
        return
    if run.paused or run.replan_id:
        holds.park_idle_jobs(change)
    if run.paused:
        return
    for job in run.jobs.filter(state=Job.State.PARKED, step_run=None):
        change.enqueue(job)
    if run.replan_id:
        replans.proceed(change)
    elif run.started_at:
        _start_steps(change)


def _start_steps(change: Transition) -> None:
    run = change.run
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


def _skip_dependents(change: Transition, graph: Graph, status: dict[str, str]) -> None:
    """A step that is still failed while nothing holds the run is one that the run goes on past."""
    while blocked := {
        step_id: needed
        for step_id, needs in graph.items()
        if status[step_id] == Status.PENDING
        for needed in needs
        if status[needed] in (Status.SKIPPED, Status.FAILED)
    }:
        for step_run in change.run.step_runs.filter(current=True, step_id__in=blocked):
            needed = blocked[step_run.step_id]
            fate = "failed" if status[needed] == Status.FAILED else "was skipped"
            message = f"It needs “{step_run.plan.step(needed).title}”, which {fate}."
            steps.move(change, step_run, Status.SKIPPED, Fault("dependency_skipped", message))
            status[step_run.step_id] = Status.SKIPPED
