"""The time that a step takes when it has next to nothing to do, in chains of several lengths."""

from collections.abc import Callable
from functools import partial
from typing import Any

import duckdb

from benchmarks import langgraph_peer
from benchmarks.harness import seconds_to_run, serving, spread
from tests.support.plans import SALES, TOP_SELLER, calc, sql

PAIRS = 10
STEPS = 50


def in_planroom(api: Any, make_step: Callable[..., Any], count: int, **body: Any) -> float:
    steps = [make_step(f"s{n}", needs=[f"s{n - 1}"] if n else []) for n in range(count)]
    return seconds_to_run(api, steps, poll_seconds=0.5 + count / 80, **body) / count * 1000


def in_langgraph(work: Callable[[], object]) -> float:
    return langgraph_peer.seconds_to_run([[work] * STEPS]) / STEPS * 1000


def compare(title: str, sides: dict[str, Callable[[], float]]) -> None:
    first, second = sides.values()
    pairs = [(first(), second()) for _ in range(PAIRS + 1)][1:]  # The first warms both up.
    print(title)
    for name, times in zip(sides, zip(*pairs, strict=True), strict=True):
        print(f"  {name}: {spread(times)} ms a step")
    print(f"  Ratio: {spread(a / b for a, b in pairs)}")


def main() -> None:
    with serving() as server, duckdb.connect() as tables:
        api = server.api
        sums = partial(in_planroom, api, calc)
        compare(
            "Steps that add two numbers",
            {"Planroom": partial(sums, STEPS), "LangGraph": partial(in_langgraph, lambda: 1 + 1)},
        )
        (source := server.folder / "sales.csv").write_text(SALES)
        tables.execute("CREATE TABLE sales AS FROM read_csv(?)", [str(source)])
        files = [api.upload("sales.csv", SALES)["id"]]
        queries = partial(in_planroom, api, partial(sql, query=TOP_SELLER), STEPS, files=files)
        unguarded = partial(in_langgraph, lambda: tables.execute(TOP_SELLER).fetchall())
        compare(
            "Steps that query six rows",
            {"Planroom": queries, "LangGraph, on an open connection with no sandbox": unguarded},
        )
        compare("Long plans", {"180 steps": partial(sums, 180), "20 steps": partial(sums, 20)})


if __name__ == "__main__":
    main()
