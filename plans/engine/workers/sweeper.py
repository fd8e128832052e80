"""Finding the jobs whose worker died, and those that are due but that nobody has taken."""

from collections.abc import Collection
from datetime import datetime
from uuid import UUID

from django.db.models import QuerySet
from django.utils import timezone

from plans.engine.calls import provider_queue
from plans.engine.core.transitions import Transition
from plans.engine.jobs import runner
from plans.engine.runs.scheduling import advancing
from plans.errors import Fault
from plans.models import Job, scope
from plans.models.prepared import prepared

MOST_LOST_WORKERS = 3


def sweep(alive: Collection[UUID] = ()) -> None:
    """`alive` are this process's own lease tokens, which expire only if the database stalls."""
    expired = Job.objects.filter(state=Job.State.RUNNING, lease_expires_at__lt=timezone.now())
    for job_id, run_id in list(expired.exclude(token__in=alive).values_list("pk", "run")):
        with advancing(run_id) as change:
            # Asked again under the lock: the worker may have renewed or finished since.
            if job := expired.filter(pk=job_id).first():
                change.record("job.lost_worker", job.step_id)
                runner.take_back(change, job, _try_another_worker)
    provider_queue.call_next()


def _try_another_worker(change: Transition, job: Job) -> None:
    job.lost_workers += 1
    if job.lost_workers < MOST_LOST_WORKERS:
        change.enqueue(job)
    else:
        message = f"Its worker was lost {MOST_LOST_WORKERS} times. See the server's log."
        runner.HANDLERS[job.kind].give_up(change, job, Fault("worker_lost", message))


def due_jobs() -> list[tuple[int, int]]:
    """Each with its owner, oldest first. Its message may be lost, or with a worker that is full."""
    now = timezone.now()
    ready = _ready_jobs(scope.current())
    return [(job_id, owner_id) for job_id, owner_id, run_after in ready if run_after <= now]


@prepared
def _ready_jobs(in_scope: str) -> QuerySet[Job, tuple[int, int, datetime]]:
    ready = Job.objects.in_scope(in_scope).filter(state=Job.State.READY).order_by("run_after")
    return ready.values_list("pk", "run__owner", "run_after")
