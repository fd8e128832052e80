"""The number format and the width that a column of a workbook needs."""

import math
import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal

from plans.language.column_names import is_code, is_year, words_in
from plans.language.rounding import places_to_show
from plans.language.values import Json, is_number, to_text

_MOMENT = re.compile(r"(19|2\d)\d\d-\d\d-\d\d(T\d\d:\d\d:\d\d(\.\d+)?)?")
# A spreadsheet keeps no more, so a longer number is written as text.
_SPREADSHEET_DIGITS = 15
_WIDEST_TEXT = 60
_WIDEST_HEADING = 30
_MONEY = {
    *("amount", "balance", "budget", "cost", "fee", "income", "owed", "paid", "price", "profit"),
    *("revenue", "salary", "sales", "spend", "tax", "total"),
}
_SYMBOLS = {"usd": "$", "$": "$", "eur": "€", "€": "€", "gbp": "£", "£": "£"}
_PERCENT = {"pct", "percent", "percentage", "%"}
_FRACTION = {"share", "fraction", "proportion"}


@dataclass
class ColumnLook:
    """Learns from every value, since one wide number in a narrow column shows as ####."""

    name: str
    text_width: int = 0
    has_line_breaks: bool = False
    has_numbers: bool = False
    places: int = 0
    largest: Decimal | int = 0
    # The smallest that is not zero, without its sign.
    smallest: Decimal | int = 0
    are_years: bool = True
    # The length of the longest date or time, without seconds that are zero.
    moment_length: int = 0

    def add(self, value: Json) -> None:
        if is_spreadsheet_number(value):
            self.has_numbers = True
            self.are_years = self.are_years and is_year(value)
            size = abs(value)
            self.largest = max(self.largest, size)
            if size:
                self.smallest = min(self.smallest or size, size)
            if isinstance(value, Decimal):
                self.places = max(self.places, -int(value.as_tuple().exponent))
        elif moment_in(value):
            self.moment_length = max(self.moment_length, len(value[:19].removesuffix(":00")))
        elif value is not None:
            text = to_text(value)
            self.text_width = max(self.text_width, _width_of(text))
            self.has_line_breaks = self.has_line_breaks or "\n" in text

    @property
    def wraps(self) -> bool:
        return self.has_line_breaks or self.text_width > _WIDEST_TEXT

    @property
    def heading_lines(self) -> int:
        return _lines(self.name, _WIDEST_HEADING)

    def lines_for(self, value: Json) -> int:
        return _lines(to_text(value), _WIDEST_TEXT)

    @property
    def date_format(self) -> str:
        return "yyyy-mm-dd hh:mm:ss"[: self.moment_length or 10]

    @property
    def number_format(self) -> str:
        """A unit is shown only where the column's name and values leave no doubt of it."""
        words = set(words_in(self.name))
        is_money = bool(words & _MONEY)
        if not self.places and (is_code(self.name) or (self.are_years and not is_money)):
            return "0"
        if self.smallest and self.smallest < Decimal("1e-9"):
            return "0.00E+00"
        places = places_to_show(self.places, self.smallest)
        if is_code(self.name):
            return f"0{_decimals(places)}"
        # Whether 0.5 under "percent" is half of one or fifty, only its maker knows.
        if words & _PERCENT:
            return f"#,##0{_decimals(places)}" + ('"%"' if self.largest > 1 else "")
        is_fraction = words & _FRACTION and not (is_money or "per" in words)
        if is_fraction and self.places and self.largest <= 1:
            return f"0{_decimals(max(places - 2, 0))}%"
        symbols = {_SYMBOLS[word] for word in words & _SYMBOLS.keys()}
        is_rate = bool(words & {"rate", "per", "to"})
        symbol = f'"{symbols.pop()}"' if len(symbols) == 1 and not is_rate else ""
        if places == 1 and (is_money or symbol):
            places = 2
        return f"{symbol}#,##0{_decimals(places)}"

    def width(self, given_format: str = "") -> int:
        """In characters, with room in the heading for its filter's button."""
        widths = [
            min(_width_of(self.name), _WIDEST_HEADING) + 3,
            min(self.text_width, _WIDEST_TEXT),
        ]
        if self.moment_length:
            pattern = given_format or self.date_format
            # Names of months and days are up to nine letters long.
            widths.append(len(pattern) + 5 * len(re.findall("mmmm|dddd", pattern.lower())) + 1)
        if self.has_numbers:
            widths.append(self._number_width(given_format or self.number_format))
        return max(widths) + 3

    def _number_width(self, pattern: str) -> int:
        widest = max(pattern.split(";"), key=len)
        whole = len(f"{int(self.largest * (100 if '%' in pattern else 1)) + 1:,}")
        # All but the places for whole digits is shown as it stands. One more is for a sign.
        rest = re.sub(r"[#,]*0", "", widest.replace('"', ""), count=1)
        return whole + len(rest) + 1 if "0" in pattern else whole + len(widest) + 5


def is_spreadsheet_number(value: Json) -> bool:
    cent_digits = 2 if isinstance(value, Decimal) else 0
    return is_number(value) and Decimal(value).adjusted() + cent_digits < _SPREADSHEET_DIGITS


def moment_in(value: Json) -> datetime | None:
    if isinstance(value, str) and _MOMENT.fullmatch(value):
        with suppress(ValueError):
            return datetime.fromisoformat(value)
    return None


def _decimals(places: int) -> str:
    return f".{'0' * places}" if places else ""


def _lines(text: str, width: int) -> int:
    """Words are kept whole, so a wrapped line is seldom full."""
    widths = map(_width_of, text.split("\n"))
    return sum(1 if each <= width else math.ceil(each / (0.9 * width)) for each in widths)


def _width_of(text: str) -> int:
    """Capitals and ideographs are wider than the digit in which Excel measures."""
    if text.isascii():
        return len(text) + len(text) // 4 if text.isupper() else len(text)
    return len(text) + sum(character >= "\u2e80" for character in text)
