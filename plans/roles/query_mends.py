"""Slips in a model's SQL that can be put right without asking it. The reviewer sees the result."""

import re
from collections import Counter
from collections.abc import Iterable

from plans.language.sql_comparisons import spelling, tokens_of
from plans.roles.table_briefs import sql_name

_QUOTED = r"""'(?:[^']|'')*'|"(?:[^"]|"")*"|--[^\n]*"""
_TRIMMINGS = re.compile(r"(\s*\([^()]*\))?[?:.#* ]*$")
_NOT_ONE_RANKING = {"distinct", "union", "except", "intersect", "qualify", "offset"}


def with_names_quoted(query: str, columns: Iterable[str]) -> str:
    """`Net (EUR)` gets its quotes. `Net` becomes it, and `Paid` `"Paid?"`, if nothing else fits."""
    columns = list(columns)
    aliases = re.findall(r'(?i)\bas\s+(\w+|"[^"]*")', query)
    names = [*columns, *(alias.strip('"') for alias in aliases)]
    awkward = [name for name in columns if sql_name(name) != name and not name.isidentifier()]
    short = {name: _TRIMMINGS.sub("", name).lower() for name in awkward}
    meanings = Counter([*short.values(), *map(str.lower, names)])
    spelled = {key: name for name, key in short.items() if meanings[key] == 1}
    spelled |= {name.lower(): name for name in awkward}
    keys = sorted((key for key in spelled if re.search(r"[^\W\d]", key)), key=len, reverse=True)
    if not keys:
        return query

    def quote(match: re.Match[str]) -> str:
        name = spelled.get((match["name"] or match[0].strip('"')).lower())
        return sql_name(name) if name else match[0]

    bare = rf"(?<![\w$])(?<!\bas )`?(?P<name>{'|'.join(map(re.escape, keys))})`?(?![\w(])"
    return re.sub(f"{_QUOTED}|{bare}", quote, query, flags=re.IGNORECASE)


def with_ties_kept(query: str) -> str:
    """`GROUP BY … ORDER BY x LIMIT n` would drop, by chance, a group level with the last."""
    outer, depth = [], 0
    for token in tokens_of(query):
        depth -= token[0] == ")"
        outer += [token] * (depth == 0 and token[0] != ";")
        depth += token[0] == "("
    words = list(map(spelling, outer))
    if _NOT_ONE_RANKING & set(words) or not {"from", "group", "order"} <= set(words):
        return query
    if words[-2] != "limit" or not words[-1].isdecimal():
        return query
    start, selected = words.index("order"), words[: words.index("from")]
    head = query[: outer[start].start()]
    order = query[outer[start].start() : outer[-3].end()]
    keeping = f"QUALIFY rank() OVER ({order}) <= {words[-1]} {order}"
    if "(" in selected and "," not in selected:
        return query  # A lone figure would only be repeated.
    match [word for word in words[start + 2 : -2] if word not in ("asc", "desc")]:
        case [_, "(", ")"]:
            return head + keeping
        case [name] if not name.isdecimal() and name != "all":
            # In a window, a table's column would win over a result's of the same name.
            return f"SELECT * FROM ({head}\n) {keeping}"
    # A second key breaks ties on purpose.
    return query
