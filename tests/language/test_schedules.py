from datetime import UTC, datetime, timedelta
from itertools import pairwise
from zoneinfo import ZoneInfo

import pytest

from plans.language import schedules

BERLIN = "Europe/Berlin"
SPRING, AUTUMN = "2027-03-27 23:00", "2027-10-30 22:00"


def utc(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


def one_by_one(cron, after, count, zone=BERLIN):
    """As a trigger goes: each time is found afresh from the one before."""
    found = [utc(after)]
    for _ in range(count):
        found += schedules.next_times(cron, zone, found[-1], 1)
    assert found[1:] == schedules.next_times(cron, zone, found[0], count)
    return found[1:]


@pytest.mark.parametrize(
    ("cron", "after", "expected"),
    [
        ("30 2 * * *", SPRING, ["28 03:00 CEST", "29 02:30 CEST"]),
        ("30 2 * * *", AUTUMN, ["31 02:30 CEST", "01 02:30 CET"]),
        ("30 2 * * *", "2027-10-31 01:10", ["01 02:30 CET"]),
        ("0 2,3 * * *", SPRING, ["28 03:00 CEST", "29 02:00 CEST"]),
        ("0 */2 * * *", SPRING, ["28 03:00 CEST", "28 04:00 CEST"]),
        ("0 */2 * * *", AUTUMN, ["31 02:00 CEST", "31 04:00 CET"]),
        ("*/30 2 * * *", SPRING, ["28 03:00 CEST", "29 02:00 CEST"]),
        ("0 8 * * 1", "2027-03-20 00:00", ["22 08:00 CET", "29 08:00 CEST"]),
    ],
)
def test_a_time_of_day_is_due_once_when_the_clocks_change(cron, after, expected):
    found = one_by_one(cron, after, len(expected))
    assert [f"{each.astimezone(ZoneInfo(BERLIN)):%d %H:%M %Z}" for each in found] == expected


@pytest.mark.parametrize("cron", ["15 * * * *", "15 0-23 * * *"])
@pytest.mark.parametrize("after", [SPRING, AUTUMN])
def test_an_hourly_schedule_stays_hourly(cron, after):
    assert {b - a for a, b in pairwise(one_by_one(cron, after, 6))} == {timedelta(hours=1)}


def test_a_midnight_that_does_not_exist_is_due_on_its_own_day():
    [found] = one_by_one("0 0 * * *", "2027-09-04 12:00", 1, "America/Santiago")
    assert f"{found.astimezone(ZoneInfo('America/Santiago')):%d %H:%M}" == "05 01:00"


def test_the_end_of_a_long_gap_is_found():
    first, until = utc("2020-01-01 00:00"), utc("2027-01-01 00:00:30")
    found = schedules.last_times("* * * * *", BERLIN, first, until, 2)
    assert found == [utc("2026-12-31 23:59"), utc("2027-01-01 00:00")]


@pytest.mark.parametrize(
    ("cron", "words"),
    [
        ("0 8 * * 1", "Mondays at 08:00"),
        ("5 17 * * MON-FRI", "Weekdays at 17:05"),
        ("0 8 * * 0,3,7", "Wednesdays and Sundays at 08:00"),
        ("0 8 * * *", "Every day at 08:00"),
        ("0 8 1 * *", "At 08:00 on the first day of every month"),
    ],
)
def test_in_words(cron, words):
    assert schedules.in_words(cron, BERLIN) == f"{words}, {BERLIN}"
