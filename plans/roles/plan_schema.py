"""The JSON Schema that steers a planner's reply, on servers that can enforce one."""

from collections.abc import Iterable
from typing import get_args

from plans.language.document import ValueType
from plans.language.toolspec import ToolSpec
from plans.language.values import JsonObject, dumps
from plans.roles.inventory import Inventory
from plans.roles.tool_briefs import without_titles

_TEXT = {"type": "string"}
_TEXTS = {"type": "array", "items": _TEXT}
_INSTRUCTION = {"instruction": _TEXT}


def plan_schema(inventory: Inventory, *, with_inputs: bool = False) -> JsonObject:
    """A small model fills in every field that it is offered, so `inputs` must be asked for."""
    tools = inventory.tools.described
    names = [*(tool.name for tool in tools), *inventory.tools.named]
    listed = {"tools": {"type": "array", "items": {"enum": names}}} if names else {}
    of_agents = {"outputs": _declarations({}), "model": {"enum": ["executor", "planner"]}}
    kinds = [
        *map(_tool_step, tools),
        _step("agent", _INSTRUCTION, {**listed, **of_agents, "for_each": _TEXT}),
        _step("ask", _INSTRUCTION, {"choices": _TEXTS}),
        *[_step("subplan", _INSTRUCTION, listed)] * ("subplans" in inventory.abilities),
    ]
    optional = {"inputs": _declarations({"default": {}})} if with_inputs else {}
    return _object(
        {
            # First, since a small model follows its own loose summary and forgets the goal.
            "steps": {"type": "array", "items": {"anyOf": kinds}},
            "answer": _TEXT,
            "assumptions": _TEXTS,
            "summary": _TEXT,
        },
        optional | ({"missing": _TEXT} if "data" in inventory.abilities else {}),
    )


def verdict_schema(verdicts: Iterable[str], inventory: Inventory) -> JsonObject:
    """The reason comes first, so that a model has thought before it gives its verdict."""
    required = {"reason": _TEXT, "verdict": {"enum": list(verdicts)}}
    return _object(required, {"plan": plan_schema(inventory)})


def _tool_step(tool: ToolSpec) -> JsonObject:
    # A `$ref` is relative to the tool's own schema, and would point nowhere inside ours.
    arguments: JsonObject = (
        {"type": "object"} if '"$ref"' in dumps(tool.schema) else without_titles(tool.schema)
    )
    for name, spec in arguments.get("properties", {}).items():
        # Rows or a number may come from an earlier step, which takes a reference in a string.
        if spec.get("type") in ("array", "integer", "number", "boolean"):
            arguments["properties"][name] = {"anyOf": [_TEXT, spec]}
    own = {"tool": {"enum": [tool.name]}, "arguments": arguments}
    return _step("tool", own, {"for_each": _TEXT, "check": _TEXT})


def _step(kind: str, required: JsonObject, optional: JsonObject) -> JsonObject:
    return _object(
        {"id": _TEXT, "title": _TEXT, "kind": {"enum": [kind]}, **required},
        {
            **optional,
            "expect": _TEXT,
            "needs": _TEXTS,
            "when": _TEXT,
            "join": {"enum": ["all", "any"]},
        },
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
