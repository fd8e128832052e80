"""Log lines that name the run they are about, as text or as one JSON object a line."""

import json
import logging
from datetime import UTC, datetime

from plans.subject import current_subject


class Text(logging.Formatter):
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
        return json.dumps(line)


def _subject_of(record: logging.LogRecord) -> dict[str, str]:
    # Django logs a failed request after its view has returned.
    route = getattr(getattr(record, "request", None), "resolver_match", None)
    found = {"run": route.kwargs.get("run_id")} if route else {}
    found |= current_subject() | getattr(record, "subject", {})
    return {name: str(value) for name, value in found.items() if value}
