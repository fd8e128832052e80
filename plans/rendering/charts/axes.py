"""Placing the values of x: in time, on a scale of numbers, or as categories."""

import math
import re
from calendar import monthrange
from contextlib import suppress
from datetime import date, datetime, timedelta
from itertools import pairwise

from plans.language.column_names import is_year
from plans.language.values import Json, is_number, to_text
from plans.rendering.charts.plot import BLANK, MOST_CATEGORIES, Axis

# Not the calendar module's, which follow the machine's locale.
MONTHS = (
    *("January", "February", "March", "April", "May", "June", "July", "August", "September"),
    *("October", "November", "December"),
)
EPOCH = datetime.fromisoformat("1970-01-01")
_MOMENT = re.compile(r"\d{4}-\d\d(-\d\d([T ]\d\d:\d\d.*)?)?")
_DAY = timedelta(days=1)
_FEWEST_WEEKDAYS = 8


def scale_for(values: list[Json]) -> Axis | None:
    """`values` are distinct and not null. Gives None if they are neither times nor numbers."""
    if not values:
        return None
    years = [int(v) if isinstance(v, str) and re.fullmatch("[0-9]{4}", v) else v for v in values]
    if all(map(is_year, years)):
        return Axis("year", dict(zip(values, years, strict=True)), _common_step(years))
    if all(map(is_number, values)):
        is_whole = all(value == int(value) for value in values)
        step = _even_step([int(value) for value in values]) if is_whole else 0
        return Axis("number", {value: float(value) for value in values}, step)
    moments = {value: moment for value in values if (moment := _moment(value))}
    return _in_time(moments) if len(moments) == len(values) else None


def categories(orders: list[list[Json]], first_seen: list[Json]) -> Axis:
    """In the rows' order. `orders` has that of each series, any of which may lack some."""
    values = _merged(orders, first_seen) if len(first_seen) <= MOST_CATEGORIES else first_seen
    values = _with_missing_periods(values)
    positions: dict[Json, float] = {value: number for number, value in enumerate(values)}
    return Axis("category", positions, 1, [label_of(value) for value in values])


def as_categories(axis: Axis) -> Axis:
    """Unevenly spaced days or times, side by side in their order."""
    places = {place: number for number, place in enumerate(sorted(set(axis.positions.values())))}
    moments = [moment_at(place) for place in places]
    labels = [_day_in_words(each) for each in moments]
    if axis.kind == "time":
        labels = [
            f"{day} {each:%H:%M:%S}".removesuffix(":00")
            for day, each in zip(labels, moments, strict=True)
        ]
    positions: dict[Json, float] = {value: places[at] for value, at in axis.positions.items()}
    return Axis("category", positions, 1, labels, span=axis.span)


def _day_in_words(moment: datetime) -> str:
    return f"{moment.day} {MONTHS[moment.month - 1][:3]} {moment.year}"


def label_of(value: Json) -> str:
    return BLANK if value is None or not to_text(value).strip() else to_text(value)


def is_gap(axis: Axis, before: float, after: float) -> bool:
    """Whether a period is missing between two positions."""
    if axis.skips_weekends and after - before == 3 and moment_at(after).weekday() == 0:
        return False
    return bool(axis.step) and after - before > axis.step * 1.5


def moment_at(position: float) -> datetime:
    return EPOCH + timedelta(seconds=round(position * 86_400))


def _moment(value: Json) -> datetime | None:
    if isinstance(value, str) and _MOMENT.fullmatch(value):
        with suppress(ValueError):
            return datetime.fromisoformat(value if len(value) > 7 else f"{value}-01")
    return None


def _in_time(moments: dict[Json, datetime]) -> Axis:
    zone = ""
    # Midnights are days, whatever the clocks did between them.
    has_times = any(each.time() != datetime.min.time() for each in moments.values())
    if has_times and all(each.tzinfo for each in moments.values()):
        first = min(moments.values())
        moments = {value: each.astimezone(first.tzinfo) for value, each in moments.items()}
        zone = first.tzname() or ""
    moments = {value: each.replace(tzinfo=None) for value, each in moments.items()}
    days = {value: (each - EPOCH) / _DAY for value, each in moments.items()}
    if has_times:
        seconds = [round(each * 86_400) for each in days.values()]
        ends = min(moments.values()), max(moments.values())
        span = " to ".join(dict.fromkeys(map(_day_in_words, ends)))
        span += f", {zone}" if zone else ""
        return Axis("time", days, _even_step(seconds) / 86_400, span=span)
    are_starts = all(each.day == 1 for each in moments.values())
    are_ends = all(each.day == monthrange(each.year, each.month)[1] for each in moments.values())
    is_a_month = all(len(value) == 7 for value in moments)
    if is_a_month or (len(moments) > 1 and (are_starts or are_ends)):
        months = {value: each.year * 12 + each.month - 1 for value, each in moments.items()}
        common = _common_step(list(months.values()))
        return Axis("month", dict(months), next(n for n in (12, 6, 3, 1) if common % n == 0))
    numbers = [int(each) for each in days.values()]
    step = 7 if _common_step(numbers) == 7 else _even_step(numbers)
    are_weekdays = all(each.weekday() < 5 for each in moments.values())
    skips_weekends = step == 1 and are_weekdays and len(days) >= _FEWEST_WEEKDAYS
    return Axis("day", days, step, skips_weekends=skips_weekends)


def _common_step(numbers: list[int]) -> int:
    return math.gcd(*(number - numbers[0] for number in numbers)) or 1


def _even_step(numbers: list[int]) -> int:
    """Zero for readings that were taken now and then, between which nothing is missing."""
    step = _common_step(numbers)
    distances = [after - before for before, after in pairwise(sorted(set(numbers)))]
    return step if 3 * distances.count(step) >= len(distances) else 0


def _merged(orders: list[list[Json]], first_seen: list[Json]) -> list[Json]:
    earlier: dict[Json, set[Json]] = {value: set() for value in first_seen}
    for order in orders:
        for before, after in pairwise(order):
            earlier[after].add(before)
    merged: list[Json] = []
    while len(merged) < len(first_seen):
        ready = [v for v in first_seen if v not in merged and earlier[v].issubset(merged)]
        if not ready:  # The series disagree.
            return first_seen
        merged.append(ready[0])
    return merged


def _with_missing_periods(values: list[Json]) -> list[Json]:
    """Named periods that run forwards, such as Jan, Feb and Apr, get a place for March."""
    if len(values) < 3 or not all(isinstance(value, str) for value in values):
        return values
    found = [int(year) for value in values for year in re.findall(r"(?:19|20)[0-9]{2}", value)]
    for calendar in _calendars(range(min(found), max(found) + 1) if found else range(0)):
        if set(values) <= set(calendar):
            places = [calendar.index(value) for value in values]
            is_near = places[-1] - places[0] < min(MOST_CATEGORIES, 2 * len(values))
            if places == sorted(places) and is_near:
                return list(calendar[places[0] : places[-1] + 1])
    return values


def _calendars(years: range) -> list[list[str]]:
    short, quarters = [month[:3] for month in MONTHS], ["Q1", "Q2", "Q3", "Q4"]
    calendars = [list(MONTHS), short, quarters]
    for names in (MONTHS, short, quarters):
        for pattern in ("{name} {year}", "{year} {name}", "{year}-{name}"):
            calendars.append([pattern.format(name=n, year=y) for y in years for n in names])
    weeks = {year: date(year, 12, 28).isocalendar().week for year in years}
    calendars.append([f"{y}-W{week:02}" for y in years for week in range(1, weeks[y] + 1)])
    return calendars
