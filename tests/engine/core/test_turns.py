"""On SQLite, every kind of write takes a turn, and gives it back however it ends."""

import threading

import pytest
from django.db import OperationalError, connection

from agentsite.sqlite3 import base
from agentsite.sqlite3.right_of_way import RightOfWay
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
    return sqlite.writers.place_within(0)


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


@pytest.mark.parametrize("ending", ["commit", "rollback", "close"])
def test_a_transaction_gives_back_its_right_of_way(sqlite, ending, monkeypatch):
    way = RightOfWay()
    monkeypatch.setattr(base, "_right_of_way", way)
    begin(sqlite)
    assert way._lock.locked()
    getattr(sqlite, ending)()
    assert not way._lock.locked()


def test_a_short_transaction_is_let_finish():
    way, order = RightOfWay(longest_seconds=60), []

    def second():
        with way.taken():
            order.append("second")

    with way.taken():
        (other := threading.Thread(target=second)).start()
        other.join(0.05)
        order.append("first")
    other.join()
    assert order == ["first", "second"]


def test_a_long_transaction_is_overtaken():
    way = RightOfWay(longest_seconds=0.01)
    with way.taken():
        with way.taken():
            pass
        assert way._lock.locked()


def test_commits_are_synced_again_after_one_that_failed_while_sharing_a_sync(sqlite):
    with pytest.raises(OperationalError), sqlite.sharing_a_sync():
        sqlite.cursor().execute("INSERT INTO nowhere VALUES (1)")
    assert sqlite.cursor().execute("PRAGMA synchronous").fetchone() == (2,)


def test_percent_signs_and_placeholders_reach_sqlite_as_django_means_them(sqlite):
    row = sqlite.cursor().execute("SELECT '100%%s', 7 %% %s, %s", [4, "%s"]).fetchone()
    assert row == ("100%s", 3, "%s")
