"""The queries and CPU time that lists and traces take, as they grow tenfold."""

import os
import time
import uuid
from typing import Any

import django

from benchmarks.harness import QUIET, spread, unpreviewed
from tests.support.plans import calc

REPEATS = 5
LISTS = {
    "Run list": "/runs",
    "Search for a common word": "/runs?q=vendor",
    "Search for a word in no run": "/runs?q=needle",
    "Filter by status": "/runs?status=failed",
    "Ledger": "/writes",
    "Inbox": "/inbox",
}
TRACES = {
    "Run page": "",
    "Trace": "/trace",
    "A page of events": "/trace/events",
    "Export": "/export",
}


def measure(browser: Any, label: str, path: str) -> None:
    from django.db import connection
    from django.test.utils import CaptureQueriesContext

    times = []
    for _ in range(REPEATS + 1):
        with CaptureQueriesContext(connection) as queries:
            started = time.process_time()
            reply = browser.get(path)
            times.append((time.process_time() - started) * 1000)
        assert reply.status_code == 200, (path, reply.status_code)
    size = len(reply.getvalue())
    print(f"  {label}: {len(queries)} queries, {spread(times[1:], 0)} ms, {size // 1000} KB")


def add_runs(owner: Any, count: int) -> None:
    from django.utils import timezone

    from plans.models import Goal, Run

    shared = {
        "owner": owner,
        "goal": Goal.objects.create(owner=owner),
        "finished_at": timezone.now(),
    }
    runs = (
        Run(
            id=(run_id := uuid.uuid4()),
            root_id=run_id,
            goal_text=f"Report vendor spend for week {n}",
            answer="Vendor spend was within every contract's cap. " * 5,
            status="succeeded" if n % 50 else "failed",
            **shared,
        )
        for n in range(count)
    )
    Run.objects.bulk_create(runs, 1000)


def long_run(api: Any, loops: int, items: int) -> Any:
    steps = [calc(f"s{n}", "n", {"n": "{{ item }}"}, for_each="inputs.all") for n in range(loops)]
    inputs = {"all": {"type": "list", "default": list(range(items))}}
    run = api.decide(unpreviewed(api, *steps, document={**QUIET, "inputs": inputs}), "approve")
    while not api.reload(run)["finished_at"]:
        time.sleep(1)
    return run


def main() -> None:
    # For their temporary data folder.
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    django.setup()
    from django.core.management import call_command
    from django.test import Client, override_settings

    from plans.actions.accounts import create_token
    from plans.engine.workers import process
    from plans.models import Access, Event, Run, Share, User
    from tests.support.api import LocalApi

    override_settings(ALLOWED_HOSTS=["testserver"], PLANROOM_TOOLS=["benchmarks.tools"]).enable()
    call_command("migrate", verbosity=0)
    api, browser = LocalApi(create_token("ada")), Client()
    ada = User.objects.get()
    process.start()
    runs = [long_run(api, 5, items) for items in (48, 500)]
    process.stop()
    bob = User.objects.create_user("bob")
    add_runs(bob, 50)
    add_runs(ada, 200)
    shared = ada.runs.all()[:200]
    Share.objects.bulk_create(Share(user=bob, run=run, access=Access.REVIEW) for run in shared)
    readers = {
        "their owner": ada,
        "a colleague with 50 older runs, and 200 shared": bob,
        "an auditor": User.objects.create_user("eve", is_auditor=True),
    }
    for total in (10_000, 100_000):
        add_runs(ada, total - Run.objects.count())
        for who, reader in readers.items():
            print(f"{total:,} runs, for {who}")
            browser.force_login(reader)
            for label, path in LISTS.items():
                measure(browser, label, path)
    browser.force_login(ada)
    for run in runs:
        print(f"A run of {Event.objects.filter(run=run['id']).count():,} events")
        for label, path in TRACES.items():
            measure(browser, label, f"/runs/{run['id']}{path}")


if __name__ == "__main__":
    main()
