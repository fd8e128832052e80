"""Schedules that are all due in the same minute, and what idle triggers cost.

python -m benchmarks.triggers [--triggers 1000]
"""

import argparse
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from typing import Any

from benchmarks import fired_runs
from benchmarks.harness import moment, serving
from tests.support.live_server import LiveServer
from tests.support.plans import calc

# One tick of the real clock, with the looks at folders made in its own thread.
_IDLE_TICK = """
import time
from django.db import connection
from django.test.utils import CaptureQueriesContext
from plans.actions.firing.clock import Clock
Clock(lambda lane, subject, task: task()).tick()
with CaptureQueriesContext(connection) as queries:
    started = time.perf_counter()
    Clock(lambda lane, subject, task: task()).tick()
    print(len(queries), 1000 * (time.perf_counter() - started))
"""


def idle_queries(server: LiveServer, triggers: int) -> int:
    queries, milliseconds = server.manage("shell", "-v", "0", "-c", _IDLE_TICK).stdout.split()
    print(f"{triggers:,} idle triggers: {queries} queries and {float(milliseconds):.0f} ms a tick")
    return int(queries)


def add_of_each_kind(api: Any, playbook: Any, number: int) -> None:
    for _ in range(number):
        for kind in fired_runs.KINDS:
            fired_runs.add_trigger(api, playbook, kind)


def all_of(api: Any, path: str) -> list[Any]:
    items: list[Any] = []
    while (page := api.get(f"{path}?limit=1000&offset={len(items)}"))["items"]:
        items += page["items"]
    return items


def all_start_once(server: LiveServer, playbook: Any, triggers: int) -> bool:
    api, due_at = server.api, time.time()
    fired_runs.make_due(server, playbook)
    while api.get("/runs?limit=1")["count"] < triggers and time.time() < due_at + 60 + triggers:
        time.sleep(1)
    # A second run of any of them would come within a few ticks.
    time.sleep(3)
    runs = all_of(api, "/runs")
    by_trigger = Counter(api.reload(run)["trigger_id"] for run in runs)
    once = sum(times == 1 for times in by_trigger.values())
    delays = sorted(moment(run["created_at"]) - due_at for run in runs)
    print(f"Started exactly once: {once:,} of {triggers:,}")
    if delays:
        print(f"The first started after {delays[0]:.1f} s, and the last after {delays[-1]:.1f} s")
    return once == len(runs) == triggers


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--triggers", type=int, default=1000)
    size = parser.parse_args().triggers
    with tempfile.TemporaryDirectory() as folder, serving(PLANROOM_WATCH_DIRS=folder) as server:
        Path(folder, "old.csv").write_text("product,units\nLamp,1\n")
        playbook = fired_runs.add_playbook(server.api, "Sum", [calc("sum")])
        add_of_each_kind(server.api, playbook, 1)
        with_few = idle_queries(server, 3)
        add_of_each_kind(server.api, playbook, size - 1)
        with_many = idle_queries(server, 3 * size)
        is_once = all_start_once(server, playbook, size)
    return not (is_once and with_few == with_many)


if __name__ == "__main__":
    sys.exit(main())
