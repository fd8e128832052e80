"""Two web processes and two Celery workers, over real PostgreSQL and Redis."""

import json
import threading
from contextlib import closing

import pytest

from benchmarks import faults, kills
from tests.support.api import RemoteApi
from tests.support.cluster import Cluster
from tests.support.model_server import says_when
from tests.support.plans import SALES, TOP_SELLER, agent, calc, mail, sql
from tests.support.sessions import cookie_of, follow, sign_up
from tests.support.waiting import eventually


@pytest.fixture
def cluster(needs_server, needs_postgres, needs_redis, tmp_path, model_server, smtp):
    made = Cluster(
        tmp_path,
        webs=2,
        workers=2,
        OPENAI_BASE_URL=model_server.url,
        PLANROOM_EXECUTOR_MODEL="cheap",
        EMAIL_URL=smtp.url,
        PLANROOM_MAX_JOBS="1",
        PLANROOM_LOG_FORMAT="json",
        PLANROOM_LOG_LEVEL="info",
    )
    try:
        yield made.start()
    finally:
        made.stop()
    assert "Traceback" not in made.output, made.output


def logged(process):
    return [json.loads(line) for line in process.output.splitlines() if line.startswith("{")]


def test_one_run_spans_two_workers_and_two_web_processes(cluster, model_server, smtp):
    first, second = cluster.webs
    api, other_api = first.api, RemoteApi(second.url, first.token)
    gate = threading.Event()
    model_server.always("cheap", says_when(gate, "Lamps lead", " the quarter."))
    steps = [
        sql("top", TOP_SELLER),
        *(agent(name, "Sum up {{ top.rows }}") for name in ("left", "right")),
        mail(body="{{ left.text }} {{ top.rows[0].revenue }}", needs=["right"]),
    ]
    files = [api.upload("Sales.csv", SALES)["id"]]
    run = other_api.start(*steps, files=files, document={"answer": "Sent."})
    with (
        closing(sign_up(first, "ada")) as browser,
        follow(second, run, cookie_of(browser)) as socket,
    ):
        assert "Waiting for your review" in socket.recv(30)
        api.decide(run, "approve")
        # Streamed text is in no row, so it can only have come from a worker through Redis.
        eventually(lambda: "Lamps lead" in socket.recv(30))
        eventually(lambda: len(model_server.requests) == 2)
        gate.set()
        other_api.decide(other_api.wait_for(run, "waiting"), "approve")
        eventually(lambda: "Succeeded" in (page := socket.recv(30)) and "Sent." in page)
    assert [each.get_content().strip() for each in smtp.messages] == [
        "Lamps lead the quarter. 1200.30"
    ]
    for worker in cluster.workers:
        began = [line for line in logged(worker) if line["message"] == "step.running"]
        assert len({line["step"] for line in began} & {"left", "right"}) == 1
        assert {line["run"] for line in began} == {run["id"]}
    assert "Lamps" not in cluster.output
    assert "Verified" in first.manage("verify", run["id"]).stdout

    model_server.script("cheap", says_when(threading.Event(), "Never"))
    stuck = api.decide(api.start(agent("a"), document={"answer": "Done."}), "approve")
    eventually(lambda: len(model_server.requests) == 3)
    assert [worker.stop() for worker in cluster.workers] == [0, 0]
    cluster.workers[0].start()
    api.wait_for(stuck, "succeeded")
    assert "job.lost_worker" not in [event["kind"] for event in api.events(stuck)]


@pytest.mark.usefixtures("needs_server", "needs_postgres", "needs_redis")
@pytest.mark.timeout(400)
def test_each_fault_in_mid_run_loses_nothing_and_repeats_nothing(tmp_path):
    reports = faults.run_benchmark(tmp_path, rounds=1, seed=1)
    assert {name: (each.kills, each.failures()) for name, each in reports.items()} == {
        name: (1, []) for name in faults.FAULTS
    }


@pytest.mark.usefixtures("needs_server", "needs_postgres", "needs_redis")
def test_the_kill_test_holds_with_a_worker(tmp_path):
    report = kills.run_benchmark(tmp_path, kills=2, seed=1, cluster=True)
    assert report.failures() == []
    assert report.kills_in_the_gap >= 1
    assert len(report.firings) == 4


def test_redis_without_postgresql_changes_nothing_and_says_so(make_server):
    server = make_server(REDIS_URL="redis://127.0.0.1:1")
    assert "names PostgreSQL" in server.manage("worker").stderr
    api = server.start().api
    api.wait_for(api.decide(api.start(calc("a"), document={"answer": "2"}), "approve"), "succeeded")
    assert "REDIS_URL has no effect" in server.output
