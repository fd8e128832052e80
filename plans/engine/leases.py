"""Claiming a job, keeping the claim alive, and acting only while it holds."""

import logging
import threading
import uuid
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from django.conf import settings
from django.db import OperationalError
from django.utils import timezone

from plans.engine import database, steps
from plans.engine.transitions import Transition, transition
from plans.errors import Interrupted
from plans.models import Job, StepRun
from plans.models.jobs import JobQuerySet

logger = logging.getLogger(__name__)

_DATABASE_RETRY_SECONDS = 1


@dataclass(eq=False)
class Lease:
    job: Job
    token: uuid.UUID
    # Set when the lease is known to be lost, or the process is stopping.
    stop: threading.Event = field(default_factory=threading.Event)

    @contextmanager
    def transition(self) -> Iterator[Transition]:
        """A transition that happens only if this worker still holds the job."""
        with transition(self.job.run_id) as change:
            if not Job.objects.filter(pk=self.job.pk, token=self.token).exists():
                raise Interrupted
            yield change

    def patiently(self, commit: Callable[[], None]) -> None:
        """Hold on to a result through a locked database or a full disk, instead of losing it."""
        while True:
            try:
                return commit()
            except OperationalError as error:
                logger.error("Job %s is waiting for the database: %s", self.job.pk, error)
                database.reconnect_later()
                if self.stop.wait(_DATABASE_RETRY_SECONDS):
                    raise


def claim(job_id: int) -> Lease | None:
    """None if the job is not ready: it was delivered twice, too early, or after a cancel."""
    due = Job.objects.filter(pk=job_id, state=Job.State.READY, run_after__lte=timezone.now())
    run_id = due.values_list("run", flat=True).first()
    if run_id is None:
        return None
    token = uuid.uuid4()
    with transition(run_id) as change:
        if not due.update(state=Job.State.RUNNING, token=token, lease_expires_at=_expiry()):
            return None
        job = Job.objects.select_related("step_run").get(pk=job_id)
        job.run = change.run
        if job.step_run:
            steps.move(change, job.step_run, StepRun.Status.RUNNING)
    return Lease(job, token)


def renew(leases: Collection[Lease]) -> None:
    if leases:
        _jobs_of(leases).update_unlocked(lease_expires_at=_expiry())


def stop_the_lost(leases: Collection[Lease]) -> None:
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
