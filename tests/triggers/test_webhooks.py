import logging
from urllib.parse import urlsplit

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client

from agentsite import logs
from plans.actions.firing import webhooks
from plans.models import Firing, Run, Trigger, Upload
from tests.support.engine import approve, work
from tests.support.plans import calc
from tests.support.triggers import add_trigger, call, change, import_playbook, tick
from tests.triggers.conftest import export


@pytest.fixture
def hook(api):
    inputs = {"who": {"type": "text"}}
    playbook = import_playbook(api, calc("sum"), inputs=inputs, answer="{{ inputs.who }}")
    return add_trigger(api, playbook, "webhook")


def greet(hook, key="", who="Ada"):
    return call(hook, key, inputs={"who": who})


def file(content, name="Export (3).csv"):
    return SimpleUploadedFile(name, content.encode())


def test_a_call_starts_a_run_whose_inputs_stay_text(api, hook):
    reply = greet(hook, who="{{ today }}")
    assert reply.code == 201
    assert reply.keys() == {"id", "status"}
    assert api.reload(reply)["inputs"] == {"who": "{{ today }}"}
    assert approve(api, api.reload(reply))["answer"] == "{{ today }}"


def test_files_are_named_after_the_tables(api, report):
    reply = call(add_trigger(api, report, "webhook"), files={"sales": file(export(7))}, inputs={})
    assert approve(api, api.reload(reply))["answer"] == "7"


def test_a_replay_gives_the_same_run_even_past_the_limit(hook, settings):
    first = greet(hook, "order-1")
    assert greet(hook, "order-2")["id"] != first["id"]
    settings.PLANROOM_WEBHOOK_CALLS_PER_MINUTE = 2
    again = greet(hook, "order-1")
    assert again.code == 201
    assert again["id"] == first["id"]
    assert Run.objects.count() == 2


def test_calls_queue_in_order_behind_a_run_at_work(api, hook, outsider):
    api.decide(api.reload(greet(hook)), "approve")
    second, third = greet(hook, who="B"), greet(hook, who="C")
    assert second.code == 201
    assert api.reload(second)["status"] == "queued"
    assert outsider.reload(second).code == 404
    work()
    tick()
    started = Run.objects.order_by("created_at").values_list("id", flat=True)
    assert list(map(str, started))[1:] == [second["id"], third["id"]]
    assert approve(api, api.reload(third))["answer"] == "C"


def test_a_queue_outlasts_a_pause_and_the_limit_on_waiting_runs(api, hook, settings):
    settings.PLANROOM_MAX_OPEN_RUNS = 1
    first, second = greet(hook), greet(hook)
    change(api, hook, paused=True)
    api.post(f"/runs/{first['id']}/cancel")
    tick()
    assert api.reload(second)["status"] == "queued"
    assert greet(hook).code == 409
    change(api, hook, paused=False)
    tick()
    assert api.reload(second)["status"] == "review"


@pytest.mark.parametrize(
    ("body", "code", "cause"),
    [
        ("{", 400, "not valid JSON"),
        ("[]", 400, "JSON object"),
        ("", 422, "`who` needs a value"),
        ('{"who": "Ada"}', 422, "Values go inside `inputs`"),
        ('{"inputs": []}', 422, "must be a JSON object"),
        ('{"inputs": {"who": 1}}', 422, "must be of type text"),
        ('{"inputs": {"who": "A", "x": 1}}', 422, "no input `x`"),
        ("x" * 2000, 413, "over the limit"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_body_starts_nothing(hook, settings, body, code, cause):
    settings.DATA_UPLOAD_MAX_MEMORY_SIZE = 1000
    reply = Client().post(urlsplit(hook["url"]).path, body, "application/json")
    assert reply.status_code == code
    assert cause in reply.json()["detail"]
    assert not Firing.objects.exists()


@pytest.mark.parametrize(
    ("files", "code", "cause"),
    [
        ({}, 422, "`sales` needs a file"),
        ({"sale": export(1)}, 422, "Did you mean `sales`?"),
        ({"sales": ""}, 422, "could not be read"),
        ({"sales": export(1) * 100}, 413, "over the upload limit"),
    ],
)
def test_a_bad_file_starts_nothing(api, report, settings, files, code, cause):
    settings.PLANROOM_MAX_UPLOAD_BYTES = 1000
    hook = add_trigger(api, report, "webhook")
    reply = call(hook, files={table: file(content) for table, content in files.items()})
    assert reply.code == code
    assert cause in reply["detail"]
    assert not Firing.objects.exists()
    assert not Upload.objects.exists()


def test_too_many_calls_are_refused_until_the_minute_is_over(hook, settings, at, monkeypatch):
    settings.PLANROOM_WEBHOOK_CALLS_PER_MINUTE = settings.PLANROOM_MAX_OPEN_RUNS = 1
    greet(hook)
    refused = Client().post(urlsplit(hook["url"]).path)
    assert refused.status_code == 429
    assert refused["Retry-After"] == "60"
    assert "1 call a minute" in refused.json()["detail"]
    at("2027-01-01 12:01")
    assert greet(hook).code == 201
    at("2027-01-01 12:02")
    monkeypatch.setattr(webhooks, "MOST_QUEUED", 1)
    assert "1 waiting their turn" in greet(hook)["detail"]


def test_a_wrong_replaced_or_deleted_secret_starts_nothing(api, hook):
    assert "secret is wrong" in greet({"url": hook["url"] + "x"})["detail"]
    renewed = change(api, hook, new_secret=True)
    assert greet(hook).code == 404
    assert greet(renewed).code == 201
    api.send("DELETE", f"/triggers/{hook['id']}")
    assert greet(renewed).code == 404
    assert Run.objects.count() == 1


def test_the_secret_is_shown_once_and_is_in_no_row_trace_or_log(api, hook):
    secret, run = hook["url"].rpartition("/")[2], greet(hook)
    assert api.get(f"/triggers/{hook['id']}")["url"] is None
    assert secret not in str([*Trigger.objects.values(), *Firing.objects.values()])
    assert secret not in str(api.get(f"/runs/{run['id']}/export"))
    record = logging.makeLogRecord({"msg": f"Service Unavailable: {hook['url']}"})
    assert secret not in logs.Text().format(record) + logs.Json().format(record)
