"""Sharing the database among many threads and processes, and outliving its restarts."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from typing import Any

from django.db import (
    DEFAULT_DB_ALIAS,
    InterfaceError,
    InternalError,
    OperationalError,
    connection,
    connections,
    transaction,
)

from plans.errors import Interrupted
from plans.shares import Limit, Shares, serve_request_of

# Any number will do, as long as every release uses the same.
_MAINTENANCE_LOCK = 0x706C616E
# Enough to keep a core busy while some wait for PostgreSQL.
_turns = Shares(Limit(3, spare=4))
_LONGEST_WAIT_FOR_A_TURN = 1


def release_connection() -> None:
    """Return the connection to PostgreSQL's pool before a long wait. Threads outnumber them."""
    if connection.vendor == "postgresql":
        reconnect_later()


def begin_request_of(user_id: int) -> None:
    """The connection that told who they are was in nobody's share. The next one is in theirs."""
    release_connection()
    serve_request_of(user_id)


def reconnect_later() -> None:
    if not connection.in_atomic_block:
        connection.close()


@contextmanager
def atomic() -> Iterator[None]:
    """However the connection is lost, that is an `OperationalError`, which callers wait out."""
    try:
        with transaction.atomic():
            yield
    except (InterfaceError, InternalError) as error:
        if connection.connection is None or not connection.is_usable():
            raise OperationalError(str(error)) from error
        raise


@contextmanager
def in_turn() -> Iterator[None]:
    """On PostgreSQL, have few of this process's transitions at work at once, shared by person.

    Threads share the interpreter evenly, so a colleague's one would crawl beside another's dozen.
    Those at work may be waiting for a frozen worker's lock, so a long wait goes on without a turn.
    """
    with ExitStack() as turn:
        if connection.vendor == "postgresql" and not connection.in_atomic_block:
            connection.ensure_connection()  # No turn is spent on waiting for the pool.
            with suppress(Interrupted):
                turn.enter_context(_turns.place_within(_LONGEST_WAIT_FOR_A_TURN))
        yield


def repeatable(when: bool = True) -> AbstractContextManager[None]:
    """For commits whose work can simply be done again. They need no sync of their own.

    SQLite then keeps them through any crash, and a power cut takes only those since the last sync.
    PostgreSQL could lose them in a crash of its own, so there they are synced like any other.
    """
    sqlite: Any = connections[DEFAULT_DB_ALIAS]
    if not when or sqlite.vendor != "sqlite" or sqlite.in_atomic_block:
        return nullcontext()
    return sqlite.sharing_a_sync()


@contextmanager
def snapshot() -> Iterator[None]:
    """Every query inside sees the same commits. It is for reading, and writers overtake it."""
    if connection.in_atomic_block:
        yield
    elif connection.vendor == "postgresql":
        with transaction.atomic(), connection.cursor() as cursor:
            cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
            # That limit frees a frozen writer's locks. A reader may be long at a large export.
            cursor.execute("SET LOCAL idle_in_transaction_session_timeout = 0")
            yield
    else:
        sqlite: Any = connection
        sqlite.ensure_connection()  # Connecting would set the mode again.
        usual, sqlite.transaction_mode = sqlite.transaction_mode, "DEFERRED"
        try:
            with transaction.atomic():
                yield
        finally:
            sqlite.transaction_mode = usual


@contextmanager
def alone() -> Iterator[None]:
    """Hold a lock across processes, for long maintenance that only one may do at a time."""
    if connection.vendor != "postgresql":
        yield
        return
    with without_timeouts():
        connection.cursor().execute("SELECT pg_advisory_lock(%s)", [_MAINTENANCE_LOCK])
        try:
            yield
        finally:
            connection.cursor().execute("SELECT pg_advisory_unlock(%s)", [_MAINTENANCE_LOCK])


@contextmanager
def without_timeouts() -> Iterator[None]:
    """Lift the time limits that keep a frozen worker from holding locks."""
    if connection.vendor != "postgresql":
        yield
        return
    limits = ("lock_timeout", "idle_in_transaction_session_timeout")
    for limit in limits:
        connection.cursor().execute(f"SET {limit} = 0")
    try:
        yield
    finally:
        for limit in limits:
            connection.cursor().execute(f"RESET {limit}")
