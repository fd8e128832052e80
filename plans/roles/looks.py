"""Looks, in a planner's conversation: reading what it asks to see, and showing it what came."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import zip_longest

from plans.language.values import BadJson, Json, JsonObject, dumps, loads, to_text
from plans.language.wording import count
from plans.llm.types import Reply
from plans.roles.moves import History, ToolAnswer, UseTool
from plans.roles.prompts import prompt

ROUNDS = 3
MOST_LOOKS = 5
NO_ROUND_LEFT = "No looks are left. Reply without `look`, from what you have seen."

_LOOK = {
    "type": "object",
    "properties": {
        "tool": {"type": "string"},
        "arguments": {"type": "object", "additionalProperties": True},
    },
    "required": ["tool", "arguments"],
    "additionalProperties": False,
}


@dataclass(frozen=True)
class Looking:
    """What data a planner can look at. It is only told so here: the engine sees to it."""

    tools: Sequence[str] = ()
    connections: Sequence[str] = ()
    is_off: bool = False

    def describe(self) -> str:
        if not self.tools:
            off = "Looks at data are off. " if self.is_off else ""
            return f"{off}A look can use only describe_tool."
        where = "no connection"
        if self.connections:
            where = f"of connections, only {', '.join(map(dumps, self.connections))}"
        return f"A look can use {', '.join(self.tools)} or describe_tool, and {where}."


def admitting_looks(schema: JsonObject) -> JsonObject:
    """Providers refuse alternatives at the top of a schema, so every field becomes optional."""
    look = {"anyOf": [{"type": "array", "items": _LOOK}, {"type": "null"}]}
    return schema | {"properties": {"look": look, **schema["properties"]}, "required": []}


def split_reply(given: Json) -> tuple[list[UseTool], Json]:
    """The looks that a reply asks for, and the rest of it."""
    if not isinstance(given, dict) or "look" not in given:
        return [], given
    asked = given["look"] or []
    rest = {name: value for name, value in given.items() if name != "look"}
    return [_read_look(each) for each in (asked if isinstance(asked, list) else [asked])], rest


def _read_look(given: Json) -> UseTool:
    """One that is ill formed is passed on all the same, so that its refusal is on record."""
    fields = dict(given) if isinstance(given, dict) else {"tool": given}
    name = to_text(fields.pop("tool", ""))
    arguments = fields.get("arguments", fields.get("args", fields))
    if isinstance(arguments, str):
        with suppress(BadJson):
            arguments = loads(arguments, 28)
    return UseTool(name, arguments if isinstance(arguments, dict) else {})


def turns_in(history: History) -> list[tuple[Reply, list[ToolAnswer]]]:
    """Each reply, with the answers to those of its looks that have been made."""
    turns: list[tuple[Reply, list[ToolAnswer]]] = []
    for each in history:
        if isinstance(each, Reply):
            turns.append((each, []))
        else:
            turns[-1][1].append(each)
    return turns


def count_drafts(history: History) -> int:
    """The replies that were not a round of looks. Only these use up repairs."""
    return sum(not answers for _, answers in turns_in(history))


def describe_round(asked: Sequence[UseTool], answers: Sequence[ToolAnswer], left: int) -> str:
    lines = [prompt("looked")]
    for number, (look, answer) in enumerate(zip_longest(asked, answers), start=1):
        if answer is None:
            lines.append(f"The rest were not made: a round has at most {MOST_LOOKS} looks.")
            break
        lines.append(describe_result({"look": number, "tool": look.name}, answer.result))
    lines.append(f"You have {count(left, 'more round')} of looks." if left else NO_ROUND_LEFT)
    return "\n".join(lines)


def describe_result(label: JsonObject, result: JsonObject) -> str:
    """It is JSON on one line, so nothing in it can pass for a part of the prompt."""
    return _on_one_line(label | _brief(result))


def _brief(result: JsonObject) -> JsonObject:
    if "rows" not in result:
        return result
    rows = [[row[name] for name in result["columns"]] for row in result["rows"]]
    # A cut table's count is of the rows shown, and would be taken for the query's.
    return {name: value for name, value in result.items() if name != "row_count"} | {"rows": rows}


def _on_one_line(value: JsonObject) -> str:
    """JSON itself lets these three line breaks through."""
    return dumps(value).translate({code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)})
