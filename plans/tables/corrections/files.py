"""A table as a workbook to correct, and a corrected file as edits.

Cells are read as they stand. The reader of uploads would guess types and set totals aside.
"""

import re
import unicodedata
from collections import Counter
from contextlib import suppress
from datetime import date, datetime, time
from decimal import Decimal
from itertools import islice
from typing import Any

import xlsxwriter

from plans.language.values import (
    Json,
    JsonObject,
    in_cell,
    is_empty,
    is_number,
    without_float_noise,
)
from plans.language.wording import shorten
from plans.tables.corrections.cells import Column
from plans.tables.corrections.edits import (
    edits_between,
    is_respelled,
    key_of,
    numbers_of,
    order_of,
    refused,
)
from plans.tables.corrections.spellings import BadCell
from plans.tables.grids import Source, cell_text
from plans.tables.readers.delimited import delimited_sheet
from plans.tables.readers.kinds import kind_of
from plans.tables.readers.workbooks import plain_sheets
from plans.tables.writers.delimited import FORMULA_START
from plans.tables.writers.workbook import write_text

Lines = list[tuple[int, list[Any]]]
_SPREADSHEET_DIGITS = 15
# Spreadsheets disagree about the days before this one.
_FIRST_DAY = date(1900, 3, 1)
_LONGEST_CELL = 32_767
_ROWS_SEARCHED = 30
_FORMATS = {"integer": "0", "date": "yyyy-mm-dd", "timestamp": "yyyy-mm-dd hh:mm:ss"}


def write_workbook(path: str, columns: list[Column], rows: list[JsonObject]) -> None:
    """A value that a spreadsheet would alter is written as text."""
    with xlsxwriter.Workbook(path, {"in_memory": True}) as book:
        page = book.add_worksheet()
        bold, as_text = book.add_format({"bold": True}), book.add_format({"num_format": "@"})
        for position, column in enumerate(columns):
            style = book.add_format({"num_format": _format_of(column)})
            texts = [column.name, *(in_cell(row[column.name]) for row in rows[:200])]
            # The whole column has the format, so that a new row keeps its leading zeros too.
            page.set_column(position, position, min(max(map(len, texts)) + 4, 60), style)
            write_text(page, 0, position, column.name, bold)
            for number, row in enumerate(rows, start=1):
                value = row[column.name]
                if (native := _native(column, value)) is not None:
                    page.write(number, position, native, style)
                elif len(text := in_cell(value)) > _LONGEST_CELL:
                    raise refused(f"Row {number} of {column.name} is too long for a workbook.")
                elif text:
                    write_text(page, number, position, text, as_text)
        page.freeze_panes(1, 0)
        page.autofilter(0, 0, len(rows), len(columns) - 1)


def _format_of(column: Column) -> str:
    if column.family == "number" and column.places:
        return f"#,##0.{'0' * min(column.places, 15)}"
    return "General" if column.family in ("number", "boolean") else _FORMATS.get(column.family, "@")


def _native(column: Column, value: Json) -> bool | float | datetime | None:
    if column.family == "boolean" and isinstance(value, bool):
        return value
    if column.family in ("integer", "number") and is_number(value):
        fits = len(in_cell(value).lstrip("-0.").replace(".", "")) < _SPREADSHEET_DIGITS
        return float(value) if fits and abs(Decimal(value).adjusted()) < 30 else None
    if column.family in ("date", "timestamp") and isinstance(value, str) and value[4:5] == "-":
        with suppress(ValueError):
            moment = datetime.fromisoformat(value)
            if not (moment.tzinfo or moment.microsecond or moment.date() < _FIRST_DAY):
                return moment
    return None


def edits_in(
    source: Source, suffix: str, columns: list[Column], before: list[JsonObject], most_rows: int
) -> JsonObject:
    """Its `edits` and `order`, and for each row's number, its line in the file."""
    kind = kind_of(source.path, suffix)
    if kind not in ("workbook", "delimited", "text"):
        raise refused("It is neither a workbook nor a CSV file.")
    is_csv = kind != "workbook"
    # Empty lines are skipped, so some more than the limit are read.
    most_lines = 2 * most_rows + _ROWS_SEARCHED
    sheets = [delimited_sheet(source).rows] if is_csv else plain_sheets(source)
    filled = ((each for each in sheet if any(map(_is_filled, each[1]))) for sheet in sheets)
    positions, lines = _find_table([list(islice(each, most_lines)) for each in filled], columns)
    if len(lines) > most_rows:
        raise refused(f"It has more than the limit of {most_rows:,} rows.")
    if source.notes.warnings and not is_csv:
        raise refused(source.notes.warnings[0].removesuffix(" They were read as empty."))
    after = [
        {
            column.name: _value(column, cells[position] if position < len(cells) else "", is_csv)
            for column, position in zip(columns, positions, strict=True)
        }
        for _, cells in lines
    ]
    edits, pairs = edits_between(columns, before, after)
    if pairs and pairs[-1] is None and _is_total(columns, after):
        raise refused(
            f"Line {lines[-1][0]} adds up the lines above it, and would count them twice."
            " Remove it. If it is a row like the others, add it in the grid."
        )
    # A file cannot show a row with nothing in it, so such a row stays.
    unseen = {n for n, row in enumerate(before) if all(map(is_empty, row.values()))}
    by_name, kept = {column.name: column for column in columns}, []
    for edit in edits:
        if "values" in edit:
            old = before[edit["row"] - 1] if "row" in edit else dict.fromkeys(by_name)
            edit["values"] = {
                name: (_tidy(value) or None) if isinstance(value, str) else value
                for name, value in edit["values"].items()
                if not _is_untouched(by_name[name], old[name], value, is_csv)
            }
        if edit.get("values") or (edit.get("delete") and edit["row"] - 1 not in unseen):
            kept.append(edit)
    numbers = numbers_of(pairs, len(before))
    return {
        "edits": kept,
        "order": order_of(_with_unseen(pairs, unseen), len(before)),
        "lines": {str(number): line for number, (line, _) in zip(numbers, lines, strict=True)},
    }


