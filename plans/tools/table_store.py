"""A run's tables, as the server handles them. Only child processes open a stored one."""

import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

from django.conf import settings

from plans.errors import Fault
from plans.language.expressions import ExpressionError
from plans.language.tables import is_stored, stored_in
from plans.language.values import Json, JsonObject
from plans.sandbox.shared import children
from plans.tables.records import table_from
from plans.tables.sql import documents
from plans.tools import run_folder
from plans.tools.base import Workspace

SUFFIX = ".parquet"
FIRST_ROWS = 10
_FIRST_BYTES = 50_000


def path_of(folder: Path, checksum: str) -> Path:
    return folder / f"{checksum}{SUFFIX}"


def located(folder: Path, table: Json) -> Json:
    """What a child process needs in order to read the table."""
    if not is_stored(table):
        return table
    path = path_of(folder, table["sha256"])
    if not path.exists():
        raise Fault("storage_error", "The table's file is not in the data folder.")
    return {"path": str(path)}


def names_a_missing_file(output: JsonObject, folder: Path) -> bool:
    return not all(path_of(folder, each["sha256"]).exists() for each in stored_in([output]))


def storage_limits() -> JsonObject:
    return {
        "max_rows": settings.PLANROOM_MAX_TABLE_ROWS,
        "max_bytes": settings.PLANROOM_MAX_TABLE_BYTES,
    }


def named_in(sources: Mapping[str, str], workspace: Workspace) -> dict[str, JsonObject]:
    """The tables that a `tables` argument names."""
    try:
        return {name: table_from(source, workspace.results) for name, source in sources.items()}
    except ExpressionError as error:
        raise Fault("bad_arguments", str(error)) from None


def query(
    sql: str,
    tables: Mapping[str, JsonObject],
    workspace: Workspace,
    params: Json = None,
    beside: int = 0,
) -> JsonObject:
    """One SELECT over the run's tables and `tables`. Those may be Parquet files, by `path`.

    `beside` is the size in bytes of the fields that will share a step's output with the table.
    """
    request = request_for(sql, params or {}, tables, workspace)

    def select(limits: JsonObject) -> JsonObject:
        seconds = settings.PLANROOM_SQL_SECONDS
        return children().call("select", request | limits, seconds, workspace.stop)

    try:
        return select(_output_limits(workspace, beside))
    except Fault as fault:
        if not (workspace.stores_tables and fault.code == "output_too_large"):
            raise
    # Running it again, into a file, is far quicker than passing the rest through Python.
    return receive(select, workspace, beside)


def export(sql: str, tables: Mapping[str, JsonObject], workspace: Workspace, path: Path) -> None:
    """Write a query's rows to a file, one JSON object a line."""
    request = request_for(sql, {}, tables, workspace) | {"path": str(path)}
    children().call("export", request, settings.PLANROOM_SQL_SECONDS, workspace.stop)


def request_for(
    sql: str, params: Json, tables: Mapping[str, JsonObject], workspace: Workspace
) -> JsonObject:
    replaced = {name.casefold() for name in tables}
    stored = [
        {"name": each.name, "database": each.database, "table": each.table.name}
        for each in workspace.tables
        if each.name.casefold() not in replaced
    ]
    results = {name: located(workspace.output_folder, each) for name, each in tables.items()}
    if documents.is_named_in(sql) and documents.NAME not in replaced and workspace.documents:
        paths = {name: str(path) for name, path in workspace.documents.items()}
        results[documents.NAME] = documents.HEADING | {"rows": [], "texts": paths}
    sources = {"stored": stored, "results": results, "time_zone": workspace.time_zone}
    return {"query": sql, "params": params, "sources": sources | {"today": workspace.today}}


def receive(
    select: Callable[[JsonObject], JsonObject], workspace: Workspace, beside: int = 0
) -> JsonObject:
    """Give a child's query its limits, and keep its file if the result was large."""
    limits = _output_limits(workspace, beside)
    if not workspace.stores_tables:
        return select(limits)
    with run_folder.scratch() as folder:
        draft = folder / f"result{SUFFIX}"
        limits["storage"] = {"path": str(draft), **storage_limits()}
        table = select(limits)
        if table["rows"] is not None:
            return table
        run_folder.require_room(workspace.output_folder, draft)
        checksum, size = run_folder.keep(draft, workspace.output_folder, SUFFIX)
    table |= {"first_rows": [], "sha256": checksum, "size": size}
    with suppress(Fault):  # Rows that are long, such as whole documents, are left in the file.
        table["first_rows"] = _read(workspace.output_folder, table, 0, FIRST_ROWS, 0, _FIRST_BYTES)
    return table


def _output_limits(workspace: Workspace, beside: int) -> JsonObject:
    max_bytes = settings.PLANROOM_MAX_OUTPUT_BYTES - beside
    if workspace.stores_tables:
        return {"max_bytes": max_bytes}
    return {"max_bytes": max_bytes, "most_rows": workspace.most_rows}


def read_rows(
    folder: Path, table: JsonObject, start: int, count: int, sort: int = 0
) -> list[JsonObject]:
    """Some rows of a stored table. `sort` is a column's number, negative to descend."""
    if not sort and start + count <= len(table["first_rows"]):
        return table["first_rows"][start : start + count]
    return _read(folder, table, start, count, sort, settings.PLANROOM_MAX_OUTPUT_BYTES)


def _read(
    folder: Path, table: JsonObject, start: int, count: int, sort: int, max_bytes: int
) -> list[JsonObject]:
    part = {"start": start, "count": count, "sort": sort, "max_bytes": max_bytes}
    seconds = settings.PLANROOM_SQL_SECONDS
    return children().call("stored_rows", located(folder, table) | part, seconds)


def write(
    draft: Path, arguments: JsonObject, headers: JsonObject, stop: threading.Event | None = None
) -> None:
    """Write a file of the kind that `draft` ends in, from rows of which some are `located`."""
    request = {"path": str(draft), "arguments": arguments, "headers": headers}
    children().call("write", request, settings.PLANROOM_FILE_SECONDS, stop)
