"""On SQLite, every kind of write takes a turn, and gives it back however it ends."""

import pytest
from django.db import OperationalError, connection

from agentsite.sqlite3 import base
from plans.errors import Interrupted

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def sqlite(tmp_path):
    """A connection of its own, so that this also runs when the tests use PostgreSQL."""
    options = {"transaction_mode": "IMMEDIATE", "timeout": 0.01}
    settings = connection.settings_dict | {"NAME": tmp_path / "own.sqlite3", "OPTIONS": options}
    own = base.DatabaseWrapper(settings)
    own.cursor().execute("CREATE TABLE t (n)")
    yield own
    own.close()


def another_writer(sqlite):
    return sqlite.writers.place(lambda: True)


def begin(sqlite):
    sqlite.set_autocommit(False, force_begin_transaction_with_broken_autocommit=True)


@pytest.mark.parametrize("sql", ["INSERT INTO t VALUES (1)", "DELETE FROM t", "BEGIN IMMEDIATE"])
def test_a_write_waits_for_its_turn(sqlite, sql):
    with another_writer(sqlite), pytest.raises(OperationalError, match="locked"):
        sqlite.cursor().execute(sql)


def test_a_read_takes_no_turn(sqlite):
    with another_writer(sqlite):
        assert sqlite.cursor().execute("SELECT count(*) FROM t").fetchone() == (0,)


@pytest.mark.parametrize("ending", ["commit", "rollback", "close"])
def test_a_transaction_keeps_its_turn_until_it_ends(sqlite, ending):
    begin(sqlite)
    with pytest.raises(Interrupted), another_writer(sqlite):
        pass
    getattr(sqlite, ending)()
    with another_writer(sqlite):
        pass
