"""Finding a name or a figure in a text."""

import re
from decimal import Decimal

from plans.evaluation.suites import Cell
from plans.language.figures import figures_in


def end_of(cell: Cell, text: str, start: int, tolerance: Decimal) -> int | None:
    """Where its first mention from `start` on ends."""
    if isinstance(cell, str):
        found = re.compile(rf"(?<!\w){re.escape(cell)}(?!\w)", re.IGNORECASE).search(text, start)
        return found.end() if found else None
    later = (each for each in figures_in(text) if each.span[0] >= start)
    return next((each.span[1] for each in later if abs(each.value - cell) <= tolerance), None)
