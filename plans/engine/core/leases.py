"""Claiming a job, keeping the claim alive, and acting only while it holds."""

import logging
import threading
import time
import uuid
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any

from django.conf import settings
from django.db import OperationalError
from django.db.models import QuerySet
from django.utils import timezone

from plans.engine.core import database, steps
from plans.engine.core.transitions import Transition, transition
from plans.errors import Interrupted
from plans.models import Job, Plan, StepRun, scope
from plans.models.jobs import JobQuerySet
from plans.models.prepared import prepared, store

logger = logging.getLogger(__name__)

_DATABASE_RETRY_SECONDS = 1


@dataclass
class Stint:
    """A worker's going straight from a job to the next one of its run.

    That spares the next job a commit for its claim, and its wait in the queue. It ends once it has
    had both its `seconds` and its `jobs`, which gives other runs their turn.
    """

    seconds: float = 0
    jobs: int = 0

    def __post_init__(self) -> None:
        self._began = self._kept_since = time.monotonic()
        self._kept: dict[object, Any] = {}
        self.jobs_begun = 0
        # By id. A revision never changes, so it is read once.
        self.revisions: dict[int, Plan] = {}

    def is_over(self) -> bool:
        return self.jobs_begun >= self.jobs and time.monotonic() >= self._began + self.seconds

    def kept(self) -> dict[object, Any]:
        """What its jobs have loaded, and need not load again within its `seconds`."""
        if time.monotonic() >= self._kept_since + self.seconds:
            self._kept, self._kept_since = {}, time.monotonic()
        return self._kept


@dataclass(eq=False)
class Lease:
    job: Job
    token: uuid.UUID
    stint: Stint
    # The job was made by the transition that claimed it, so it has no calls or decisions yet.
    is_new: bool = False
    # The next job of the stint, claimed by the transition that ended this one.
    successor: "Lease | None" = None
    # Set when the lease is known to be lost, or the process is stopping.
    stop: threading.Event = field(default_factory=threading.Event)
    # Changes that ride with the next transition, which spares them a commit of their own.
    postponed: list[Callable[[Transition], None]] = field(default_factory=list)

    @contextmanager
    def transition(self) -> Iterator[Transition]:
        """A transition that happens only if this worker still holds the job."""
        with transition(self.job.run_id) as change:
            if not _job_under(self.job.pk, self.token):
                raise Interrupted
            for make in self.postponed:
                make(change)
            yield change
            successor = self._claim_successor(change)
        self.postponed.clear()
        self.successor = successor

    def commit_postponed(self) -> None:
        if self.postponed:
            with self.transition():
                pass

    def _claim_successor(self, change: Transition) -> "Lease | None":
        is_still_at_work = self.job.token == self.token
        if is_still_at_work or not change.enqueued or self.stop.is_set() or self.stint.is_over():
            return None
        # The oldest, so that a loop's items keep their order.
        ready = sorted(_ready_jobs_of(change.run.id), key=lambda job: (job.run_after, job.pk))
        job = _first_due(ready)
        if job and job.pk in change.enqueued:
            change.enqueued.remove(job.pk)
        return _take(change, job, self.stint) if job else None

    def retry_while_locked(self, commit: Callable[[], None]) -> None:
        """Hold on to a result through a locked database or a full disk, instead of losing it."""
        while True:
            try:
                return commit()
            except OperationalError as error:
                logger.error("Job %s is waiting for the database: %s", self.job.pk, error)
                database.reconnect_later()
                if self.stop.wait(_DATABASE_RETRY_SECONDS):
                    raise


def claim(job_id: int, stint: Stint | None = None) -> Lease | None:
    """Take a job's lease. None if it was delivered twice, too early, or after a cancel."""
    if not (job := _first_due(_ready_job(job_id, scope.current()))):
        return None
    with database.repeatable(), transition(job.run_id) as change:
        # Asked again under the run's lock, which every change of a job's state takes.
        job = _first_due(_ready_job(job_id, scope.current()))
        return _take(change, job, stint or Stint()) if job else None


def _take(change: Transition, job: Job, stint: Stint) -> Lease:
    job.run, job.state = change.run, Job.State.RUNNING
    job.token, job.lease_expires_at = uuid.uuid4(), _expiry()
    store(job, "state", "token", "lease_expires_at")
    if job.step_run:
        steps.move(change, job.step_run, StepRun.Status.RUNNING)
    stint.jobs_begun += 1
    return Lease(job, job.token, stint, is_new=job.pk in change.new_jobs)


def renew(leases: Collection[Lease]) -> None:
    if leases:
        _jobs_of(leases).update_unlocked(lease_expires_at=_expiry())


def stop_lost_leases(leases: Collection[Lease]) -> None:
    held = set(_jobs_of(leases).values_list("token", flat=True)) if leases else set()
    for lease in leases:
        if lease.token not in held:
            lease.stop.set()


def _jobs_of(leases: Collection[Lease]) -> JobQuerySet:
    return Job.objects.filter(
        pk__in=[lease.job.pk for lease in leases], token__in=[lease.token for lease in leases]
    )


def _expiry() -> datetime:
    return timezone.now() + timedelta(seconds=settings.PLANROOM_LEASE_SECONDS)


def _first_due(ready: list[Job]) -> Job | None:
    return next((job for job in ready if job.run_after <= timezone.now()), None)


@prepared
def _ready_jobs_of(run_id: uuid.UUID) -> JobQuerySet:
    # Asked for an order, SQLite would go through every run's ready jobs.
    return Job.objects.filter(run=run_id, state=Job.State.READY)


@prepared
def _ready_job(job_id: int, in_scope: str) -> JobQuerySet:
    return Job.objects.in_scope(in_scope).filter(pk=job_id, state=Job.State.READY)


@prepared
def _job_under(job_id: int, token: uuid.UUID) -> QuerySet[Job, tuple[int]]:
    return Job.objects.filter(pk=job_id, token=token).values_list("pk")
