"""Paper sizes, and fitting tables and pictures to them. All lengths are in points."""

import re
from dataclasses import dataclass
from importlib.resources import files

from plans.rendering.papers.blocks import Block, Line, Table, plain, text_of, walk
from plans.rendering.papers.measuring import width_of

MARGIN = 62
INDENT = 20
CELL_PADDING = 5
# A table of a top ten, or of a year's months, moves to the next page whole.
FEW_ROWS = 12
TABLE_SIZE = 9
_TABLE_SIZES = (TABLE_SIZE, 8, 7.5)
_TALL_ROW_LINES = 12
# In ems. A longer word, such as an address, may be broken to fit its column.
_LONGEST_WORD = 14
_LONGEST_FIGURE = 20
# In ems. Prose is not squeezed below this, and a short text such as a date stays on one line.
_NARROWEST_PROSE = 9
_LETTER_COUNTRIES = {"US", "CA", "MX", "PR", "PH", "CL", "CO", "VE", "CR", "GT", "PA", "DO", "SV"}
_WORD = re.compile(r"[^ \n]+")


@dataclass(frozen=True)
class Page:
    width: float
    height: float

    @property
    def text_width(self) -> float:
        return self.width - 2 * MARGIN

    def picture_size(self, width: float, height: float, room: float) -> tuple[float, float]:
        """Never enlarged, and low enough to share a page with its heading and caption."""
        scale = min(1, room / width, 0.75 * (self.height - 2 * MARGIN) / height)
        return width * scale, height * scale


A4 = Page(595.3, 841.9)
LETTER = Page(612, 792)


@dataclass(frozen=True)
class FittedTable:
    table: Table
    widths: list[float]
    font_size: float

    @property
    def ems(self) -> list[float]:
        """The room for text in each column."""
        return [(width - 2 * CELL_PADDING) / self.font_size for width in self.widths]

    def is_tall(self, row: list[Line]) -> bool:
        """A row is kept on one page, unless it might be too tall for any."""
        return any(
            _line_width(cell) / room + plain(cell).count("\n") > _TALL_ROW_LINES
            for cell, room in zip(row, self.ems, strict=True)
        )


def page_for(time_zone: str, blocks: list[Block]) -> Page:
    """The paper of the zone's country, on its side if most of the text is in wide tables."""
    page = LETTER if _uses_letter(time_zone) else A4
    tables = (block for block in walk(blocks) if isinstance(block, Table))
    wide: list[Block] = [table for table in tables if len(fit(table, page.text_width)) > 1]
    if 2 * len(text_of(wide)) > len(text_of(blocks)):
        return Page(page.height, page.width)
    return page


def _uses_letter(time_zone: str) -> bool:
    if time_zone.startswith(("US/", "Canada/", "Mexico/")):
        return True
    zones = (files("tzdata") / "zoneinfo" / "zone.tab").read_text(encoding="utf-8")
    country = re.search(rf"^(\w\w)\t\S+\t{re.escape(time_zone)}(?:\t|$)", zones, re.MULTILINE)
    return country is not None and country[1] in _LETTER_COUNTRIES


def fit(table: Table, room: float) -> list[FittedTable]:
    """Text wraps, then the type shrinks. If that is not enough, the columns are dealt into
    several tables, each of which starts with the first column."""
    columns = list(range(len(table.alignments)))
    needs = [_needs(table, column) for column in columns]

    def fits(chosen: list[int], size: float) -> bool:
        return sum(needs[column][0] * size + 2 * CELL_PADDING for column in chosen) <= room

    def part(chosen: list[int], size: float) -> FittedTable:
        rows = [[row[column] for column in chosen] for row in table.rows]
        alignments = [table.alignments[column] for column in chosen]
        widths = _widths([needs[column] for column in chosen], size, room)
        return FittedTable(Table(rows, alignments), widths, size)

    for size in _TABLE_SIZES:
        if fits(columns, size):
            return [part(columns, size)]

    size = _TABLE_SIZES[1]

    def deal(most: int) -> list[list[int]]:
        groups = [[0]]
        for column in columns[1:]:
            group = groups[-1]
            if len(group) > 1 and (len(group) > most or not fits([*group, column], size)):
                groups.append([0])
            groups[-1].append(column)
        return groups

    # As few tables as can be, of about equal width, so that no column is left by itself.
    fewest = len(deal(len(columns)))
    even = next(
        groups for most in range(1, len(columns) + 1) if len(groups := deal(most)) <= fewest
    )
    return [part(group, size) for group in even]


def _needs(table: Table, column: int) -> tuple[float, float]:
    """The least width of a column, and the width at which nothing wraps, in ems."""
    header, *cells = (row[column] for row in table.rows)
    longest_word = max(_longest_word(cell) for cell in (header, *cells))
    longest_cell = max((_line_width(cell) for cell in cells), default=0)
    is_figures = table.alignments[column] == "right"
    unbroken = _LONGEST_FIGURE if is_figures else _NARROWEST_PROSE
    least = max(1, min(longest_word, _LONGEST_WORD), min(longest_cell, unbroken))
    return least, max(least, longest_cell, _line_width(header, bold=True))


def _line_width(line: Line, *, bold: bool = False) -> float:
    return sum(width_of(span.text, bold=bold or span.bold, code=span.code) for span in line)


def _longest_word(line: Line) -> float:
    code = any(span.code for span in line)
    words = _WORD.findall(plain(line))
    return max((width_of(word, bold=True, code=code) for word in words), default=0)


def _widths(needs: list[tuple[float, float]], size: float, room: float) -> list[float]:
    # The extra point keeps rounding from wrapping a text that just fits.
    least = [each * size + 2 * CELL_PADDING + 1 for each, _ in needs]
    whole = [each * size + 2 * CELL_PADDING + 1 for _, each in needs]
    if sum(whole) <= room:
        # A few short columns would be hard to follow across the whole page.
        stretch = room / sum(whole)
        return [width * (stretch if stretch < 2.5 else 1.6) for width in whole]
    if sum(least) >= room:
        return [width * room / sum(least) for width in least]
    # The narrowest columns are satisfied first, and the rest share what is left.
    widths, spare = list(least), room - sum(least)
    order = sorted(range(len(needs)), key=lambda column: whole[column] - least[column])
    for done, column in enumerate(order):
        share = min(whole[column] - least[column], spare / (len(order) - done))
        widths[column] += share
        spare -= share
    return widths
