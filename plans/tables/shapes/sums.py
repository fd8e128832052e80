"""Running sums down a table, and how surprising it is that a row equals one of them.

Surprise is counted in digits: a coincidence in one more digit is about ten times rarer. So 3 after
1 and 2 says nothing, while 214.70 after 58.50, 120.00 and 36.20 says much.
"""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import product
from math import isnan, sqrt
from operator import add
from typing import Literal

from plans.tables.shapes.figures import figure, is_period, significant_digits
from plans.tables.shapes.lines import Kinds, Line

_NEAREST_STARTS = 6
_MOST_SIGNED_TERMS = 6
_MOST_TERMS = 30
_MOST_UNMARKED_TERMS = 4
_NEIGHBOURS = 12
_MISS = 2.0


@dataclass(frozen=True)
class Match:
    kind: Literal["sum", "mean", "result"]
    # Its block runs from this data row to the latest.
    start: int
    rows: int
    digits: float
    # The columns in which the row has some other figure, with what the block adds up to there.
    misses: dict[int, float] = field(default_factory=dict)
    # In how many columns it has the block's sum or mean.
    hits: int = 1

    @property
    def is_exact(self) -> bool:
        return not self.misses and self.digits >= (0 if self.rows == 1 else 2)


@dataclass(frozen=True)
class _Term:
    """A row or a total that no later total has taken in."""

    start: int
    values: tuple[float, ...]
    is_total: bool


