"""Rows from SQL to `analysis` to SQL to CSV beside a plain script, and results of gigabytes.

python -m benchmarks.analysis [--rows 100000 1000000] [--repeats 3] [--sandbox sandlock]
"""

import argparse
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from decimal import Decimal
from pathlib import Path

import duckdb
import psutil

from benchmarks.harness import QUIET, finished, moment, released_at, serving, spread, unpreviewed
from tests.support.live_server import LiveServer
from tests.support.plans import sql, tool

ORDERS = """SELECT range AS id, 'Shop ' || (range % 500) AS shop,
  DATE '2025-01-01' + (range % 365)::INTEGER AS day, 1 + range % 9 AS units,
  ((range * 7919 % 50000) * 0.01)::DECIMAL(12,2) AS price FROM range({rows})"""
CODE = """orders["revenue"] = orders.price * orders.units
by_shop = orders.groupby("shop").revenue
orders["score"] = (orders.revenue - by_shop.transform("mean")) / by_shop.transform("std")
orders"""
REPORT = "SELECT id, shop, day, revenue, score FROM scored WHERE units > 0"
SCRIPT = """import duckdb, sys
orders = duckdb.sql({orders!r}).df()
{code}
scored = orders
duckdb.sql({report!r}).write_csv(sys.argv[1])
"""
HUGE_IN_PYTHON = {
    "a list of 5 GB from python": "['x' * 2**20] * 5000",
    "ten billion numbers from python": "[[1] * 10_000] * 1_000_000",
}
HUGE = {
    "3 GB of text": "'x' * (3 * 2**30)",
    "a list of 5 GB": "['x' * 2**20] * 5000",
    "a table of 1.6 GB": "pd.DataFrame(np.random.rand(5_000_000, 40), copy=False)",
    "5 GB printed": "for _ in range(5000): print('x' * 2**20)",
    "3 GB written as the reply": (
        "import os\nfile = open('planroom-reply.json', 'wb')\n"
        "for _ in range(3000): file.write(bytes(2**20))\nos._exit(0)"
    ),
}


def megabytes_of(server: LiveServer, field: str) -> float:
    lines = Path(f"/proc/{server.process.pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field)) / 1024


def cpu_seconds(server: LiveServer) -> float:
    """Of the server and all its children, living or ended."""
    root = psutil.Process(server.process.pid)
    return sum(sum(each.cpu_times()[:4]) for each in [root, *root.children(recursive=True)])


def with_a_script(rows: int) -> tuple[float, float]:
    script = SCRIPT.format(orders=ORDERS.format(rows=rows), code=CODE, report=REPORT)
    before, started = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]), time.monotonic()
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([sys.executable, "-c", script, f"{folder}/report.csv"], check=True)
        seconds = time.monotonic() - started
    return seconds, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def with_planroom(server: LiveServer, rows: int) -> tuple[float, float]:
    steps = [
        sql("orders", ORDERS.format(rows=rows)),
        tool("scored", "analysis", {"code": CODE, "tables": {"orders": "orders"}}),
        sql("report", REPORT, {"tables": {"scored": "scored"}}),
        tool("file", "write_file", {"name": "report.csv", "rows": "{{ report.rows }}"}),
    ]
    api = server.api
    run = unpreviewed(api, *steps)
    before = cpu_seconds(server)
    run = finished(api, api.decide(run, "approve"))
    used = cpu_seconds(server) - before
    csv = next(server.folder.rglob(run.step("file")["output"]["sha256"]))
    query = "SELECT sum(revenue::DECIMAL(38,15)) FROM read_csv(?, all_varchar = true)"
    [(total,)] = duckdb.execute(query, [str(csv)]).fetchall()
    if total != Decimal(sum(n * 7919 % 50000 * (1 + n % 9) for n in range(rows))) / 100:
        raise SystemExit(f"The revenue in the file, {total}, is wrong.")
    return moment(run["finished_at"]) - released_at(api, run), used


def compare(rows: int, repeats: int, sandbox: str) -> None:
    with serving(PLANROOM_ANALYSIS_SANDBOX=sandbox) as server:
        with_planroom(server, 10)
        before = megabytes_of(server, "VmRSS")
        pairs = [(with_planroom(server, rows), with_a_script(rows)) for _ in range(repeats)]
        growth = megabytes_of(server, "VmHWM") - before
    print(f"{rows:,} rows: the server grew by {growth:.0f} MB")
    for position, unit in enumerate(("seconds", "CPU seconds")):
        ours, plain = ([pair[side][position] for pair in pairs] for side in (0, 1))
        ratio = statistics.median(ours) / statistics.median(plain)
        print(f"  {unit}: Planroom {spread(ours)}, a script {spread(plain)}: {ratio:.1f} times")


def try_huge_results(sandbox: str) -> None:
    with serving(PLANROOM_ANALYSIS_SANDBOX=sandbox) as server:
        cases = [("analysis", *each) for each in HUGE.items()]
        cases += [("python", *each) for each in HUGE_IN_PYTHON.items()]
        for tool_name, name, code in cases:
            step = tool("huge", tool_name, {"code": code}, on_failure="stop")
            run = server.api.decide(server.api.start(step, document=QUIET), "approve")
            while not run["finished_at"]:
                time.sleep(1)
                run = server.api.reload(run)
            result = run.step("huge")
            print(f"{name}: {result['error'] or result['output']['stdout'][-45:].split('[')[-1]}")
        print(f"The server's peak was {megabytes_of(server, 'VmHWM'):.0f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, nargs="*", default=[100_000, 1_000_000])
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--sandbox", default="")
    parser.add_argument("--without-huge-results", action="store_true")
    options = parser.parse_args()
    for rows in options.rows:
        compare(rows, options.repeats, options.sandbox)
    if not options.without_huge_results:
        try_huge_results(options.sandbox)


if __name__ == "__main__":
    main()
