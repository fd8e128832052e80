"""The child's side of `ChildPool`: one JSON request a line in, one JSON reply a line out."""

import os
import pkgutil
import queue
import signal
import sys
import threading
from pathlib import Path
from typing import BinaryIO

import duckdb

from plans.errors import Fault
from plans.language.values import JsonObject, dumps, loads_stored
from plans.language.wording import megabytes
from plans.tables.sql import connections, sessions

# Each is imported at its first use, so that a query does not wait for the others' libraries.
OPERATIONS = {
    "load": "tables.loading:load",
    "rows": "tables.raw_rows:read_page",
    "mark_rows": "tables.row_marks:mark_rows",
    "find_rows": "tables.row_marks:find_rows",
    "judge_rows": "tables.row_verdicts:judge_rows",
    "weigh_rows": "tables.row_verdicts:weigh_rows",
    "count": "tables.sql.local:count",
    "parse": "tables.sql.local:parse",
    "stored_rows": "tables.sql.stored:read_rows",
    "write": "tables.writers.large:write",
    "describe": "tables.sql.local:describe",
    "select": "tables.sql.local:select",
    "export": "tables.sql.local:export",
    "store": "tables.loading:store_results",
    "draw_chart": "rendering.charts.files:draw",
    "check_charts": "rendering.charts.files:check",
    "paper": "rendering.papers.writing:write",
    "paper_outline": "rendering.papers.reading:outline",
    "paper_picture": "rendering.papers.reading:picture",
    "page": "tables.readers.web_pages:read_page",
    **{
        f"corrections.{name}": f"tables.corrections.operations:{name}"
        for name in (
            "require_fit",
            "export",
            "check_cells",
            "read_upload",
            "read_objects",
            "review",
            "apply",
        )
    },
    "mail": "rendering.mail.body:render",
    "postgres_survey": "tables.sql.postgres:survey",
    "postgres_describe": "tables.sql.postgres:describe",
    "postgres_select": "tables.sql.postgres:select",
}


def main(memory_bytes: int) -> None:
    _limit_memory(memory_bytes)
    # numpy would reserve memory for a thread on each core, which counts against the limit.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    # Anything that a library prints must stay out of the replies.
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    requests: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    threading.Thread(
        target=_read_until_orphaned, args=[_take_stdin(), requests], daemon=True
    ).start()
    while True:
        try:
            request = loads_stored(requests.get(timeout=sessions.seconds_left()).decode())
        except queue.Empty:
            sessions.close()
            continue
        if not OPERATIONS[request["operation"]].startswith("tables.sql.local:"):
            # Other work needs all of the memory.
            sessions.close()
        reply = _answer(request, memory_bytes)
        replies.write(dumps(reply).encode() + b"\n")
        replies.flush()
        connections.get_ready(memory_bytes // 2)


def _take_stdin() -> BinaryIO:
    """Move the server's pipe to a descriptor of our own, and leave the null device in its place.

    Some native libraries probe standard input as they load. On Windows that waits for any read of
    the same pipe, and ours is always being read.
    """
    pipe = os.fdopen(os.dup(0), "rb")
    with Path(os.devnull).open("rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    return pipe


def _read_until_orphaned(pipe: BinaryIO, requests: queue.SimpleQueue[bytes]) -> None:
    for line in pipe:
        requests.put(line)
    # The server is gone, and nobody else would stop a runaway query, or tesseract.
    if sys.platform != "win32" and os.getpgrp() == os.getpid():
        os.killpg(os.getpid(), signal.SIGKILL)
    os._exit(0)


def _answer(request: JsonObject, memory_bytes: int) -> JsonObject:
    try:
        operation = pkgutil.resolve_name(f"plans.{OPERATIONS[request['operation']]}")
        return {"result": operation(memory_bytes=memory_bytes // 2, **request["arguments"])}
    except Fault as fault:
        return {"fault": fault.as_json()}
    except (
        OSError,
        duckdb.IOException,
        duckdb.FatalException,
        duckdb.TransactionException,
    ) as error:
        message = f"The disk could not be used, and may be full: {error}"
        return {"fault": {"code": "storage_error", "message": message}}
    except (MemoryError, duckdb.OutOfMemoryException):
        message = f"It needs more memory than the limit of {megabytes(memory_bytes)}."
        return {"fault": {"code": "memory_limit", "message": message}}


def _limit_memory(limit: int) -> None:
    """DuckDB's own limit misses huge strings and lists, so the system enforces one too."""
    if sys.platform == "linux":
        import resource

        resource.setrlimit(resource.RLIMIT_DATA, (limit, limit))


if __name__ == "__main__":
    main(int(sys.argv[1]))
