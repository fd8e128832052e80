"""A DuckDB that holds a run's tables and can reach nothing else, kept briefly for the next query.

Opening one takes ten times as long as a small query. Its settings are locked and it runs only
SELECTs, so all that a query can leave behind goes with that query's own connection.
"""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import duckdb

from plans.language.values import JsonObject
from plans.tables.schema import quote_name, quote_text
from plans.tables.sql.clock import now_on
from plans.tables.sql.connections import connect
from plans.tables.sql.precision import MACROS

# It holds memory and files. Windows cannot delete an open file.
KEPT_SECONDS = 0 if sys.platform == "win32" else 2
_MOST_HEADINGS = 200

_CLOCKS = {
    **dict.fromkeys(("current_date", "today"), "DATE"),
    **dict.fromkeys(("now", "get_current_timestamp", "transaction_timestamp"), "TIMESTAMPTZ"),
    "current_localtimestamp": "TIMESTAMP",
}
_AGE = """CREATE MACRO age(earlier) AS system.main.age(today(), earlier),
    (later, earlier) AS system.main.age(later, earlier)"""


@dataclass
class _Kept:
    key: object
    database: duckdb.DuckDBPyConnection
    until: float
    headings: dict[str, JsonObject] = field(default_factory=dict)


_kept: _Kept | None = None


@contextmanager
def locked(
    sources: JsonObject, memory_bytes: int, output_path: str = ""
) -> Iterator[duckdb.DuckDBPyConnection]:
    """A connection that sees the `stored` tables, and may open only the files of `results`."""
    global _kept
    paths = [table["path"] for table in sources["results"].values() if "path" in table]
    if output_path:
        paths.append(output_path)
    tables = [(each, _version_of(each["database"])) for each in sources["stored"]]
    clock = _clock(sources["today"], sources["time_zone"])
    key = (tables, paths, sources["time_zone"], clock, memory_bytes)
    try:
        if not (_kept and _kept.key == key and time.monotonic() < _kept.until):
            close()
            _kept = _Kept(key, connect(memory_bytes), time.monotonic() + KEPT_SECONDS)
            _set_up(_kept.database, sources, clock)
            _lock(_kept.database, paths)
        with _kept.database.cursor() as connection:
            yield connection
        _kept.until = time.monotonic() + KEPT_SECONDS
    except BaseException:
        # Some errors leave a database unusable.
        close()
        raise


def headings() -> dict[str, JsonObject]:
    """The columns of queries that read only the open database's own tables, by their text."""
    assert _kept
    if len(_kept.headings) > _MOST_HEADINGS:
        _kept.headings.clear()
    return _kept.headings


def seconds_left() -> float | None:
    """Until the kept database should be closed. None if there is none."""
    return max(0, _kept.until - time.monotonic()) if _kept else None


def close() -> None:
    global _kept
    kept, _kept = _kept, None
    if kept:
        kept.database.close()


def _version_of(path: str) -> int | None:
    """A missing file is left for DuckDB to report."""
    return Path(path).stat().st_mtime_ns if Path(path).exists() else None


def _clock(day: str, time_zone: str) -> dict[str, str]:
    """SQL for the plan's day, and for the present time of day on it, by their types."""
    today = now_on(day, time_zone).date()
    now = "system.main.now()"
    if today != now_on("", time_zone).date():
        now = f"(DATE '{today}' + {now}::TIMESTAMP::TIME)::TIMESTAMPTZ"
    return {"DATE": f"DATE '{today}'", "TIMESTAMPTZ": now, "TIMESTAMP": f"{now}::TIMESTAMP"}


def _set_up(
    database: duckdb.DuckDBPyConnection, sources: JsonObject, clock: dict[str, str]
) -> None:
    database.execute(f"SET GLOBAL timezone = {quote_text(sources['time_zone'])}")
    # Dividing by zero gives null, not an infinity that would come first in every ranking.
    database.execute("SET GLOBAL ieee_floating_point_ops = false")
    database.execute("SET GLOBAL error_on_division_by_zero = false")
    # Otherwise a table's name could resolve to a Python variable.
    database.execute("SET GLOBAL python_enable_replacements = false")
    for name, kind in _CLOCKS.items():
        database.execute(f"CREATE MACRO {name}() AS {clock[kind]}")
    database.execute(_AGE)
    database.execute(MACROS)
    _attach(database, sources["stored"])


def _attach(database: duckdb.DuckDBPyConnection, tables: list[JsonObject]) -> None:
    aliases: dict[str, str] = {}
    for table in tables:
        path = table["database"]
        if path not in aliases:
            aliases[path] = f"_file_{len(aliases)}"
            database.execute(f"ATTACH {quote_text(path)} AS {aliases[path]} (READ_ONLY)")
        source = f"{aliases[path]}.{quote_name(table['table'])}"
        database.execute(f"CREATE VIEW {quote_name(table['name'])} AS FROM {source}")


def _lock(database: duckdb.DuckDBPyConnection, paths: list[str]) -> None:
    database.execute(f"SET allowed_paths = [{', '.join(map(quote_text, paths))}]")
    database.execute("SET enable_external_access = false; SET lock_configuration = true")
