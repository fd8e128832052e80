"""Trying mends on a model's plan. Each is kept only if validation bears it out."""

import re
from collections.abc import Callable, Sequence
from functools import partial

from plans.language.editing import steps_of
from plans.language.values import Json, JsonObject, to_text
from plans.roles.query_mends import with_names_quoted, with_ties_kept
from plans.tables.schema import AttachedTable

_SHOWS_ALL = re.compile(r"\bwords\(\w+\.rows\)")

# Takes a query step's arguments and the ids of the queries before it, and gives those to change.
Mend = Callable[[JsonObject, list[str]], JsonObject]


def mended(
    document: JsonObject, tables: Sequence[AttachedTable], count_errors: Callable[[JsonObject], int]
) -> JsonObject:
    columns = [column.name for each in tables for column in each.table.columns]
    names = {each.name for each in tables}
    for mend in (partial(_quoting, columns), partial(_naming_results, names)):
        tried = _with_queries(document, mend)
        if tried != document and count_errors(tried) < count_errors(document):
            document = tried
    # No other step may rely on the number of rows, and the answer must show them all.
    if len(steps_of(document)) != 1 or not _SHOWS_ALL.search(to_text(document.get("answer"))):
        return document
    level = _with_queries(document, _keeping_ties)
    return level if level != document and not count_errors(level) else document


def _quoting(columns: Sequence[str], arguments: JsonObject, earlier: list[str]) -> JsonObject:
    return {"query": with_names_quoted(arguments["query"], columns)}


def _naming_results(stored: set[str], arguments: JsonObject, earlier: list[str]) -> JsonObject:
    """A query that reads an earlier one's result by its id must say so in `tables`."""
    read = re.findall(r"(?i)\b(?:from|join)\s+(\w+)", arguments["query"])
    tables = {name: name for name in read if name in earlier and name not in stored}
    return {"tables": tables} if tables and "tables" not in arguments else {}


def _keeping_ties(arguments: JsonObject, earlier: list[str]) -> JsonObject:
    return {"query": with_ties_kept(arguments["query"])}


def _with_queries(document: JsonObject, mend: Mend) -> JsonObject:
    steps: list[Json] = []
    earlier: list[str] = []
    for step in steps_of(document):
        match step:
            case {"id": str(step_id), "tool": "sql_query", "arguments": {"query": str()} as given}:
                changes = {} if given.get("connection") else mend(step["arguments"], earlier)
                steps.append(step | {"arguments": step["arguments"] | changes})
                earlier.append(step_id)
            case _:
                steps.append(step)
    return document | {"steps": steps} if steps else document
