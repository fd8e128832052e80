"""A page of a list that is too long to count."""

from collections.abc import Callable, Iterable, Iterator
from typing import Generic, TypeVar

RowT = TypeVar("RowT")
_LAST_PAGE = 10**6


class UncountedPage(Generic[RowT]):
    """It reads one row past its end, to learn whether another page follows.

    `rows_between(start, end)` slices the list. A page that does not exist gives the first.
    """

    def __init__(
        self, rows_between: Callable[[int, int], Iterable[RowT]], size: int, asked: str
    ) -> None:
        try:
            self.number = min(max(1, int(asked)), _LAST_PAGE)
        except ValueError:
            self.number = 1
        rows = list(rows_between((self.number - 1) * size, self.number * size + 1))
        if not rows and self.number > 1:
            self.number, rows = 1, list(rows_between(0, size + 1))
        self._rows = rows[:size]
        self.has_previous, self.has_next = self.number > 1, len(rows) > size
        self.has_other_pages = self.has_previous or self.has_next
        self.previous_page_number, self.next_page_number = self.number - 1, self.number + 1

    def __iter__(self) -> Iterator[RowT]:
        return iter(self._rows)

    def __len__(self) -> int:
        return len(self._rows)