class RunningSums:
    """Totals are never added, so a total of totals is the plain sum of the rows beneath them."""

    def __init__(self, kinds: Kinds) -> None:
        self.kinds = kinds
        self.data: list[Line] = []
        # Where a block may start: at the top, and after a total, a label, a gap or an indent.
        self.starts = [0]
        self._sums: list[tuple[float, ...]] = [(0.0,) * len(kinds.summed)]
        self._counts = [0]
        self._counts_but_zeros = [0]
        self._missing: dict[int, list[int]] = {position: [] for position in kinds.summed}
        self._terms: list[_Term] = []
        self._by_sum: dict[tuple[int, float], int] = {}
        self._indexed = 0

    @property
    def follows_a_total(self) -> bool:
        return bool(self._terms) and self._terms[-1].is_total

    @property
    def is_near_a_total(self) -> bool:
        return any(term.is_total for term in self._terms[-3:])

    def add(self, line: Line) -> None:
        values = self._values(line)
        if len(line.figures) < len(values):
            for position in self._missing.keys() - line.figures.keys():
                self._missing[position].append(len(self.data))
        self._terms.append(_Term(len(self.data), values, is_total=False))
        self.data.append(line)
        self._sums.append(tuple(map(add, self._sums[-1], values)))
        self._counts.append(self._counts[-1] + line.weight)
        self._counts_but_zeros.append(self._counts_but_zeros[-1] + line.weight * any(values))

    def start_block(self) -> None:
        if self.starts[-1] != len(self.data):
            self.starts.append(len(self.data))

    def close(self, total: Line, match: Match | None) -> None:
        if match and match.kind != "mean":
            while self.starts[-1] > match.start:
                self.starts.pop()
            while self._terms and self._terms[-1].start >= match.start:
                self._terms.pop()
            self._terms.append(_Term(match.start, self._values(total), is_total=True))
        self.start_block()

    def latest_block(self) -> int:
        return next((start for start in reversed(self.starts) if start < len(self.data)), 0)

    def sum_from(self, start: int, position: int) -> float:
        index = self.kinds.summed.index(position)
        return self._sums[-1][index] - self._sums[start][index]

    def largest(self, start: int, position: int) -> float:
        """The largest figure among the last few rows of a block."""
        rows = self.data[max(start, len(self.data) - _NEIGHBOURS) :]
        return max((abs(row.figures.get(position, 0)) / row.weight for row in rows), default=0)

    def matches(self, line: Line, stands_out: bool, with_means: bool) -> Iterator[Match]:
        """The blocks that a row sums or averages. One that `stands_out` may sum any last rows."""
        # The first row may be a total of what follows, or an opening balance.
        usual = dict.fromkeys([*reversed(self.starts[-_NEAREST_STARTS:]), 0])
        odd = [1] if len(self.data) > 2 else []
        if stands_out or self.follows_a_total:
            odd += self._starts_by_sum(line)
        for start in dict.fromkeys([*usual, *odd]):
            if start >= len(self.data):
                continue
            index = bisect_left(self.starts, start)
            is_natural = self.starts[index : index + 1] == [start]
            if match := self._compare(line, start, stands_out, with_means, 0 if is_natural else 2):
                yield match

    def results(self, line: Line, is_marked: bool, of_plain_rows: bool) -> Iterator[Match]:
        """The ways in which a row is the last few terms with signs, as a profit is."""
        values = self._values(line)
        lead = max(range(len(values)), key=lambda index: abs(values[index]))
        if not values[lead]:
            return
        most = _MOST_TERMS if is_marked else _MOST_UNMARKED_TERMS
        for length in range(1 if is_marked else 2, min(len(self._terms), most) + 1):
            terms = self._terms[-length:]
            has_total = any(term.is_total for term in terms)
            if not has_total and (length == 1 or not of_plain_rows):
                continue
            leads = [term.values[lead] for term in terms]
            for signs in _signs(length):
                if abs(_signed(leads, signs) - values[lead]) > 0.0051:
                    continue
                digits, seen = 2.0 * has_total - 0.4 * min(length, _MOST_SIGNED_TERMS), set()
                for index, value in enumerate(values):
                    expected = _signed([term.values[index] for term in terms], signs)
                    if abs(expected - value) > 0.0051:
                        digits -= _MISS if value else 0
                    elif value not in seen:
                        digits += significant_digits(value)
                        seen.add(value)
                start = terms[0].start
                yield Match("result", start, self._counts[-1] - self._counts[start], digits)

    def _values(self, line: Line) -> tuple[float, ...]:
        return tuple([line.figures.get(position, 0.0) for position in self.kinds.summed])

    def _starts_by_sum(self, line: Line) -> list[int]:
        for start in range(self._indexed, len(self.data)):
            for index, value in enumerate(self._sums[start]):
                self._by_sum[index, round(value, 3)] = start
        self._indexed = len(self.data)
        wanted = (
            (index, round(self._sums[-1][index] - value, 3))
            for index, value in enumerate(self._values(line))
            if value
        )
        return [self._by_sum[key] for key in wanted if key in self._by_sum]

    def _compare(
        self, line: Line, start: int, stands_out: bool, with_means: bool, handicap: float
    ) -> Match | None:
        rows = self._counts[-1] - self._counts[start]
        # Each figure may have been rounded for show, after the total was taken.
        slack = min(rows // 2, 1 + sqrt(rows))
        columns = [
            (position, line.figures[position], now - then)
            for position, now, then in zip(
                self.kinds.summed, self._sums[-1], self._sums[start], strict=True
            )
            if position in line.figures
        ]
        if not with_means and not any(abs(v - total) <= slack + 0.01 for _, v, total in columns):
            return None
        digits: dict[float, float] = {}
        misses, summed, dominates = {}, False, False
        for position, value, total in columns:
            if isnan(total):
                continue
            shown = figure(line.cells[position], self.kinds.mark)
            unit = 10.0 ** -(shown.places if shown else 0)
            noise = 1e-7 + 1e-12 * abs(total)
            error, own = abs(value - total), significant_digits(value)
            is_rounded = error <= max(slack, 0.5) * unit + noise and error * 100 <= abs(value)
            if error <= noise or (is_rounded and (stands_out or own > 3 or rows > 1)):
                if value or (stands_out and len(columns) == 1):
                    # So many times one price is no surprise, however many digits it has.
                    each = self.data[-1].figures.get(position, 0)
                    if abs(value - each * rows) <= noise:
                        own = min(own, 2)
                    digits[value] = (own if own > 1 else own / 2) - (error > noise)
                    summed = True
                    dominates |= abs(value) > 1.2 * self.largest(start, position)
            elif value == self.data[-1].figures.get(position):
                # A year, a price or a closing balance is carried down into totals.
                continue
            elif with_means and self._is_mean(value, total, start, position, unit / 2 + noise):
                digits[value] = own - 2
            elif not line.cells[position].endswith("%"):
                misses[position] = total
        if not digits:
            if not (stands_out and not misses and not any(v or t for _, v, t in columns)):
                return None
            summed = True
        if summed and not stands_out:
            # Rows of zeros add nothing, so they make a sum no more surprising.
            rows = max(1, self._counts_but_zeros[-1] - self._counts_but_zeros[start])
        if rows == 1:
            # Two equal rows are nothing unusual.
            return Match("sum", start, rows, -handicap, misses)
        # The more rows a figure is the sum of, the less it looks like one of them.
        if rows == 2:
            bonus = -1
        elif dominates and not self.follows_a_total:
            bonus = 1 + (rows >= 5) + (rows >= 10)
        else:
            bonus = -2 if rows > 10 and not dominates else 0
        total_digits = sum(digits.values()) + bonus - handicap
        return Match("sum" if summed else "mean", start, rows, total_digits, misses, len(digits))

    def _is_mean(self, value: float, total: float, start: int, position: int, error: float) -> bool:
        missing = self._missing[position]
        rows = self._counts[-1] - self._counts[start] - len(missing) + bisect_left(missing, start)
        return rows > 1 and abs(value - total / rows) <= error

    def wrong_sum(self, line: Line, match: Match) -> int | None:
        """A column in which a total's figure is too large for a rate, and yet is not the sum."""
        for position in match.misses:
            is_large = abs(line.figures[position]) > 1.5 * self.largest(match.start, position) > 0
            if is_large and not is_period(line.cells[position]):
                return position
        return None


def _signs(length: int) -> Iterator[tuple[int, ...]]:
    if length <= _MOST_SIGNED_TERMS:
        yield from ((1, *rest) for rest in product((1, -1), repeat=length - 1))
    else:
        yield from ((1, *[sign] * (length - 1)) for sign in (1, -1))
    if length == 2:
        yield (-1, 1)


def _signed(values: Sequence[float], signs: Sequence[int]) -> float:
    return sum(value * sign for value, sign in zip(values, signs, strict=True))


def plain_number(value: float, places: int) -> str:
    return f"{round(value, places) + 0.0:.{places}f}"
