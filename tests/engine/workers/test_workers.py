"""The real thread pool, heartbeat and sweeper."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection

from plans.models import Call, Job
from plans.subject import current_subject
from tests.support.engine import around_tool_calls
from tests.support.model_server import Stream, delta, ending, fails, says, says_when
from tests.support.plans import agent, calc, mail
from tests.support.waiting import eventually

pytestmark = pytest.mark.django_db(transaction=True)
QUIET = {"answer": "Done."}


def test_independent_steps_run_at_the_same_time(api, models, start_workers):
    together = threading.Barrier(8, timeout=60)
    models.always("cheap", lambda request: says(f"Number {together.wait()}"))
    start_workers()
    run = api.decide(api.start(*(agent(f"s{n}") for n in range(8)), document=QUIET), "approve")
    assert {step["attempt"] for step in api.wait_for(run, "succeeded")["steps"]} == {1}


@pytest.fixture
def hung_tools():
    """Every call of a tool waits until the test lets it go. The list names those that began."""
    begun, go_on = [], threading.Event()

    def hang():
        if current_subject()["step"].startswith("hung"):
            begun.append(current_subject()["step"])
            go_on.wait(60)

    with around_tool_calls(before=hang):
        yield begun, go_on
        go_on.set()


def started(api, *steps):
    """Approved before any worker is there to preview it."""
    return api.decide(api.start(*steps, document=QUIET), "approve")


def test_jobs_past_the_limit_of_a_process_queue(api, start_workers, settings, hung_tools):
    settings.PLANROOM_MAX_JOBS = 2
    begun, go_on = hung_tools
    run = started(api, calc("hung_a"), calc("hung_b"), calc("hung_c"))
    start_workers()
    eventually(lambda: len(begun) == 2)
    assert list(api.reload(run).statuses().values()) == ["running", "running", "pending"]
    go_on.set()
    api.wait_for(run, "succeeded")


def test_a_colleague_is_served_while_one_person_holds_every_place(
    api, outsider, start_workers, settings, hung_tools
):
    settings.PLANROOM_MAX_JOBS = 2
    begun, go_on = hung_tools
    started(api, *(calc(f"hung_{n}") for n in range(6)))
    start_workers()
    eventually(lambda: len(begun) == 2)
    outsider.wait_for(started(outsider, calc("a")), "succeeded")
    assert len(begun) == 2
    go_on.set()


def test_a_job_that_waits_for_a_model_leaves_its_place(api, models, start_workers, settings):
    settings.PLANROOM_MAX_JOBS = 1
    answer = threading.Event()
    models.always("cheap", says_when(answer, "Hello"))
    start_workers()
    waiting = started(api, agent("a"), agent("b"))
    eventually(lambda: len(models.requests) == 2)
    api.wait_for(started(api, calc("a")), "succeeded")
    answer.set()
    api.wait_for(waiting, "succeeded")


def test_a_call_that_lasts_several_leases_runs_once(api, models, start_workers, settings):
    settings.PLANROOM_LEASE_SECONDS = 0.6
    models.always("cheap", Stream([2.5, delta(content="Slow"), *ending()]))
    start_workers()
    api.wait_for(api.decide(api.start(agent("a"), document=QUIET), "approve"), "succeeded")
    assert len(models.requests) == 1


def test_a_retry_is_picked_up_when_it_falls_due(api, models, start_workers):
    models.script("strong", fails(500), says({"steps": [calc("a")]}))
    start_workers()
    assert api.wait_for(api.start(), "review")["plan"]["revision"] == 1


def test_cancel_frees_the_worker_of_a_call_in_flight(api, models, start_workers, settings):
    settings.PLANROOM_MAX_JOBS = 1
    models.script("strong", says_when(threading.Event(), "{"))
    start_workers()
    stuck = api.start()
    eventually(lambda: models.requests)
    api.post(f"/runs/{stuck['id']}/cancel")
    api.wait_for(api.decide(api.start(calc("a"), document=QUIET), "approve"), "succeeded")
    assert Call.objects.get(kind="model").status == "abandoned"


def test_a_write_in_flight_at_a_cancel_still_reports_how_it_went(api, smtp, start_workers):
    smtp.confirming.clear()
    start_workers()
    run = api.decide(api.start(mail(), calc("after", needs=["mail"])), "approve")
    eventually(lambda: smtp.messages)
    api.post(f"/runs/{run['id']}/cancel")
    smtp.confirming.set()
    eventually(lambda: not Job.objects.active().exists())
    run = api.reload(run)
    assert run["status"] == "cancelled"
    assert run.statuses() == {"mail": "succeeded", "after": "cancelled"}


def test_of_many_approvals_at_one_instant_exactly_one_counts(api, smtp, start_workers):
    start_workers()
    run, together = api.start(mail()), threading.Barrier(6)

    def click(_):
        together.wait()
        try:
            return api.decide(run, "approve").code
        finally:
            connection.close()

    with ThreadPoolExecutor(6) as pool:
        assert sorted(pool.map(click, range(6))) == [200] + [409] * 5
    api.wait_for(run, "succeeded")
    assert len(smtp.messages) == 1
