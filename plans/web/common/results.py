"""Arguments and results, arranged for the templates."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from django.core.paginator import Page, Paginator
from django.urls import reverse

from plans.errors import Fault, Invalid
from plans.language import tables
from plans.language.values import Json, JsonObject, is_number, to_text
from plans.models import Call, Run, StepRun
from plans.rendering.charts.choosing import charts_for
from plans.tools import table_store
from plans.tools.base import Tool
from plans.web.common.table_changes import TableChanges

ROWS_SHOWN = 10
# Where an API's list is in a result, with `pages` and without, and where code's is.
_LIST_FIELDS = ("records", "body", "value")
# Past this, the records' keys are most likely data, such as ids.
_MOST_LIST_COLUMNS = 200


@dataclass(frozen=True)
class Argument:
    label: str
    value: Json
    is_code: bool
    # It is the body of a formatted mail.
    is_formatted: bool = False


def argument_label(name: str, schema: JsonObject) -> str:
    return schema.get("title") or name.replace("_", " ").capitalize()


def is_formatted_mail(tool: Tool | None, arguments: JsonObject) -> bool:
    return bool(tool and tool.spec.sends_email and tool.spec.markdown_in(arguments))


def arguments_of(tool: Tool | None, arguments: JsonObject) -> list[Argument]:
    """Every argument, known to the tool or not: a reviewer is shown all of them."""
    schemas = tool.spec.properties if tool else {}
    code = tool.spec.code_arguments if tool else frozenset()
    body = tool.spec.markdown_argument if tool and is_formatted_mail(tool, arguments) else None
    return [
        Argument(argument_label(name, schemas.get(name, {})), value, name in code, name == body)
        for name, value in arguments.items()
    ]


@dataclass(frozen=True)
class Result:
    """A step's output: a table, prose, named values, or some of each."""

    output: JsonObject
    # Where its table can be sorted, paged and downloaded, if it can.
    url: str = ""
    # A column's number from 1, negative for descending.
    sort: int = 0
    page_number: str = "1"
    # The run's folder, in case the table is stored.
    folder: Path = Path()
    # Only then is its `text` Markdown.
    is_by_model: bool = False
    # What a person changed, if she was asked to correct the table.
    changes: TableChanges | None = None

    @classmethod
    def of(cls, row: StepRun, url: str = "") -> "Result":
        output, changes = row.output or {}, None
        if "changes" in output and row.step.is_correction:
            changes = TableChanges(output["changes"], is_whole=False)
        return cls(
            with_list_as_table(output), url, folder=Run(id=row.run_id).folder, changes=changes
        )

    @cached_property
    def is_stored(self) -> bool:
        return tables.is_stored(self.output)

    @cached_property
    def is_table(self) -> bool:
        rows, columns = self.output.get("rows"), self.output.get("columns")
        is_rows = isinstance(rows, list) and all(isinstance(row, dict) for row in rows)
        return self.is_stored or (is_rows and isinstance(columns, list))

    def columns(self) -> list[str]:
        return [to_text(name) for name in self.output["columns"]]

    def heading(self) -> list[tuple[str, bool]]:
        """Each column's name, and whether it holds numbers."""
        rows = self.output["first_rows" if self.is_stored else "rows"][:ROWS_SHOWN]
        return [(name, any(is_number(row.get(name)) for row in rows)) for name in self.columns()]

    def rows(self) -> list[list[Json]]:
        return [[row.get(name) for name in self.columns()] for row in self.page]

    @cached_property
    def page(self) -> Page[JsonObject]:
        if not self.is_stored:
            return Paginator(self.in_order(), ROWS_SHOWN).get_page(self.page_number)
        rows: Any = tables.StoredRows(self.output, self._read)
        return Paginator(rows, ROWS_SHOWN).get_page(self.page_number)

    def _read(self, table: JsonObject, start: int, count: int) -> list[JsonObject]:
        try:
            return table_store.read_rows(self.folder, table, start, count, self.sort)
        except Fault as fault:
            raise Invalid(f"These rows cannot be shown. {fault.message}") from None

    def waits_for_click(self) -> bool:
        """A run's page is drawn again and again, so it reads no stored table's file."""
        return self.is_stored and len(self.output["first_rows"]) < min(ROWS_SHOWN, self.row_count())

    def in_order(self) -> list[JsonObject]:
        """Empty cells come last either way."""
        rows = self.output["rows"]
        if not 0 < abs(self.sort) <= len(self.columns()):
            return rows
        name = self.columns()[abs(self.sort) - 1]
        filled = [row for row in rows if row.get(name) is not None]
        filled.sort(key=lambda row: _rank(row[name]), reverse=self.sort < 0)
        return filled + [row for row in rows if row.get(name) is None]

    def sorters(self) -> list[tuple[str, bool, int, str]]:
        """The heading, with the sort that each column's link asks for, and its present one."""
        sorters = []
        for n, (name, is_numeric) in enumerate(self.heading(), start=1):
            present = {n: "ascending", -n: "descending"}.get(self.sort, "")
            sorters.append((name, is_numeric, -n if self.sort == n else n, present))
        return sorters

    @cached_property
    def charts(self) -> list[JsonObject]:
        """What its "Chart" link draws, if it has one."""
        return [] if self.is_stored else charts_for(self.columns(), self.output["rows"])

    def row_count(self) -> int:
        return tables.row_count(self.output)

    def prose(self) -> str:
        text = self.output.get("text")
        # An agent that was asked for fields often says nothing but their JSON.
        is_echo = len(self.output) > 1 and to_text(text).startswith(("{", "```"))
        return text if isinstance(text, str) and not is_echo else ""

    def is_file_text(self) -> bool:
        """A page of a file's text is not Markdown, and its spacing tells its columns apart."""
        return self.output.keys() == {"text", "next_offset"}

    def values(self) -> list[Argument]:
        shown = {"text", *(tables.FIELDS if self.is_table else ())}
        if self.printed():
            shown.add("stdout")
        if self.is_table and "stdout" in self.output:
            shown.add("value")  # Code that ends in a Series gives it both ways.
        if self.changes:
            shown.add("changes")
        blank: tuple[Json, ...] = (None, [], "") if len(self.output) > 1 else ()
        rest = {name: v for name, v in self.output.items() if name not in shown and v not in blank}
        return arguments_of(None, rest)

    def printed(self) -> str:
        """What code printed. Its spacing may tell columns apart."""
        text = self.output.get("stdout")
        return text if isinstance(text, str) else ""


def with_list_as_table(output: JsonObject) -> JsonObject:
    """For showing only: a list of objects reads better as a table than as JSON."""
    if not output.keys().isdisjoint(tables.FIELDS):
        return output
    for name in _LIST_FIELDS:
        rows = output.get(name)
        if isinstance(rows, list) and all(isinstance(row, dict) for row in rows):
            columns = list(dict.fromkeys(key for row in rows for key in row))
            if 0 < len(columns) <= _MOST_LIST_COLUMNS:
                rest = {other: value for other, value in output.items() if other != name}
                return {**rest, "columns": columns, "rows": rows, "row_count": len(rows)}
    return output


def result_of(row: StepRun | None) -> Result | None:
    if row is None or row.output is None:
        return None
    return Result.of(row, reverse("step-table", args=[row.run_id, row.pk]))


def table_of(call: Call) -> Result | None:
    """The table that one of an agent's calls gave, if it gave one."""
    url = reverse("call-table", args=[call.run_id, call.pk])
    return Result(call.response, url) if tables.is_table(call.response) else None


def _rank(value: Json) -> tuple[bool, Json]:
    return (False, value) if is_number(value) else (True, to_text(value).casefold())
