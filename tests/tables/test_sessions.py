"""A DuckDB is kept between queries, and nothing of one query reaches the next."""

import duckdb
import pytest

from plans.errors import Fault
from plans.tables.sql import local, sessions

SECRET = {"columns": ["word"], "types": ["VARCHAR"], "rows": [{"word": "plum"}]}


@pytest.fixture(autouse=True)
def kept_for_long(monkeypatch):
    monkeypatch.setattr(sessions, "KEPT_SECONDS", 600)
    yield
    sessions.close()


def value_of(query, **sources):
    sources = {"stored": [], "results": {}, "time_zone": "UTC", "today": "2026-03-01"} | sources
    [row] = local.select(query, {}, sources, 10**8, 10**6)["rows"]
    [value] = row.values()
    return value


def stored_table(path, number):
    with duckdb.connect(path) as database:
        database.execute(f"CREATE TABLE t AS SELECT {number} AS n")
    return [{"name": "t", "database": str(path), "table": "t"}]


def test_the_next_query_on_the_same_tables_opens_no_database(monkeypatch):
    value_of("SELECT 1")
    monkeypatch.delattr(sessions, "connect")
    assert value_of("SELECT 2") == 2


def test_an_earlier_steps_table_does_not_outlive_its_query():
    assert value_of("FROM secret", results={"secret": SECRET}) == "plum"
    assert value_of("SELECT count(*) FROM duckdb_tables()") == 0


def test_a_query_sees_only_its_own_runs_files(tmp_path):
    first, second = (stored_table(tmp_path / f"{n}.duckdb", n) for n in (1, 2))
    assert value_of("FROM t", stored=first) == 1
    assert value_of("FROM t", stored=second) == 2
    with pytest.raises(Fault):
        value_of("FROM _file_0.t")


def test_each_query_has_its_own_runs_day_and_zone():
    assert value_of("SELECT today()") == "2026-03-01"
    assert value_of("SELECT today()", today="2026-04-01") == "2026-04-01"
    zone = value_of(
        "SELECT current_setting('timezone')", today="2026-04-01", time_zone="Asia/Tokyo"
    )
    assert zone == "Asia/Tokyo"


@pytest.mark.parametrize("recorder", ["enable_logging", "enable_profiling"])
def test_a_query_cannot_have_later_ones_recorded(recorder):
    with pytest.raises(Fault, match="locked"):
        value_of(f"FROM {recorder}()")
