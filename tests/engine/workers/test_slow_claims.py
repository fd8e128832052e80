import threading

from plans.engine.core import leases
from plans.engine.workers import process
from tests.support.plans import calc
from tests.support.waiting import eventually


def test_a_job_that_waits_for_its_lock_is_not_queued_again(api, start_workers, monkeypatch):
    claim, due_jobs = leases.claim, process.due_jobs
    claims, sweeps, is_unlocked = [], [], threading.Event()

    def slow_claim(job_id, stint):
        claims.append(job_id)
        is_unlocked.wait()
        return claim(job_id, stint)

    def counted_due_jobs():
        if claims:
            sweeps.append(1)
        return due_jobs()

    monkeypatch.setattr(leases, "claim", slow_claim)
    monkeypatch.setattr(process, "due_jobs", counted_due_jobs)
    monkeypatch.setattr(process, "_TICK_SECONDS", 0.05)
    api.start(calc("a"))
    start_workers()
    try:
        eventually(lambda: len(sweeps) > 3)
        assert len(claims) == 1
    finally:
        is_unlocked.set()
