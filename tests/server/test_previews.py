"""A preview in the real server: killed in mid-work, and replaced while its query runs."""

import threading

import psutil

from tests.support.model_server import says, says_when
from tests.support.plans import agent, calc, mail, sql
from tests.support.waiting import eventually


def when_ready(api, run):
    return eventually(lambda: (now := api.reload(run))["preview"]["status"] == "ready" and now)


def test_a_preview_carries_on_after_a_kill(make_server, model_server, smtp):
    server = make_server(PLANROOM_LEASE_SECONDS="1").start()
    model_server.script("cheap", says_when(threading.Event(), "It"), says("It is two."))
    steps = calc("sum"), agent("line", needs=["sum"]), mail(body="{{ line.text }}")
    run = server.api.start(*steps, document={"answer": "Sent."})
    server.api.post(f"/runs/{when_ready(server.api, run)['id']}/preview", full=True)
    eventually(lambda: model_server.requests)
    server.kill()
    api = server.start().api
    run = when_ready(api, run)
    assert [each["arguments"]["body"] for each in run["preview"]["writes"]] == ["It is two."]
    assert smtp.messages == []
    api.wait_for(api.decide(run, "approve", preview=run["preview"]["id"]), "succeeded")
    started = [each["data"]["name"] for each in api.events(run) if each["kind"] == "call.started"]
    assert started == ["calculator", "cheap", "cheap", "send_email"]


def test_an_edit_ends_the_query_of_the_preview_that_it_replaces(make_server):
    server = make_server(PLANROOM_MAX_CHILD_PROCESSES="1", PLANROOM_SQL_SECONDS="3600").start()
    api = server.api
    run = api.start(sql("slow", "SELECT sum(hash(range)) AS n FROM range(1000000000000)"))
    eventually(lambda: any(each["kind"] == "preview.step.running" for each in api.events(run)))
    children = psutil.Process(server.process.pid).children()
    [child] = [each for each in children if "plans.sandbox.child" in each.cmdline()]
    idle = child.cpu_times().user
    eventually(lambda: child.cpu_times().user > idle + 0.1)
    run = when_ready(api, api.edit(run, {"steps": [calc("quick")]}))
    eventually(lambda: not child.is_running())
    assert run["preview"]["steps"][0]["output"] == {"value": 2}
