"""The named functions that expressions can call."""

import calendar
import re
from collections.abc import Callable, Hashable
from datetime import datetime, timedelta
from decimal import Decimal

from plans.language.arithmetic import EXACT, absolute, add, describe, number, tidy
from plans.language.expressions import ExpressionError
from plans.language.markdown_writing import laid_out
from plans.language.markup import joined
from plans.language.periods import formatted, period_in_words
from plans.language.rounding import ENDLESS_DIGITS
from plans.language.tables import StoredRows
from plans.language.values import (
    Json,
    JsonObject,
    blank_if_null,
    in_prose,
    in_text,
    is_empty,
    is_extreme,
    to_text,
    type_of,
)

MAX_TEXT_LENGTH = 10_000_000
DATE_DIRECTIVES = (
    *("%Y", "%y", "%q", "%m", "%-m", "%B", "%b", "%d", "%-d", "%A", "%a", "%u", "%j"),
    *("%H", "%I", "%M", "%S", "%p"),
)
_DATE_FORMAT = re.compile(rf"({'|'.join(DATE_DIRECTIVES)}|%%|[^%\0]){{1,100}}")
_MOST_CELLS_IN_WORDS = 10
_DIGITS_IN_WORDS = 7


def _len(value: Json) -> int:
    if not isinstance(value, str | list | dict | StoredRows):
        raise ExpressionError(f"len() needs a list, an object or text, not {describe(value)}.")
    return len(value)


def _sum(values: Json) -> Json:
    total = 0
    for value in _list(values):
        total = add(total, value)
    return total


def _min(*values: Json) -> Json:
    return _in_order(values)[0]


def _max(*values: Json) -> Json:
    return _in_order(values)[-1]


def _in_order(arguments: tuple[Json, ...]) -> list[Json]:
    ordered = _sorted(arguments[0] if len(arguments) == 1 else list(arguments))
    if not ordered:
        raise ExpressionError("An empty list has no smallest or largest value.")
    return ordered


def _sorted(values: Json, reverse: Json = False) -> list[Json]:
    types = {type_of(value) for value in _list(values)}
    if types and types not in ({"number"}, {"text"}):
        raise ExpressionError("Only all numbers or all text can be put in order.")
    return sorted(values, reverse=bool(reverse))


def _unique(values: Json) -> list[Json]:
    first: dict[Hashable, Json] = {}
    for value in _list(values):
        first.setdefault(_identity(value), value)
    return list(first.values())


def _identity(value: Json) -> Hashable:
    """The same for equal values, such as 2.5 and 2.50, but not for 1 and true."""
    if isinstance(value, dict):
        return frozenset((key, _identity(item)) for key, item in value.items())
    if isinstance(value, list):
        return tuple(map(_identity, value))
    return type_of(value), value


def _round(value: Json, places: Json = 0) -> Json:
    rounded = EXACT.quantize(number(value), Decimal(1).scaleb(-_whole(places)))
    # Unary plus turns -0.00 into 0.00.
    return tidy(EXACT.plus(rounded))


def _number(value: Json) -> Json:
    if isinstance(value, str) and re.fullmatch(r"[+-]?[0-9]{1,40}(\.[0-9]{1,20})?", value.strip()):
        value = Decimal(value)
    return tidy(number(value))


def _join(values: Json, separator: Json = ", ") -> str:
    parts = [in_prose(value) for value in _list(values)]
    _limit_length(len(parts) * len(to_text(separator)))
    return joined(parts, to_text(separator))


def _default(value: Json, fallback: Json) -> Json:
    return fallback if is_empty(value) else value


def _money(amount: Json, symbol: Json = "") -> str:
    cents = Decimal(_round(amount, 2))
    return f"{'-' if cents < 0 else ''}{to_text(symbol)}{cents.copy_abs():,.2f}"


def _grouped(value: Json) -> str:
    return f"{Decimal(number(value)).normalize(EXACT):,f}"


def _slug(value: Json, separator: Json = "_") -> str:
    words = re.findall(r"[^\W_]+", in_prose(value))
    _limit_length(len(words) * len(to_text(separator)))
    return to_text(separator).join(words)


def _period(first: Json = None, last: Json = None, format: Json = "", before: Json = None) -> str:
    if last is not None and before is not None:
        raise ExpressionError(
            "period() takes its `last` day or the day it ends `before`, not both."
        )
    if before is not None:
        last = _date(before, days=-1)
    if first is None and last is None:
        raise ExpressionError("period() needs a first day, a last day or both.")
    start, end = (None if each is None else _moment(each).date() for each in (first, last))
    return period_in_words(start, end, _date_format(format) if format else "")


