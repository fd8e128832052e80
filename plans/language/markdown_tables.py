"""Making a parsed table easy to read."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from decimal import ROUND_HALF_UP, Decimal, localcontext

from markdown_it.token import Token

from plans.language.column_names import in_words, is_code, words_in
from plans.language.rounding import ENDLESS_DIGITS, MOST_PLACES, places_to_show

BARE_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,29})(?:\.[0-9]+)?")
_NUMBER = re.compile(
    r"(?P<before>[-+−]?[$€£¥₹]?[-−]?)(?P<whole>0|[1-9][0-9]{0,29}|[1-9][0-9]{0,2}(?:,[0-9]{3})+)"
    r"(?:\.(?P<fraction>[0-9]+))?(?P<after> ?[%€]?)"
)
_DATE = re.compile(r"(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d)?))?")
_MONTH = re.compile(r"\d{4}-\d\d")
_FIRST_DAY = re.compile(r"\d{4}-\d\d-01")
_BLANKS = ("", "-", "–", "—", "n/a", "N/A")
# Two decimals of these would be a kilometre out.
_COORDINATES = {"lat", "latitude", "lng", "lon", "longitude"}


@dataclass(frozen=True)
class _Cell:
    opening: Token
    inline: Token

    @property
    def texts(self) -> list[Token]:
        return [token for token in self.inline.children or () if token.content]

    @property
    def text(self) -> str:
        return "".join(token.content for token in self.texts)

    def rewrite(self, text: str) -> None:
        """Bold stays bold. Code, and text in several styles, stay as they were typed."""
        if [token.type for token in self.texts] == ["text"]:
            self.texts[0].content = text


def tidy_tables(tokens: Sequence[Token]) -> None:
    for heading, *cells in _columns(tokens):
        asked = str(heading.opening.attrs.get("style", "")).removeprefix("text-align:")
        filled = [cell for cell in cells if cell.text not in _BLANKS]
        # A column that is expressly aligned left is text.
        is_numeric = asked != "left" and _tidy_numbers(heading.text, filled)
        _tidy_dates(heading.text, filled)
        # A heading with capitals, such as eBay, was worded by somebody.
        if heading.text.islower() and heading.text[0].isalpha():
            heading.rewrite(in_words(heading.text))
        for cell in (heading, *cells):
            cell.opening.attrs = {}
            cell.opening.meta["numeric"] = is_numeric
            cell.opening.meta["align"] = asked or ("right" if is_numeric else "left")


def _columns(tokens: Sequence[Token]) -> Iterator[tuple[_Cell, ...]]:
    rows: list[list[_Cell]] = []
    for index, token in enumerate(tokens):
        if token.type == "tr_open":
            rows.append([])
        elif token.type in ("th_open", "td_open"):
            rows[-1].append(_Cell(token, tokens[index + 1]))
        elif token.type == "table_close":
            yield from zip(*rows, strict=True)
            rows = []


def _tidy_numbers(heading: str, cells: list[_Cell]) -> bool:
    """Whether the cells are amounts. If so, they get separators and equal decimals."""
    numbers = [found for cell in cells if (found := _NUMBER.fullmatch(cell.text))]
    if not cells or len(numbers) < len(cells):
        return False
    is_bare = all(BARE_NUMBER.fullmatch(number[0]) for number in numbers)
    if is_bare and is_code(heading):
        return False
    if all(re.fullmatch(r"(?:19|20)\d\d", number[0]) for number in numbers):
        # They may be years, whatever their heading.
        return True
    sizes = [
        Decimal(f"{each['whole']}.{each['fraction'] or ''}".replace(",", "")) for each in numbers
    ]
    places = _places_for(heading, sizes)
    with localcontext(rounding=ROUND_HALF_UP):
        for cell, number, size in zip(cells, numbers, sizes, strict=True):
            digits = f"{size:,f}" if places is None else f"{size:,.{places}f}"
            cell.rewrite(f"{number['before']}{digits}{number['after']}")
    return True


def _places_for(heading: str, sizes: list[Decimal]) -> int | None:
    """None leaves each number its own, so that one long fraction gives no other a tail of zeros."""
    parts = [size.as_tuple() for size in sizes]
    places = max(-int(each.exponent) for each in parts)
    if places <= MOST_PLACES:
        return places
    # Unlike a workbook, a table does not keep the whole value behind what it shows.
    is_endless = any(
        len(each.digits) >= ENDLESS_DIGITS and -int(each.exponent) > MOST_PLACES for each in parts
    )
    if not is_endless or _COORDINATES.intersection(words_in(heading)):
        return None
    return places_to_show(places, min(filter(None, sizes)))


def _tidy_dates(heading: str, cells: list[_Cell]) -> None:
    texts = [cell.text for cell in cells]
    # A query that groups by month gives each month's first day.
    if words_in(heading)[-1:] == ["month"] and all(map(_FIRST_DAY.fullmatch, texts)):
        texts = [text.removesuffix("-01") for text in texts]
    try:
        texts = [_readable_date(heading, text) for text in texts]
    except ValueError:
        return
    for cell, text in zip(cells, texts, strict=True):
        cell.rewrite(text)


def _readable_date(heading: str, text: str) -> str:
    # Under another heading, 2011-12 may be a financial year.
    if _MONTH.fullmatch(text) and "month" in heading.lower():
        return f"{date.fromisoformat(f'{text}-01'):%b %Y}"
    if not (found := _DATE.fullmatch(text)):
        raise ValueError(text)
    day = date.fromisoformat(found[1])
    return f"{day.day} {day:%b %Y} {found[2] or ''}".strip()
