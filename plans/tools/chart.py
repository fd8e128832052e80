"""A chart of some rows, as a file of the run."""

import threading
from collections.abc import Mapping
from functools import partial
from pathlib import Path, PurePath

from django.conf import settings

from plans.language.shapes import Shape
from plans.language.toolspec import Doubt, Inspection, ToolClass, ToolSpec
from plans.language.values import JsonObject
from plans.rendering.charts.plot import MOST_BARS, MOST_CATEGORIES, MOST_POINTS, MOST_SERIES, TYPES
from plans.sandbox.shared import children
from plans.tools import run_folder, table_store
from plans.tools.base import Tool, Workspace, arguments_schema
from plans.tools.write_file import WRITE_FILE, keep_file, name_objections


def run(arguments: JsonObject, workspace: Workspace) -> JsonObject:
    name, folder = arguments["name"], workspace.output_folder
    located = CHART.spec.with_stored_tables(arguments, partial(table_store.located, folder))
    with run_folder.scratch() as scratch:
        draft = scratch / f"draft{PurePath(name).suffix.lower()}"
        draw(draft, located, workspace.stop)
        run_folder.require_room(folder, draft)
        return keep_file(name, draft, workspace)


def draw(draft: Path, arguments: JsonObject, stop: threading.Event | None = None) -> None:
    request = {"path": str(draft), "arguments": arguments}
    children().call("draw_chart", request, settings.PLANROOM_FILE_SECONDS, stop)


def objections(arguments: JsonObject, workspace: Workspace) -> list[tuple[str, str]]:
    found = name_objections(arguments["name"], (".png", ".svg"), workspace)
    kind, y = arguments["type"], arguments.get("y")
    if kind in TYPES and kind != "histogram" and not y:
        found.append(("y", "`y` is required: a column of numbers, or a list of them."))
    if isinstance(y, list) and len(y) > 1:
        if kind == "histogram":
            found.append(("y", "A histogram counts one column. Name it as `x`."))
        elif arguments.get("series"):
            found.append(("series", "Give `series` or several columns as `y`, not both."))
        elif len(y) > MOST_SERIES:
            found.append(("y", f"More than {MOST_SERIES} columns cannot be told apart."))
    return found


def inspect(workspace: Workspace, arguments: JsonObject, shapes: Mapping[str, Shape]) -> Inspection:
    doubts = []
    x, y = arguments["x"], arguments.get("y")
    if arguments["type"] == "histogram" and y and y not in (x, [x]):
        message = "A histogram counts the values of `x`. It uses `y` only if `x` holds no numbers."
        doubts.append(Doubt("y", message))
    return Inspection(objections(arguments, workspace), doubts=doubts)


CHART = Tool(
    ToolSpec(
        name="chart",
        description=(
            "Draw rows as a .png or .svg file, which shows with the answer. Give one row for each x"
            " (and series), in order: it adds nothing up. y is a column of numbers or a list of"
            " them; or series names a column that splits one y. Column names title the axes. A"
            " histogram counts x, and needs no y."
        ),
        describe_limits=lambda: (
            f"At most {MOST_SERIES} series, {MOST_CATEGORIES} categories, {MOST_BARS} bars or"
            f" {MOST_POINTS:,} points."
        ),
        tool_class=ToolClass.LOCAL,
        schema=arguments_schema(
            required={
                "name": {"type": "string", "title": "File name"},
                "type": {"type": "string", "enum": list(TYPES)},
                "rows": {"type": "array", "items": {"type": "object"}},
                "x": {"type": "string", "title": "X axis"},
            },
            optional={
                "y": {"type": ["string", "array"], "items": {"type": "string"}, "title": "Y axis"},
                "series": {"type": "string"},
                "title": {"type": "string", "title": "Title on the chart"},
            },
        ),
        result=WRITE_FILE.spec.result,
        makes_file="name",
        is_contained=True,
        row_arguments=frozenset({"rows"}),
        column_arguments={"x": "rows", "y": "rows", "series": "rows"},
    ),
    label="Draws a chart",
    run=run,
    inspect=inspect,
    objections=objections,
)
