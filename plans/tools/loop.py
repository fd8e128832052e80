"""One event loop for network calls. Unlike a thread, a task can be stopped at a deadline."""

import asyncio
import threading
import time
from collections.abc import Coroutine
from concurrent.futures import wait
from functools import cache
from typing import Any, TypeVar

from plans.errors import Interrupted

ResultT = TypeVar("ResultT")

_POLL_SECONDS = 0.1
_creation = threading.Lock()


def finish(
    work: Coroutine[Any, Any, ResultT], seconds: float, stop: threading.Event | None = None
) -> ResultT:
    """Raises `TimeoutError` after `seconds`, and `Interrupted` once `stop` is set."""
    outcome = asyncio.run_coroutine_threadsafe(work, shared_loop())
    deadline = time.monotonic() + seconds
    while not wait([outcome], _POLL_SECONDS).done:
        stopped = stop and stop.is_set()
        if (stopped or time.monotonic() > deadline) and outcome.cancel():
            raise Interrupted if stopped else TimeoutError
    return outcome.result()


def shared_loop() -> asyncio.AbstractEventLoop:
    with _creation:
        return _loop()


@cache
def _loop() -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="network", daemon=True).start()
    return loop
