"""Keeping a background thread alive through whatever its work raises."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from django.db import OperationalError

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
