"""Backing up, restoring, and moving to PostgreSQL, with the real commands and servers."""

import re
import stat
from contextlib import closing
from zipfile import ZipFile

import pytest

from tests.support.api import RemoteApi
from tests.support.outside import KIM, link_in, requests_of
from tests.support.plans import SALES, TOP_SELLER, ask, calc, mail, sql, tool
from tests.support.sessions import cookie_of, sign_in, sign_up, visitor
from tests.support.threads import will_plan
from tests.support.triggers import add_trigger, fire, import_playbook
from tests.support.waiting import eventually

QUIET = {"answer": "Done."}
SECRET = """
from plans.config.grants import StoredGrant
from plans.models import Provider, StoredService
from plans.models.encryption import decrypt, encrypt
key = {"encrypted_key": encrypt("sk-kept")}
row, is_new = Provider.objects.get_or_create(name="P", defaults=key)
grant = StoredGrant("mcp", "notes")
if is_new:
    StoredService.objects.create(kind="mcp", name="notes")
    grant.compare_and_set("tokens", None, "granted", None)
assert grant.get("tokens") == "granted"
print(decrypt(row.encrypted_key))
"""


def finish_a_report(api):
    steps = (
        sql("top", TOP_SELLER),
        tool("file", "write_file", {"name": "ü.csv", "rows": "{{ top.rows }}"}),
    )
    run = api.start(
        *steps,
        goal="Größe \N{ROCKET}",
        files=[api.upload("Sales.csv", SALES)["id"]],
        document=QUIET,
    )
    return api.wait_for(api.decide(run, "approve"), "succeeded")


def export_of(api, run):
    return {**api.get(f"/runs/{run['id']}/export"), "exported_at": None}


def assert_whole(server, api, report, export):
    assert export_of(api, report) == export
    again = api.post(f"/runs/{report['id']}/fork")
    again = api.wait_for(api.decide(again, "approve"), "succeeded")
    assert again.step("top")["output"] == report.step("top")["output"]
    made = report.step("file")["output"]["sha256"]
    assert (server.folder / "data/runs" / report["id"].replace("-", "") / made).exists()


@pytest.mark.parametrize("source", ["sqlite", "postgresql"])
def test_back_up_send_restore_resume_and_no_second_email_goes(
    source, make_server, postgres, smtp, tmp_path
):
    """Each backup is restored into the other kind of database."""
    urls = ["", postgres.new_database()][:: 1 if source == "sqlite" else -1]
    old = make_server(DATABASE_URL=urls[0], PLANROOM_LEASE_SECONDS="1").start()
    api, backup = old.api, tmp_path / "backup.zip"
    report = finish_a_report(api)
    export = export_of(api, report)
    old.manage("shell", "-c", SECRET)
    letters = [
        mail("sent", needs=["ask"]),
        ask("more", needs=["sent"]),
        mail("unsent", subject="More", needs=["more"]),
    ]
    run = api.wait_for(api.decide(api.start(ask(), *letters, document=QUIET), "approve"), "waiting")
    other = api.start(ask(), mail(body="Other news.", needs=["ask"]), document=QUIET)
    playbook = import_playbook(api, calc("sum"))
    hook = add_trigger(api, playbook, "webhook")
    add_trigger(api, playbook, cron="0 0 29 2 *")
    assert old.manage("backup", backup).returncode == 0
    with ZipFile(backup) as zipped:
        secret = hook["url"].rpartition("/")[2].encode()
        assert not any(secret in zipped.read(name) for name in zipped.namelist())
    assert stat.S_IMODE(backup.stat().st_mode) == 0o600
    api.wait_for(api.decide(run, "answer", text="Go"), "waiting")
    assert smtp.subjects == ["News"]
    old.stop()

    (tmp_path / "data").rename(tmp_path / "lost")
    if source == "postgresql":
        assert "is no whole backup" in old.manage("backup", tmp_path / "rows.zip").stderr
    new = make_server(DATABASE_URL=urls[1])
    restored = new.manage("restore", backup)
    assert "Paused 2 unfinished runs" in restored.stdout, restored.stderr
    assert "sk-kept" in new.manage("shell", "-c", SECRET).stdout
    api = new.start().api
    assert_whole(new, api, report, export)
    triggers = api.get("/triggers")["items"]
    assert [each["paused"] for each in triggers] == [True, True]
    assert [each["next_due_at"] for each in triggers] == [None, None]
    assert "restored from a backup" in triggers[0]["pause_reason"]
    assert fire(api, hook)["status"] == "review"
    run = api.reload(run)
    assert run["status"] == "paused"
    assert run["error"]["code"] == "restored"
    fork = api.wait_for(api.decide(api.post(f"/runs/{other['id']}/fork"), "approve"), "waiting")
    fork = api.wait_for(api.decide(fork, "answer", text="Go"), "waiting")
    assert fork["decisions"][0]["kind"] == "outcome"
    assert smtp.subjects == ["News"]
    api.post(f"/runs/{run['id']}/resume")
    for verdict in ("done", "retry"):
        run = api.wait_for(api.decide(api.wait_for(run, "waiting"), "answer", text="Go"), "waiting")
        assert run["decisions"][0]["kind"] == "outcome"
        assert smtp.subjects == ["News"]
        api.decide(run, verdict)
    api.wait_for(run, "succeeded")
    assert smtp.subjects == ["News", "More"]
    assert new.manage("verify", run["id"]).returncode == 0


