"""The threads that jobs run on. Each has a database connection, so idle ones are ended."""

import threading
from collections.abc import Callable
from queue import Empty, SimpleQueue

from django.db import connections

_IDLE_SECONDS = 2.0

Task = Callable[[], None]
# None tells an idle thread to end.
Inbox = SimpleQueue[Task | None]


class Threads:
    """Starts every task at once.

    It goes to the thread that was busy last, so those left from a burst get no work, and end.
    """

    def __init__(self, name: str, idle_seconds: float = _IDLE_SECONDS) -> None:
        self._name, self._idle_seconds = name, idle_seconds
        self._lock = threading.Lock()
        self._idle: list[Inbox] = []
        self._alive: set[threading.Thread] = set()
        self._is_closed = False

    def start(self, task: Task) -> None:
        """After `close`, the task is dropped."""
        with self._lock:
            if self._is_closed:
                return
            if self._idle:
                self._idle.pop().put(task)
                return
            # Not a daemon, even if its maker is: a write in flight is finished before exit.
            thread = threading.Thread(target=self._work, args=[task], name=self._name, daemon=False)
            thread.start()
            self._alive.add(thread)

    def close(self) -> None:
        """Wait for the tasks that have begun."""
        with self._lock:
            self._is_closed = True
            while self._idle:
                self._idle.pop().put(None)
            threads = list(self._alive)
        for thread in threads:
            thread.join()

    def _work(self, task: Task | None) -> None:
        inbox: Inbox = SimpleQueue()
        try:
            while task:
                task()
                task = self._next_task(inbox)
        finally:
            connections.close_all()
            with self._lock:
                self._alive.remove(threading.current_thread())

    def _next_task(self, inbox: Inbox) -> Task | None:
        with self._lock:
            if self._is_closed:
                return None
            self._idle.append(inbox)
        try:
            return inbox.get(timeout=self._idle_seconds)
        except Empty:
            with self._lock:
                if inbox in self._idle:
                    self._idle.remove(inbox)
                    return None
            return inbox.get()  # It was chosen just as its time ran out.
