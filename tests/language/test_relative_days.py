from datetime import date, timedelta

import pytest

from plans.language.relative_days import Rolling, SoFar, Whole, units_between, whole_unit
from plans.language.templates import render


def days_of(period, today):
    names = {"today": str(today)}
    return [render(each, names) for each in (period.first(), period.last())]


@pytest.mark.parametrize(
    ("period", "today", "expected"),
    [
        (Whole("day", 1), "2027-01-01", ["2026-12-31", "2026-12-31"]),
        (Whole("week", 1), "2027-01-04", ["2026-12-28", "2027-01-03"]),
        (Whole("week", 1), "2027-01-03", ["2026-12-21", "2026-12-27"]),
        (Whole("sunday_week", 1), "2027-01-03", ["2026-12-27", "2027-01-02"]),
        (Whole("month", 1), "2028-03-31", ["2028-02-01", "2028-02-29"]),
        (Whole("quarter", 1), "2027-02-15", ["2026-10-01", "2026-12-31"]),
        (Whole("year", 1), "2027-12-31", ["2026-01-01", "2026-12-31"]),
        (SoFar("quarter"), "2027-05-20", ["2027-04-01", "2027-05-20"]),
        (Rolling(7), "2027-01-06", ["2026-12-30", "2027-01-05"]),
    ],
)
def test_a_period_has_the_days_that_people_mean(period, today, expected):
    assert days_of(period, today) == expected


@pytest.mark.parametrize("unit", ["day", "week", "sunday_week", "month", "quarter", "year"])
@pytest.mark.parametrize("back", [-1, 0, 2])
def test_it_is_one_whole_unit_whatever_the_day(unit, back):
    for step in range(0, 400, 31):
        today = date(2027, 12, 31) + timedelta(days=step)
        first, last = map(date.fromisoformat, days_of(Whole(unit, back), today))
        assert whole_unit(first, last) == unit
        assert units_between(unit, first, today) == back
