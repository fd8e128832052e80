"""One read-only SELECT over stored tables, in a DuckDB that can reach nothing else."""

import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

import duckdb

from plans.errors import Fault
from plans.language.tables import inline_table
from plans.language.values import JsonObject, dumps
from plans.tables.schema import quote_name
from plans.tables.sql import given, sessions, sizes, stored
from plans.tables.sql.errors import Columns, explain
from plans.tables.sql.precision import precise
from plans.tables.sql.results import (
    BATCH_ROWS,
    NOT_ONE_SELECT,
    TooLarge,
    as_rows,
    heading_of,
    is_lossy,
    lossless,
    missing_parameter,
    only_first,
    read_rows,
)

# Products keep their own type until one overflows. Then they get 38 digits, and at last a double.
_PRODUCT_TYPES = ("", "HUGEINT", "DOUBLE")
# A query that gave its first rows this quickly is worth running again, to learn its size.
_CHEAP_SECONDS = 0.25
_OVERFLOW = re.compile(r"Overflow in|Needed scale|(?:Could not cast|Casting) value .* DECIMAL")


def parse(query: str, memory_bytes: int) -> None:
    """Check the syntax alone, for a query whose tables have no known columns yet."""
    try:
        duckdb.extract_statements(query)
    except duckdb.ParserException as error:
        raise Fault("sql_error", explain(str(error), {})) from None


def describe(query: str, params: JsonObject, sources: JsonObject, memory_bytes: int) -> JsonObject:
    """The columns that the query would give. It is bound, not run."""
    for table in sources["results"].values():
        table.pop("texts", None)
    with _session(sources, memory_bytes) as connection:
        statement, values = _one_select(connection, query, params)
        return _heading(connection, sources, statement, values)


def count(query: str, params: JsonObject, sources: JsonObject, memory_bytes: int) -> int:
    with _session(sources, memory_bytes) as connection:
        statement, values = _one_select(connection, query, params)

        def counted(text: str) -> JsonObject:
            [(n,)] = connection.execute(f"SELECT count(*) FROM ({text}\n)", values).fetchall()
            return {"row_count": n}

        return _precisely(connection, statement, counted)["row_count"]


def select(
    query: str,
    params: JsonObject,
    sources: JsonObject,
    memory_bytes: int,
    max_bytes: int,
    storage: JsonObject | None = None,
    most_rows: int | None = None,
) -> JsonObject:
    """A table, which is refused past `max_bytes`. With `storage`, it goes there instead."""
    store = stored.Storage(**storage) if storage else None
    with _session(sources, memory_bytes, store) as connection:
        statement, values = _one_select(connection, query, params)
        given.complete_empty_lists(connection, sources["results"], statement, values)
        written = _heading(connection, sources, statement, values)
        if store:
            run = partial(_save, connection, values, written, store)
        else:
            run = partial(_fetch, connection, values, written, max_bytes, most_rows)
        return _precisely(connection, statement, run)


def export(
    query: str, params: JsonObject, sources: JsonObject, memory_bytes: int, path: str
) -> None:
    """Write the rows of one of Planroom's own queries to a file, one JSON object a line."""
    with _session(sources, memory_bytes) as connection, Path(path).open("wb") as file:
        heading = _heading_as_written(connection, query, params)
        cursor = connection.execute(lossless(query, heading["types"]), params)
        while batch := cursor.fetchmany(BATCH_ROWS):
            file.writelines(
                f"{dumps(row)}\n".encode() for row in as_rows(batch, heading["columns"])
            )


def _heading(
    connection: duckdb.DuckDBPyConnection, sources: JsonObject, statement: str, values: JsonObject
) -> JsonObject:
    """A query is often run just after validation has described it, and is not described again."""
    if sources["results"] or values:
        return _heading_as_written(connection, statement, values)
    known = sessions.headings()
    if statement not in known:
        known[statement] = _heading_as_written(connection, statement, values)
    return known[statement]


def _heading_as_written(
    connection: duckdb.DuckDBPyConnection, statement: str, values: JsonObject
) -> JsonObject:
    def heading(text: str) -> JsonObject:
        described = connection.execute(f"DESCRIBE {text}", values).fetchall()
        return heading_of([(row[0], row[1]) for row in described])

    try:
        return heading(statement)
    except duckdb.OutOfRangeException:
        # A product may need more places than a DECIMAL has.
        return _precisely(connection, statement, heading)


