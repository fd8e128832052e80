"""Edits are what a person asks for, and changes are what they come to once they are checked.

An edit is `{row, values}`, `{row, delete}`, or `{values}` for a new row. New rows are numbered
on from the table's last. An `order` lists the numbers of the rows that remain, if any has moved.
"""

import unicodedata
from collections.abc import Hashable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime

from plans.errors import Fault
from plans.language.values import Json, JsonObject, in_cell, is_number
from plans.language.wording import shorten, suggestion
from plans.tables.corrections.cells import Column, is_same
from plans.tables.corrections.pairing import pair_rows
from plans.tables.corrections.spellings import BadCell


def refused(message: str) -> Fault:
    return Fault("bad_arguments", message)


def edits_between(
    columns: list[Column], before: list[JsonObject], after: list[JsonObject]
) -> tuple[list[JsonObject], list[int | None]]:
    """The edits that make `after` of `before`, and the position in `before` of each of `after`."""
    pairs = pair_rows(*([_keys(columns, row) for row in rows] for rows in (before, after)))
    edits: list[JsonObject] = []
    for row, old in zip(after, pairs, strict=True):
        if old is None:
            edits.append({"values": row})
        elif values := {n: v for n, v in row.items() if not is_same(v, before[old][n])}:
            edits.append({"row": old + 1, "values": values})
    gone = sorted(set(range(len(before))).difference(pairs))
    return edits + [{"row": old + 1, "delete": True} for old in gone], pairs


def numbers_of(pairs: list[int | None], row_count: int) -> list[int]:
    new_numbers = iter(range(row_count + 1, row_count + len(pairs) + 1))
    return [next(new_numbers) if old is None else old + 1 for old in pairs]


def order_of(pairs: list[int | None], row_count: int) -> list[int] | None:
    order = numbers_of(pairs, row_count)
    return None if order == sorted(order) else order


def _keys(columns: list[Column], row: JsonObject) -> tuple[Hashable, ...]:
    return tuple(key_of(column, row[column.name]) for column in columns)


def key_of(column: Column, value: Json) -> Hashable:
    """What is equal for two spellings of a value. It overlooks the spaces around text."""
    if column.family != "text":
        with suppress(BadCell):
            value = column.read(value)
            if value and column.family == "timestamp":
                return datetime.fromisoformat(value)
        if is_number(value):
            return value
    return " ".join(unicodedata.normalize("NFC", in_cell(value)).split()) or None


def is_respelled(column: Column, before: Json, after: Json) -> bool:
    """Whether a value that has been read is the old one after all."""
    if column.family == "timestamp":
        return key_of(column, before) == key_of(column, after)
    return is_same(before, after) or (before is not None and after == in_cell(before))


@dataclass
class Review:
    """Checks edits against a table, and gathers their `changes` and the `problems` of cells."""

    columns: list[Column]
    rows: list[JsonObject]
    changes: list[JsonObject] = field(default_factory=list)
    problems: list[JsonObject] = field(default_factory=list)

    def take(self, edits: list[JsonObject]) -> None:
        for number, edit in numbered(edits, self.columns, len(self.rows)):
            if edit.get("delete"):
                self._note("deleted", number, None, self.rows[number - 1], None)
            elif number > len(self.rows):
                values = edit["values"]
                row = {c.name: self._read(number, c, values.get(c.name)) for c in self.columns}
                self._note("added", number, None, None, row)
            else:
                self._edit(number, edit["values"])
        self.changes.sort(key=lambda change: change["row"])

    def _edit(self, number: int, values: JsonObject) -> None:
        for column in self.columns:
            before = self.rows[number - 1][column.name]
            if is_same(given := values.get(column.name, before), before):
                continue
            after = self._read(number, column, given)
            if not is_respelled(column, before, after):
                self._note("edited", number, column.name, before, after)

    def _read(self, number: int, column: Column, given: Json) -> Json:
        try:
            return column.read(given)
        except BadCell as error:
            self.problems.append({"row": number, "column": column.name, "message": str(error)})
            return None

    def _note(self, kind: str, number: int, column: str | None, before: Json, after: Json) -> None:
        row = after if kind == "added" else self.rows[number - 1]
        label = shorten(in_cell(row[self.columns[0].name]), 40)
        where = {"change": kind, "row": number, "label": label, "column": column}
        self.changes.append(where | {"before": before, "after": after})


def numbered(
    edits: list[JsonObject], columns: list[Column], row_count: int
) -> Iterator[tuple[int, JsonObject]]:
    """Each edit with its row's number. One that makes no sense for this table is refused."""
    names, seen, last = [column.name for column in columns], set(), row_count
    for edit in edits:
        match edit:
            case {"row": int(number), "delete": True} if len(edit) == 2:
                pass
            case {"row": int(number), "values": dict()} if len(edit) == 2:
                pass
            case {"values": dict()} if len(edit) == 1:
                number = last = last + 1
            case _:
                raise refused("An edit has `row` and `values`, `row` and `delete`, or `values`.")
        if "row" in edit and (isinstance(number, bool) or not 1 <= number <= row_count):
            raise refused(f"There is no row {number}. The table has {row_count:,}, counted from 1.")
        if number in seen:
            raise refused(f"Row {number} is edited twice.")
        seen.add(number)
        for name in edit.get("values", ()):
            if name not in names:
                raise refused(f"There is no column “{shorten(name)}”. {suggestion(name, names)}")
        yield number, edit


def remaining(row_count: int, changes: list[JsonObject], order: Json) -> list[int]:
    """The numbers of the corrected table's rows, in its order."""
    deleted = {each["row"] for each in changes if each["change"] == "deleted"}
    numbers = [number for number in range(1, row_count + 1) if number not in deleted]
    numbers += [each["row"] for each in changes if each["change"] == "added"]
    if order is None:
        return numbers
    is_numbers = isinstance(order, list) and all(type(each) is int for each in order)
    if not (is_numbers and sorted(order) == numbers):
        raise refused("The order must name each remaining row once.")
    return order


def new_values(changes: list[JsonObject]) -> dict[int, JsonObject]:
    """By row, the cells that were edited or added."""
    values: dict[int, JsonObject] = {}
    for each in changes:
        if each["change"] == "added":
            values[each["row"]] = each["after"]
        elif each["change"] == "edited":
            values.setdefault(each["row"], {})[each["column"]] = each["after"]
    return values


def corrected_rows(
    rows: list[JsonObject], changes: list[JsonObject], order: Json
) -> list[JsonObject]:
    values = new_values(changes)
    return [
        (rows[number - 1] if number <= len(rows) else {}) | values.get(number, {})
        for number in remaining(len(rows), changes, order)
    ]
