"""Runs that a trigger starts on a real server, for the benchmarks."""

import sqlite3
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import httpx2
import psycopg

from tests.support.live_server import LiveServer

KINDS = ("schedule", "webhook", "folder")
# It does not come due by itself while a benchmark runs, unless that is on a leap day.
_RARELY = "0 0 29 2 *"


def variables(folder: Path) -> dict[str, str]:
    (folder / "watched").mkdir(exist_ok=True)
    return {"PLANROOM_WATCH_DIRS": str(folder / "watched"), "PLANROOM_SETTLE_SECONDS": "0.02"}


def add_playbook(api: Any, name: str, steps: list[Any]) -> Any:
    plan = {"steps": steps, "answer": "Done."}
    playbook = api.post("/playbooks/import", format=1, name=name, goal="Do the job", plan=plan)
    assert playbook.code == 201, playbook
    return playbook


def add_trigger(api: Any, playbook: Any, kind: str, pattern: str = "*") -> Any:
    source = {"folder": ".", "pattern": pattern}
    fields: Any = {"schedule": {"cron": _RARELY}, "folder": {"sources": {"documents": source}}}
    trigger = api.post(f"/playbooks/{playbook['id']}/triggers", kind=kind, **fields.get(kind, {}))
    assert trigger.code == 201, trigger
    return trigger


def make_due(server: LiveServer, playbook: Any) -> None:
    """Move its schedules back to a moment ago. The API has no time finer than a minute."""
    url = server.variables.get("DATABASE_URL")
    # Django keeps times in SQLite as UTC, with no zone.
    now = f"{datetime.now(UTC):%Y-%m-%d %H:%M:%S.%f}{'+00' if url else ''}"
    update = (
        f"UPDATE plans_trigger SET next_due_at = '{now}'"
        f" WHERE kind = 'schedule' AND playbook_id = '{playbook['id'].replace('-', '')}'"
    )
    if url:
        with psycopg.connect(url) as postgres:
            postgres.execute(update.encode())
        return
    path = Path(server.variables["PLANROOM_DATA_DIR"], "planroom.sqlite3")
    with closing(sqlite3.connect(path, timeout=60)) as sqlite, sqlite:
        sqlite.execute(update)


class FiredRun:
    """A playbook with a trigger of its own, which is set off once."""

    def __init__(self, server: LiveServer, kind: str, name: str, steps: list[Any]) -> None:
        self.server, self.kind, self.name = server, kind, name
        self.playbook = add_playbook(server.api, name, steps)
        self.trigger = add_trigger(server.api, self.playbook, kind, f"{name}.csv")
        self.run_id = ""

    def set_off(self) -> None:
        """A webhook is called by `find`, again and again, as by a caller that retries."""
        if self.kind == "schedule":
            make_due(self.server, self.playbook)
        elif self.kind == "folder":
            folder = self.server.variables["PLANROOM_WATCH_DIRS"]
            Path(folder, f"{self.name}.csv").write_text("product,units\nLamp,1\n")

    def find(self) -> str:
        """Its run's id, once that is known."""
        if not self.run_id and self.kind == "webhook":
            self.run_id = self._call().get("id", "")
        elif not self.run_id:
            last = self.server.api.get(f"/triggers/{self.trigger['id']}").get("last_firing")
            self.run_id = (last and last["run_id"]) or ""
        return self.run_id

    def count_runs(self) -> int:
        """Or its firings, if there are more of those."""
        if self.kind == "webhook":
            self._call()
        runs = self.server.api.get(f"/runs?playbook={self.playbook['id']}")["count"]
        firings = self.server.api.get(f"/triggers/{self.trigger['id']}/firings")["count"]
        return int(max(runs, firings)) if runs else 0

    def _call(self) -> Any:
        headers = {"Idempotency-Key": self.name}
        return httpx2.post(self.trigger["url"], headers=headers, timeout=60, verify=False).json()
