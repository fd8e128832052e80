"""Sending a job to a worker: a thread of this process, or a Celery queue."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial

from plans.engine.core.threads import Threads
from plans.shares import Limit, Shares, jobs_of, working_for

logger = logging.getLogger(__name__)

_place: ContextVar[tuple[Shares, str]] = ContextVar("place")


class Dispatcher:
    """Hands job ids to `deliver`, on its own threads, so that no request waits for it.

    Each person's jobs go in order, and people share the places.
    """

    def __init__(self, deliver: Callable[[int], None], places: int = 1, spare: int = 0) -> None:
        self._deliver, self._shares = deliver, Shares(Limit(places, spare))
        self._threads, self._lock = Threads("job"), threading.Lock()
        self._queued: set[int] = set()
        self._is_disconnected = False

    def submit(self, job_id: int, owner_id: int) -> None:
        with self._lock:
            if job_id in self._queued:
                return
            self._queued.add(job_id)
        task = partial(self._hand_over, job_id, owner_id)
        self._shares.ask(jobs_of(owner_id), partial(self._threads.start, task))

    def forget(self, job_id: int) -> None:
        """From now on the job can be submitted again. Until then, that would only double it."""
        with self._lock:
            self._queued.discard(job_id)

    def close(self) -> None:
        """Drop the queued jobs, and finish the running ones."""
        self._threads.close()

    def _hand_over(self, job_id: int, owner_id: int) -> None:
        with working_for(owner_id) as sharer:
            _place.set((self._shares, sharer))
            try:
                self._deliver(job_id)
                self._is_disconnected = False
            except ConnectionError as error:
                if not self._is_disconnected:
                    logger.error("Jobs cannot be sent, so workers will look for them. %s", error)
                self._is_disconnected = True
            except Exception:
                logger.exception("Job %s was not delivered; a worker will find it", job_id)
            finally:
                self.forget(job_id)
                self._shares.give_back(sharer)


@contextmanager
def stepping_aside() -> Iterator[None]:
    """Leave this job's place to other work, during a call that has a limit of its own."""
    if not (place := _place.get(None)):
        yield
        return
    shares, sharer = place
    shares.give_back(sharer)
    try:
        yield
    finally:
        # The call's result must not wait in a queue to be recorded.
        shares.take_at_once(sharer)


_dispatcher: Dispatcher | None = None


def set_dispatcher(dispatcher: Dispatcher | None) -> None:
    """Replace the dispatcher, and close the old one."""
    global _dispatcher
    before, _dispatcher = _dispatcher, dispatcher
    if before:
        before.close()


def dispatch(job_id: int, owner_id: int) -> None:
    """A job may be delivered twice or not at all: the claim and the sweeper see to both."""
    if dispatcher := _dispatcher:
        dispatcher.submit(job_id, owner_id)
