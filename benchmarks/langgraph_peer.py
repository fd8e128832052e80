"""The same graphs in LangGraph, with its SQLite checkpointer committing after each step."""

import operator
import sqlite3
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path
from typing import Annotated, Any, TypedDict

from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, StateGraph

Work = Callable[[], object]


class State(TypedDict):
    results: Annotated[dict[str, object], operator.or_]


def seconds_to_run(
    chains: Sequence[Sequence[Work]], last: Work | None = None, subgraphs: bool = False
) -> float:
    """The chains run side by side, and `last` after them all. Building is not timed."""
    graph, ends = StateGraph(State), []
    for number, chain in enumerate(chains):
        inner = StateGraph(State) if subgraphs else graph
        ends.append(_add_chain(inner, f"chain{number}", chain))
        if subgraphs:
            graph.add_node(ends[-1], inner.compile())
            graph.add_edge(START, ends[-1])
    if last:
        graph.add_node("last", _node("last", last))
        graph.add_edge(ends, "last")
    with tempfile.TemporaryDirectory() as folder:
        file = sqlite3.connect(Path(folder, "checkpoints.sqlite3"), check_same_thread=False)
        with closing(file):
            (saver := SqliteSaver(file)).setup()
            options = {"configurable": {"thread_id": "1"}, "recursion_limit": 999}
            compiled, started = graph.compile(checkpointer=saver), time.perf_counter()
            state = compiled.invoke({}, options | {"max_concurrency": 64}, durability="sync")
            seconds = time.perf_counter() - started
    assert len(state["results"]) == sum(map(len, chains)) + bool(last)
    return seconds


def _add_chain(graph: Any, prefix: str, chain: Sequence[Work]) -> str:
    before = START
    for number, work in enumerate(chain):
        graph.add_node(name := f"{prefix}_{number}", _node(name, work))
        graph.add_edge(before, name)
        before = name
    return before


def _node(name: str, work: Work) -> Callable[[State], State]:
    return lambda state: {"results": {name: work()}}
