"""A service's OAuth tokens and unfinished sign-ins, in one encrypted column of its row."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from django.db import connection
from django.db.models import QuerySet

from plans.language.values import JsonObject, dumps, loads_stored
from plans.models import StoredService
from plans.models.encryption import decrypt, encrypt


@dataclass(frozen=True)
class StoredGrant:
    """Always read afresh, since any process may have renewed the tokens."""

    kind: str
    name: str

    def get(self, key: str) -> str | None:
        with _briefly_connected():
            return _entries(self._column() or "").get(key, {}).get("value")

    def compare_and_set(
        self, key: str, expected: str | None, value: str | None, seconds: int | None
    ) -> bool:
        with _briefly_connected():
            while (column := self._column()) is not None:
                entries = _entries(column)
                if entries.pop(key, {}).get("value") != expected:
                    return False
                if value is not None:
                    until = None if seconds is None else int(time.time()) + seconds
                    entries[key] = {"value": value, "until": until}
                changed = encrypt(dumps(entries)) if entries else ""
                # Nothing is updated if another process wrote first, perhaps under another key.
                if self._row().filter(encrypted_grant=column).update(encrypted_grant=changed):
                    return True
        raise LookupError(f"{self.name} has been removed.")

    def clear(self) -> None:
        self._row().update(encrypted_grant="")

    def _row(self) -> QuerySet[StoredService]:
        return StoredService.objects.filter(kind=self.kind, name=self.name)

    def _column(self) -> str | None:
        return self._row().values_list("encrypted_grant", flat=True).first()


def _entries(column: str) -> JsonObject:
    """What was stored under another secret key counts as absent, so an admin signs in again."""
    stored = loads_stored(decrypt(column) or "{}")
    now = time.time()
    return {key: e for key, e in stored.items() if e["until"] is None or e["until"] > now}


@contextmanager
def _briefly_connected() -> Iterator[None]:
    """The network loop's threads call the store, and nothing else would close their connections."""
    was_connected = connection.connection is not None
    try:
        yield
    finally:
        if not was_connected:
            connection.close()