def _is_total(columns: list[Column], rows: list[JsonObject]) -> bool:
    """Whether each figure in the last row is its column's sum, and it looks like no other row."""
    last, is_sum = rows[-1], []
    for column in columns:
        if column.family in ("integer", "number") and not is_empty(last[column.name]):
            *above, figure = (key_of(column, row[column.name]) for row in rows)
            parts = [each for each in above if isinstance(each, int | Decimal) and each]
            is_sum.append(len(parts) > 1 and sum(parts) == figure)
    has_gap = any(map(is_empty, last.values()))
    is_named = any("total" in in_cell(cell).casefold() for cell in last.values())
    return bool(is_sum) and all(is_sum) and (has_gap or is_named)


def _tidy(text: str) -> str:
    """Without the differences that nobody can see, which would later make a join miss."""
    return unicodedata.normalize("NFC", text).replace("\u00a0", " ").strip()


def _is_filled(cell: object) -> bool:
    return not is_empty(cell)


def _with_unseen(pairs: list[int | None], unseen: set[int]) -> list[int | None]:
    """Each goes before the first row that came after it."""
    waiting = sorted(unseen.difference(pairs), reverse=True)
    merged: list[int | None] = []
    for old in pairs:
        while waiting and old is not None and waiting[-1] < old:
            merged.append(waiting.pop())
        merged.append(old)
    return [*merged, *reversed(waiting)]


def _find_table(sheets: list[Lines], columns: list[Column]) -> tuple[list[int], Lines]:
    """Each column's position, and the lines under the header, which may have a title above it."""
    names = [_plain(column.name) for column in columns]
    candidates = [
        (len({*map(_plain, cells)} & {*names}), lines, index)
        for lines in sheets
        for index, (_, cells) in enumerate(lines[:_ROWS_SEARCHED])
    ]
    if not candidates:
        raise refused("It is empty.")
    _, lines, index = max(candidates, key=lambda each: each[0])
    if len({id(each[1]) for each in candidates if each[0] == len(names)}) > 1:
        raise refused("Several of its sheets have the table's columns. Keep one.")
    header, body = lines[index][1], lines[index + 1 :]
    found = [_plain(cell) for cell in header]
    faults = {
        "It lacks": [column.name for column in columns if _plain(column.name) not in found],
        "The table has no": [cell for cell in header if _plain(cell) not in ("", *names)],
        "It repeats": [name for name in Counter(found) - Counter(names) if name in names],
    }
    said = [f"{words} {_quoted(wrong)}." for words, wrong in faults.items() if wrong]
    if said:
        raise refused(f"Its columns are not the table's. {' '.join(said)}")
    positions: list[int] = []
    for name in names:
        positions.append(next(n for n, f in enumerate(found) if f == name and n not in positions))
    named = set(positions)
    for line, cells in body:
        if stray := [cell for n, cell in enumerate(cells) if n not in named and _is_filled(cell)]:
            raise refused(f"Line {line} has {_quoted(stray[:1])} in a column with no name.")
    return positions, body


def _plain(name: object) -> str:
    return " ".join(_tidy(cell_text(name)).casefold().replace("_", " ").split()).removeprefix("'")


def _quoted(names: list[Any]) -> str:
    return shorten(", ".join(f"“{shorten(cell_text(name), 60)}”" for name in names), 400)


def _value(column: Column, cell: object, is_csv: bool) -> Json:
    match cell:
        case "":
            return None
        case str():
            # Planroom's CSV files mark text that would be taken for a formula.
            is_marked = is_csv and cell.startswith("'") and re.match(FORMULA_START, cell[1:])
            return cell[1:] if is_marked else cell
        case bool():
            return cell
        case float() if column.places is not None:
            # A formula's result has noise in its last digits, which nobody typed.
            typed = Decimal(repr(cell))
            is_typed = len(typed.as_tuple().digits) < _SPREADSHEET_DIGITS or abs(cell) >= 1e12
            return typed if is_typed else without_float_noise(cell)
        case float() | int():
            return Decimal(repr(cell).removesuffix(".0"))
        case datetime() if cell.time() == time.min:
            return cell.date().isoformat()
        case date() | time():
            return cell.isoformat()
    return cell_text(cell)


def _is_untouched(column: Column, before: Json, given: Json, is_csv: bool) -> bool:
    """Whether the difference is one that the file itself makes."""
    old, new = (in_cell(each).replace("\r\n", "\n") for each in (before, given))
    if new == old or _tidy(new) == old or (is_csv and new.strip() == old.strip()):
        return True
    if is_empty(before) and is_empty(given):
        return True
    with suppress(BadCell):
        return is_respelled(column, before, column.read(given))
    return False
