"""The JSON Schema of a planner's reply, for servers that can enforce one.

Such a server makes a model write something else in place of whatever the schema forbids. So the
schema admits every valid plan, and leaves a tool's arguments, which may hold templates at any
depth, to validation. It lacks only `confirm`, which is a person's to set.
"""

from collections.abc import Iterable
from typing import Literal, get_args, get_origin

from plans.language.document import NEEDS, Output, Step, ValueType
from plans.language.kinds import KINDS
from plans.language.values import JsonObject

_TEXT = {"type": "string"}
_TEXTS = {"type": "array", "items": _TEXT}


def plan_schema(*, may_delegate: bool) -> JsonObject:
    kinds = [kind.name for kind in KINDS.values() if may_delegate or not kind.delegates]
    required = {"id": _TEXT, "title": _TEXT, "kind": {"enum": kinds}}
    optional = [name for name in Step.model_fields if name not in (*required, "confirm")]
    step = _object(required, {name: _schema_of(name) for name in optional})
    undone = _object({"what": _TEXT}, {"needs": {"enum": list(NEEDS)}})
    # Some servers hold a model to this order, which is that of the prompt and its examples.
    return _object(
        {},
        {
            "summary": _TEXT,
            "assumptions": _TEXTS,
            "inputs": _declarations({"default": {}}),
            "steps": {"type": "array", "items": step},
            "change": {"type": "object", "additionalProperties": True},
            "answer": _TEXT,
            "facts": {"type": "array", "items": {"anyOf": [{"type": "integer"}, _TEXT]}},
            "not_done": {"type": "array", "items": {"anyOf": [undone, _TEXT]}},
            "schedule": _object({"cron": _TEXT}, {"time_zone": _TEXT}),
            "format": {"type": "integer"},
            "missing": _TEXT,
        },
    )


def verdict_schema(verdicts: Iterable[str], *, may_delegate: bool) -> JsonObject:
    """The reason comes first, so that a model has thought before it gives its verdict."""
    required = {"reason": _TEXT, "verdict": {"enum": list(verdicts)}}
    return _object(required, {"plan": plan_schema(may_delegate=may_delegate)})


def _schema_of(step_field: str) -> JsonObject:
    annotation = Step.model_fields[step_field].annotation
    if get_origin(annotation) is Literal:
        return {"enum": list(get_args(annotation))}
    by_type: dict[object, JsonObject] = {
        str: _TEXT,
        list[str]: _TEXTS,
        list[str] | str | None: {"anyOf": [_TEXTS, _TEXT]},
        JsonObject: {"type": "object", "additionalProperties": True},
        dict[str, Output]: _declarations({"choices": _TEXTS}),
    }
    return by_type[annotation]


def _declarations(more: JsonObject) -> JsonObject:
    fields = {"type": {"enum": list(get_args(ValueType))}, "description": _TEXT, **more}
    one = {"type": "object", "properties": fields, "additionalProperties": False}
    return {"type": "object", "additionalProperties": one}


def _object(required: JsonObject, optional: JsonObject) -> JsonObject:
    """In a plan, an optional field that is null counts as left out."""
    nullable = {name: {"anyOf": [spec, {"type": "null"}]} for name, spec in optional.items()}
    return {
        "type": "object",
        "properties": required | nullable,
        "required": list(required),
        "additionalProperties": False,
    }
