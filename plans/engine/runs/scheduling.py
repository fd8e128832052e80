"""Deciding that a step is ready, and starting it the moment its dependencies finish."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any
from uuid import UUID

from django.conf import settings
from django.db.models import Case, Exists, OuterRef, QuerySet, When

from plans.config.services import known_specs
from plans.engine.context import checks
from plans.engine.core import holds, steps
from plans.engine.core.leases import Lease
from plans.engine.core.steps import NOT_TAKEN
from plans.engine.core.transitions import Actor, Transition, transition
from plans.engine.runs import budget, previewed_results, previewing, replans
from plans.errors import Fault
from plans.language.graph import Graph
from plans.models import Job, Plan, Run, StepRun
from plans.models.prepared import new_row, prepared

_NOT_DONE = (Job.State.READY, Job.State.RUNNING, Job.State.PARKED)
Status = StepRun.Status
_LOST = {Status.SKIPPED, Status.FAILED}


@contextmanager
def advancing(run_id: UUID, actor: Actor | None = None) -> Iterator[Transition]:
    """A transition that ends by starting whatever it has made ready."""
    with transition(run_id, actor) as change:
        yield change
        advance(change)


@contextmanager
def advancing_under(lease: Lease) -> Iterator[Transition]:
    """`advancing`, for a worker. It happens only if the worker still holds its job."""
    with lease.transition() as change:
        yield change
        advance(change)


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
    if run.preview_id:
        previewing.advance(change)
    is_frozen = holds.is_frozen(change)
    if is_frozen or run.replan_id:
        holds.park_idle_jobs(change)
    if not is_frozen:
        for job in _held_jobs_of_whole_run(run.id):
            change.enqueue(job)
        if run.replan_id:
            replans.proceed(change)
        elif run.started_at:
            _start_steps(change)
    for child in change.live_children():
        _advance(child)


def _start_steps(change: Transition) -> None:
    run = change.run
    [(graph,)], rows = _graph_of(run.plan_id or 0), _statuses(run.id)
    status = {step_id: each for step_id, each, _, _ in rows}
    row_ids = {step_id: row_id for step_id, _, row_id, _ in rows}
    _skip_dependents(change, graph, status)
    offered = [step_id for step_id, _, _, basis in rows if basis]
    _take_previewed(change, graph, offered, status, row_ids)
    # A step that waits for budget keeps its place, or every item would come to wait behind it.
    jobs = _step_jobs_not_done(run.root_id)
    busy = {row_id for row_id, state, awaits in jobs if state != Job.State.PARKED or awaits}
    unfinished = {step_id for step_id in graph if status[step_id] in StepRun.UNFINISHED}
    idle = [step_id for step_id in graph if step_id in unfinished and row_ids[step_id] not in busy]
    due = [
        row_ids[step_id]
        for step_id in idle
        if status[step_id] == Status.PENDING and unfinished.isdisjoint(graph[step_id])
    ]
    if due and run.standing_id:
        waiting = {row_ids[step_id] for step_id in _writes_awaiting_checks(run, unfinished)}
        due = [row_id for row_id in due if row_id not in waiting]
    items, at_once = [], settings.PLANROOM_MAX_PARALLEL_STEPS
    for parent_id in (step_id for step_id in idle if status[step_id] == Status.RUNNING):
        own = _next_items(at_once)(run.id, parent_id)
        items += own
        if not (own or _has_live_sub_plan(change, row_ids[parent_id])):
            due.append(row_ids[parent_id])
    due += [pk for _, pk, each in sorted(items) if each == Status.PENDING and pk not in busy]
    for row_id in due[: max(0, at_once - len(busy))]:
        # A step that waited carries on in the job that holds its calls.
        [job] = _job_of(row_id) or [new_row(Job, run=run, kind=Job.Kind.STEP, step_run_id=row_id)]
        change.enqueue(job)
    if not (unfinished or _is_at_work(run)):
        change.enqueue(Job(run=run, kind=Job.Kind.FINALIZE))


def _writes_awaiting_checks(run: Run, unfinished: set[str]) -> set[str]:
    """Nobody has seen a preview of this run, so no write may outrun a check on another branch."""
    assert run.plan
    if unfinished.isdisjoint(checks.before_writes(run.plan)):
        return set()
    return checks.writing_steps(run.plan)


def _take_previewed(
    change: Transition,
    graph: Graph,
    offered: list[str],
    status: dict[str, str],
    row_ids: dict[str, int],
) -> None:
    """A step that is ready, and whose very work a preview has done, needs no job."""

    def is_ready(step_id: str) -> bool:
        return not any(status[each] in StepRun.UNFINISHED for each in graph[step_id])

    left = [step_id for step_id in offered if status[step_id] == Status.PENDING]
    while ready := list(filter(is_ready, left)):
        specs = known_specs()
        for step_id in ready:
            left.remove(step_id)
            row = previewed_results.take_into_run(change, row_ids[step_id], specs)
            status[step_id], row_ids[step_id] = row.status, row.pk


def _is_at_work(run: Run) -> bool:
    jobs = _jobs_not_done(run.id)
    return any(job.state != Job.State.PARKED or job.kind == Job.Kind.FINALIZE for job in jobs)


def _has_live_sub_plan(change: Transition, step_run_id: int) -> bool:
    return any(child.run.parent_step_id == step_run_id for child in change.live_children())


def _skip_dependents(change: Transition, graph: Graph, status: dict[str, str]) -> None:
    """A step that is still failed while nothing holds the run is one that the run goes on past."""
    if _LOST.isdisjoint(status.values()):
        return
    while blocked := [each for each in graph if _is_blocked(change, each, graph[each], status)]:
        rows = change.run.step_runs.steps().select_related("job").defer("output")
        for row in rows.filter(step_id__in=blocked):
            lost = rows.filter(step_id__in=graph[row.step_id], status__in=_LOST)
            # A branch that was not taken is no fault, so any other cause is named first.
            cause = min(lost, key=lambda each: each.error["code"] == NOT_TAKEN)
            ending = "failed" if cause.status == Status.FAILED else "was skipped"
            code = NOT_TAKEN if cause.error["code"] == NOT_TAKEN else "dependency_skipped"
            why = Fault(code, f"It needs “{cause.step.title}”, which {ending}.")
            steps.abandon(change, row, Status.SKIPPED, why)
            status[row.step_id] = Status.SKIPPED


def _is_blocked(change: Transition, step_id: str, needs: list[str], status: dict[str, str]) -> bool:
    lost = [status[needed] in _LOST for needed in needs]
    if status[step_id] != Status.PENDING or not any(lost):
        return False
    assert change.run.plan
    return not change.run.plan.step(step_id).can_go_without(sum(lost), len(needs))


@prepared
def _graph_of(plan_id: int) -> QuerySet[Plan, Any]:
    return Plan.objects.filter(pk=plan_id).order_by().values_list("graph")


@prepared
def _statuses(run_id: UUID) -> QuerySet[StepRun, Any]:
    rows = StepRun.objects.steps().filter(run=run_id)
    return rows.order_by().values_list("step_id", "status", "pk", "basis")


@prepared
def _step_jobs_not_done(root_id: UUID) -> QuerySet[Job, Any]:
    """Of the whole family: the step run, the state, and what it awaits."""
    jobs = Job.objects.filter(run__root=root_id, state__in=_NOT_DONE)
    return jobs.filter(kind=Job.Kind.STEP).values_list("step_run", "state", "awaits")


@prepared
def _held_jobs_of_whole_run(run_id: UUID) -> QuerySet[Job]:
    held = Job.objects.filter(run=run_id, state=Job.State.PARKED, awaits=None)
    # Asked for `step_run=None`, SQLite would go through all such jobs that any run has ever had.
    return held.filter(~Exists(StepRun.objects.filter(pk=OuterRef("step_run"))))


@prepared
def _jobs_not_done(run_id: UUID) -> QuerySet[Job]:
    return Job.objects.filter(run=run_id, state__in=_NOT_DONE)


@prepared
def _job_of(step_run_id: int) -> QuerySet[Job]:
    return Job.objects.filter(step_run=step_run_id)


@cache
def _next_items(most: int) -> Callable[[UUID, str], list[Any]]:
    """A loop's first unfinished items, pending ones first. Every item that ends asks for them."""

    @prepared
    def query(run_id: UUID, step_id: str) -> QuerySet[StepRun, Any]:
        items = StepRun.objects.items().filter(run=run_id, step_id=step_id)
        unfinished = items.filter(status__in=StepRun.UNFINISHED)
        pending_first = Case(When(status=Status.PENDING, then=0), default=1)
        in_order = unfinished.order_by(pending_first, "item_index")
        return in_order.values_list("item_index", "pk", "status")[:most]

    return query


def set_aside(lease: Lease, begin: Callable[[Transition], StepRun.Status]) -> holds.Parked:
    """`begin` starts what is waited for, unless the run is held, and gives the step's status."""
    with advancing_under(lease) as change:
        may_work = holds.may_work(change, lease.job)
        holds.park(change, lease.job, begin(change) if may_work else StepRun.Status.PENDING)
    return holds.Parked()
