"""On PostgreSQL, people share a process's connections and its turns at a transition."""

import threading
from contextlib import ExitStack
from uuid import UUID

import pytest
from django.db import OperationalError, connection
from django.db.utils import load_backend

from agentsite import backends
from agentsite.postgresql import base
from plans.engine.core import database, leases
from plans.engine.core.transitions import transition
from plans.errors import Interrupted
from plans.shares import Limit, Shares, use_share, working_for
from tests.support.plans import calc

pytestmark = pytest.mark.django_db(transaction=True)
ADA, BOB = 1, 2


@pytest.fixture
def connect(postgres, monkeypatch):
    """Connects for a person, from a pool of four."""
    monkeypatch.setattr(base, "_borrowers", {})
    config = connection.settings_dict | backends.database(postgres.url(), "", 20, connections=4)
    made = []

    def connect_for(person, seconds=20):
        made.append(own := load_backend(config["ENGINE"]).DatabaseWrapper(config, alias="own"))
        own.pool.timeout = seconds
        with working_for(person):
            own.ensure_connection()
        return own

    yield connect_for
    for each in made:
        each.close()
    made[0].close_pool()


def test_one_persons_jobs_leave_a_connection_for_a_colleague(connect):
    for _ in range(3):
        connect(BOB)
    with pytest.raises(OperationalError, match="no connection came free"):
        connect(BOB, seconds=0.01)
    with connect(ADA).cursor() as cursor:
        assert cursor.execute("SELECT 1").fetchone() == (1,)


def test_postgres_soon_looks_whether_an_idle_connection_is_still_there(connect):
    with connect(ADA).cursor() as cursor:
        assert cursor.execute("SHOW tcp_keepalives_idle").fetchone() == ("20",)


def test_a_closed_connection_is_free_again(connect):
    for _ in range(5):
        connect(BOB).close()
    assert connect(BOB).is_usable()


def test_a_connection_that_could_not_be_made_takes_no_place(connect):
    pool = connect(BOB).pool
    taken_past_the_queue = [pool.getconn() for _ in range(3)]
    for _ in range(4):
        with pytest.raises(OperationalError, match="couldn't get a connection"):
            connect(BOB, seconds=0.01)
    for each in taken_past_the_queue:
        pool.putconn(each)
    assert connect(BOB).is_usable()


@pytest.fixture
def turns(monkeypatch):
    """One turn and a spare one, whichever database the tests use."""
    monkeypatch.setattr(connection, "vendor", "postgresql")
    monkeypatch.setattr(database, "_turns", Shares(Limit(1, spare=1)))
    return database._turns


@pytest.fixture
def run_id(api):
    return UUID(api.start(calc("sum"))["id"])


def test_a_transition_holds_a_turn_and_leaves_one_for_a_colleague(run_id, turns):
    with working_for(BOB), transition(run_id):
        with pytest.raises(Interrupted), turns.place_within(0):
            pass
        with working_for(ADA), turns.place_within(0):
            pass
    with working_for(BOB), turns.place_within(0):
        pass


def test_a_transition_waits_for_its_turn(turns, monkeypatch):
    monkeypatch.setattr(database, "_LONGEST_WAIT_FOR_A_TURN", 60)
    order = []
    with ExitStack() as first:
        first.enter_context(turns.place_within(0))
        threading.Timer(0.05, lambda: (order.append("first"), first.close())).start()
        with database.in_turn():
            order.append("second")
    assert order == ["first", "second"]


def test_a_transition_that_is_stuck_does_not_stop_the_others(turns, monkeypatch):
    monkeypatch.setattr(database, "_LONGEST_WAIT_FOR_A_TURN", 0.01)
    with turns.place_within(0), database.in_turn(), connection.cursor() as cursor:
        assert cursor.execute("SELECT 1").fetchone() == (1,)


def test_the_heartbeat_gets_a_spare_place_while_other_chores_are_stuck(
    start_workers, settings, monkeypatch
):
    settings.PLANROOM_LEASE_SECONDS = 0.2
    places, has_beaten = Shares(Limit(1, spare=1)), threading.Event()

    def renew(held):
        with places.place_within(0):
            has_beaten.set()

    monkeypatch.setattr(leases, "renew", renew)
    use_share("")  # As a chore does. An earlier test may have left this thread a share.
    with places.place_within(0):
        start_workers()
        assert has_beaten.wait(20)
