"""The one event loop on which all of a process's model calls stream.

With a loop for each call, a hundred threads would fight over the interpreter at every token.
"""

import asyncio
import threading
from collections.abc import Coroutine
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any, TypeVar

ResultT = TypeVar("ResultT")

# Looking up a host takes a thread, and one that hangs must not keep other calls waiting.
_MOST_LOOKUPS = 1000
_starting = threading.Lock()


def wait_for(work: Coroutine[Any, Any, ResultT]) -> ResultT:
    with _starting:
        loop = _loop()
    future = asyncio.run_coroutine_threadsafe(work, loop)
    try:
        return future.result()
    finally:
        future.cancel()  # A command may be ended with Ctrl-C.


@cache
def _loop() -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    loop.set_default_executor(ThreadPoolExecutor(_MOST_LOOKUPS, "lookup"))
    threading.Thread(target=loop.run_forever, name="models", daemon=True).start()
    return loop
