"""A playbook's date inputs as choices, such as "Last week", and which its own dates suggest."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property
from itertools import pairwise

from plans.language.document import Document
from plans.language.input_days import InputDays
from plans.language.periods import period_in_words
from plans.language.relative_days import (
    USUAL_PERIODS,
    Period,
    Rolling,
    SoFar,
    Unit,
    Whole,
    ends,
    is_start,
    units_between,
    whole_unit,
)
from plans.language.sql.model import days_later
from plans.language.values import JsonObject, is_date

_USUAL_DAYS = [Whole("day", back) for back in (0, 1, 7, 30)]
_USUAL_UNITS = [
    Whole(unit, back) for unit in ("week", "month", "quarter", "year") for back in (1, 0)
]


@dataclass(frozen=True)
class Choice:
    key: str
    label: str
    # A template for each input that it sets.
    inputs: dict[str, str]


@dataclass(frozen=True)
class Dates:
    """One date input, or the two that begin and end a period."""

    # For each, the days from the value that the plan keeps to the day that people mean.
    shifts: dict[str, int]
    suggested: Choice | None = None
    # Whether the playbook has other dates, from which its label must tell it.
    has_others: bool = False

    @property
    def is_period(self) -> bool:
        return len(self.shifts) == 2

    @property
    def name(self) -> str:
        return next(iter(self.shifts))

    @property
    def label(self) -> str:
        names = " to ".join(self.shifts).replace("_", " ")
        if not self.is_period:
            return names.capitalize()
        return f"Period ({names})" if self.has_others else "Period"

    @cached_property
    def choices(self) -> dict[str, Choice]:
        if self.is_period:
            usual = [self.of_period(each) for each in USUAL_PERIODS]
        else:
            usual = [self.of_edge(each, "first") for each in _USUAL_DAYS]
            usual += [self.of_edge(e, edge) for e in _USUAL_UNITS for edge in ("first", "last")]
        return {each.key: each for each in [*usual, self.suggested] if each}

    def of_period(self, period: Period) -> Choice:
        (first, first_shift), (last, last_shift) = self.shifts.items()
        inputs = {first: period.first(-first_shift), last: period.last(-last_shift)}
        return Choice(period.key, period.label, inputs)

    def of_edge(self, whole: Whole, edge: str) -> Choice:
        template = (whole.first if edge == "first" else whole.last)(-self.shifts[self.name])
        label = whole.label
        if whole.unit != "day":
            label = f"The {edge} day of {label[0].lower()}{label[1:]}"
        return Choice(f"{whole.key}:{edge}", label, {self.name: template})

    def chosen_in(self, inputs: JsonObject) -> Choice | None:
        own = {name: inputs.get(name) for name in self.shifts}
        return next((each for each in self.choices.values() if each.inputs == own), None)

    def days_in(self, values: JsonObject) -> list[date]:
        """The days that people mean by these values. Empty unless all are dates."""
        if not all(is_date(values.get(name)) for name in self.shifts):
            return []
        return [date.fromisoformat(days_later(values[n], s)) for n, s in self.shifts.items()]

    def in_words(self, values: JsonObject) -> str:
        days = self.days_in(values)
        if not days:
            return ""
        return period_in_words(days[0], days[-1])


def dates_of(document: Document, days: InputDays, saved_on: date) -> list[Dates]:
    """`saved_on` is the day on which the plan's own dates were right."""
    values = document.input_values()
    names = [name for name, spec in document.inputs.items() if spec.type == "date"]
    groups = []
    for period in _possible_periods(names, values, days):
        if set(period.shifts) <= set(names):
            groups.append(period)
            names = [name for name in names if name not in period.shifts]
    groups += [Dates({name: days.shift(name)}) for name in names]
    return _with_suggestions(groups, values, saved_on)


def _possible_periods(names: list[str], values: JsonObject, days: InputDays) -> Iterator[Dates]:
    """The latest comes first, since one that it is compared with may share a date with it."""
    queried = [Dates(shifts) for shifts in days.periods()]
    yield from sorted(queried, key=lambda each: each.days_in(values), reverse=True)
    # Where no query tells, as in Python code, two dates that span a whole week or month do.
    dated = sorted((name for name in names if is_date(values[name])), key=values.__getitem__)
    for first, last in reversed(list(pairwise(dated))):
        for shift in (0, -1):
            period = Dates({first: 0, last: shift})
            if whole_unit(*period.days_in(values)) not in (None, "day"):
                yield period


def _with_suggestions(groups: list[Dates], values: JsonObject, saved_on: date) -> list[Dates]:
    """The latest whole period becomes "last week" or the like, and the rest keep their distance."""
    spans = [each.days_in(values) for each in groups if each.is_period]
    wholes = [(span[0], unit) for span in spans if span and (unit := whole_unit(*span))]
    anchor = _Anchor(*max(wholes), saved_on) if wholes else None
    latest = max(spans, default=[])
    found = []
    for group in groups:
        days = group.days_in(values)
        suggested = anchor.choice_for(group, days) if anchor and days else None
        if not suggested and days == [saved_on]:
            suggested = group.of_edge(Whole("day", 0), "first")
        if not anchor and group.is_period and days and days == latest:
            period = _up_to_now(days[0], days[1], saved_on)
            suggested = group.of_period(period) if period else None
        found.append(replace(group, suggested=suggested, has_others=len(groups) > 1))
    return found


@dataclass(frozen=True)
class _Anchor:
    start: date
    unit: Unit
    saved_on: date

    def choice_for(self, group: Dates, days: list[date]) -> Choice | None:
        # A report on October that was made in December is still meant for each last month.
        back = min(1, units_between(self.unit, self.start, self.saved_on))
        whole = Whole(self.unit, back + units_between(self.unit, days[0], self.start))
        if group.is_period:
            return group.of_period(whole) if whole_unit(*days) == self.unit else None
        if is_start(self.unit, days[0]):
            return group.of_edge(whole, "first")
        return group.of_edge(whole, "last") if ends(self.unit, days[0]) else None


def _up_to_now(first: date, last: date, saved_on: date) -> Period | None:
    length = (last - first).days + 1
    if length in (7, 14, 28, 30, 90) and last < saved_on:
        return Rolling(length)
    if not 0 <= (saved_on - last).days <= 1 or length < 2:
        return None
    units: tuple[Unit, ...] = ("month", "quarter", "year")
    for unit in units:
        if is_start(unit, first) and units_between(unit, first, last) == 0:
            return SoFar(unit)
    return Rolling(length)
