"""JSON values with exact numbers: fractions are `Decimal` in memory and plain numbers on disk."""

import math
import re
from collections.abc import Callable, Iterator
from datetime import date, time, timedelta
from decimal import Decimal, InvalidOperation
from functools import cache
from typing import Any, TypeAlias

import simplejson

Json: TypeAlias = Any
JsonObject: TypeAlias = dict[str, Any]

# Beyond this a number overflows in every other JSON reader, and is slow to print.
MAX_EXPONENT = 308
_TIMESTAMP = re.compile(r"(\d{4}-\d\d-\d\d)T(\d\d:\d\d:\d\d)")
_MOST_ZEROS = 15
_SURROGATE = re.compile("[\ud800-\udfff]")


_decode_stored = simplejson.JSONDecoder(parse_float=Decimal).decode


class BadJson(ValueError):
    pass


def loads(text: str | bytes, max_depth: int = 200) -> Json:
    """Read JSON from outside. Raises `BadJson` with a message fit for its author."""
    too_deep = BadJson(f"it is nested deeper than the limit of {max_depth} levels")
    try:
        value = simplejson.loads(text, parse_float=_read_decimal, parse_int=_read_integer)
    except simplejson.JSONDecodeError as error:
        raise BadJson(f"{error.msg} at line {error.lineno}, column {error.colno}") from None
    except UnicodeDecodeError:
        raise BadJson("it is not UTF-8 text") from None
    except RecursionError:
        raise too_deep from None
    if depth(value) > max_depth:
        raise too_deep
    return from_python(value)


def loads_stored(text: str) -> Json:
    """Read what `dumps` wrote, without the checks that outside text needs."""
    return _decode_stored(text)


def dumps(value: Json, *, compact: bool = False, **options: Any) -> str:
    return _encoder(compact, **options).encode(value)


@cache
def _encoder(compact: bool, **options: Any) -> simplejson.JSONEncoder:
    separators = (",", ":") if compact else None
    return simplejson.JSONEncoder(
        ensure_ascii=False, ignore_nan=True, separators=separators, **options
    )


def size_in_bytes(value: Json) -> int:
    return len(dumps(value, compact=True).encode())


def depth(value: Json) -> int:
    levels, layer = 0, [value]
    while containers := [item for item in layer if isinstance(item, dict | list)]:
        levels += 1
        layer = [child for container in containers for child in children(container)]
    return levels


def children(value: Json) -> Iterator[Json]:
    if isinstance(value, dict):
        yield from value.values()
    elif isinstance(value, list):
        yield from value


def map_leaves(function: Callable[[Json], Json], value: Json) -> Json:
    """A copy of `value`, with `function` applied to all in it that is no list or object."""
    if isinstance(value, dict):
        return {key: map_leaves(function, item) for key, item in value.items()}
    if isinstance(value, list):
        return [map_leaves(function, item) for item in value]
    return function(value)


def from_python(value: object) -> Json:
    """Turn what a library returned into a JSON value."""
    match value:
        case None | bool() | int():
            return value
        case str():
            return well_formed(value)
        case Decimal():
            return value if value.is_finite() else None
        case float():
            return Decimal(repr(value)) if math.isfinite(value) else None
        case date() | time():
            return value.isoformat()
        case timedelta():
            return str(value).removesuffix(", 0:00:00")
        case bytes():
            return value.hex()
        case dict():
            return {to_text(from_python(key)): from_python(item) for key, item in value.items()}
        case list() | tuple():
            return [from_python(item) for item in value]
    return str(value)


def without_float_noise(value: float) -> Decimal:
    """What a finite float was meant to be: 1000.10 - 1000 is 0.1, not 0.10000000000002274."""
    if abs(value) >= 1e13:
        # Fifteen digits would not reach the cents.
        return Decimal(repr(round(value, 2)).removesuffix(".0"))
    # Noise fills all of a float's digits, so 1.0000000005 has none.
    tidy = value if float(f"{value:.12g}") == value else round(value, 6)
    is_noise = abs(tidy - value) < min(1e-9, abs(value) * 1e-7)
    return Decimal(f"{tidy if is_noise else value:.15g}")


def well_formed(text: str) -> str:
    """Replace half surrogate pairs, which JSON can spell but UTF-8 cannot store."""
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def to_text(value: Json) -> str:
    """A value as text, with every digit. Fingerprints of earlier writes depend on it."""
    if isinstance(value, str):
        return value
    if isinstance(value, Decimal):
        return str(int(value)) if value == value.to_integral_value() else f"{value:f}"
    return dumps(value)


def in_cell(value: Json) -> str:
    """A value as a cell shows it, with every digit and the zeros that end a decimal."""
    if value is None:
        return ""
    return f"{value:f}" if isinstance(value, Decimal) else to_text(value)


def in_text(value: Json) -> str:
    """`to_text`, but with an exponent in place of a run of zeros that nobody could count."""
    return f"{value:e}" if is_extreme(value) else to_text(value)


def is_extreme(value: Json) -> bool:
    if not (isinstance(value, Decimal) and value):
        return False
    return value.adjusted() < -_MOST_ZEROS or int(value.as_tuple().exponent) > _MOST_ZEROS


def is_empty(value: Json) -> bool:
    """Null, or text that shows nothing."""
    return value is None or (isinstance(value, str) and not value.strip())


def blank_if_null(value: Json) -> str:
    """How a value reads in text that is meant for somebody else."""
    return "" if value is None else in_text(value)


def in_prose(value: Json) -> str:
    """`blank_if_null`, with a timestamp as a person would write it. Midnight is just the day."""
    if isinstance(value, str) and (found := _TIMESTAMP.fullmatch(value)):
        day, time = found.groups()
        return day if time == "00:00:00" else f"{day} {time.removesuffix(':00')}"
    return blank_if_null(value)


def is_number(value: Json) -> bool:
    return isinstance(value, int | Decimal) and not isinstance(value, bool)


def is_date(value: Json) -> bool:
    try:
        return date.fromisoformat(value).isoformat() == value
    except (TypeError, ValueError):
        return False


def type_of(value: Json) -> str:
    """The name that plans use for the value's type."""
    if is_number(value):
        return "number"
    if isinstance(value, str):
        return "text"
    names = {bool: "boolean", list: "list", dict: "object"}
    return names.get(type(value), "null")


def has_type(value: Json, type_name: str) -> bool:
    return is_date(value) if type_name == "date" else type_of(value) == type_name


def _read_decimal(digits: str) -> Decimal:
    try:
        number = Decimal(digits)
    except InvalidOperation:
        number = None
    if number is None or abs(number.adjusted()) > MAX_EXPONENT:
        raise BadJson(f"the number {digits[:20]} is out of range")
    return number


def _read_integer(digits: str) -> int:
    return int(_read_decimal(digits))
