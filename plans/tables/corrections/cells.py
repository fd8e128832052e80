"""Checking a cell against its column's type. Nothing is ever rounded to fit."""

import math
import re
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import time
from decimal import Context, Decimal
from functools import cache
from typing import Any
from zoneinfo import ZoneInfo

import duckdb

from plans.language.values import (
    BadJson,
    Json,
    JsonObject,
    dumps,
    from_python,
    in_cell,
    is_number,
    loads,
)
from plans.language.wording import count, shorten
from plans.tables.corrections import spellings
from plans.tables.corrections.spellings import BadCell
from plans.tables.records import UNTYPED, Digits

_MOST_DIGITS = 38
_BITS = {"tinyint": 8, "smallint": 16, "integer": 32, "bigint": 64, "hugeint": 127}
_BOOLEANS = {
    **dict.fromkeys(("true", "yes", "y", "1"), True),
    **dict.fromkeys(("false", "no", "n", "0"), False),
}
_SECOND_PLACES = {"timestamp_s": 0, "timestamp_ms": 3}


def is_same(one: Json, other: Json) -> bool:
    """To Python, true equals 1."""
    return one == other and isinstance(one, bool) == isinstance(other, bool)


@cache
def _parsed(kind: str) -> Any:
    return duckdb.sqltype("VARCHAR" if kind == UNTYPED else kind)


