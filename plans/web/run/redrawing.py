"""When open pages are drawn again, and whose turn it is."""

import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor

from plans.shares import Limit, Shares

# More at once would only fight over the interpreter. A drawing that is slow, or waits for a child
# process, holds one of its own person's places, and the spare ones are there for everybody else.
_PLACES = Limit(1, spare=4)
_BUSY_SECONDS = 1
_GATHERING_SECONDS_A_PAGE = 0.04
_MOST_GATHERING_SECONDS = 0.4


class Drawings:
    """Threads that people share fairly. A page that has to queue skips to the latest state."""

    def __init__(self) -> None:
        self._shares = Shares(_PLACES)
        self._threads = ThreadPoolExecutor(_PLACES.usual + _PLACES.spare, "pages")

    def submit(self, user_id: int, draw: Callable[[], str]) -> Future[str]:
        drawn: Future[str] = Future()
        sharer = str(user_id)
        self._shares.ask(sharer, lambda: self._threads.submit(self._work, sharer, draw, drawn))
        return drawn

    def _work(self, sharer: str, draw: Callable[[], str], drawn: Future[str]) -> None:
        try:
            # The page may have been closed while it waited.
            if drawn.set_running_or_notify_cancel():
                drawn.set_result(draw())
        except Exception as error:
            drawn.set_exception(error)
        finally:
            self._shares.give_back(sharer)


class Bursts:
    """Changes come in bursts. The more pages are changing, the more of a burst each waits for."""

    def __init__(self) -> None:
        # Oldest first.
        self._changed_at: dict[str, float] = {}

    def seconds_to_gather(self, page: str) -> float:
        """Note a change to `page`. If no other is changing, it is drawn at once."""
        now = time.monotonic()
        self._changed_at.pop(page, None)
        self._changed_at[page] = now
        while self._changed_at[oldest := next(iter(self._changed_at))] < now - _BUSY_SECONDS:
            del self._changed_at[oldest]
        others = len(self._changed_at) - 1
        return min(others * _GATHERING_SECONDS_A_PAGE, _MOST_GATHERING_SECONDS)
