"""Periods such as "last week", as templates over `today`."""

from dataclasses import dataclass
from datetime import date, timedelta
from typing import Literal

Unit = Literal["day", "week", "sunday_week", "month", "quarter", "year"]

_UNITS: tuple[Unit, ...] = ("day", "week", "sunday_week", "month", "quarter", "year")
_WEEK_NOTES = {"week": " (Monday to Sunday)", "sunday_week": " (Sunday to Saturday)"}
_NEAR_DAYS = {-1: "The day after", 0: "The day it runs", 1: "Yesterday"}


@dataclass(frozen=True)
class Whole:
    """A whole day, week, month, quarter or year, `back` of them before the one with `today`."""

    unit: Unit
    back: int

    @property
    def key(self) -> str:
        return f"{self.unit}:{self.back}"

    @property
    def label(self) -> str:
        if self.unit == "day" and self.back in _NEAR_DAYS:
            return _NEAR_DAYS[self.back]
        noun = self.unit.removeprefix("sunday_")
        near = {-1: f"Next {noun}", 0: f"This {noun}", 1: f"Last {noun}"}
        far = f"The {noun} {abs(self.back)} {noun}s {'back' if self.back > 0 else 'ahead'}"
        return near.get(self.back, far) + _WEEK_NOTES.get(self.unit, "")

    def first(self, days_later: int = 0) -> str:
        return _start(self.unit, self.back, days_later)

    def last(self, days_later: int = 0) -> str:
        return _start(self.unit, self.back - 1, days_later - 1)


@dataclass(frozen=True)
class SoFar:
    """From the start of this month, quarter or year up to `today`."""

    unit: Unit

    @property
    def key(self) -> str:
        return f"so_far:{self.unit}"

    @property
    def label(self) -> str:
        return f"This {self.unit} so far"

    def first(self, days_later: int = 0) -> str:
        return _start(self.unit, 0, days_later)

    def last(self, days_later: int = 0) -> str:
        return _start("day", 0, days_later)


@dataclass(frozen=True)
class Rolling:
    """So many days, of which yesterday is the last."""

    days: int

    @property
    def key(self) -> str:
        return f"rolling:{self.days}"

    @property
    def label(self) -> str:
        return f"The last {self.days} days, up to yesterday"

    def first(self, days_later: int = 0) -> str:
        return _start("day", self.days, days_later)

    def last(self, days_later: int = 0) -> str:
        return _start("day", 1, days_later)


Period = Whole | SoFar | Rolling

USUAL_PERIODS: tuple[Period, ...] = (
    *(Whole(unit, 1) for unit in _UNITS),
    *(Rolling(days) for days in (7, 30)),
    *(SoFar(unit) for unit in ("month", "quarter", "year")),
    *(Whole(unit, 0) for unit in ("day", "week", "month")),
    *(Whole(unit, 2) for unit in ("week", "month")),
    *(Whole(unit, -1) for unit in ("week", "month")),
)


def whole_unit(first: date, last: date) -> Unit | None:
    """The unit of which these days are exactly one."""
    for unit in _UNITS:
        if is_start(unit, first) and ends(unit, last) and units_between(unit, first, last) == 0:
            return unit
    return None


def is_start(unit: Unit, day: date) -> bool:
    return day > date.min and units_between(unit, day - timedelta(days=1), day) == 1


def ends(unit: Unit, day: date) -> bool:
    return day < date.max and is_start(unit, day + timedelta(days=1))


def units_between(unit: Unit, earlier: date, later: date) -> int:
    return _number(unit, later) - _number(unit, earlier)


def _number(unit: Unit, day: date) -> int:
    """Counts the units since the calendar's first day, which was a Monday."""
    months = day.year * 12 + day.month - 1
    numbers = {
        "day": day.toordinal(),
        "week": (day.toordinal() - 1) // 7,
        "sunday_week": day.toordinal() // 7,
        "month": months,
        "quarter": months // 3,
        "year": day.year,
    }
    return numbers[unit]


def _start(unit: Unit, back: int, days: int) -> str:
    """A template for the day that is `days` after the start of a unit."""
    weekday, new_year = "number(date(today, '%u'))", "date(today, '%Y-01-01')"
    later = f", days={days}" if days else ""
    match unit:
        case "day":
            source = "today" if days == back else f"date(today, days={days - back})"
        case "week":
            source = f"date(today, days={days + 1 - 7 * back} - {weekday})"
        case "sunday_week":
            source = f"date(today, days={days - 7 * back} - {weekday} % 7)"
        case "month":
            source = f"date(date(today, '%Y-%m-01'), months={-back}{later})"
        case "quarter":
            months = f"{-3 * (back + 1)} + 3 * number(date(today, '%q'))"
            source = f"date({new_year}, months={months}{later})"
        case "year":
            source = f"date({new_year}, months={-12 * back}{later})"
    return f"{{{{ {source} }}}}"
