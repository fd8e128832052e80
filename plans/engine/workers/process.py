"""A process that works on jobs, with its heartbeat and sweeper: the server, or a Celery worker."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from django.conf import settings

from plans.engine.core import dispatch, leases
from plans.engine.core.background import every, logging_errors
from plans.engine.jobs import runner
from plans.engine.workers.sweeper import due_jobs, sweep
from plans.models import Job
from plans.shares import use_share
from plans.subject import about

_CHORE_SECONDS = 15
_APART_SECONDS = 2
_TICK_SECONDS = 0.25
_STINT_SECONDS, _STINT_JOBS = 0.25, 8

Send = Callable[[int], None]
Chore = Callable[[], None]


@dataclass(frozen=True)
class Apart:
    """A chore with a thread of its own, since it waits on another server."""

    chore: Chore

    def __call__(self) -> None:
        self.chore()


class Workers:
    def __init__(self, chores: Sequence[Chore], jobs: int) -> None:
        self._queue = dispatch.Dispatcher(self._work, jobs, spare=max(2, jobs // 2))
        # It is read through copies and has no lock, since a signal handler may be the reader.
        self._held: set[leases.Lease] = set()
        self._stopping = threading.Event()
        self._stopped = threading.Event()
        lease = settings.PLANROOM_LEASE_SECONDS
        tick = min(_TICK_SECONDS, lease / 6)
        between_chores = min(_CHORE_SECONDS, settings.PLANROOM_NOTIFY_SECONDS)
        apart = [each for each in chores if isinstance(each, Apart)]
        # Apart, so that the heartbeat never waits for a run's lock or a mail server.
        self._threads = [
            every(lease / 4, self._stopped, self._beat),
            every(tick, self._stopping, self._watch),
            every(between_chores, self._stopping, *(each for each in chores if each not in apart)),
            *(every(min(between_chores, _APART_SECONDS), self._stopping, each) for each in apart),
        ]

    def start(self, send: Send | None) -> None:
        dispatch.set_dispatcher(dispatch.Dispatcher(send) if send else self._queue)
        for thread in self._threads:
            thread.start()

    def wind_down(self) -> None:
        """Calls in flight are handed back, except writes, which are given time to finish."""
        self._stopping.set()
        for lease in self._held.copy():
            lease.stop.set()

    def stop(self) -> None:
        self.wind_down()
        self._queue.close()
        dispatch.set_dispatcher(None)
        self._stopped.set()
        for thread in self._threads:
            thread.join()

    def receive(self, job_id: int) -> None:
        with logging_errors():
            for owner_id in Job.objects.filter(pk=job_id).values_list("run__owner", flat=True):
                self._queue.submit(job_id, owner_id)

    def _work(self, job_id: int) -> None:
        with logging_errors():
            stint = leases.Stint(_STINT_SECONDS, _STINT_JOBS)
            lease = None if self._stopping.is_set() else leases.claim(job_id, stint)
            # Only now, since a job that waits for its run's lock still looks due to the sweeper.
            self._queue.forget(job_id)
            while lease:
                job = lease.job
                with self._holding(lease), about(run=job.run_id, job=job.pk, step=job.step_id):
                    runner.work_on(lease)
                lease = lease.successor

    @contextmanager
    def _holding(self, lease: leases.Lease) -> Iterator[None]:
        self._held.add(lease)
        if self._stopping.is_set():
            lease.stop.set()
        try:
            yield
        finally:
            self._held.remove(lease)

    def _beat(self) -> None:
        use_share("heartbeat")  # Or it could not pass a sweeper that waits for a run's lock.
        leases.renew(self._held.copy())

    def _watch(self) -> None:
        held = self._held.copy()
        leases.stop_lost_leases(held)
        sweep(alive=[lease.token for lease in held])
        for job_id, owner_id in due_jobs():
            self._queue.submit(job_id, owner_id)


_running: Workers | None = None


def start(send: Send | None = None, chores: Sequence[Chore] = (), jobs: int = 0) -> None:
    """Jobs go to this process's own threads, unless `send` takes them to a queue."""
    global _running
    if _running is None:
        _running = Workers(chores, jobs or settings.PLANROOM_MAX_JOBS)
        _running.start(send)


def receive(job_id: int) -> None:
    """Take a job from the queue into this process's own, where people share the places."""
    if _running:
        _running.receive(job_id)


def wind_down() -> None:
    if _running:
        _running.wind_down()


def stop() -> None:
    global _running
    if _running:
        _running.stop()
        _running = None
