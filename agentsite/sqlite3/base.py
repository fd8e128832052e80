"""Django's SQLite backend, with writers that take turns by person.

SQLite's own waiting is by sleeping and looking again, which starves some of many threads.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from typing import Any

from django.db.backends.sqlite3 import base

from agentsite.sqlite3.right_of_way import RightOfWay
from agentsite.turns import turn_at
from plans.shares import Limit, Shares

# By the database's file.
_writers: defaultdict[str, Shares] = defaultdict(lambda: Shares(Limit(1)))
_right_of_way = RightOfWay()
_LONGEST_QUERY_KEPT = 5000
# SQLite calls it NORMAL.
_SYNCED_AT_CHECKPOINTS = 1


class _Cursor(base.SQLiteCursorWrapper):
    def convert_query(self, query: str, *, param_names: Any = None) -> str:
        if param_names is None and len(query) < _LONGEST_QUERY_KEPT:
            return _converted(query)
        return super().convert_query(query, param_names=param_names)


@lru_cache(maxsize=512)
def _converted(query: str) -> str:
    """Django takes longer to find a query's placeholders than SQLite takes to answer it."""
    return base.FORMAT_QMARK_REGEX.sub("?", query).replace("%%", "%")


class DatabaseWrapper(base.DatabaseWrapper):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._turn, self._way = ExitStack(), ExitStack()
        self.execute_wrappers.append(self._execute_in_turn)

    def create_cursor(self, name: str | None = None) -> Any:
        return self.connection.cursor(factory=_Cursor)

    @contextmanager
    def sharing_a_sync(self) -> Iterator[None]:
        """Commits in here reach the disk with the next commit, anybody's, that is synced."""
        self.ensure_connection()
        sqlite = self.connection
        with self.wrap_database_errors:
            [(usual,)] = sqlite.execute("PRAGMA synchronous")
            sqlite.execute(f"PRAGMA synchronous={min(usual, _SYNCED_AT_CHECKPOINTS)}")
        try:
            yield
        finally:
            if self.connection is sqlite:
                sqlite.execute(f"PRAGMA synchronous={usual}")

    @property
    def writers(self) -> Shares:
        return _writers[str(self.settings_dict["NAME"])]

    def _execute_in_turn(self, execute: Callable[..., Any], sql: str, *rest: Any) -> Any:
        """A transaction that will write keeps its turn to its end. A lone write has its own."""
        if self.in_atomic_block:
            return execute(sql, *rest)
        with ExitStack() as turn:
            if sql.startswith(("BEGIN IMMEDIATE", "INSERT", "UPDATE", "DELETE")):
                seconds = self.settings_dict["OPTIONS"]["timeout"]
                turn.enter_context(turn_at(self.writers, seconds, "database is locked"))
            result = execute(sql, *rest)
            if sql.startswith("BEGIN"):
                self._turn = turn.pop_all()
                self._way.enter_context(_right_of_way.taken())
            return result

    def commit(self) -> None:
        self._way.close()  # Others can work while this waits for the disk.
        with self._turn:
            super().commit()

    def rollback(self) -> None:
        with self._turn, self._way:
            super().rollback()

    def close(self) -> None:
        with self._turn, self._way:
            super().close()