def _precisely(
    connection: duckdb.DuckDBPyConnection, statement: str, run: Callable[[str], JsonObject]
) -> JsonObject:
    """Run the precise form of `statement`. If that fails, the written form has the last word."""
    for product_type in _PRODUCT_TYPES:
        try:
            return run(precise(connection, statement, product_type))
        except duckdb.OutOfMemoryException:
            raise
        except (duckdb.Error, RecursionError) as error:
            failure = error
            if not _OVERFLOW.search(str(error)):
                break
    try:
        return run(statement)
    except duckdb.Error as error:
        # The overflow was got over, and would hide the fault that lies behind it.
        if _OVERFLOW.search(str(error)) and isinstance(failure, duckdb.DataError):
            raise failure from None
        raise


def _fetch(
    connection: duckdb.DuckDBPyConnection,
    values: JsonObject,
    written: JsonObject,
    max_bytes: int,
    most_rows: int | None,
    statement: str,
) -> JsonObject:
    readable, started = lossless(statement, written["types"]), time.process_time()
    cursor = connection.execute(readable, values)
    heading = _with_precise_types(written, [str(column[1]) for column in cursor.description])
    unread = [cursor.fetchmany(BATCH_ROWS)]
    is_cheap = time.process_time() - started < _CHEAP_SECONDS
    if most_rows is None and len(unread[0]) == BATCH_ROWS and is_cheap:
        if sizes.is_surely_over(connection, statement, values, heading, max_bytes):
            raise TooLarge(max_bytes)
        cursor, unread = connection.execute(readable, values), []

    def fetch(count: int) -> list[tuple[object, ...]]:
        return unread.pop() if unread else cursor.fetchmany(count)

    rows = read_rows(only_first(fetch, most_rows), written["columns"], max_bytes)
    return inline_table(heading, rows)


def _save(
    connection: duckdb.DuckDBPyConnection,
    values: JsonObject,
    written: JsonObject,
    storage: stored.Storage,
    statement: str,
) -> JsonObject:
    described = connection.execute(f"DESCRIBE {statement}", values).fetchall()
    heading = _with_precise_types(written, [row[1] for row in described])
    return stored.save(connection, statement, values, heading, storage)


def _with_precise_types(written: JsonObject, found: list[str]) -> JsonObject:
    """The precise form changes only the types of numbers."""
    pairs = zip(written["types"], found, strict=True)
    types = [kind if is_lossy(kind) else precise_kind for kind, precise_kind in pairs]
    return {"columns": written["columns"], "types": types}


@contextmanager
def _session(
    sources: JsonObject, memory_bytes: int, storage: stored.Storage | None = None
) -> Iterator[duckdb.DuckDBPyConnection]:
    """`sources` holds `stored` tables, earlier steps' `results`, a `time_zone` and `today`."""
    output_path = storage.path if storage else ""
    with (
        _explained(dict),
        sessions.locked(sources, memory_bytes, output_path) as connection,
        _explained(partial(_columns_in, connection, sources)),
    ):
        for name, result in sources["results"].items():
            given.create(connection, name, result)
        yield connection


@contextmanager
def _explained(columns: Callable[[], Columns]) -> Iterator[None]:
    try:
        yield
    except duckdb.OutOfMemoryException:
        raise
    except (duckdb.Error, OverflowError) as error:
        raise Fault("sql_error", explain(str(error), columns())) from None


def _columns_in(connection: duckdb.DuckDBPyConnection, sources: JsonObject) -> Columns:
    columns: dict[str, list[str]] = {}
    for name in [*sources["results"], *(table["name"] for table in sources["stored"])]:
        columns[name] = []
        with suppress(duckdb.Error):  # The error may be that it could not be attached.
            columns[name] = connection.sql(f"FROM {quote_name(name)}").columns
    return columns


def _one_select(
    connection: duckdb.DuckDBPyConnection, query: str, params: JsonObject
) -> tuple[str, JsonObject]:
    """The statement, and just the parameters that it names: DuckDB refuses spare ones."""
    statements = connection.extract_statements(query)
    if len(statements) != 1 or statements[0].type != duckdb.StatementType.SELECT:
        pivot = " A PIVOT must list its values with IN (…)." if "pivot" in query.lower() else ""
        raise Fault("sql_error", NOT_ONE_SELECT + pivot)
    known = {name.removeprefix("$").lower(): value for name, value in params.items()}
    values = {}
    for name in sorted(statements[0].named_parameters):
        if name.lower() not in known:
            raise missing_parameter(name)
        values[name] = known[name.lower()]
    return _without_semicolon(statements[0].query), values


def _without_semicolon(statement: str) -> str:
    """The statement, fit to stand inside another query. Token positions count bytes."""
    if ";" not in statement:
        return statement
    encoded = statement.encode()
    ends = [at for at, _ in duckdb.tokenize(statement) if at and encoded[at : at + 1] == b";"]
    return encoded[: ends[0]].decode() if ends else statement
