"""How many decimals a column of numbers shows, in a workbook and in a table."""

from decimal import Decimal

# Numbers with more decimals mostly come of dividing.
MOST_PLACES = 6
# A number with so many digits is a division that never ends, cut off by the computer.
ENDLESS_DIGITS = 15


def places_to_show(places: int, smallest: Decimal | int) -> int:
    """`places` is the most that any value has, and `smallest` the least size that is not zero."""
    if places <= MOST_PLACES:
        return places
    # Three figures of the smallest value, so that none looks like zero.
    return min(places, max(2, 2 - Decimal(smallest or 1).adjusted()))
