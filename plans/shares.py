"""Sharing a limited number of places fairly among people."""

import threading
import time
from bisect import insort
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from operator import attrgetter
from typing import NamedTuple

from plans.errors import Interrupted

_POLL_SECONDS = 0.1
# Whoever has waited this long is no longer overtaken by older work.
_MOST_HEAD_START_SECONDS = 5
# Whom this thread works for. Blank for the installation's own work.
_sharer: ContextVar[str] = ContextVar("sharer", default="")
# When its job began.
_began: ContextVar[float | None] = ContextVar("began", default=None)


def serve_request_of(user_id: int) -> None:
    """A person's requests have a share apart from their jobs, so no page waits for their runs."""
    use_share(f"requests of {user_id}")


def use_share(name: str) -> None:
    _sharer.set(name)


@contextmanager
def working_for(user_id: int) -> Iterator[str]:
    sharer, began = _sharer.set(jobs_of(user_id)), _began.set(time.monotonic())
    try:
        yield _sharer.get()
    finally:
        _sharer.reset(sharer)
        _began.reset(began)


def jobs_of(user_id: int) -> str:
    return f"jobs of {user_id}"


@dataclass(frozen=True)
class Limit:
    """Anybody may fill the `usual` places. The `spare` ones are for those who hold few."""

    usual: int
    spare: int = 0

    def allows(self, held: int, held_by_all: int) -> bool:
        if held_by_all < self.usual:
            return True
        return held_by_all < self.usual + self.spare and held < max(1, self.spare // 4)


class _Ask(NamedTuple):
    since: float
    begin: Callable[[], object]


class Shares:
    """A free place goes to whoever holds fewest, and among those, to each in turn.

    Of one person's work, what began first goes first. So a crowd of runs finishes one by one, and
    not all together at the very end.
    """

    def __init__(self, limit: Limit) -> None:
        self._limit, self._lock = limit, threading.Lock()
        self._held: Counter[str] = Counter()
        self._waiting: dict[str, list[_Ask]] = {}

    def ask(self, sharer: str, begin: Callable[[], object], since: float | None = None) -> None:
        """Call `begin`, now or later, once the place is theirs. It must return at once."""
        with self._lock:
            now = time.monotonic()
            asked = _Ask(max(since or now, now - _MOST_HEAD_START_SECONDS), begin)
            insort(self._waiting.setdefault(sharer, []), asked, key=attrgetter("since"))
            self._hand_out()

    def take_at_once(self, sharer: str) -> None:
        """Take a place even past the limit."""
        with self._lock:
            self._held[sharer] += 1

    def give_back(self, sharer: str) -> None:
        with self._lock:
            self._held[sharer] -= 1
            if not self._held[sharer]:
                del self._held[sharer]
            self._hand_out()

    @contextmanager
    def place(self, gives_up: Callable[[], bool], every: float = _POLL_SECONDS) -> Iterator[None]:
        """Wait for a place for this thread's work. Raises `Interrupted` if it `gives_up` first."""
        sharer, granted = _sharer.get(), threading.Event()
        self.ask(sharer, granted.set, _began.get())
        while not granted.wait(every):
            if gives_up() and self._withdraw(sharer, granted.set):
                raise Interrupted
        try:
            yield
        finally:
            self.give_back(sharer)

    def place_within(self, seconds: float) -> AbstractContextManager[None]:
        return self.place(lambda: True, every=seconds)

    def _withdraw(self, sharer: str, begin: Callable[[], object]) -> bool:
        with self._lock:
            queue = self._waiting.get(sharer, [])
            if not (asked := next((each for each in queue if each.begin == begin), None)):
                return False
            queue.remove(asked)
            if not queue:
                del self._waiting[sharer]
            return True

    def _hand_out(self) -> None:
        while self._waiting:
            sharer = min(self._waiting, key=self._held.__getitem__)
            if not self._limit.allows(self._held[sharer], self._held.total()):
                return
            # Put back last, so that those who hold equally many take turns.
            queue = self._waiting.pop(sharer)
            begin = queue.pop(0).begin
            if queue:
                self._waiting[sharer] = queue
            self._held[sharer] += 1
            begin()
