"""Earlier steps' tables, as temporary tables of a query's connection."""

import re

import duckdb

from plans.language.values import JsonObject, dumps
from plans.tables.records import UNTYPED
from plans.tables.schema import quote_name
from plans.tables.sql import documents, stored

_NO_SUCH_COLUMN = re.compile(
    r'(?:Referenced column|does not have a column named) "(.+?)"|Column "(.+?)" does not exist'
)
_MOST_GUESSED_COLUMNS = 100


def create(connection: duckdb.DuckDBPyConnection, name: str, table: JsonObject) -> None:
    """`table` has the `path` of its file, or else its heading and `rows`, or `texts` to read."""
    if "path" in table:
        query = stored.query_for(connection, table["path"])
        connection.execute(f"CREATE TEMP VIEW {quote_name(name)} AS {query}")
    elif table["columns"]:
        cells = dumps([cells_of(row, table["columns"]) for row in table["rows"]])
        source = """SELECT unnest(from_json($cells, '[["VARCHAR"]]')) AS cells"""
        connection.execute(
            f"CREATE TEMP TABLE {quote_name(name)} AS {query_of_cells(table, source)}",
            {"cells": cells},
        )
        documents.fill(connection, table.get("texts", {}))
    else:
        _create_blank(connection, name, ["no columns"], len(table["rows"]))


def cells_of(row: JsonObject, columns: list[str]) -> list[str | None]:
    """Cells travel as text and are cast back, because DuckDB reads JSON fractions as floats."""
    values = (row[column] for column in columns)
    return [each if each is None or isinstance(each, str) else dumps(each) for each in values]


def query_of_cells(heading: JsonObject, source: str) -> str:
    """The typed rows of `source`, a query whose column `cells` holds what `cells_of` gave."""
    pairs = enumerate(zip(heading["columns"], heading["types"], strict=True), start=1)
    casts = (f"{cast(f'cells[{n}]', kind)} AS {quote_name(column)}" for n, (column, kind) in pairs)
    return f"SELECT {', '.join(casts)} FROM ({source})"


def cast(cell: str, kind: str) -> str:
    """SQL that reads `cell`, which is text as `cells_of` gives it, as a value of that type."""
    if kind == UNTYPED:
        return "NULL"
    if kind.endswith("]") or kind.startswith(("STRUCT", "MAP")):
        cell = f"{cell}::JSON"
    elif kind == "BLOB":
        cell = f"unhex({cell})"
    return f"CAST({cell} AS {duckdb.sqltype(kind)})"


def complete_empty_lists(
    connection: duckdb.DuckDBPyConnection, tables: JsonObject, query: str, values: JsonObject
) -> None:
    """An empty list cannot tell its columns, so it is given each one that the query misses."""
    empty = [name for name, t in tables.items() if not ("path" in t or t["columns"] or t["rows"])]
    guessed: list[str] = []
    while empty and len(guessed) < _MOST_GUESSED_COLUMNS:
        try:
            connection.execute(f"DESCRIBE {query}", values)
            return
        except duckdb.BinderException as error:
            missing = _NO_SUCH_COLUMN.search(str(error))
            if not missing or (missing[1] or missing[2]) in guessed:
                return
            guessed.append(missing[1] or missing[2])
        for name in empty:
            _create_blank(connection, name, guessed, 0)


def _create_blank(
    connection: duckdb.DuckDBPyConnection, name: str, columns: list[str], row_count: int
) -> None:
    nulls = ", ".join(f"NULL AS {quote_name(column)}" for column in columns)
    query = f"SELECT {nulls} FROM range({row_count})"
    connection.execute(f"CREATE OR REPLACE TEMP VIEW {quote_name(name)} AS {query}")
