"""The child's operations. A `table` has its heading, `time_zone` and the `path` of its file."""

from pathlib import Path

from plans.errors import Fault
from plans.language.corrections import MOST_BYTES, MOST_ROWS, excess_in, too_large
from plans.language.tables import inline_table
from plans.language.values import Json, JsonObject, dumps, in_cell, loads_stored, size_in_bytes
from plans.language.wording import megabytes, shorten
from plans.tables.corrections import applying, files
from plans.tables.corrections.cells import columns_of
from plans.tables.corrections.edits import (
    Review,
    corrected_rows,
    edits_between,
    numbered,
    numbers_of,
    order_of,
    refused,
    remaining,
)
from plans.tables.corrections.spellings import BadCell
from plans.tables.grids import Source
from plans.tables.schema import Notes, Overrides
from plans.tables.sql.results import TooLarge
from plans.tables.sql.stored import read_rows


def _rows(table: JsonObject, memory_bytes: int) -> list[JsonObject]:
    if table["path"].endswith(".json"):
        return loads_stored(Path(table["path"]).read_text(encoding="utf-8"))
    return read_rows(table["path"], 0, MOST_ROWS, 0, MOST_BYTES, memory_bytes)


def require_fit(table: JsonObject, memory_bytes: int) -> None:
    excess = excess_in(table)
    if "path" in table and not excess:
        try:
            _rows(table, memory_bytes)
        except TooLarge:
            excess = too_large("too much text", megabytes(MOST_BYTES))
    if excess:
        raise Fault("output_too_large", excess)


def export(
    table: JsonObject,
    path: str,
    form: str,
    edits: list[JsonObject],
    order: Json,
    memory_bytes: int,
) -> None:
    """Write the table for the `grid`, as `json`, or with her edits so far as `xlsx`."""
    columns, rows = columns_of(table), _rows(table, memory_bytes)
    if form == "xlsx":
        review = Review(columns, rows)
        review.take(edits)
        values = dict(numbered(edits, columns, len(rows)))
        numbers = remaining(len(rows), review.changes, order)
        corrected = dict(zip(numbers, corrected_rows(rows, review.changes, order), strict=True))
        # What does not fit its column goes in as it was typed, for her to mend there.
        for each in review.problems:
            number, name = each["row"], each["column"]
            corrected[number] = corrected[number] | {name: values[number]["values"][name]}
        files.write_workbook(path, columns, list(corrected.values()))
        return
    content: JsonObject = {name: table[name] for name in ("columns", "types", "row_count")}
    if form == "grid":
        content["families"] = [column.family for column in columns]
        content["rows"] = [[in_cell(row[column.name]) for column in columns] for row in rows]
    else:
        content["rows"] = rows
    Path(path).write_text(dumps(content, compact=True), encoding="utf-8")


def check_cells(
    table: JsonObject, cells: list[tuple[int, str]], memory_bytes: int
) -> list[JsonObject]:
    """For each column's position and text, the `text` as it was read, or the `problem`."""
    columns, verdicts = columns_of(table), []
    for position, text in cells:
        try:
            verdicts.append({"text": in_cell(columns[position].read(text))})
        except BadCell as error:
            verdicts.append({"problem": str(error)})
    return verdicts


def read_upload(
    table: JsonObject, path: str, name: str, max_bytes: int, memory_bytes: int
) -> JsonObject:
    source = Source(Path(path), Path(name).stem, Notes(), Overrides(), max_bytes)
    columns, rows = columns_of(table), _rows(table, memory_bytes)
    return files.edits_in(source, Path(name).suffix.lower(), columns, rows, MOST_ROWS)


def read_objects(table: JsonObject, given: list[JsonObject], memory_bytes: int) -> JsonObject:
    """As `read_upload`, for the whole corrected table as a list of objects."""
    if len(given) > MOST_ROWS:
        raise refused(f"There are more than the limit of {MOST_ROWS:,} rows.")
    names = table["columns"]
    for place, row in enumerate(given, start=1):
        faults = {
            "lacks": [name for name in names if name not in row],
            "has the unknown column": [name for name in row if name not in names],
        }
        said = [f"{words} {', '.join(wrong)}" for words, wrong in faults.items() if wrong]
        if said:
            raise refused(f"Row {place} {shorten(', and '.join(said), 400)}.")
    rows = _rows(table, memory_bytes)
    edits, pairs = edits_between(columns_of(table), rows, given)
    places = {str(n): place for place, n in enumerate(numbers_of(pairs, len(rows)), start=1)}
    return {"edits": edits, "order": order_of(pairs, len(rows)), "lines": places}


def review(
    table: JsonObject,
    edits: list[JsonObject],
    order: Json,
    by: str,
    max_bytes: int,
    memory_bytes: int,
) -> JsonObject:
    """The `changes` that the edits come to, or the `problems` of their cells."""
    found = Review(columns_of(table), _rows(table, memory_bytes))
    found.take(edits)
    if len(remaining(len(found.rows), found.changes, order)) > MOST_ROWS:
        raise refused(f"There are more than the limit of {MOST_ROWS:,} rows.")
    changes = [each | {"by": by} for each in found.changes]
    if size_in_bytes(changes) > max_bytes:
        raise refused(
            f"The record of these {len(found.changes):,} changes is over the limit of"
            f" {megabytes(max_bytes)}. Have a query make those that follow a rule."
        )
    return {"changes": changes, "problems": found.problems}


def apply(
    table: JsonObject, changes: list[JsonObject], order: Json, max_bytes: int, memory_bytes: int
) -> JsonObject:
    """The corrected table, or if it may be past `max_bytes`, a `query` and its `tables`."""
    if table["format"] == "parquet":
        return applying.as_query(table, changes, order)
    rows = corrected_rows(_rows(table, memory_bytes), changes, order)
    corrected = inline_table(applying.heading_after(table, changes), rows)
    if size_in_bytes(rows) <= max_bytes:
        return corrected
    return {"query": "SELECT * FROM corrected", "tables": {"corrected": corrected}}
