"""What servers over HTTP do to a client: bad tools, 429s, images and silence."""

import hashlib
import io
import json
import socket
import threading
import zipfile
from contextlib import closing
from datetime import timedelta
from itertools import count

import pytest
from django.utils import timezone

from plans.config.services import known_tools, refresh_stale
from plans.models import Replan, StoredService
from plans.tools.mcp import sessions
from tests.support.engine import run_plan
from tests.support.hosted_mcp_server import HostedServer
from tests.support.plans import mail, tool
from tests.support.waiting import eventually

ADD = tool("add", "notes__add", {"text": "Lamp"})
CHART = tool("chart", "notes__chart", {})


@pytest.fixture
def notes(needs_server, admin):
    with closing(HostedServer(oauth=False)) as server:
        assert admin.add("mcp", name="notes", url=server.url)["passed"]
        yield server
        sessions.close_all()


def test_bad_tools_are_listed_with_their_reasons_and_harm_no_other(api, admin, notes):
    def taking(name, **properties):
        return {"name": name, "inputSchema": {"type": "object", "properties": properties}}

    notes.extra_tools = [
        {"name": "bare"},
        {"name": "listy", "inputSchema": {"type": "array"}},
        taking("typo", a={"type": "strnig"}),
        taking("adrift", a={"$ref": "#/$defs/gone"}),
        taking("header", a={"type": "object", "x-mcp-header": "A"}),
        taking("add"),
        7,
    ]
    report = admin.change("mcp", "notes", url=notes.url)
    assert report["message"] == "Connected. It offers 3 tools."
    reasons = dict(warning.split(" is left out: ") for warning in report["warnings"])
    assert "inputSchema: Field required" in reasons["bare"]
    assert "inputSchema.type" in reasons["listy"]
    assert "properties.a.type" in reasons["typo"]
    assert "#/$defs/gone" in reasons["adrift"]
    assert "x-mcp-header" in reasons["header"]
    assert "second tool" in reasons["add"]
    assert "protocol" in reasons["A tool with no name"]
    assert "listy is left out" in admin.browser.get("/settings/tools").text
    assert run_plan(api, ADD)["status"] == "succeeded"


def test_sifting_the_list_keeps_the_nulls_on_which_a_tools_digest_depends(notes):
    assert known_tools()["notes__add"].spec.properties["text"]["default"] is None


@pytest.mark.parametrize("busy_at", ["server/discover", "tools/list", "tools/call"])
def test_a_429_on_a_write_is_waited_out(api, notes, models, busy_at):
    sessions.close_all()
    refusals = [(429, {"Retry-After": "7"})] * 4
    notes.turn_away = lambda method: refusals.pop() if method == busy_at and refusals else None
    run = run_plan(api, ADD)
    assert run["status"] == "succeeded"
    assert notes.notes == ["Lamp"]
    assert not Replan.objects.exists()
    delays = [each["data"] for each in api.events(run) if each["kind"] == "job.delayed"]
    assert [each["seconds"] for each in delays] == [7] * 4


def test_listing_does_not_use_up_every_turn_at_a_strict_server(api, notes):
    turns = count()
    notes.turn_away = lambda method: (429,) if next(turns) % 2 else None
    assert run_plan(api, ADD)["status"] == "succeeded"


def test_a_403_proves_that_a_write_was_not_made_and_a_503_does_not(api, notes):
    notes.turn_away = lambda method: (403,) if method == "tools/call" else None
    assert "answered 403" in run_plan(api, ADD).step("add")["error"]["message"]
    notes.turn_away = lambda method: (503,) if method == "tools/call" else None
    assert run_plan(api, ADD)["decisions"][0]["kind"] == "outcome"


def test_an_image_is_a_file_that_the_step_made(person, notes, smtp):
    ada, picture = person("ada"), bytes(range(256)) * 5000
    notes.content = [{"type": "text", "text": '{"notes": null}'}]
    notes.show_image(picture)
    sending = mail(confirm=False)
    sending["arguments"]["attachments"] = ["{{ chart.files[0].name }}"]
    run = run_plan(ada, CHART, sending)
    output = run.step("chart")["output"]
    [file] = output["files"]
    assert file["sha256"] == hashlib.sha256(picture).hexdigest()
    assert output["data"] == {"notes": None}
    assert ada.download(file["url"]).getvalue() == picture
    address = f"/runs/{run['id']}/files/{file['sha256']}/{file['name']}"
    assert f'<img src="{address}"' in ada.browser.get(f"/runs/{run['id']}").text
    [attached] = smtp.messages[0].iter_attachments()
    assert attached.get_content() == picture
    bundle = zipfile.ZipFile(io.BytesIO(ada.browser.get(f"/runs/{run['id']}/audit.zip").getvalue()))
    assert picture in map(bundle.read, bundle.namelist())


def test_bytes_that_cannot_be_kept_are_named_and_do_not_fail_a_write(api, admin, notes):
    admin.change("mcp", "notes", url=notes.url, headers="X-Key: notes-secret-123")
    notes.content = [{"type": "image", "data": "?", "mimeType": "image/png"}]
    notes.show_image(b"The key is notes-secret-123, they say.")
    notes.show_image(b"<script>", "text/html")
    output = run_plan(api, CHART).step("chart")["output"]
    assert "not valid base64" in output["text"]
    assert "holds a stored secret" in output["text"]
    assert [file["name"][-4:] for file in output["files"]] == [".bin"]


@pytest.mark.django_db(transaction=True)
def test_planning_does_not_wait_for_a_server_that_was_down_but_notices_its_return(admin, notes):
    notes.turn_away = lambda method: (500,)
    assert not admin.change("mcp", "notes", url=notes.url)["passed"]
    StoredService.objects.update(checked_at=timezone.now() - timedelta(hours=1))
    may_answer = threading.Event()
    notes.turn_away = lambda method: None if may_answer.wait(60) else (500,)
    try:
        refresh_stale(known_tools().values())
        assert "slow" not in StoredService.objects.get().report["message"]
    finally:
        may_answer.set()
    eventually(lambda: StoredService.objects.get().report["passed"])


def test_a_hung_server_holds_up_neither_the_start_nor_another(make_server, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as silent, closing(HostedServer(False)) as notes:
        hung = {"url": f"http://127.0.0.1:{silent.getsockname()[1]}/mcp"}
        listed = {f"hung{n}": hung for n in range(9)} | {"notes": {"url": notes.url}}
        (tmp_path / "mcp.json").write_text(json.dumps({"mcpServers": listed}))
        server = make_server(
            PLANROOM_MCP_CONFIG=str(tmp_path / "mcp.json"), PLANROOM_MCP_START_SECONDS="3600"
        ).start()
        run = server.api.start(ADD)
        server.api.decide(run, "approve")
        server.api.wait_for(run, "succeeded")
        assert notes.notes == ["Lamp"]
        assert server.stop() == 0
