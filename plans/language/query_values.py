"""The values that a query compares with, for people who do not read SQL.

This reads text, not meaning: it does not say how the comparisons are combined.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass

LITERAL = re.compile(
    r"""--[^\n]* | /\*.*?\*/
    | (?P<lead>(?:(?:(?P<column>\w+|"[^"]+")\)?\s*)?(?P<test>[<>!]=|<>|[<>=]|\bI?LIKE\b|\bBETWEEN\b)
                 | \b(?P<limit>LIMIT)\b)\s*)?
      (?: (?:\b(?P<cast>DATE|TIMESTAMP|TIMESTAMPTZ|TIME|INTERVAL)\s*)?'(?P<text>(?:[^']|'')*)'
        | (?<![\w$.])(?P<number>-?\d+(?:\.\d+)?)(?![\w.]) | \$(?P<parameter>\w+) )
    | "[^"]*" """,
    re.VERBOSE | re.DOTALL | re.IGNORECASE,
)
MOMENT = re.compile(r"\d{4}-\d\d-\d\d([ T][\d:.]+)?")
_WORDS = {
    **dict.fromkeys(("!=", "<>"), ("is not", "is not")),
    **dict.fromkeys(("like", "ilike"), ("is like", "is like")),
    "=": ("is", "is"),
    "<": ("is under", "is before"),
    "<=": ("is at most", "is on or before"),
    ">": ("is over", "is after"),
    ">=": ("is at least", "is on or after"),
    "between": ("is at least", "is on or after"),
}


@dataclass(frozen=True)
class QueryValue:
    subject: str
    test: str
    # As written, without its quotes. For a parameter, its name.
    text: str
    kind: str
    span: tuple[int, int]

    def label(self, value: str = "") -> str:
        """`value` is what a parameter stands for, if that is known."""
        if self.test == "limit":
            return "Rows kept at most"
        words = _WORDS.get(self.test, ("", ""))[bool(MOMENT.fullmatch(value or self.text))]
        return f"{self.subject or 'A value'} {words}".strip()


def values_in(query: str) -> list[QueryValue]:
    found: list[QueryValue] = []
    for match in LITERAL.finditer(query):
        kind = next((name for name in ("text", "number", "parameter") if match[name]), "")
        subject, test = (match["column"] or "").strip('"'), (match["test"] or match["limit"] or "")
        gap = query[found[-1].span[1] : match.start()] if found else ""
        if found and found[-1].test == "between" and re.fullmatch(r"(?i)'?(::\w+)?\s+and\s+", gap):
            subject, test = found[-1].subject, "<="
        if kind and (test or MOMENT.fullmatch(match[kind])):
            text = match[kind].replace("''", "'")
            # In year(sold_on) = 2026, it is not sold_on that is 2026.
            call = re.search(r"\w+\([^()]*$", query[max(0, match.start() - 60) : match.start()])
            if subject and match["lead"] and ")" in match["lead"]:
                subject = f"{call[0]}{subject})" if call else ""
            found.append(QueryValue(subject, test.lower(), text, kind, match.span(kind)))
    return found


def with_values(query: str, changes: Mapping[QueryValue, str]) -> str:
    for value, text in sorted(changes.items(), key=lambda pair: pair[0].span, reverse=True):
        written = text.replace("'", "''") if value.kind == "text" else f" {text}"[text[0] != "-" :]
        query = query[: value.span[0]] + written + query[value.span[1] :]
    return query
