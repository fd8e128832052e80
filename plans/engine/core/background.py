"""Keeping a background thread alive through whatever its work raises."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from django.db import OperationalError, connection

from plans.engine.core import database

logger = logging.getLogger(__name__)


@contextmanager
def logging_errors() -> Iterator[None]:
    try:
        yield
        database.release_connection()
    except OperationalError as error:
        logger.error("The database cannot be used, so work is on hold: %s", error)
        database.reconnect_later()
    except Exception:
        logger.exception("Background work failed; it will be tried again")
        database.reconnect_later()


def every(seconds: float, until: threading.Event, *tasks: Callable[[], None]) -> threading.Thread:
    """A thread, not yet started, that repeats the tasks."""

    def repeat() -> None:
        while not until.wait(seconds):
            for task in tasks:
                with logging_errors():
                    task()
        connection.close()

    return threading.Thread(target=repeat, daemon=True)
