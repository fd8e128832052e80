"""What this thread is working on, for every log line that it writes."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_subject: ContextVar[dict[str, object]] = ContextVar("subject")


def current_subject() -> dict[str, object]:
    return _subject.get({})


@contextmanager
def about(**subject: object) -> Iterator[None]:
    before = _subject.set(subject)
    try:
        yield
    finally:
        _subject.reset(before)