@dataclass(frozen=True)
class Column:
    name: str
    # In DuckDB's words.
    kind: str
    # Where a time is meant that is typed without its offset.
    time_zone: str = "UTC"

    @property
    def type_id(self) -> str:
        return "json" if self.kind == "JSON" else _parsed(self.kind).id

    @property
    def family(self) -> str:
        """What the grid and the workbook need to know of its type."""
        if self.type_id.removeprefix("u") in _BITS:
            return "integer"
        if self.type_id.startswith("timestamp"):
            return "timestamp"
        families = dict.fromkeys(("decimal", "double", "float"), "number")
        families |= {"varchar": "text", "enum": "text", "date": "date", "boolean": "boolean"}
        return families.get(self.type_id, "other")

    @property
    def places(self) -> int | None:
        """None for floating point. Amounts that all happen to end in 0 may still take cents."""
        if self.type_id == "decimal":
            scale = self._parts["scale"]
            return max(scale, 2) if scale else 0
        return 0 if self.family == "integer" else None

    @property
    def _parts(self) -> dict[str, Any]:
        return dict(_parsed(self.kind).children)

    def read(self, given: Json) -> Json:
        """The value of what was typed, or of a JSON value. Raises `BadCell`."""
        try:
            return self._read(given)
        except BadCell as error:
            raise BadCell(f"“{shorten(in_cell(given), 40)}” {error}") from None

    def widened_for(self, values: list[Json]) -> str:
        """The type that also holds these values, which `read` gave."""
        filled = [value for value in values if value is not None]
        if self.kind == UNTYPED and filled:
            return "VARCHAR"
        if self.type_id != "decimal":
            return self.kind
        precision, scale = self._parts["precision"], self._parts["scale"]
        digits = Digits(places=scale)
        for value in filled:
            digits.add(value)
        fits = digits.places == scale and all(abs(v) < 10 ** (precision - scale) for v in filled)
        return self.kind if fits else f"DECIMAL({_MOST_DIGITS},{digits.places})"

    def _read(self, given: Json) -> Json:
        if given is None:
            return None
        if self.type_id == "varchar":
            if isinstance(given, list | dict):
                raise BadCell("is not text.")
            return in_cell(given)
        if isinstance(given, str) and not (given := given.strip()):
            return None
        match self.family:
            case "integer" | "number":
                return self._number(given)
            case "date" | "timestamp":
                return self._moment(in_cell(given))
            case "boolean":
                if (word := in_cell(given).lower()) not in _BOOLEANS:
                    raise BadCell("is neither true nor false.")
                return _BOOLEANS[word]
        match self.type_id:
            case "enum":
                if given not in self._parts["values"]:
                    raise BadCell(
                        f"is not one of {shorten(', '.join(self._parts['values']), 200)}."
                    )
                return given
            case "time":
                return spellings.time_of_day(in_cell(given)).isoformat()
            case "list" | "array" | "struct" | "map" | "json":
                return self._nested(given)
        return self._as_duckdb_reads(in_cell(given))

    def _number(self, given: Json) -> Decimal | int:
        places = self.places
        exact = Decimal(given) if is_number(given) else spellings.number(in_cell(given), places)
        if places is None:
            if not math.isfinite(float(exact)) or (self.type_id == "float" and abs(exact) > 3e38):
                raise BadCell("is too large for this column.")
            if Decimal(repr(float(exact))) != exact:
                raise BadCell("has more digits than this column keeps.")
            return exact
        if exact.adjusted() + places >= _MOST_DIGITS:
            raise BadCell("is too large for this column.")
        scale = self._parts["scale"] if self.type_id == "decimal" else 0
        for kept in (scale, places):
            fitted = exact.quantize(
                Decimal(1).scaleb(-kept), context=Context(prec=_MOST_DIGITS + 1)
            )
            if fitted == exact:
                return self._integer(int(fitted)) if self.family == "integer" else fitted
        if not places:
            raise BadCell("is not a whole number.")
        raise BadCell(f"has more than {count(places, 'decimal place')}. Round it yourself.")

    def _integer(self, value: int) -> int:
        size = 2 ** _BITS[self.type_id.removeprefix("u")]
        least = 0 if self.type_id.startswith("u") else -size // 2
        if not least <= value < least + size:
            raise BadCell(f"is not between {least:,} and {least + size - 1:,}.")
        return value

    def _moment(self, text: str) -> str:
        moment = spellings.moment(text)
        if self.family == "date":
            if moment.time() != time.min:
                raise BadCell("has a time, and this column holds only dates.")
            return moment.date().isoformat()
        fraction = re.search(r":\d\d[.,](\d+)", text)
        if fraction and len(fraction[1].rstrip("0")) > _SECOND_PLACES.get(self.type_id, 6):
            raise BadCell("is more exact than this column.")
        if self.type_id == "timestamp with time zone":
            return moment.replace(tzinfo=moment.tzinfo or ZoneInfo(self.time_zone)).isoformat()
        if moment.tzinfo:
            raise BadCell("has a time zone, and this column has none.")
        return moment.isoformat()

    def _nested(self, given: Json) -> Json:
        is_list = self.type_id in ("list", "array")
        wrong = BadCell('is not a list such as ["a", "b"].' if is_list else "is not a JSON object.")
        try:
            value = loads(given, max_depth=32) if isinstance(given, str) else given
        except BadJson:
            raise wrong from None
        if self.type_id == "json":
            return value
        parts = self._parts
        if is_list and isinstance(value, list):
            if len(value) != parts.get("size", len(value)):
                raise BadCell(f"must have {count(parts['size'], 'item')}.")
            return [self._inner(parts["child"], each) for each in value]
        if is_list or not isinstance(value, dict):
            raise wrong
        if self.type_id == "map":
            return {
                in_cell(self._inner(parts["key"], key)): self._inner(parts["value"], each)
                for key, each in value.items()
            }
        if value.keys() - parts.keys():
            raise BadCell(f"may have only the keys {', '.join(parts)}.")
        return {name: self._inner(kind, value.get(name)) for name, kind in parts.items()}

    def _inner(self, kind: Any, given: Json) -> Json:
        inner = replace(self, kind=str(kind))
        try:
            value = inner.read(given)
        except BadCell as error:
            raise BadCell(f"does not fit: {error}") from None
        if inner.type_id == "decimal" and inner.widened_for([value]) != inner.kind:
            raise BadCell(f"does not fit: {dumps(given)} is not a {kind}.")
        return value

    def _as_duckdb_reads(self, text: str) -> Json:
        """The rarer types, such as intervals and UUIDs."""
        if self.type_id == "blob":
            with suppress(ValueError):
                return bytes.fromhex(text).hex()
        else:
            with suppress(duckdb.Error):
                query = f"SELECT CAST($text AS {_parsed(self.kind)})::VARCHAR"
                return from_python(duckdb.execute(query, {"text": text}).fetchall()[0][0])
        raise BadCell(f"is not a valid {self.kind}.")


def columns_of(table: JsonObject) -> list[Column]:
    pairs = zip(table["columns"], table["types"], strict=True)
    return [Column(name, kind, table["time_zone"]) for name, kind in pairs]
