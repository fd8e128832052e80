"""Django's SQLite backend, with writers that take turns by person.

SQLite's own waiting is by sleeping and looking again, which starves some of many threads.
"""

import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

from django.db import OperationalError
from django.db.backends.sqlite3 import base

from plans.errors import Interrupted
from plans.shares import Limit, Shares

# By the database's file.
_writers: defaultdict[str, Shares] = defaultdict(lambda: Shares(Limit(1)))


class DatabaseWrapper(base.DatabaseWrapper):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._turn = ExitStack()
        self.execute_wrappers.append(self._execute_in_turn)

    @property
    def writers(self) -> Shares:
        return _writers[str(self.settings_dict["NAME"])]

    def _execute_in_turn(self, execute: Callable[..., Any], sql: str, *rest: Any) -> Any:
        """A transaction that will write keeps its turn to its end. A lone write has its own."""
        if self.in_atomic_block:
            return execute(sql, *rest)
        with ExitStack() as turn:
            if sql.startswith(("BEGIN IMMEDIATE", "INSERT", "UPDATE", "DELETE")):
                self._wait_for(turn)
            result = execute(sql, *rest)
            if sql.startswith("BEGIN"):
                self._turn = turn.pop_all()
            return result

    def _wait_for(self, turn: ExitStack) -> None:
        deadline = time.monotonic() + self.settings_dict["OPTIONS"]["timeout"]
        try:
            turn.enter_context(self.writers.place(lambda: time.monotonic() > deadline))
        except Interrupted:
            raise OperationalError("database is locked") from None

    def commit(self) -> None:
        with self._turn:
            super().commit()

    def rollback(self) -> None:
        with self._turn:
            super().rollback()

    def close(self) -> None:
        with self._turn:
            super().close()
