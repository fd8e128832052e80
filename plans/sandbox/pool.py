"""A pool of child processes for work that may have to be killed."""

import atexit
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

from plans.errors import Fault, Interrupted, Outlook
from plans.language.values import Json, JsonObject, dumps, loads_stored
from plans.shares import Limit, Shares

_PACKAGE_PARENT = Path(__file__).resolve().parents[2]
_POLL_SECONDS = 0.1


class ChildPool:
    """Children start on demand and are reused.

    One person's requests past `size` queue. A running query cannot be made to wait, so a few more
    children are there for other people.
    """

    def __init__(self, size: int, memory_bytes: int) -> None:
        self._memory_bytes = memory_bytes
        self._slots = Shares(Limit(size, spare=max(3, size)))
        self._idle: list[subprocess.Popen[bytes]] = []
        self._watchdog = _Watchdog()
        atexit.register(self.close)

    def call(
        self,
        operation: str,
        arguments: JsonObject,
        seconds: float,
        stop: threading.Event | None = None,
    ) -> Json:
        stop = stop or threading.Event()
        request = dumps({"operation": operation, "arguments": arguments}).encode() + b"\n"
        with self.slot(stop):
            child = self._take_child()
            started = time.monotonic()
            with self._watchdog.watching(child, started + seconds, stop):
                line = _exchange(child, request)
            if not line.endswith(b"\n"):
                _end(child)
                raise _why_it_died(stop, time.monotonic() - started >= seconds, seconds)
            self._idle.append(child)
        reply = loads_stored(line.decode())
        if "fault" in reply:
            raise Fault(**reply["fault"])
        return reply["result"]

    def close(self) -> None:
        while self._idle:
            _end(self._idle.pop())

    def slot(self, stop: threading.Event) -> AbstractContextManager[None]:
        """A turn at the processors, also for work that has a child process of its own."""
        return self._slots.place(stop.is_set)

    def _take_child(self) -> subprocess.Popen[bytes]:
        with suppress(IndexError):
            # The last one used may still hold the tables that are wanted.
            while (child := self._idle.pop()).poll() is not None:
                _end(child)
            return child
        return subprocess.Popen(
            [sys.executable, "-m", "plans.sandbox.child", str(self._memory_bytes)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            cwd=_PACKAGE_PARENT,
            # Ctrl-C is for the server, which ends its children itself.
            start_new_session=True,
        )


class _Watchdog:
    """Pipes have no portable time-out, so it kills a child that is overdue, which ends the read."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._watched: dict[subprocess.Popen[bytes], tuple[float, threading.Event]] = {}
        self._is_awake = False

    @contextmanager
    def watching(
        self, child: subprocess.Popen[bytes], deadline: float, stop: threading.Event
    ) -> Iterator[None]:
        with self._lock:
            if not self._is_awake:
                threading.Thread(target=self._watch, name="watchdog", daemon=True).start()
            self._watched[child], self._is_awake = (deadline, stop), True
        try:
            yield
        finally:
            with self._lock:
                del self._watched[child]

    def _watch(self) -> None:
        while True:
            time.sleep(_POLL_SECONDS)
            with self._lock:
                if not self._watched:
                    self._is_awake = False
                    return
                for child, (deadline, stop) in self._watched.items():
                    if stop.is_set() or time.monotonic() >= deadline:
                        _kill(child)


def _exchange(child: subprocess.Popen[bytes], request: bytes) -> bytes:
    assert child.stdin and child.stdout
    try:
        child.stdin.write(request)
        child.stdin.flush()
        return child.stdout.readline()
    except OSError:
        return b""


def _why_it_died(stop: threading.Event, timed_out: bool, seconds: float) -> Exception:
    if stop.is_set():
        return Interrupted()
    if timed_out:
        return Fault("time_limit", f"It was stopped at the time limit of {seconds:g} seconds.")
    message = "The process that reads the data ended unexpectedly; it may have run out of memory."
    return Fault("crashed", message, Outlook.PASSING)


def _kill(child: subprocess.Popen[bytes]) -> None:
    """With any program that it started. Once it is reaped, its number may be another's."""
    if sys.platform != "win32" and child.returncode is None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(child.pid, signal.SIGKILL)
    child.kill()


def _end(child: subprocess.Popen[bytes]) -> None:
    _kill(child)
    # Leaving the block closes the pipes and reaps the process.
    with suppress(OSError), child:
        pass
