"""Many runs at once on the embedded server, each followed by its own websocket.

python -m benchmarks.crowd [--runs 100] [--people 1] [--rounds 3]
"""

import argparse
import re
import statistics
import threading
import time
from bisect import bisect_left
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from itertools import cycle, dropwhile, islice
from typing import Any

import psutil
from websockets.exceptions import ConnectionClosed

from benchmarks.harness import finished, moment, serving, spread, unpreviewed
from tests.support.api import RemoteApi
from tests.support.model_server import ModelServer, Stream, delta, ending
from tests.support.plans import SALES, TOP_SELLER, agent, sql
from tests.support.sessions import cookie_of, follow, join, sign_up

STEPS = [
    sql("top", TOP_SELLER),
    agent("words", "Describe these sales: {{ top.rows }}"),
    sql("total", "SELECT sum(revenue) AS n FROM top", {"tables": {"top": "top"}}, needs=["words"]),
]
# Five seconds of text.
_TEXT = [piece for _ in range(50) for piece in (0.1, delta(content="Sales rose. "))]
_ENDED = re.compile(r'id="run-status"[^>]*>(Succeeded|Failed|Cancelled)')
_MOST_SECONDS = 900


@dataclass
class Person:
    api: Any
    cookie: str
    files: list[str]


class Page(threading.Thread):
    """Notes when it was shown each event, until it shows that the run has ended."""

    def __init__(self, socket: Any) -> None:
        super().__init__(daemon=True)
        self.socket, self.saw_text = socket, False
        self.shown: list[tuple[int, float]] = []
        self.is_drawn = threading.Event()
        self.start()

    def run(self) -> None:
        with suppress(ConnectionClosed):
            for message in self.socket:
                self.saw_text = self.saw_text or message.startswith('<div id="stream-words"')
                if seen := re.search(r'data-seen="(\d+)"', message):
                    self.shown.append((int(seen[1]), time.time()))
                    self.is_drawn.set()
                    if _ENDED.search(message):
                        return

    def delay_of(self, event: Any) -> float | None:
        at = bisect_left(self.shown, (event["number"], 0))
        return self.shown[at][1] - moment(event["created_at"]) if at < len(self.shown) else None


class Memory(threading.Thread):
    def __init__(self, pid: int) -> None:
        super().__init__(daemon=True)
        self.server, self.peak = psutil.Process(pid), 0
        self.start()

    def run(self) -> None:
        with suppress(psutil.NoSuchProcess):
            while True:
                family = [self.server, *self.server.children(recursive=True)]
                self.peak = max(self.peak, sum(map(_memory_of, family)))
                time.sleep(0.25)


def _memory_of(process: psutil.Process) -> int:
    """A child may end while the others are counted."""
    with suppress(psutil.NoSuchProcess):
        return int(process.memory_info().rss)
    return 0


def _is_before_approval(event: Any) -> bool:
    return event["kind"] != "decision.answered"


def _cpu_seconds(server: Any) -> float:
    return float(sum(psutil.Process(server.process.pid).cpu_times()[:2]))


def gather_people(server: Any, number: int) -> list[Person]:
    with ExitStack() as browsers:
        admin = browsers.enter_context(closing(sign_up(server, "ada")))
        cookies = {"ada": cookie_of(admin)}
        for name in (f"person{n}" for n in range(1, number)):
            cookies[name] = cookie_of(browsers.enter_context(closing(join(server, admin, name))))
    people = []
    for name, cookie in cookies.items():
        api = RemoteApi(server.url, server.manage("create_token", name).stdout.strip())
        people.append(Person(api, cookie, [api.upload("sales.csv", SALES)["id"]]))
    return people


def one_round(server: Any, models: ModelServer, owners: list[Person]) -> dict[str, float]:
    """`owners` has the owner of each run."""
    all_approved = threading.Event()
    models.always("cheap", Stream([all_approved, *_TEXT, *ending()]))
    with ExitStack() as sockets, ThreadPoolExecutor(4) as clients:
        runs = list(clients.map(lambda who: unpreviewed(who.api, *STEPS, files=who.files), owners))
        owned = list(zip(owners, runs, strict=True))
        # A page stops reading when its run has ended, and a full queue would drop its socket.
        opening = (follow(server, run, who.cookie, max_queue=None) for who, run in owned)
        pages = [Page(sockets.enter_context(each)) for each in opening]
        for page in pages:
            page.is_drawn.wait(_MOST_SECONDS)
        cpu_before, deadline = _cpu_seconds(server), time.monotonic() + _MOST_SECONDS
        list(clients.map(lambda who, run: who.api.decide(run, "approve"), owners, runs))
        all_approved.set()
        last_approval = time.time()
        for page in pages:
            page.join(max(0, deadline - time.monotonic()))
        cpu_seconds = _cpu_seconds(server) - cpu_before
    runs = [finished(who.api, who.api.reload(run)) for who, run in owned]
    traces = [list(dropwhile(_is_before_approval, who.api.events(run))) for who, run in owned]
    first_approval = min(moment(trace[0]["created_at"]) for trace in traces)
    delays = [page.delay_of(e) for page, trace in zip(pages, traces, strict=True) for e in trace]
    known = [delay for delay in delays if delay is not None]
    return {
        "Seconds until all had succeeded": max(moment(run["finished_at"]) for run in runs)
        - first_approval,
        "Seconds until all were approved": last_approval - first_approval,
        "CPU seconds of the server's own process": cpu_seconds,
        "Events never shown": len(delays) - len(known),
        "Expired leases": sum(e["kind"] == "job.lost_worker" for each in traces for e in each),
        "Pages that showed streamed text": sum(page.saw_text for page in pages),
        "Event to page, median seconds": statistics.median(known),
        "Event to page, 95th percentile": statistics.quantiles(known, n=20)[-1],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=100)
    parser.add_argument("--people", type=int, default=1, help="one may have 200 runs open")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    with closing(ModelServer()) as models:
        with serving(OPENAI_BASE_URL=models.url, PLANROOM_EXECUTOR_MODEL="cheap") as server:
            memory = Memory(server.process.pid)
            owners = list(islice(cycle(gather_people(server, options.people)), options.runs))
            rounds = [one_round(server, models, owners) for _ in range(options.rounds)]
            errors = [line for line in server.output.splitlines() if " ERROR " in line]
        for name in rounds[0]:
            print(f"{name}: {spread(each[name] for each in rounds)}")
        print(f"Peak memory, with child processes: {memory.peak / 2**20:.0f} MB")
        print(f"Errors logged: {len(errors)}", *errors[:5], sep="\n")


if __name__ == "__main__":
    main()
