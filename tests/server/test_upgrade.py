"""A data folder from the first release opens whole, and its waiting run carries on."""

import sqlite3
from contextlib import closing
from pathlib import Path

from tests.support.mail_server import body_of

FIRST_RELEASE = Path(__file__).parent / "first_release.sql"


def test_a_run_from_the_first_release_finishes_and_verifies(make_server, smtp, tmp_path):
    (tmp_path / "data").mkdir()
    with closing(sqlite3.connect(tmp_path / "data" / "planroom.sqlite3")) as database:
        database.executescript(FIRST_RELEASE.read_text())
    server = make_server().start()
    api = server.api
    waiting, finished = (api.reload(run) for run in api.get("/runs")["items"])
    assert (finished["answer"], finished["cost_usd"], api.get("/writes?q=first@")["count"]) == (
        "Hello.",
        None,
        1,
    )
    api.decide(waiting, "approve")
    assert api.wait_for(waiting, "succeeded")["answer"] == "0.30"
    assert body_of(smtp.messages[0]) == "0.10"
    for run in (waiting, finished):
        assert "older than seals" in server.manage("verify", run["id"]).stdout
