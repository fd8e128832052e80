"""Laying out the dependency graph: a column for each depth, ordered to keep edges short."""

from collections import defaultdict
from dataclasses import dataclass

from plans.language.graph import Graph, levels, without_implied_edges

NODE_WIDTH, NODE_HEIGHT = 160, 34
_COLUMN, _ROW = NODE_WIDTH + 44, NODE_HEIGHT + 10
_MARGIN = 2


@dataclass(frozen=True)
class Diagram:
    width: int
    height: int
    # The top left corner of each step's box.
    corners: dict[str, tuple[int, int]]
    edges: list[str]


def lay_out(graph: Graph) -> Diagram:
    graph = without_implied_edges(graph)
    level = levels(graph)
    columns: dict[int, list[str]] = defaultdict(list)
    for step_id in graph:
        columns[level[step_id]].append(step_id)
    tallest = max(map(len, columns.values()), default=1)
    # Edges that skip a column arc through a lane above the boxes, not behind them.
    skips = any(level[step] - level[need] > 1 for step, needs in graph.items() for need in needs)
    top = _MARGIN + 22 * skips
    corners: dict[str, tuple[int, int]] = {}

    def pull(step_id: str) -> float:
        heights = [corners[needed][1] for needed in graph[step_id] if needed in corners]
        return sum(heights) / len(heights) if heights else 0

    for depth, column in sorted(columns.items()):
        start = top + (tallest - len(column)) * _ROW // 2
        for row, step_id in enumerate(sorted(column, key=pull)):
            corners[step_id] = (_MARGIN + depth * _COLUMN, start + row * _ROW)
    return Diagram(
        width=2 * _MARGIN + NODE_WIDTH + max(columns, default=0) * _COLUMN,
        height=top + _MARGIN + NODE_HEIGHT + (tallest - 1) * _ROW,
        corners=corners,
        edges=[_edge(corners[need], corners[step]) for step in graph for need in graph[step]],
    )


def _edge(source: tuple[int, int], target: tuple[int, int]) -> str:
    x1, y1 = source[0] + NODE_WIDTH, source[1] + NODE_HEIGHT // 2
    x2, y2 = target[0], target[1] + NODE_HEIGHT // 2
    if x2 - x1 <= _COLUMN:
        return f"M{x1} {y1}C{x1 + 24} {y1} {x2 - 24} {y2} {x2} {y2}"
    lane = 4 * _MARGIN
    return (
        f"M{x1} {y1}C{x1 + 24} {y1} {x1 + 16} {lane} {x1 + 44} {lane}"
        f"H{x2 - 44}C{x2 - 16} {lane} {x2 - 24} {y2} {x2} {y2}"
    )
