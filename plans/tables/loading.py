"""Loading an uploaded file into a DuckDB database of typed tables."""

import csv
import tempfile
from dataclasses import asdict
from pathlib import Path

import duckdb

from plans.language.values import JsonObject, from_python, to_text
from plans.language.wording import shorten
from plans.tables.cells import Cells, Reading
from plans.tables.column_types import choose_readings
from plans.tables.delimited import detect_encoding, detect_separator, read_rows, unreadable
from plans.tables.layout import Layout, find_layout
from plans.tables.query import connect
from plans.tables.schema import Column, Notes, Table, quote_name, quote_text, table_name

SUFFIXES = (".csv", ".tsv", ".txt", "")
_SAMPLES = 3
_NUMERIC = ("BIGINT", "DECIMAL", "DOUBLE")


def load(source: str, name: str, database: str, memory_bytes: int) -> JsonObject:
    """Read the file at `source`, which its owner calls `name`, into a new `database`."""
    label = Path(name)
    if label.suffix.lower() not in SUFFIXES:
        raise unreadable(f"{label.suffix} files are not supported. Save it as CSV and try again.")
    path, notes = Path(source), Notes()
    encoding = detect_encoding(path, notes)
    separator, skip_lines = detect_separator(path, encoding, notes)
    layout = find_layout(read_rows(path, encoding, separator, skip_lines), notes)
    with (
        tempfile.TemporaryDirectory(dir=Path(database).parent) as scratch,
        connect(memory_bytes, spill_to=scratch) as connection,
    ):
        connection.execute(f"SET timezone = 'UTC'; ATTACH {quote_text(database)} AS _stored")
        try:
            _stage(connection, layout, Path(scratch) / "rows.csv")
            table = _store(connection, table_name(label.stem), layout, separator == ";")
        except (duckdb.InvalidInputException, duckdb.ConversionException) as error:
            raise unreadable(shorten(str(error).splitlines()[0], 200)) from None
    return {"tables": [asdict(table)], "notes": notes.all, "warnings": notes.warnings}


def _stage(connection: duckdb.DuckDBPyConnection, layout: Layout, path: Path) -> None:
    """Rewrite the data in one known dialect, so that DuckDB has nothing left to guess."""
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n", quoting=csv.QUOTE_ALL).writerows(layout.data())
    columns = ", ".join(f"c{number}: 'VARCHAR'" for number in range(len(layout.columns)))
    connection.execute(
        f"""CREATE TABLE raw AS FROM read_csv({quote_text(str(path))}, columns = {{{columns}}},
        auto_detect = false, header = false, delim = ',', quote = '"', escape = '"',
        new_line = '\\n', max_line_size = 8000000, buffer_size = 16000000)"""
    )


def _store(
    connection: duckdb.DuckDBPyConnection, name: str, layout: Layout, continental: bool
) -> Table:
    columns = [Cells(connection, label, f"c{n}") for n, label in enumerate(layout.columns)]
    readings = choose_readings(columns, continental, layout.notes)
    selection = ", ".join(
        f"{reading.sql} AS {quote_name(cells.name)}"
        for cells, reading in zip(columns, readings, strict=True)
    )
    stored = f"_stored.{quote_name(name)}"
    connection.execute(f"CREATE TABLE {stored} AS SELECT {selection} FROM raw")
    described = connection.execute(f"DESCRIBE {stored}").fetchall()
    summary = [_summarise(connection, stored, label, kind) for label, kind, *_ in described]
    _check_totals(connection, stored, layout, summary, readings)
    row_count = columns[0].ask("count(*)")
    if not row_count:
        layout.notes.warn("The file has a header but no rows.")
    return Table(name, summary, row_count)


def _summarise(connection: duckdb.DuckDBPyConnection, table: str, name: str, kind: str) -> Column:
    column = quote_name(name)
    first = f"SELECT {column} FROM {table} WHERE {column} IS NOT NULL LIMIT 200"
    values = dict.fromkeys(value for (value,) in connection.execute(first).fetchall())
    samples = [shorten(v, 60) if isinstance(v, str) else v for v in list(values)[:_SAMPLES]]
    extremes = None
    if values and kind not in ("VARCHAR", "BOOLEAN"):
        extremes = connection.execute(
            f"SELECT min({column}), max({column}) FROM {table}"
        ).fetchone()
    return Column(name, kind, from_python(samples), from_python(extremes))


def _check_totals(
    connection: duckdb.DuckDBPyConnection,
    table: str,
    layout: Layout,
    columns: list[Column],
    readings: list[Reading],
) -> None:
    for line, cells in layout.totals:
        for number, (cell, column, reading) in enumerate(
            zip(cells, columns, readings, strict=True)
        ):
            if not cell or not column.type.startswith(_NUMERIC):
                continue
            stated, actual = connection.execute(
                f"SELECT try({reading.sql}), (SELECT sum({quote_name(column.name)}) FROM {table})"
                f" FROM (SELECT $cell::VARCHAR AS c{number})",
                {"cell": cell},
            ).fetchall()[0]
            if stated is not None and abs(stated - (actual or 0)) > 0.005:
                layout.notes.warn(
                    f"The totals row at line {line} gives {cell} for {column.name},"
                    f" but the rows add up to {to_text(from_python(actual))}."
                )
