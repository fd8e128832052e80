"""Slips in a model's SQL that can be put right without asking it. The reviewer sees the result."""

import re
from collections.abc import Iterable
from itertools import pairwise

from plans.language.sql_comparisons import spelling, tokens_of
from plans.roles.table_briefs import sql_name

_QUOTED = r"""'(?:[^']|'')*'|"(?:[^"]|"")*"|--[^\n]*"""
_NOT_ONE_RANKING = {"distinct", "union", "except", "intersect", "qualify", "offset"}


def with_names_quoted(query: str, columns: Iterable[str]) -> str:
    """`Net (EUR)`, in backticks or bare, becomes `"Net (EUR)"`, and `Paid` becomes `"Paid?"`."""
    names = list(columns)
    awkward = [name for name in names if sql_name(name) != name and not name.isidentifier()]
    spelled = {name.rstrip("?:.#* ").lower(): name for name in awkward}
    spelled = {key: name for key, name in spelled.items() if key not in map(str.lower, names)}
    spelled |= {name.lower(): name for name in awkward}
    keys = sorted((key for key in spelled if re.search(r"[^\W\d]", key)), key=len, reverse=True)
    if not keys:
        return query

    def quote(match: re.Match[str]) -> str:
        name = spelled.get((match["name"] or "").lower())
        return sql_name(name) if name else match[0]

    bare = rf"(?<![\w$])(?<!\bas )`?(?P<name>{'|'.join(map(re.escape, keys))})`?(?![\w(])"
    return re.sub(f"{_QUOTED}|{bare}", quote, query, flags=re.IGNORECASE)


def with_ties_kept(query: str) -> str:
    """`GROUP BY … ORDER BY x LIMIT n` would drop, by chance, a group that is level with the last."""
    outer, depth = [], 0
    for token in tokens_of(query):
        depth -= token[0] == ")"
        outer += [token] * (depth == 0 and token[0] != ";")
        depth += token[0] == "("
    words = list(map(spelling, outer))
    if _NOT_ONE_RANKING & set(words) or not {"group", "order"} <= set(words):
        return query
    if words[-2] != "limit" or not words[-1].isdecimal():
        return query
    start = words.index("order")
    terms = words[start + 1 : -2]
    # In a window, a column's position would be a constant.
    if any(a in ("by", ",") and (b.isdecimal() or b == "all") for a, b in pairwise(terms)):
        return query
    head = query[: outer[start].start()]
    order = query[outer[start].start() : outer[-3].end()]
    return f"{head}QUALIFY rank() OVER ({order}) <= {words[-1]} {order}"
