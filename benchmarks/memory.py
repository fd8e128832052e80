"""The resident memory of the server and its children, over thousands of small runs.

python -m benchmarks.memory [--runs 10000] [--every 1000]
"""

import argparse
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from functools import partial
from typing import Any

import psutil

from benchmarks.harness import finished, serving
from tests.support.model_server import ModelServer, Stream, delta, ending
from tests.support.plans import SALES, agent, calc, sql
from tests.support.sessions import cookie_of, follow, sign_up

AT_ONCE = 4
# One run in so many also calls a model, and is watched on its page and its websocket.
WATCHED = 10


def one_run(server: Any, browser: Any, file_id: str, number: int) -> None:
    """No two runs have the same texts, so that a cache without a bound would show."""
    api, is_watched = server.api, number % WATCHED == 0
    steps = [
        sql("sold", f"SELECT count(*) + {number} AS n FROM sales"),
        calc("more", f"n + {number}", {"n": f"{{{{ sold.rows[0].n + {number} }}}}"}),
    ]
    if is_watched:
        steps.append(agent("words", "Describe this: {{ more }}"))
    document = {"answer": f"Run {number} is done."}
    run = api.start(*steps, goal=f"Count, {number}", document=document, files=[file_id])
    with ExitStack() as sockets:
        if is_watched:
            browser.get(f"/runs/{run['id']}").raise_for_status()
            sockets.enter_context(follow(server, run, cookie_of(browser), max_queue=None)).recv()
        finished(api, api.decide(run, "approve"), poll_seconds=0.4)


def report(server: psutil.Process, runs: int) -> None:
    children = server.children(recursive=True)
    own = server.memory_info().rss / 2**20
    theirs = sum(child.memory_info().rss for child in children) / 2**20
    print(
        f"{runs:,} runs: {own + theirs:.1f} MB. The server has {own:.1f} MB"
        f" and {server.num_threads()} threads, its {len(children)} children {theirs:.1f} MB",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=10_000)
    parser.add_argument("--every", type=int, default=1_000)
    options = parser.parse_args()
    with ExitStack() as stack:
        models = stack.enter_context(closing(ModelServer()))
        models.always("cheap", Stream([delta(content="Sales rose."), *ending()]))
        server = stack.enter_context(
            serving(OPENAI_BASE_URL=models.url, PLANROOM_EXECUTOR_MODEL="cheap")
        )
        browser = stack.enter_context(closing(sign_up(server, "ada")))
        people = stack.enter_context(ThreadPoolExecutor(AT_ONCE))
        work = partial(one_run, server, browser, server.api.upload("sales.csv", SALES)["id"])
        for done in range(0, options.runs, options.every):
            list(people.map(work, range(done, done + options.every)))
            report(psutil.Process(server.process.pid), done + options.every)
        print(f"Errors logged: {server.output.count(' ERROR ')}")


if __name__ == "__main__":
    main()