def test_a_restore_that_cannot_be_whole_changes_nothing(make_server, tmp_path):
    old, backup, cut = make_server(), tmp_path / "backup.zip", tmp_path / "cut.zip"
    old.manage("create_token", "ada")
    old.manage("backup", backup)
    assert "already exists" in old.manage("backup", backup).stderr
    assert "already has users" in old.manage("restore", backup).stderr
    with ZipFile(backup) as whole, ZipFile(cut, "w") as part:
        for name in set(whole.namelist()) - {"rows/plans_event.jsonl"}:
            part.writestr(name, whole.read(name))
    folder = {"PLANROOM_DATA_DIR": str(tmp_path / "new")}
    other_key = make_server(PLANROOM_SECRET_KEY="another", **folder).manage("restore", backup)
    assert "need another PLANROOM_SECRET_KEY" in other_key.stderr
    assert "not a whole Planroom backup" in make_server(**folder).manage("restore", cut).stderr
    assert make_server(**folder).manage("restore", backup).returncode == 0


def test_moving_to_postgresql_keeps_everything_and_a_waiting_run_goes_on(
    make_server, postgres, smtp
):
    old, new = make_server().start(), make_server(DATABASE_URL=postgres.new_database())
    report = finish_a_report(old.api)
    export = export_of(old.api, report)
    run = old.api.start(calc("a"), mail(body="{{ a.value }}"), document=QUIET)
    run = old.api.wait_for(old.api.decide(run, "approve"), "waiting")
    assert "Stop the server first" in new.manage("move_to_postgres").stderr
    old.stop()
    moved = new.manage("move_to_postgres")
    assert moved.returncode == 0, moved.stderr
    assert not (old.folder / "data/planroom.sqlite3").exists()
    api = RemoteApi(new.start().url, old.token)
    assert_whole(new, api, report, export)
    api.wait_for(api.decide(run, "approve"), "succeeded")
    assert len(smtp.messages) == 1


def restored(make_server, tmp_path, backup):
    """A server over an empty folder that anybody could read, and what its restore printed."""
    (tmp_path / "new").mkdir(0o755)
    new = make_server(PLANROOM_DATA_DIR=str(tmp_path / "new"))
    return new, new.manage("restore", backup).stdout


