"""When a cron schedule is due, how to say it, and the inputs that a due day gives."""

from collections.abc import Iterator
from datetime import UTC, date, datetime, timedelta
from functools import cache
from itertools import islice, takewhile
from zoneinfo import ZoneInfo, available_timezones

from cronsim import CronSim, CronSimError

from plans.language.expressions import ExpressionError
from plans.language.templates import render
from plans.language.values import JsonObject
from plans.language.wording import shorten

_LONGEST_CRON = 200
_DAYS = ("Mondays", "Tuesdays", "Wednesdays", "Thursdays", "Fridays", "Saturdays", "Sundays")
_ANY_MOMENT = datetime(2001, 1, 1, tzinfo=UTC)


def cron_objection(cron: str) -> str:
    if len(cron) > _LONGEST_CRON or len(cron.split()) != 5:
        return "It needs five fields: minute, hour, day of the month, month and day of the week."
    try:
        next(CronSim(cron, _ANY_MOMENT))
    except CronSimError as error:
        return f"“{shorten(cron)}” has a {str(error).lower()}."
    except ValueError:
        return f"“{shorten(cron)}” cannot be read."
    except StopIteration:
        return f"“{shorten(cron)}” is never due."
    return ""


@cache
def time_zones() -> frozenset[str]:
    return frozenset(available_timezones() - {"localtime", "Factory"})


def times_after(cron: str, time_zone: str, after: datetime) -> Iterator[datetime]:
    """The due times that are later than `after`, in UTC."""
    last = after.astimezone(UTC)
    for local in CronSim(_for_clock_changes(cron), after.astimezone(ZoneInfo(time_zone))):
        # From within the repeated hour of autumn, the library gives times of its first pass.
        if (moment := local.astimezone(UTC)) > last:
            last = moment
            yield moment


def next_times(cron: str, time_zone: str, after: datetime, count: int = 5) -> list[datetime]:
    return list(islice(times_after(cron, time_zone, after), count))


def last_times(
    cron: str, time_zone: str, first: datetime, until: datetime, count: int
) -> list[datetime]:
    """The last `count` due times from `first` to `until`, without walking a long gap."""
    span = timedelta(minutes=count)
    while True:
        start = max(first, until - span)
        later = times_after(cron, time_zone, start - timedelta(seconds=1))
        found = list(takewhile(lambda moment: moment <= until, later))
        if len(found) >= count or start == first:
            return found[-count:]
        span *= 4


def _for_clock_changes(cron: str) -> str:
    """A schedule of every hour goes by elapsed time, and any other by the clock's face.

    The library decides that by whether the minute or the hour begins with `*`, so it would lose
    the 02:00 of `0 */2 * * *` in spring and double it in autumn.
    """
    minute, hour, *days = cron.split()
    if len(CronSim(cron, _ANY_MOMENT).hours) == 24:
        return " ".join([minute, "*", *days])
    return " ".join([minute.replace("*", "0-59"), hour.replace("*", "0-23"), *days])


def in_words(cron: str, time_zone: str) -> str:
    """Such as "Mondays at 08:00, Europe/Berlin"."""
    parsed = CronSim(cron, _ANY_MOMENT)
    weekdays = [each for each in parsed.weekdays if isinstance(each, int)]
    is_weekly = cron.split()[2:4] == ["*", "*"] and len(weekdays) == len(parsed.weekdays)
    if not is_weekly or len(parsed.hours) > 1 or len(parsed.minutes) > 1:
        return f"{parsed.explain()}, {time_zone}"
    days = _days_in_words(sorted({(each - 1) % 7 for each in weekdays}))
    return f"{days} at {min(parsed.hours):02}:{min(parsed.minutes):02}, {time_zone}"


def _days_in_words(days: list[int]) -> str:
    if len(days) == 7:
        return "Every day"
    if days == [0, 1, 2, 3, 4]:
        return "Weekdays"
    *others, last = (_DAYS[each] for each in days)
    return f"{', '.join(others)} and {last}" if others else last


def due_day(moment: datetime, time_zone: str) -> date:
    return moment.astimezone(ZoneInfo(time_zone)).date()


def inputs_on(inputs: JsonObject, day: date) -> JsonObject:
    """Work out a trigger's inputs. An `ExpressionError` names the one that is at fault."""
    values = {}
    for name, value in inputs.items():
        try:
            values[name] = render(value, {"today": day.isoformat()})
        except ExpressionError as error:
            raise ExpressionError(f"The input `{shorten(name)}`: {error}") from None
    return values
