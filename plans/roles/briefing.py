"""Describing a run's world to a model, briefly: on a local model every token costs time."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, timedelta

from plans.language.toolspec import ToolClass, ToolSpec
from plans.language.values import Json, JsonObject, dumps, to_text
from plans.tables.schema import AttachedTable, Column, quote_name

# Common table and column names that SQL reserves.
_RESERVED = frozenset(
    {"all", "case", "cast", "check", "column", "default", "desc", "end", "from", "group", "in"}
    | {"limit", "order", "primary", "select", "table", "to", "union", "user", "when", "window"}
)


@dataclass(frozen=True)
class Situation:
    goal: str
    today: date
    me: JsonObject
    tools: Mapping[str, ToolSpec]
    tables: Sequence[AttachedTable] = ()
    file_names: Sequence[str] = ()


def describe_tools(tools: Iterable[ToolSpec]) -> str:
    lines = [
        f"- {tool.name}{' (a write)' if tool.tool_class == ToolClass.WRITE else ''}:"
        f" {tool.description}\n  arguments: {_signature(tool.schema)}"
        f"\n  output: {', '.join(tool.result.get('properties', ['any JSON object']))}"
        for tool in tools
    ]
    return "Tools:\n" + ("\n".join(lines) or "None. Use agent steps only.")


def describe_tables(tables: Sequence[AttachedTable]) -> str:
    lines = ["Tables:" if tables else "There are no tables."]
    for each in tables:
        lines.append(f"{sql_name(each.name)} ({each.table.row_count} rows)")
        lines += [f"  {sql_name(c.name)} {c.type}{_values(c)}" for c in each.table.columns]
    return "\n".join(lines)


def describe_moment(situation: Situation) -> str:
    """Models are poor at calendar arithmetic, so the usual periods are spelled out."""
    today, me = situation.today, situation.me
    month = today.replace(day=1)
    quarter = month.replace(month=(today.month - 1) // 3 * 3 + 1)
    last_month = (month - timedelta(days=1)).replace(day=1)
    last_quarter = (quarter - timedelta(days=75)).replace(day=1)
    return (
        f"Today is {today:%A} {today}. Last month is >= {last_month} and < {month}."
        f" Last quarter is >= {last_quarter} and < {quarter}.\n"
        f"The user is {me['name']}, email {me['email'] or 'unknown'}, time zone {me['time_zone']}."
    )


def sql_name(name: str) -> str:
    plain = re.fullmatch(r"[A-Za-z_]\w*", name) and name.lower() not in _RESERVED
    return name if plain else quote_name(name)


def without_titles(schema: Json) -> Json:
    """`title` and `format` are for forms. They cost tokens, and some servers refuse them."""
    if not isinstance(schema, dict):
        return schema
    return {
        key: without_titles(value)
        for key, value in schema.items()
        if not (key in ("title", "format") and isinstance(value, str))
    }


def excerpt(value: Json, length: int, advice: str = "") -> str:
    """The value as text. If that is cut short, it says so."""
    text = to_text(value)
    if len(text) <= length:
        return text
    return f"{text[:length]}\n[Shown in part: {length} of {len(text)} characters.{advice}]"


def _signature(schema: JsonObject) -> str:
    parts = []
    for name, spec in schema.get("properties", {}).items():
        kind = spec.get("type", "")
        simple = spec.keys() <= {
            "type",
            "title",
            "format",
            "items",
            "minItems",
            "additionalProperties",
        }
        shown = (kind[0] if isinstance(kind, list) else kind) if simple else None
        shown = shown or dumps(without_titles(spec), compact=True)
        parts.append(f"{name}{'' if name in schema.get('required', ()) else '?'}: {shown}")
    return ", ".join(parts)


def _values(column: Column) -> str:
    if column.range:
        return f", from {to_text(column.range[0])} to {to_text(column.range[1])}"
    return f", such as {', '.join(map(dumps, column.samples))}" if column.samples else ""
