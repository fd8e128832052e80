"""The JSON Schema that steers a planner's reply, on servers that can enforce one."""

from collections.abc import Iterable
from typing import get_args

from plans.language.document import ValueType
from plans.language.toolspec import ToolSpec
from plans.language.values import JsonObject
from plans.roles.briefing import without_titles

_TEXT = {"type": "string"}
_TEXTS = {"type": "array", "items": _TEXT}


def plan_schema(tools: Iterable[ToolSpec]) -> JsonObject:
    kinds = [*map(_tool_step, tools), _agent_step()]
    return _object(
        {
            "summary": _TEXT,
            "assumptions": _TEXTS,
            "steps": {"type": "array", "items": {"anyOf": kinds}},
            "answer": _TEXT,
        },
        {"inputs": _declarations({"default": {}})},
    )


def _tool_step(tool: ToolSpec) -> JsonObject:
    own = {"tool": {"enum": [tool.name]}, "arguments": without_titles(tool.schema)}
    return _step("tool", own, {})


def _agent_step() -> JsonObject:
    optional = {
        "tools": _TEXTS,
        "outputs": _declarations({}),
        "model": {"enum": ["executor", "planner"]},
    }
    return _step("agent", {"instruction": _TEXT}, optional)


def _step(kind: str, required: JsonObject, optional: JsonObject) -> JsonObject:
    return _object(
        {"id": _TEXT, "title": _TEXT, "kind": {"enum": [kind]}, **required},
        {**optional, "needs": _TEXTS, "check": _TEXT, "expect": _TEXT},
    )


def _declarations(required: JsonObject) -> JsonObject:
    one = _object({"type": {"enum": list(get_args(ValueType))}, **required}, {"description": _TEXT})
    return {"type": "object", "additionalProperties": one}


def _object(required: JsonObject, optional: JsonObject) -> JsonObject:
    return {
        "type": "object",
        "properties": required | optional,
        "required": list(required),
        "additionalProperties": False,
    }
