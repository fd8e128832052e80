"""Rows in the form that is exported, and the digests that tie each event to all before it."""

import hashlib
from collections.abc import Mapping
from datetime import UTC, datetime
from types import NoneType
from uuid import UUID

from django.db.models import Model

from plans.language.values import Json, JsonObject, dumps, loads_stored
from plans.models import Plan, User

EVENT = ("run_id", "number", "kind", "step_id", "actor", "data", "seals", "created_at")
# What a seal covers, by the first word of its name. The second is the row's id.
SEALED = {
    "start": ("owner", "created_at", "parent_id"),
    "end": ("goal_text", "inputs", "status", "answer", "error"),
    "file": ("name", "size", "sha256"),
    "revision": ("revision", "source", "author", "reason", "document"),
    "output": ("step_id", "item_index", "attempt", "status", "error", "output"),
    "request": ("kind", "name", "role", "provider", "is_write", "started_at", "request"),
    "result": ("status", "resolution", "error", "response", "charged_tokens", "cost_nano"),
    "preview": ("step_id", "plan_id", "asked_by", "arguments", "error", "output"),
    "question": ("kind", "plan_id", "shown"),
    "answer": ("action", "answer", "answered_by", "answered_via", "closed_at"),
}


_EXACT = (str, int, NoneType)


def exported(row: Model, *names: str) -> JsonObject:
    record = {name: _plain(getattr(row, name)) for name in names}
    if isinstance(row, Plan) and "document" in record:
        record["document"] = row.sealed_document
    return record


def seal(part: str, row: Model) -> dict[str, str]:
    return {f"{part} {row.pk}": seal_of(part, exported(row, *SEALED[part]))}


def seal_of(part: str, record: Mapping[str, Json]) -> str:
    return _digest([record[name] for name in SEALED[part]])


def link(previous: str, event: Mapping[str, Json]) -> str:
    return _digest([previous, *(event[name] for name in EVENT)])


def _digest(values: list[Json]) -> str:
    if not all(map(_is_stored_as_it_is, values)):
        # Through text and back first, so that a value reads the same in memory and once stored.
        values = loads_stored(dumps(values))
    return hashlib.sha256(dumps(values, compact=True, sort_keys=True).encode()).hexdigest()


def _is_stored_as_it_is(value: Json) -> bool:
    """True of the text, whole numbers and flat objects that most events are made of."""
    if type(value) is dict:
        return all(type(key) is str and isinstance(each, _EXACT) for key, each in value.items())
    return isinstance(value, _EXACT)


def _plain(value: object) -> Json:
    if isinstance(value, datetime):
        return value.astimezone(UTC).isoformat()
    if isinstance(value, User):
        return value.username
    return str(value) if isinstance(value, UUID) else value
