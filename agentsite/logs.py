"""Log lines that name the run they are about, as text or as one JSON object a line."""

import json
import logging
import re
from datetime import UTC, datetime

from plans.subject import current_subject

# Addresses that hold a secret. Django and daphne name the address of a request that fails.
_SECRET_ADDRESS = re.compile(r"(/(?:hooks|join|outside)/)[\w-]{32,}")


def _without_secrets(line: str) -> str:
    return _SECRET_ADDRESS.sub(r"\1[hidden]", line)


class Text(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return _without_secrets(super().format(record))

    def formatMessage(self, record: logging.LogRecord) -> str:
        about = "".join(f" {name}={value}" for name, value in _subject_of(record).items())
        when = self.formatTime(record)
        return f"{when} {record.levelname} {record.name}: {record.message}{about}"


class Json(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(),
            "level": record.levelname,
            "logger": record.name,
            "message": record.getMessage(),
            **_subject_of(record),
        }
        if record.exc_info:
            line["exception"] = self.formatException(record.exc_info)
        return _without_secrets(json.dumps(line))


def _subject_of(record: logging.LogRecord) -> dict[str, str]:
    # Django logs a failed request after its view has returned.
    route = getattr(getattr(record, "request", None), "resolver_match", None)
    found = {"run": route.kwargs.get("run_id")} if route else {}
    found |= current_subject() | getattr(record, "subject", {})
    return {name: str(value) for name, value in found.items() if value}
