"""Arguments and results, arranged for the templates."""

from dataclasses import dataclass
from functools import cached_property

from plans.language.values import Json, JsonObject, is_number, to_text
from plans.tools.base import Tool

ROWS_SHOWN = 10


@dataclass(frozen=True)
class Argument:
    label: str
    value: Json
    is_code: bool


def argument_label(name: str, schema: JsonObject) -> str:
    return schema.get("title") or name.replace("_", " ").capitalize()


def arguments_of(tool: Tool | None, arguments: JsonObject) -> list[Argument]:
    """Every argument, known to the tool or not: a reviewer is shown all of them."""
    schemas = tool.spec.properties if tool else {}
    code = tool.spec.code_arguments if tool else frozenset()
    return [
        Argument(argument_label(name, schemas.get(name, {})), value, name in code)
        for name, value in arguments.items()
    ]


@dataclass(frozen=True)
class Result:
    """A step's output: a table, prose, named values, or some of each."""

    output: JsonObject

    @cached_property
    def is_table(self) -> bool:
        rows, columns = self.output.get("rows"), self.output.get("columns")
        is_rows = isinstance(rows, list) and all(isinstance(row, dict) for row in rows[:ROWS_SHOWN])
        return is_rows and isinstance(columns, list)

    def columns(self) -> list[str]:
        return [to_text(name) for name in self.output["columns"]]

    def heading(self) -> list[tuple[str, bool]]:
        """Each column's name, and whether it holds numbers."""
        rows = self.output["rows"][:ROWS_SHOWN]
        return [(name, any(is_number(row.get(name)) for row in rows)) for name in self.columns()]

    def rows(self) -> list[list[Json]]:
        return [
            [row.get(name) for name in self.columns()] for row in self.output["rows"][:ROWS_SHOWN]
        ]

    def row_count(self) -> int:
        return len(self.output["rows"])

    def prose(self) -> str:
        text = self.output.get("text")
        # An agent that was asked for fields often says nothing but their JSON.
        is_echo = len(self.output) > 1 and to_text(text).startswith(("{", "```"))
        return text if isinstance(text, str) and not is_echo else ""

    def values(self) -> list[Argument]:
        shown = {"text", *(("columns", "types", "rows") if self.is_table else ())}
        blank: tuple[Json, ...] = (None, [], "") if len(self.output) > 1 else ()
        rest = {name: v for name, v in self.output.items() if name not in shown and v not in blank}
        return arguments_of(None, rest)
