"""The words and figures along a chart's axes."""

import math
import unicodedata
from collections.abc import Sequence
from decimal import Decimal

from plans.language.wording import width_of
from plans.rendering.charts.axes import MONTHS, moment_at
from plans.rendering.charts.plot import Axis

_MOST_TICKS = 13
_UNITS = ((10**12, "T"), (10**9, "B"), (10**6, "M"))


def numbers(values: Sequence[float], *, grouped: bool = True) -> list[str]:
    """The ticks of a scale, all with the same unit and the same number of decimals."""
    # Ticks are sums of floats, so one that stands for zero may be a little off.
    span = max(values, default=0) - min(values, default=0)
    digits = max(0, 4 - math.floor(math.log10(span))) if span else 6
    exact = [Decimal(f"{value:.{digits}f}") for value in values]
    largest = max(map(abs, exact), default=0)
    if largest >= 10**16 or digits > 12:
        return [_with_minus(f"{value:.4g}") for value in exact]
    for size, unit in _UNITS if grouped else ():
        if largest >= 2 * size and all(value % (size // 10) == 0 for value in exact):
            scaled = _alike([value / size for value in exact], ",")
            return [
                text + unit if value else "0" for text, value in zip(scaled, exact, strict=True)
            ]
    return _alike(exact, "," if grouped else "")


def amounts(values: Sequence[float]) -> list[str]:
    """The figures on bars: to the cent, and further where a small one would look like zero."""
    smallest = min((abs(value) for value in values if value), default=1)
    digits = max(2, 1 - math.floor(math.log10(smallest)))
    exact = [Decimal(f"{value:.{digits}f}") for value in values]
    figures = _alike(exact, ",")
    # Large figures with decimals are mostly money, which has two.
    has_one_place = figures[0][-2:-1] == "."
    return [f"{each}0" for each in figures] if has_one_place and smallest >= 100 else figures


def _alike(values: list[Decimal], separator: str) -> list[str]:
    places = max((len(f"{v:f}".partition(".")[2].rstrip("0")) for v in values), default=0)
    return [_with_minus(f"{value or 0:{separator}.{places}f}") for value in values]


def _with_minus(text: str) -> str:
    return text.replace("-", "−")


def period_ticks(axis: Axis) -> dict[float, str]:
    """Labels by position, for years, months and days. The year is given where it changes."""
    first, last = int(min(axis.positions.values())), int(max(axis.positions.values()))
    step = int(axis.step) or 1
    if axis.kind == "year":
        years = _every(first, last, step, (1, 2, 5, 10, 20, 50), is_aligned=step == 1)
        return {year: str(year) for year in years}
    if axis.kind == "month":
        return _month_ticks(first, last, step)
    if last - first > 200:
        start, end = moment_at(first - 1), moment_at(last)
        months = _month_ticks(start.year * 12 + start.month, end.year * 12 + end.month - 1, 1)
        starts = {m: start.replace(int(m) // 12, int(m) % 12 + 1, 1) for m in months}
        return {first - 1 + (starts[month] - start).days: text for month, text in months.items()}
    days = {day: moment_at(day) for day in _every(first, last, step, (1, 2, 7, 14, 28))}
    return _with_years({n: (f"{d.day} {MONTHS[d.month - 1][:3]}", d.year) for n, d in days.items()})


def _month_ticks(first: int, last: int, step: int) -> dict[float, str]:
    multiples = (1, 2, 3, 6, 12, 24, 60, 120) if step == 1 else (1, 2, 4, 8, 20, 40)
    months = _every(first, last, step, multiples, is_aligned=step == 1)
    if months.step % 12 == 0 and months.start % 12 == 0 and len(months) > 1:
        return {month: str(month // 12) for month in months}
    return _with_years({month: (MONTHS[month % 12][:3], month // 12) for month in months})


def _every(
    first: int, last: int, step: int, multiples: Sequence[int], *, is_aligned: bool = False
) -> range:
    needed = ((last - first) // step + 1) / _MOST_TICKS
    stride = step * next((each for each in multiples if each >= needed), math.ceil(needed))
    return range(first + (-first % stride if is_aligned else 0), last + 1, stride)


def _with_years(ticks: dict[int, tuple[str, int]]) -> dict[float, str]:
    labels: dict[float, str] = {}
    shown = None
    for position, (text, year) in ticks.items():
        labels[position] = text if year == shown else f"{text}\n{year}"
        shown = year
    return labels


def wrapped(text: str, width: int, most_lines: int = 2) -> str:
    """What is still too long loses its middle, since names that begin alike differ at the end."""
    lines = [""]
    # Control characters have no glyph, and XML cannot hold them.
    clean = "".join(" " if unicodedata.category(each) == "Cc" else each for each in text)
    for word in clean.split():
        if lines[-1] and width_of(f"{lines[-1]} {word}") > width:
            lines.append("")
        elif lines[-1]:
            lines[-1] += " "
        for character in word:
            is_mark = unicodedata.category(character).startswith("M")
            if width_of(lines[-1] + character) > width and not is_mark:
                lines.append("")
            lines[-1] += character
    if len(lines) > most_lines:
        lines = [*lines[: most_lines - 1], f"… {lines[-1]}"]
    return "\n".join(lines)
