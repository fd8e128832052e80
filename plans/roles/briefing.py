"""Describing a run's world to a model, briefly: on a local model every token costs time."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, timedelta

from plans.language.document import Step
from plans.language.toolspec import ToolClass, ToolSpec
from plans.language.values import Json, JsonObject, dumps, to_text
from plans.language.wording import shorten
from plans.tables.schema import AttachedTable, Column, quote_name

_RESULT_CHARACTERS = 12_000
_DEEPEST_TYPE = 6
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
    # Of the run that this one follows, or is part of.
    background: str = ""
    may_delegate: bool = True


@dataclass(frozen=True)
class Outcome:
    """Where one step stands."""

    step: Step
    status: str
    output: JsonObject | None
    reason: str
    # Skipped because its branch was not taken.
    as_planned: bool = False


def describe_outcomes(outcomes: Sequence[Outcome]) -> list[str]:
    share = max(300, _RESULT_CHARACTERS // max(1, sum(o.output is not None for o in outcomes)))
    return [
        f"Step [{each.step.id}] {each.step.title}: {each.status}. {each.reason}".rstrip()
        + ("" if each.output is None else f"\n{excerpt(_essentials(each.output), share)}")
        for each in outcomes
    ]


def describe_tools(tools: Iterable[ToolSpec]) -> str:
    lines = [
        f"- {tool.name}{' (a write)' if tool.tool_class == ToolClass.WRITE else ''}:"
        f" {tool.description}\n  arguments: {_signature(tool.schema)}"
        f"\n  output: {', '.join(tool.result.get('properties', ['any JSON object']))}"
        for tool in tools
    ]
    return "Tools:\n" + ("\n".join(lines) or "None. Use agent steps only.")


def describe_guides(tools: Iterable[ToolSpec]) -> str:
    return "\n\n".join(tool.guide for tool in tools if tool.guide)


def describe_tables(tables: Sequence[AttachedTable]) -> str:
    lines = ["Tables:" if tables else "There are no tables from files."]
    for each in tables:
        lines.append(f"{sql_name(each.name)} ({each.table.row_count} rows)")
        lines += [f"  {sql_name(c.name)} {c.type}{_values(c)}" for c in each.table.columns]
    return "\n".join(lines)


def describe_moment(situation: Situation) -> str:
    """Small models are poor at calendar arithmetic, and are distracted by periods not asked for."""
    today, me = situation.today, situation.me
    month = today.replace(day=1)
    quarter = month.replace(month=(today.month - 1) // 3 * 3 + 1)
    periods = {
        "last month": ((month - timedelta(days=1)).replace(day=1), month),
        "last quarter": ((quarter - timedelta(days=75)).replace(day=1), quarter),
    }
    spelled_out = "".join(
        f" {name.capitalize()} is >= {start} and < {end}."
        for name, (start, end) in periods.items()
        if name in situation.goal.lower()
    )
    return (
        f"The user is {me['name']}, email {me['email'] or 'unknown'}, time zone {me['time_zone']}."
        f"\nToday is {today:%A} {today}.{spelled_out}"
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


def _essentials(output: JsonObject) -> JsonObject:
    """Rows name their own columns."""
    implied = ("columns", "types") if output.get("rows") else ()
    return {name: value for name, value in output.items() if name not in implied}


def _signature(schema: JsonObject, root: JsonObject | None = None, depth: int = 0) -> str:
    return ", ".join(
        f"{name}{'' if name in schema.get('required', ()) else '?'}:"
        f" {_type_of(spec, root or schema, depth)}"
        for name, spec in schema.get("properties", {}).items()
    )


def _type_of(spec: Json, root: JsonObject, depth: int) -> str:
    """A fraction of the tokens that the schema itself would take."""
    if not isinstance(spec, dict) or depth > _DEEPEST_TYPE:
        return "any"
    if isinstance(reference := spec.get("$ref"), str):
        definitions = root.get("$defs") or root.get("definitions") or {}
        return _type_of(definitions.get(reference.rpartition("/")[2]), root, depth + 1)
    kind = spec.get("type", "any")
    kind = kind[0] if isinstance(kind, list) else kind
    if options := spec.get("anyOf") or spec.get("oneOf"):
        kind = " | ".join(_type_of(each, root, depth + 1) for each in options)
    elif "enum" in spec or "const" in spec:
        kind = " | ".join(map(dumps, spec.get("enum") or [spec.get("const")]))
    elif spec.get("properties"):
        kind = f"{{{_signature(spec, root, depth + 1)}}}"
    elif kind == "array" and "items" in spec:
        kind = f"[{_type_of(spec['items'], root, depth + 1)}]"
    note = spec.get("description")
    return f"{kind} ({shorten(' '.join(note.split()), 160)})" if isinstance(note, str) else kind


def _values(column: Column) -> str:
    if column.range:
        return f", from {to_text(column.range[0])} to {to_text(column.range[1])}"
    return f", such as {', '.join(map(dumps, column.samples))}" if column.samples else ""
