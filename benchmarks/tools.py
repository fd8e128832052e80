"""Tools for the benchmarks' plans."""

import random
import time

from plans.tools.custom import tool

_WORDS = ("order", "arrived", "late", "and", "the", "invoice", "shows", "wrong", "delivery", "we")


@tool("local", by_default=False)
def wait(seconds: float) -> float:
    """Do nothing for a while."""
    time.sleep(seconds)
    return seconds


@tool("network", by_default=False)
def open_tickets() -> list[int]:
    """The numbers of the open support tickets."""
    time.sleep(1)
    return list(range(1001, 1041))


@tool("network", by_default=False)
def read_ticket(number: int) -> str:
    """A support ticket's whole conversation."""
    time.sleep(1)
    return " ".join(random.Random(number).choices(_WORDS, k=400))
