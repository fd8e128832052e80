"""The threads that fire triggers, in `serve` and in each Celery worker."""

import threading
import time
from collections.abc import Callable, Hashable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from django.conf import settings

from plans.actions.firing import due, fitness, folders, starting, watching
from plans.engine.core.background import every, logging_errors
from plans.language.values import JsonObject
from plans.models import Trigger

_THREADS_A_LANE = 4

Task = Callable[[], None]
# Takes a lane, what the task is about, and the task.
Submit = Callable[[Hashable, Hashable, Task], None]


def start_firings(submit: Submit, stop: threading.Event) -> None:
    """Each set of places has its own lane, so a slow place holds up only those that read it."""
    waiting = starting.next_up().order_by("pk").values_list("pk", "trigger__sources")
    for firing_id, sources in list(waiting):
        submit(_places(sources), firing_id, partial(starting.start, firing_id, stop))


def look_at_folders(submit: Submit) -> None:
    for trigger in Trigger.objects.active().filter(kind=Trigger.Kind.FOLDER):
        submit(("look", _places(trigger.sources)), trigger.pk, partial(watching.look, trigger))


def _places(sources: JsonObject) -> Hashable:
    return frozenset(
        each.get("connection") or folders.root_of(each["folder"]) for each in sources.values()
    )


class Clock:
    def __init__(self, submit: Submit | None = None) -> None:
        """Tasks go to its own threads, unless `submit` takes them."""
        self._submit = submit or self._submit_to_lane
        self._stopping = threading.Event()
        self._lanes: dict[Hashable, ThreadPoolExecutor] = {}
        self._at_work: set[Hashable] = set()
        self._next_look = 0.0
        self._thread = every(min(1, settings.PLANROOM_LEASE_SECONDS / 4), self._stopping, self.tick)

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        """A firing that is cut off stays queued, so a read that hangs is not waited for here."""
        self._stopping.set()
        self._thread.join()
        for lane in self._lanes.values():
            lane.shutdown(wait=False, cancel_futures=True)

    def tick(self) -> None:
        """It reads no source and no folder itself."""
        for task in (starting.renew_claims, fitness.pause_unfit, due.record_all):
            with logging_errors():
                task()
        with logging_errors():
            start_firings(self._submit, self._stopping)
        if time.monotonic() >= self._next_look:
            self._next_look = time.monotonic() + settings.PLANROOM_SETTLE_SECONDS / 2
            with logging_errors():
                look_at_folders(self._submit)

    def _submit_to_lane(self, lane: Hashable, subject: Hashable, task: Task) -> None:
        def work() -> None:
            with logging_errors():
                task()
            self._at_work.discard(subject)

        if subject not in self._at_work:
            self._at_work.add(subject)
            if lane not in self._lanes:
                self._lanes[lane] = ThreadPoolExecutor(_THREADS_A_LANE, "firing")
            self._lanes[lane].submit(work)


_running: Clock | None = None


def start() -> None:
    global _running
    if _running is None:
        _running = Clock()
        _running.start()


def stop() -> None:
    global _running
    if _running:
        _running.stop()
        _running = None
