"""Starting the real server, timing a run by its own trace, and printing figures."""

import statistics
import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Any

from tests.support.live_server import LiveServer

QUIET = {"answer": "Done."}
TOOLS = {"PLANROOM_TOOLS": "benchmarks.tools"}


@contextmanager
def serving(**variables: str) -> Iterator[LiveServer]:
    with tempfile.TemporaryDirectory() as folder:
        server = LiveServer(folder, **TOOLS, **variables)
        try:
            yield server.start()
        finally:
            server.stop()


def finished(api: Any, run: Any, poll_seconds: float = 1) -> Any:
    """Asked seldom, since the server that answers is the one being timed."""
    while not run["finished_at"]:
        time.sleep(poll_seconds)
        run = api.reload(run)
        if run["decisions"]:
            raise SystemExit(f"A run stopped to ask: {run['decisions']}")
    if run["status"] != "succeeded":
        raise SystemExit(f"A run ended {run['status']}: {run['error']}")
    return run


def approved_at(api: Any, run: Any) -> float:
    return moment(
        next(e["created_at"] for e in api.events(run) if e["kind"] == "decision.answered")
    )


def seconds_to_run(api: Any, steps: Iterable[Any], poll_seconds: float = 1, **body: Any) -> float:
    """From the approval to the answer."""
    run = api.decide(api.start(*steps, document=QUIET, **body), "approve")
    return moment(finished(api, run, poll_seconds)["finished_at"]) - approved_at(api, run)


def moment(text: str) -> float:
    return datetime.fromisoformat(text).timestamp()


def spread(values: Iterable[float], digits: int = 2) -> str:
    """The median, with the least and the greatest."""
    ordered = sorted(values)
    median, least, greatest = statistics.median(ordered), ordered[0], ordered[-1]
    return f"{median:,.{digits}f} ({least:,.{digits}f} to {greatest:,.{digits}f})"