def test_a_restored_thread_goes_on_with_its_facts_and_earlier_results(
    server, make_server, model_server, tmp_path
):
    def follow_up(api, run, query):
        will_plan(model_server, sql("n", query), facts=[1])
        asked = api.wait_for(api.post(f"/runs/{run['id']}/follow-up", goal="And then?"), "review")
        return api.wait_for(api.decide(asked, "approve"), "succeeded")

    api = server.api
    api.post("/facts", text="Revenue excludes refunds.", scope="team")
    api.post("/facts", text="My region is North.")
    first = api.start(sql("n", "SELECT 20 AS n"), goal="Only the North.", document=QUIET)
    first = api.wait_for(api.decide(first, "approve"), "succeeded")
    second = follow_up(api, first, "SELECT n + 1 AS n FROM earlier_n")
    facts = api.get("/facts")["items"]
    server.manage("backup", tmp_path / "backup.zip")
    server.stop()

    new, _ = restored(make_server, tmp_path, tmp_path / "backup.zip")
    api = new.start().api
    assert api.get("/facts")["items"] == facts
    third = follow_up(api, second, "SELECT a.n + b.n AS n FROM earlier_n a, earlier_n_2 b")
    assert third.step("n")["output"]["rows"] == [{"n": 41}]
    assert "Earlier goal: Only the North." in model_server.requests[-1].prompt
    assert "My region is North." in model_server.requests[-1].prompt
    assert len(api.get(f"/runs/{first['id']}/thread")["items"]) == 3


def link_to_a_decision(server, admin, smtp):
    rules = {"budget_usd": 5, "budget_tokens": 9, "outside_addresses": KIM}
    admin.post("/settings/rules", data=rules)
    run = server.api.start(calc("a"))
    eventually(lambda: server.api.post(requests_of(run), email=KIM).code == 201)
    link = link_in(eventually(lambda: smtp.messages)[0])
    assert visitor(server).get(link).status_code == 200
    return link


def test_a_restore_ends_sessions_tokens_and_links_and_lists_people(
    server, make_server, tmp_path, smtp
):
    token, browser = server.token, sign_up(server, "ada")
    server.manage("create_token", "bob")
    invited = browser.post("/settings/people/invite", data={"role": "admin"}).text
    links = re.findall(r"/join/[\w-]+", invited + server.manage("reset_password", "bob").stdout)
    outside = link_to_a_decision(server, browser, smtp)
    server.manage("backup", tmp_path / "backup.zip")
    browser.close()
    server.stop()

    new, printed = restored(make_server, tmp_path, tmp_path / "backup.zip")
    assert RemoteApi(new.start().url, token).get("/runs").code == 401
    assert [visitor(new).get(link).status_code for link in links] == [404, 404]
    assert visitor(new).get(outside).status_code == 410
    assert visitor(new).get("/runs", headers={"Cookie": cookie_of(browser)}).is_redirect
    assert printed.splitlines()[-2:] == ["  ada (admin)", "  bob (member)"]
    assert stat.S_IMODE((tmp_path / "new").stat().st_mode) == 0o700
    with closing(sign_in(new, "ada")) as again:
        assert "Check who is active" in again.get("/settings/people").text
        assert "were: ada, bob." in again.get("/admin-log").text


def test_a_restore_does_not_revive_the_set_up_link(server, make_server, tmp_path):
    server.manage("backup", tmp_path / "backup.zip")
    old_path = server.setup_link.removeprefix(server.url)
    new, _ = restored(make_server, tmp_path, tmp_path / "backup.zip")
    assert visitor(new.start()).get(old_path).status_code == 404


CUT_OFF = """
import os
from pathlib import Path
from plans.backups import archive
{} = lambda *arguments, **options: os._exit(9)
archive.restore(Path({!r}))
"""


@pytest.mark.parametrize("dies_at", ["archive._adopt_key", "archive.restores.announce"])
def test_a_restore_that_is_cut_off_is_completed(server, make_server, tmp_path, dies_at):
    run, backup = server.api.start(mail()), tmp_path / "backup.zip"
    server.manage("backup", backup)
    server.stop()
    new = make_server(PLANROOM_DATA_DIR=str(tmp_path / "new"))
    assert new.manage("shell", "-c", CUT_OFF.format(dies_at, str(backup))).returncode == 9
    new.manage("restore", backup)
    events = new.start().api.get(f"/runs/{run['id']}/export")["events"]
    assert [event["kind"] for event in events].count("run.restored") == 1


def test_a_backup_under_the_wrong_key_is_not_called_whole(make_server, tmp_path):
    served = make_server(PLANROOM_SECRET_KEY="the server's own")
    served.manage("migrate")
    served.manage("shell", "-c", SECRET)
    assert "reads none of" in make_server().manage("backup", tmp_path / "wrong.zip").stderr
    assert served.manage("backup", tmp_path / "right.zip").returncode == 0
