"""The figures that prose states, and whether any data bears them out."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from decimal import Decimal

from plans.language.values import Json, children, is_number

_MONTH = (
    r"(?:(?:jan|feb)(?:r?uary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|oct(?:ober)?"
    r"|(?:sept?|nov|dec)(?:ember)?)\b\.?"
)
_NO_FIGURE = (
    rf"\d{{4}}-\d\d(?:-\d\d)?(?:[T ]\d\d:[\d:.]+)? | \d\d?:\d\d | \d\d?[/.]\d\d?[/.]\d{{2,4}}"
    rf"| \b(?:\d\d?\ )?{_MONTH}\ (?:\d\d?,\ )?\d{{4}}\b | \b\d\d?\ {_MONTH}(?!\w)"
    r"| \b[a-z]+[-_]?\d[\w-]* | ^\ *\d\d?[.)](?=\ )"
)
_FIGURE = re.compile(
    rf"""{_NO_FIGURE}
    | (?P<minus>(?<![\w)])[-−])? [$€£]? (?<![\d.])
      (?P<digits>\d{{1,3}}(?:,\d{{3}})+(?!\d)(?:\.\d+)? | \d+(?:\.\d+)?)(?!\d|st|nd|rd|th)""",
    re.VERBOSE | re.IGNORECASE | re.MULTILINE,
)


@dataclass(frozen=True)
class Figure:
    value: Decimal
    span: tuple[int, int]


def figures_in(text: str) -> list[Figure]:
    """Not dates, times, ordinals, list numbers, or codes such as Q3 and INV-204."""
    return [
        Figure(Decimal("-" * bool(match["minus"]) + match["digits"].replace(",", "")), match.span())
        for match in _FIGURE.finditer(text)
        if match["digits"]
    ]


def numbers_in(value: Json) -> Iterator[Decimal]:
    """All that a result holds: its numbers, the digits in its text, and its lists' lengths."""
    if isinstance(value, str):
        yield from (each.value for each in figures_in(value))
        # Of a date or a code, such as its year. Its day and its time are no figures.
        yield from map(Decimal, re.findall(r"[0-9]{3,}", value))
    elif is_number(value):
        yield Decimal(value)
    elif isinstance(value, list):
        yield Decimal(len(value))
    for child in children(value):
        yield from numbers_in(child)


def unsupported(figures: Iterable[Figure], evidence: Iterable[Json]) -> list[Figure]:
    """Those that are no number of the evidence, even rounded, unsigned or as a percentage."""
    left = {each: Decimal(5).scaleb(int(each.value.as_tuple().exponent) - 1) for each in figures}
    for number in (abs(number) for value in evidence for number in numbers_in(value)):
        if not left:
            break
        percent = [number * 100] * (number != number.to_integral_value() or number == 1)
        for figure, slack in list(left.items()):
            if any(abs(abs(figure.value) - each) <= slack for each in (number, *percent)):
                del left[figure]
    return list(left)
