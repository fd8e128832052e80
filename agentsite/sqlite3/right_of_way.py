"""Letting one short transaction finish before the next begins, whether it writes or only reads.

Every call into SQLite lets go of the interpreter. Two transactions side by side would hand it back
and forth hundreds of times, which costs about a fifth of a busy server's time.
"""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

_LONGEST_SECONDS = 0.05


class RightOfWay:
    """Nothing depends on it for being correct, so a transaction that takes long is overtaken."""

    def __init__(self, longest_seconds: float = _LONGEST_SECONDS) -> None:
        self._lock, self._longest_seconds = threading.Lock(), longest_seconds
        self._lasts_until = 0.0

    @contextmanager
    def taken(self) -> Iterator[None]:
        if not self._lock.acquire(timeout=max(0, self._lasts_until - time.monotonic())):
            yield
            return
        self._lasts_until = time.monotonic() + self._longest_seconds
        try:
            yield
        finally:
            self._lock.release()
