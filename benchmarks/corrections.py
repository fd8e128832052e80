"""CPU seconds to correct a table through its workbook: python -m benchmarks.corrections"""

import tempfile
import time
from collections.abc import Callable
from decimal import Decimal
from pathlib import Path

from plans.language.values import Json, dumps
from plans.tables.corrections import operations

MEMORY = 2**30
HEADING = {
    "columns": ["id", "day", "payee", "account", "amount", "note"],
    "types": ["VARCHAR", "DATE", "VARCHAR", "VARCHAR", "DECIMAL(12,2)", "VARCHAR"],
    "time_zone": "UTC",
}


def timed(name: str, operation: Callable[..., Json], *arguments: Json) -> Json:
    started = time.process_time()
    result = operation(*arguments, MEMORY)
    print(f"  {name}: {time.process_time() - started:.2f} s")
    return result


def measure(size: int, folder: Path) -> None:
    """One row in ten is edited, and the rows are reversed."""
    print(f"{size:,} rows")
    lines = (
        [f"{n:06}", f"2026-09-{n % 28 + 1:02}", f"Payee {n % 500}", "Sales", Decimal(n) / 4, None]
        for n in range(size)
    )
    rows = [dict(zip(HEADING["columns"], line, strict=True)) for line in lines]
    (folder / "rows.json").write_text(dumps(rows), encoding="utf-8")
    table = HEADING | {"row_count": size, "path": str(folder / "rows.json")}
    edits = [{"row": n, "values": {"amount": "-1.00"}} for n in range(1, size, 10)]
    book, order = str(folder / "book.xlsx"), list(range(size, 0, -1))
    timed("rows for the grid", operations.export, table, str(folder / "grid"), "grid", [], None)
    timed("write the workbook", operations.export, table, book, "xlsx", edits, order)
    found = timed("read it back", operations.read_upload, table, book, "book.xlsx", MEMORY)
    checked = timed("check the edits", operations.review, table, found["edits"], order, "a", MEMORY)
    assert len(checked["changes"]) == len(edits)


if __name__ == "__main__":
    for size in (2_000, 20_000):
        with tempfile.TemporaryDirectory() as scratch:
            measure(size, Path(scratch))
