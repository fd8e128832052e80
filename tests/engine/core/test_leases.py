from datetime import timedelta

import pytest
from django.utils import timezone

from plans.engine.core import leases
from plans.engine.jobs import runner
from plans.engine.workers.sweeper import due_jobs, sweep
from plans.models import Call, Event, Job
from tests.support.engine import claim_next, expire_leases, settle
from tests.support.model_server import says
from tests.support.plans import agent, calc


@pytest.fixture
def run(api):
    return api.decide(api.start(calc("a")), "approve")


def test_a_job_delivered_twice_is_claimed_once(run):
    job_id = Job.objects.get(kind="step").pk
    assert leases.claim(job_id)
    assert not leases.claim(job_id)


def test_an_expired_job_is_taken_over_and_its_old_worker_can_change_nothing(api, run):
    stale = claim_next()
    expire_leases()
    finished = settle(api, run)
    runner.work_on(stale)
    assert finished["status"] == "succeeded"
    assert api.reload(run) == finished
    assert Call.objects.count() == 1


def test_a_result_that_comes_after_the_lease_was_lost_is_dropped(api, models, monkeypatch):
    from plans.llm import gateway

    real = gateway.complete

    def lose_the_lease_meanwhile(*arguments):
        monkeypatch.undo()
        reply = real(*arguments)
        expire_leases()
        return reply

    monkeypatch.setattr(gateway, "complete", lose_the_lease_meanwhile)
    models.script("cheap", says("Stale"), says("Fresh"))
    run = api.decide(api.start(agent("a"), document={"answer": "{{ a.text }}"}), "approve")
    assert settle(api, run)["answer"] == "Fresh"


def test_a_renewed_lease_does_not_expire(run):
    lease = claim_next()
    Job.objects.update(lease_expires_at=timezone.now() - timedelta(seconds=1))
    leases.renew([lease])
    sweep()
    assert Job.objects.get(kind="step").token == lease.token


def test_a_job_that_loses_three_workers_fails(api, run):
    for _ in range(3):
        assert claim_next()
        expire_leases()
    assert api.reload(run).step("a")["error"]["code"] == "worker_lost"


def test_a_job_whose_message_was_lost_is_found(run, ada):
    assert due_jobs() == [(Job.objects.get(kind="step").pk, ada.pk)]


def test_a_job_is_not_found_before_its_time(run):
    Job.objects.update(run_after=timezone.now() + timedelta(hours=1))
    assert due_jobs() == []


@pytest.fixture
def chain(api):
    return api.decide(
        api.start(calc("a"), calc("b", needs=["a"]), calc("c", needs=["a"])), "approve"
    )


def test_the_end_of_a_step_claims_one_successor_and_leaves_the_other(chain):
    lease = claim_next("a", stint_seconds=60)
    runner.work_on(lease)
    assert lease.successor.job.step_id == "b"
    assert Job.objects.get(step_run__step_id="b").token == lease.successor.token
    assert Job.objects.get(step_run__step_id="c").state == "ready"


def test_a_worker_whose_stint_is_over_claims_no_successor(chain):
    lease = claim_next("a", stint_seconds=0)
    runner.work_on(lease)
    assert lease.successor is None


def test_a_stint_whose_time_is_up_still_has_its_number_of_jobs(chain):
    first = leases.claim(Job.objects.get(step_run__step_id="a").pk, leases.Stint(jobs=2))
    runner.work_on(first)
    runner.work_on(first.successor)
    assert first.successor.job.step_id == "b"
    assert first.successor.successor is None


def test_a_long_stint_does_not_keep_the_tools(api, chain, monkeypatch):
    lease = leases.claim(Job.objects.get(step_run__step_id="a").pk, leases.Stint(jobs=9))
    runner.work_on(lease)
    monkeypatch.setattr("plans.engine.context.run.available_tools", dict)
    runner.work_on(lease.successor)
    assert lease.successor.job.step_run.run.step_runs.get(step_id="b", current=True).error == {
        "code": "tool_unavailable",
        "message": "The tool calculator is no longer set up.",
    }


def test_a_pause_leaves_no_successor_to_claim(api, chain):
    lease = claim_next("a", stint_seconds=60)
    api.post(f"/runs/{chain['id']}/pause")
    runner.work_on(lease)
    assert lease.successor is None


def test_a_successor_whose_worker_died_is_taken_over(api, chain):
    runner.work_on(claim_next("a", stint_seconds=60))
    expire_leases()
    assert settle(api, chain)["status"] == "succeeded"
    assert Call.objects.count() == 3


def test_a_harmless_step_is_one_commit_with_its_whole_trace(chain):
    lease = claim_next("a", stint_seconds=60)
    before = Event.objects.count()
    runner.work_on(lease)
    events = list(Event.objects.all()[before:])
    kinds = ["call.started", "call.finished", "step.succeeded", "step.running"]
    assert [each.kind for each in events] == kinds
    assert len({each.created_at for each in events}) == 1