def _moment(value: Json) -> datetime:
    try:
        return datetime.fromisoformat(value)
    except (TypeError, ValueError):
        raise ExpressionError(f"Expected a date like 2026-07-01, got {describe(value)}.") from None


def _date_format(format: Json) -> str:
    if not _DATE_FORMAT.fullmatch(to_text(format)):
        raise ExpressionError(f"A date format can use {' '.join(DATE_DIRECTIVES)}.")
    return to_text(format)


def _date(value: Json, format: Json = "%Y-%m-%d", days: Json = 0, months: Json = 0) -> str:
    moment = _moment(value)
    year, month = divmod(moment.year * 12 + moment.month - 1 + _whole(months), 12)
    day = min(moment.day, calendar.monthrange(year, month + 1)[1])
    moment = moment.replace(year, month + 1, day) + timedelta(days=_whole(days))
    return formatted(moment, _date_format(format))


def table(rows: Json) -> str:
    """Rows as a Markdown table, padded so that it also reads as plain text."""
    if not all(isinstance(row, dict) for row in _list(rows)):
        raise ExpressionError("table() needs a list of objects, such as a query's rows.")
    columns = list(dict.fromkeys(name for row in rows for name in row))
    if not columns:
        return "(no rows)"
    _limit_length(len(rows) * len(columns) * 6)
    header = [_cell(name) for name in columns]
    body = [[_cell(row.get(name)) for name in columns] for row in rows]
    return laid_out(header, body)


def in_words(rows: Json, as_table: Callable[[Json], str]) -> str:
    """All of a query's result, whatever its size, for the end of a sentence."""
    rows = [rows] if isinstance(rows, dict) else rows
    if not all(isinstance(row, dict) and row for row in _list(rows)):
        raise ExpressionError("words() needs a list of objects, such as a query's rows.")
    if sum(map(len, rows)) > _MOST_CELLS_IN_WORDS:
        return joined(["\n\n", as_table(rows), "\n\n"])
    *others, last = [_row_in_words(row) for row in rows] or ["none"]
    return f"{', '.join(others)} and {last}" if others else last


def _row_in_words(row: JsonObject) -> str:
    """Its first text leads, as its name."""
    lead = next((name for name, cell in row.items() if isinstance(cell, str)), next(iter(row)))
    labelled = {name: f"{name.replace('_', ' ')} {_cell_in_words(row[name])}" for name in row}
    first = labelled.pop(lead)
    first = _cell_in_words(row[lead]) if isinstance(row[lead], str) or not labelled else first
    return f"{first} ({', '.join(labelled.values())})" if labelled else first


def _cell_in_words(value: Json) -> str:
    """A whole number may be a year or an id, so its digits are not grouped."""
    if not isinstance(value, Decimal):
        return "none" if value is None else in_prose(value)
    if is_extreme(value):
        return in_text(value)
    # An average that never ends has more places than anyone wants to read.
    _, digits, exponent = value.normalize(EXACT).as_tuple()
    places = max(4, _DIGITS_IN_WORDS - 1 - value.adjusted())
    if len(digits) >= ENDLESS_DIGITS and int(exponent) < -places:
        value = Decimal(_round(value, places))
    if int(value.as_tuple().exponent) < -4:
        value = value.normalize(EXACT)
    return f"{value:,f}"


def cell_text(value: Json) -> str:
    is_plain = isinstance(value, Decimal) and not is_extreme(value)
    return f"{value:f}" if is_plain else in_prose(value)


def _cell(value: Json) -> str:
    return " ".join(cell_text(value).split()).replace("|", "\\|")


def _list(value: Json) -> list[Json]:
    if not isinstance(value, list):
        raise ExpressionError(f"Expected a list but got {describe(value)}.")
    return value


def _whole(value: Json) -> int:
    if number(value) != int(value):
        raise ExpressionError(f"Expected a whole number but got {describe(value)}.")
    return int(value)


def _limit_length(length: int) -> None:
    if length > MAX_TEXT_LENGTH:
        raise ExpressionError(f"The text would pass the limit of {MAX_TEXT_LENGTH:,} characters.")


FUNCTIONS: dict[str, Callable[..., Json]] = {
    "abs": absolute,
    "all": lambda values: all(_list(values)),
    "any": lambda values: any(_list(values)),
    "date": _date,
    "default": _default,
    "grouped": _grouped,
    "join": _join,
    "len": _len,
    "lower": lambda value: blank_if_null(value).lower(),
    "max": _max,
    "min": _min,
    "money": _money,
    "number": _number,
    "period": _period,
    "round": _round,
    "slug": _slug,
    "sorted": _sorted,
    "sum": _sum,
    "table": table,
    "text": in_text,
    "unique": _unique,
    "upper": lambda value: blank_if_null(value).upper(),
    "words": lambda rows: in_words(rows, table),
}
