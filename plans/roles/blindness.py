"""Noticing a plan that talks about a table but never reads it. Its agents would make figures up."""

import re
from collections.abc import Sequence

from plans.language.editing import steps_of
from plans.language.problems import Problem
from plans.language.values import Json, JsonObject, to_text
from plans.tables.schema import AttachedTable, Column

_READ_NOTHING = ("calculator", "python", "write_file")
# One column's name may be there by chance.
_FEWEST_MENTIONS = 2
_NUMERIC = re.compile(r"INT(EGER)?$|DECIMAL|DOUBLE|FLOAT")


def unread_table(document: JsonObject, tables: Sequence[AttachedTable]) -> list[Problem]:
    steps = steps_of(document)
    if not all(map(_is_blind, steps)):
        return []
    said = _words(" ".join(to_text(step.get("instruction")) for step in steps))
    for each in tables:
        named = {_name(c): c for c in each.table.columns if _name(c).strip() and _name(c) in said}
        has_figures = any(_NUMERIC.search(column.type) for column in named.values())
        if has_figures and len(named) >= _FEWEST_MENTIONS:
            message = (
                f"No step reads the table {each.name}, so a model could only make up its values."
                " Use a tool step that calls sql_query."
            )
            return [Problem(message, "steps", severity="warning")]
    return []


def _is_blind(step: Json) -> bool:
    if not isinstance(step, dict) or step.get("kind") != "agent":
        return False
    tools = step.get("tools") or []
    return isinstance(tools, list) and all(tool in _READ_NOTHING for tool in tools)


def _name(column: Column) -> str:
    """`Amount (EUR)` is named by "amounts"."""
    return _words(column.name.partition("(")[0])


def _words(text: str) -> str:
    words = re.findall(r"[^\W_]+", text.casefold())
    return f" {' '.join(word.removesuffix('s') for word in words)} "
