"""Trying mends on a model's plan. Each is kept only if validation bears it out."""

import re
from collections.abc import Callable, Sequence
from functools import partial

from plans.language.editing import steps_of
from plans.language.problems import Problem, errors
from plans.language.values import Json, JsonObject, to_text
from plans.roles.query_mends import with_names_quoted, with_ties_kept
from plans.tables.schema import AttachedTable

_SHOWS_ALL = re.compile(r"\bwords\(\w+\.rows\)")

# Takes a query step's arguments and the ids of the queries before it, and gives those to change.
Mend = Callable[[JsonObject, list[str]], JsonObject]
Validate = Callable[[JsonObject], list[Problem]]


def mended(document: JsonObject, tables: Sequence[AttachedTable], validate: Validate) -> JsonObject:
    def is_sound(plan: JsonObject, position: int) -> bool:
        found = errors(validate(plan))
        return not any((p.position, p.field) == (position, "arguments.query") for p in found)

    columns = [column.name for each in tables for column in each.table.columns]
    repairs = [partial(_quoting, columns), partial(_naming_results, {t.name for t in tables})]
    steps = steps_of(document)
    for position in range(len(steps)):
        tried = _with_mends(document, position, repairs)
        if tried != document and not is_sound(document, position) and is_sound(tried, position):
            document = tried
    # No other step may rely on the number of rows, and the answer must show them all.
    if len(steps) == 1 and _SHOWS_ALL.search(to_text(document.get("answer"))):
        tried = _with_mends(document, 0, [_keeping_ties])
        return tried if tried != document and is_sound(tried, 0) else document
    return document


def without_broken_answer(document: JsonObject, validate: Validate) -> JsonObject:
    """Sound steps need not fall with their template, since the finalizer can word the answer."""
    found = errors(validate(document))
    if found and all((each.position, each.field) == (None, "answer") for each in found):
        return {key: value for key, value in document.items() if key != "answer"}
    return document


def _quoting(columns: Sequence[str], arguments: JsonObject, earlier: list[str]) -> JsonObject:
    return {"query": with_names_quoted(arguments["query"], columns)}


def _naming_results(stored: set[str], arguments: JsonObject, earlier: list[str]) -> JsonObject:
    """A query that reads an earlier one's result by its id must say so in `tables`."""
    read = re.findall(r"(?i)\b(?:from|join)\s+(\w+)", arguments["query"])
    tables = {name: name for name in read if name in earlier and name not in stored}
    return {"tables": tables} if tables and "tables" not in arguments else {}


def _keeping_ties(arguments: JsonObject, earlier: list[str]) -> JsonObject:
    return {"query": with_ties_kept(arguments["query"])}


def _with_mends(document: JsonObject, position: int, mends: Sequence[Mend]) -> JsonObject:
    steps = steps_of(document)
    if not _is_a_query(step := steps[position]) or step["arguments"].get("connection"):
        return document
    earlier = [each["id"] for each in steps[:position] if _is_a_query(each)]
    arguments = step["arguments"]
    for mend in mends:
        arguments = arguments | mend(arguments, earlier)
    steps[position] = step | {"arguments": arguments}
    return document | {"steps": steps}


def _is_a_query(step: Json) -> bool:
    match step:
        case {"id": str(), "tool": "sql_query", "arguments": {"query": str()}}:
            return True
    return False
