"""Django's PostgreSQL backend, with its pool shared by person.

The pool's own queue is first come, first served, so one person's many jobs would all be ahead of
a colleague's one, and of the heartbeat that keeps their leases.
"""

from contextlib import ExitStack
from typing import Any

from django.db.backends.postgresql import base

from agentsite.turns import turn_at
from plans.shares import Limit, Shares

# By the database's alias, as Django keeps its pools.
_borrowers: dict[str, Shares] = {}


def _borrowers_of(alias: str, connections: int) -> Shares:
    spare = connections // 4
    return _borrowers.setdefault(alias, Shares(Limit(connections - spare, spare)))


class DatabaseWrapper(base.DatabaseWrapper):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._turn = ExitStack()

    def get_new_connection(self, conn_params: dict[str, Any]) -> Any:
        with ExitStack() as turn:
            # Django does without the pool to create or drop a database.
            if pool := self.pool:
                borrowers = _borrowers_of(self.alias, pool.max_size)
                turn.enter_context(turn_at(borrowers, pool.timeout, "no connection came free"))
            connection = super().get_new_connection(conn_params)
            self._turn = turn.pop_all()
        return connection

    def close(self) -> None:
        with self._turn:
            super().close()
