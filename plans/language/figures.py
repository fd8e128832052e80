"""The figures that prose states, and whether any data bears them out."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal

from plans.language.values import Json, children, is_number

_MONTH = (
    r"(?:(?:jan|feb)(?:r?uary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|oct(?:ober)?"
    r"|(?:sept?|nov|dec)(?:ember)?)\b\.?"
)
_DAY = r"(?:[0-2]?\d|3[01])"
_DAYS = rf"{_DAY}(?:\ to\ |\ and\ |\ ?[-–]\ ?){_DAY}"
_NO_FIGURE = (
    rf"\d{{4}}-\d\d(?:-\d\d)?(?:[T ]\d\d:[\d:.]+)? | \d\d?:\d\d | \d\d?[/.]\d\d?[/.]\d{{2,4}}"
    rf"| \b{_DAYS}\ {_MONTH}(?:\ \d{{4}})?(?!\w) | \b{_MONTH}\ {_DAYS},\ \d{{4}}\b"
    rf"| \b(?:\d\d?\ )?{_MONTH}\ (?:\d\d?,\ )?\d{{4}}\b | \b\d\d?\ {_MONTH}(?!\w)"
    r"| \b[a-z]+[-_]?\d[\w-]* | ^\ *\d\d?[.)](?=\ )"
)
_FIGURE = re.compile(
    rf"""{_NO_FIGURE}
    | (?P<minus>(?<![\w)%])[-−–])? [$€£]? (?<![\d.])
      (?P<digits>\d{{1,3}}(?:,\d{{3}})+(?!\d)(?:\.\d+)? | \d+(?:\.\d+)?(?:e[-+]\d{{1,3}}\b)?)
      (?!\d|st|nd|rd|th)
      (?:(?P<scale>k|mn?|bn?|tn|[\ \xa0](?:thousand|million|billion|trillion))\b)?""",
    re.VERBOSE | re.IGNORECASE | re.MULTILINE,
)
_POWERS = {
    **dict.fromkeys(("k", "thousand"), 3),
    **dict.fromkeys(("m", "mn", "million"), 6),
    **dict.fromkeys(("b", "bn", "billion"), 9),
    **dict.fromkeys(("tn", "trillion"), 12),
}


@dataclass(frozen=True)
class Figure:
    value: Decimal
    span: tuple[int, int]
    # The power of ten that follows it: $1.2 million has the value 1.2 and the power 6.
    power: int = 0


def figures_in(text: str) -> list[Figure]:
    """The figures in `text`, without dates, times, ordinals, list numbers or codes such as Q3."""
    return [
        Figure(_value(match), match.span(), _power(match))
        for match in _FIGURE.finditer(text)
        if match["digits"]
    ]


def _value(match: re.Match[str]) -> Decimal:
    size = Decimal(match["digits"].replace(",", ""))
    return size.copy_negate() if match["minus"] else size


def _power(match: re.Match[str]) -> int:
    return _POWERS.get((match["scale"] or "").strip().lower(), 0)


def numbers_in(value: Json) -> Iterator[Decimal]:
    """All that a result holds: its numbers, the digits in its text, and its lists' lengths."""
    if isinstance(value, str):
        for match in _FIGURE.finditer(value):
            if match["digits"]:
                yield _value(match)
            else:
                # Of a date or a code, such as its year. Its day and its time are no figures.
                yield from map(Decimal, re.findall(r"[0-9]{3,}", match[0]))
    elif is_number(value):
        yield Decimal(value)
    elif isinstance(value, list):
        yield Decimal(len(value))
    for child in children(value):
        yield from numbers_in(child)


def unsupported(
    figures: Sequence[Figure], evidence: Iterable[Json], *, any_sign: bool = False
) -> list[Figure]:
    """The figures that are no number of the evidence, even rounded, scaled or as a percentage.

    The sign counts, since only the words around it could tell whether 12% stands for -0.12.
    """
    if not figures:
        return []
    numbers = {number for value in evidence for number in numbers_in(value)}
    numbers |= {n * 100 for n in numbers if n != n.to_integral_value() or abs(n) == 1}
    if any_sign:
        numbers |= {number.copy_negate() for number in numbers}
    in_order = sorted(numbers)

    def is_supported(value: Decimal) -> bool:
        slack = Decimal(5).scaleb(int(value.as_tuple().exponent) - 1)
        place = bisect_left(in_order, value)
        return any(abs(value - near) <= slack for near in in_order[max(0, place - 1) : place + 1])

    # The evidence may itself be in thousands or millions.
    return [
        figure
        for figure in figures
        if not (is_supported(figure.value) or is_supported(figure.value.scaleb(figure.power)))
    ]
