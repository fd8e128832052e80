"""The dates of the periods that a goal names, since small models are poor at calendars."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, timedelta

_MONTHS_IN = {"month": 1, "quarter": 3, "half": 6, "year": 12}
_OFFSETS = {"last": -1, "previous": -1, "this": 0, "current": 0, "next": 1}
_ORDINALS = ("first", "second", "third", "fourth")
_RELATIVE = re.compile(
    rf"\b({'|'.join(_OFFSETS)}) (week|month|quarter|year)\b(?! of| in \d| \d{{4}})"
)
_NUMBERED = re.compile(
    rf"\b(?:q([1-4])|({'|'.join(_ORDINALS)}) (quarter|half))(?: of| in)?"
    r" (?:((?:19|20)\d\d)|(last|this) year)\b"
)
_RECENT = re.compile(r"\b(?:last|past) (\d{1,4}) days\b")

Period = tuple[str, date, date]


def spell_out_periods(goal: str, today: date) -> str:
    """Only those named, in English: a period that was not asked for distracts a model."""
    sentences = []
    with suppress(ValueError, OverflowError):  # A period before the year 1, or after 9999.
        for name, start, end in _periods(" ".join(goal.lower().split()), today):
            sentences.append(f"{name.capitalize()} is >= {start} and < {end}.")
    return " ".join(list(dict.fromkeys(sentences))[:8])


def _periods(goal: str, today: date) -> Iterator[Period]:
    for match in _RELATIVE.finditer(_NUMBERED.sub("", goal)):
        offset = _OFFSETS[match[1]]
        if months := _MONTHS_IN.get(match[2]):
            yield match[0], *_span(today.year, (today.month - 1) // months + offset, months)
        else:
            monday = today + timedelta(days=7 * offset - today.weekday())
            yield match[0], monday, monday + timedelta(days=7)
    for match in _NUMBERED.finditer(goal):
        index = int(match[1]) - 1 if match[1] else _ORDINALS.index(match[2])
        year = int(match[4]) if match[4] else today.year + _OFFSETS[match[5]]
        yield match[0], *_span(year, index, _MONTHS_IN[match[3] or "quarter"])
    for match in _RECENT.finditer(goal):
        tomorrow = today + timedelta(days=1)
        yield match[0], tomorrow - timedelta(days=int(match[1])), tomorrow


def _span(year: int, index: int, months: int) -> tuple[date, date]:
    """That many periods of `months` on from the start of `year`."""
    start, end = (divmod(year * 12 + n * months, 12) for n in (index, index + 1))
    return date(start[0], start[1] + 1, 1), date(end[0], end[1] + 1, 1)
