"""The thread pool that works on jobs inside the server, with its heartbeat and sweeper."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from django.conf import settings
from django.db import OperationalError, connection

from plans.engine import dispatch, jobs, leases, notices, retention
from plans.engine.sweeper import sweep
from plans.models import Job

logger = logging.getLogger(__name__)

_CHORE_SECONDS = 15
_TICK_SECONDS = 0.25


class Workers:
    def __init__(self) -> None:
        self._pool = ThreadPoolExecutor(settings.PLANROOM_MAX_JOBS, "job")
        self._lock = threading.Lock()
        self._queued: set[int] = set()
        self._held: set[leases.Lease] = set()
        self._stopping = threading.Event()
        self._stopped = threading.Event()
        self._renewed_at = 0.0
        self._clock = threading.Thread(target=self._keep_time, name="heartbeat", daemon=True)
        # Apart from the heartbeat, which must never wait for a mail server.
        self._housekeeper = threading.Thread(target=self._keep_house, name="chores", daemon=True)

    def start(self) -> None:
        dispatch.deliver_through(self._submit)
        self._clock.start()
        self._housekeeper.start()

    def stop(self) -> None:
        """Calls in flight are handed back, except writes, which are given time to finish."""
        dispatch.deliver_through(None)
        with self._lock:
            self._stopping.set()
            for lease in self._held:
                lease.stop.set()
        self._pool.shutdown(cancel_futures=True)
        self._stopped.set()
        self._clock.join()
        self._housekeeper.join()

    def _submit(self, job_id: int) -> None:
        with self._lock:
            if job_id not in self._queued and not self._stopping.is_set():
                self._queued.add(job_id)
                self._pool.submit(_guarded, lambda: self._work(job_id))

    def _work(self, job_id: int) -> None:
        with self._lock:
            self._queued.discard(job_id)
        if lease := leases.claim(job_id):
            with self._holding(lease):
                jobs.work_on(lease)

    @contextmanager
    def _holding(self, lease: leases.Lease) -> Iterator[None]:
        with self._lock:
            self._held.add(lease)
            if self._stopping.is_set():
                lease.stop.set()
        try:
            yield
        finally:
            with self._lock:
                self._held.remove(lease)

    def _keep_time(self) -> None:
        # Whatever was queued in the last process died with it.
        _guarded(lambda: Job.objects.filter(state=Job.State.READY).update(sent_at=None))
        while not self._stopped.wait(min(_TICK_SECONDS, settings.PLANROOM_LEASE_SECONDS / 6)):
            _guarded(self._tick)
        connection.close()

    def _keep_house(self) -> None:
        while not self._stopping.wait(min(_CHORE_SECONDS, settings.PLANROOM_NOTIFY_SECONDS)):
            _guarded(notices.send_due)
            _guarded(retention.delete_expired)
        connection.close()

    def _tick(self) -> None:
        with self._lock:
            held = list(self._held)
        if time.monotonic() - self._renewed_at > settings.PLANROOM_LEASE_SECONDS / 4:
            self._renewed_at = time.monotonic()
            leases.renew(held)
        leases.stop_the_lost(held)
        if not self._stopping.is_set():
            sweep(alive=[lease.token for lease in held])


def _guarded(action: Callable[[], object]) -> None:
    """Threads keep their database connection between jobs, unless it may be broken."""
    try:
        action()
    except OperationalError as error:
        logger.error("The database cannot be used, so work is on hold: %s", error)
        connection.close()
    except Exception:
        logger.exception("Background work failed; it will be tried again")
        connection.close()


_running: Workers | None = None


def start() -> None:
    global _running
    if _running is None:
        _running = Workers()
        _running.start()


def stop() -> None:
    global _running
    if _running:
        _running.stop()
        _running = None
