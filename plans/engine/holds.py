"""Holding a run: while it is paused or being replanned, nothing new starts."""

from plans.engine import steps
from plans.engine.transitions import Transition
from plans.models import Job, Run, StepRun


class Parked(Exception):
    """The job now waits for a person, and its worker is free."""


def may_work(run: Run, job: Job) -> bool:
    if run.has_ended or run.paused:
        return False
    return run.replan_id is None or job.kind == Job.Kind.REPLAN


def park(change: Transition, job: Job, status: StepRun.Status = StepRun.Status.PENDING) -> None:
    """Set the job aside. When it is sent again, it carries on from its last call."""
    is_over = change.run.has_ended and status == StepRun.Status.PENDING
    if job.step_run and is_over:
        steps.close_unfinished(change, job.step_run)
    elif job.step_run and job.step_run.status != status:
        steps.move(change, job.step_run, status)
    change.release(job, Job.State.DONE if is_over else Job.State.PARKED)


def park_idle_jobs(change: Transition) -> None:
    for job in change.run.jobs.filter(state=Job.State.READY).select_related("step_run"):
        if not may_work(change.run, job):
            park(change, job)


def drop_jobs(change: Transition, *kinds: Job.Kind) -> None:
    """Stop planning or finalizing whose result is no longer wanted. Neither can write."""
    for job in change.run.jobs.filter(kind__in=kinds).exclude(state=Job.State.DONE):
        job.calls.cut_off(change.now)
        change.release(job)
