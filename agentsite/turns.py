"""Waiting for the database in a queue that people share."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from django.db import OperationalError

from plans.errors import Interrupted
from plans.shares import Shares


@contextmanager
def turn_at(shares: Shares, seconds: float, refusal: str) -> Iterator[None]:
    """A wait of over `seconds` fails as the database's own would, with `refusal` as its message."""
    with ExitStack() as turn:
        try:
            turn.enter_context(shares.place_within(seconds))
        except Interrupted:
            raise OperationalError(refusal) from None
        yield
