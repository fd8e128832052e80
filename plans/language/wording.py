"""Small helpers for messages that people and models read."""

import difflib
import unicodedata
from collections.abc import Iterable

_MOST_LISTED = 20


def suggestion(wrong: str, known: Iterable[str]) -> str:
    """A sentence that says what would have worked in place of `wrong`."""
    names = list(known)
    if not names:
        return "There are none."
    listed = ", ".join(names[:_MOST_LISTED]) + (", …" if len(names) > _MOST_LISTED else "")
    nearest = difflib.get_close_matches(wrong[:100], names, n=1, cutoff=0.7)
    return f"Did you mean `{nearest[0]}`?" if nearest else f"Choose from: {listed}."


def shorten(text: str, length: int = 80) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def width_of(text: str) -> int:
    """In Latin letters, of which an ideograph takes two."""
    return sum(2 if unicodedata.east_asian_width(each) in "WF" else 1 for each in text)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def megabytes(size: int) -> str:
    return f"{size / 2**20:,.4g} MB" if size >= 2**20 else count(size, "byte")
