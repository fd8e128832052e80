"""The day that SQL and Python take for today, and how their timestamps read."""

from datetime import UTC, datetime, timedelta

import duckdb
import pytest

from plans.tables.loading import store_results
from plans.tools import sql_query
from plans.tools.base import Workspace
from plans.tools.python import PYTHON
from tests.support.engine import run_plan
from tests.support.mail_server import body_of
from tests.support.plans import mail, sql

FAR_EAST = Workspace(time_zone="Pacific/Kiritimati", today="2024-02-29")


def values(formula, workspace=FAR_EAST):
    rows = sql_query.run({}, {"query": f"SELECT {formula} AS v"}, workspace)["rows"]
    return [row["v"] for row in rows]


@pytest.mark.parametrize(
    "formula",
    [
        "current_date",
        "today()",
        "now()::DATE",
        "current_timestamp::DATE",
        "localtimestamp::DATE",
        "ago(INTERVAL 0 DAY)::DATE",
        "DATE '2024-02-01' + age(DATE '2024-02-01')",
    ],
)
def test_today_in_sql_is_the_plans(formula):
    assert values(formula) == ["2024-02-29"]


@pytest.mark.parametrize("code", ["date.today()", "datetime.now().date()"])
def test_today_in_python_is_the_plans(code):
    arguments = {"code": f"from datetime import date, datetime\n{code}"}
    assert PYTHON.run(arguments, FAR_EAST)["value"] == "2024-02-29"


def test_now_keeps_the_real_time_of_day():
    before = datetime.now(UTC)
    [now] = values("now()")
    assert (datetime.fromisoformat(now) - before) % timedelta(days=1) <= datetime.now(UTC) - before


@pytest.mark.parametrize("today", ["", datetime.now(UTC).date().isoformat()])
def test_now_is_the_present_on_the_real_day_and_goes_on_in_a_kept_database(today):
    for _ in range(2):
        before = datetime.now(UTC)
        [now] = values("now()", Workspace(today=today))
        moment = datetime.fromisoformat(now).replace(tzinfo=UTC)
        assert (moment - before) % timedelta(days=1) <= datetime.now(UTC) - before


def test_a_reviewer_is_shown_the_plans_day():
    assert (
        sql_query.value_today("current_date - INTERVAL 1 DAY", Workspace(today="2024-02-29"))
        == "2024-02-28"
    )


def test_a_timestamp_at_midnight_is_mailed_as_a_date(api, smtp):
    due = sql("q", "SELECT DATE '2024-07-01' + INTERVAL 30 DAY AS due")
    run_plan(api, due, mail(body="Pay by {{ q.rows[0].due }}.", confirm=False))
    assert body_of(smtp.messages[0]).strip() == "Pay by 2024-07-31."


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("unnest([TIMESTAMPTZ '2024-07-31', NULL])", ["2024-07-31", None]),
        ("'2024-07-31T00:00:00'", ["2024-07-31T00:00:00"]),
        (
            "unnest([TIMESTAMP '2024-07-31', '2024-07-31 09:30'])",
            ["2024-07-31T00:00:00", "2024-07-31T09:30:00"],
        ),
    ],
)
def test_only_a_column_of_midnights_becomes_dates(formula, expected):
    assert values(formula) == expected


def test_a_follow_up_reads_such_a_date_as_the_same_moment(tmp_path):
    result = sql_query.run({}, {"query": "SELECT TIMESTAMPTZ '2024-07-31' AS v"}, FAR_EAST)
    database = str(tmp_path / "earlier.duckdb")
    store_results({"t": result}, database, FAR_EAST.time_zone, 2**29)
    with duckdb.connect(database) as connection:
        assert connection.sql("FROM t").fetchall() == [(datetime(2024, 7, 30, 10, tzinfo=UTC),)]
