"""What a colleague waits for while one person fills each of the server's queues.

python -m benchmarks.fairness [--cluster]
"""

import argparse
import itertools
import statistics
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import Any

from benchmarks.harness import TOOLS, finished, serving, spread, unpreviewed
from tests.support.api import RemoteApi
from tests.support.cluster import Cluster
from tests.support.model_server import ModelServer, Received, Stream, says, says_when
from tests.support.plans import SALES, TOP_SELLER, agent, calc, sql, tool
from tests.support.sessions import sign_up

REPEATS = 5
# More items than there are places for jobs, or for calls to a provider.
RUNS = 17
_ITEMS = {"for_each": str(list(range(200)))}
_ENDLESS = "SELECT sum(hash(a.range + b.range)) AS n FROM range(1e6::INT) a, range(1e6::INT) b"
LOADS = {
    "Slow queries": [sql("slow", _ENDLESS, **_ITEMS)],
    "A silent model": [agent("slow", "Say nothing about {{ item }}.", **_ITEMS)],
    "Tools that hang": [tool("slow", "wait", {"seconds": 40}, **_ITEMS)],
    "Thousands of quick steps": [calc(f"quick{n}", **_ITEMS) for n in range(20)],
}
_SMALL = [sql("top", TOP_SELLER), calc("two", needs=["top"]), agent("words", needs=["two"])]


class Colleague:
    def __init__(self, server: Any) -> None:
        self.browser, self.api = sign_up(server, "ada"), server.api
        self.files = [self.api.upload("sales.csv", SALES)["id"]]
        self.shown = self.api.start(*_SMALL, files=self.files)
        self.numbers = itertools.count()

    def page(self) -> None:
        self.browser.get(f"/runs/{self.shown['id']}").raise_for_status()

    def validation(self) -> None:
        assert not self.api.start(*_SMALL, files=self.files).errors()

    def small_upload(self) -> None:
        assert self.api.upload("n.csv", f"n\n{next(self.numbers):05}\n").code == 201

    def small_run(self) -> None:
        run = self.api.start(*_SMALL, files=self.files, document={"answer": "{{ words.text }}"})
        finished(self.api, self.api.decide(run, "approve"), poll_seconds=0.05)

    def times(self) -> dict[str, list[float]]:
        tasks = (self.page, self.validation, self.small_upload, self.small_run)
        return {task.__name__: [_seconds(task) for _ in range(REPEATS)] for task in tasks}


def _seconds(task: Callable[[], None]) -> float:
    started = time.perf_counter()
    task()
    return time.perf_counter() - started


def _silent_to_one(request: Received) -> Stream:
    is_silent = "Say nothing" in request.prompt
    return says_when(threading.Event(), "") if is_silent else says("Sales rose.")


@contextmanager
def _clustered(**variables: str) -> Iterator[Any]:
    """A web process, whose jobs go through Celery to one worker."""
    with tempfile.TemporaryDirectory() as folder:
        cluster = Cluster(folder, durable=True, **TOOLS, **variables)
        try:
            yield cluster.start().webs[0]
        finally:
            cluster.kill()  # A worker would wait for the tools that hang.
            cluster.stop()


def _under_load(title: str, steps: list[Any], models: ModelServer, serve: Any) -> None:
    with serve(OPENAI_BASE_URL=models.url, PLANROOM_EXECUTOR_MODEL="cheap") as server:
        colleague = Colleague(server)
        with closing(colleague.browser):
            colleague.small_run()  # The first loads the model client.
            idle = colleague.times()
            other = RemoteApi(server.url, server.manage("create_token", "bob").stdout.strip())
            runs = [unpreviewed(other, *steps) for _ in range(RUNS)]
            for run in runs:
                other.decide(run, "approve")
            time.sleep(2)
            busy = colleague.times()
        if any(other.reload(run)["status"] != "running" for run in runs):
            raise SystemExit(f"{title}: the load did not last.")
        server.kill()
    print(title)
    for name, times in busy.items():
        usual = statistics.median(idle[name])
        print(f"  {name}: {usual:.2f} s when idle, and {spread(t - usual for t in times)} more")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cluster", action="store_true", help="on PostgreSQL, Redis and Celery")
    serve = _clustered if parser.parse_args().cluster else serving
    with closing(ModelServer()) as models:
        models.always("cheap", _silent_to_one)
        for title, steps in LOADS.items():
            _under_load(title, steps, models, serve)


if __name__ == "__main__":
    main()
