"""Which of a run's commits are synced, and that its cost does not grow with other runs."""

import uuid

import pytest
from django.db import connection

from plans.engine.jobs import runner
from plans.models import Decision, Event, Job, Run
from plans.web.run.updates import render_run
from tests.support.engine import approve, claim, settle
from tests.support.model_server import says
from tests.support.plans import agent, calc, mail

_FULL = 2


@pytest.fixture
def synced_events(transactional_db, monkeypatch):
    """Fills with the kind and step of each event that was in a synced commit."""
    sqlite, synced, seen = connection.connection, [], set()
    [(usual,)] = sqlite.execute("PRAGMA synchronous")
    sqlite.execute(f"PRAGMA synchronous = {_FULL}")
    commit = connection.commit

    def noting_commit():
        new = list(Event.objects.exclude(pk__in=seen))
        seen.update(each.pk for each in new)
        if sqlite.execute("PRAGMA synchronous").fetchone() == (_FULL,):
            synced.extend(new)
        commit()

    monkeypatch.setattr(connection, "commit", noting_commit)
    yield synced
    sqlite.execute(f"PRAGMA synchronous = {usual}")


def test_all_that_cannot_simply_be_done_again_is_synced(api, smtp, models, synced_events):
    models.always("cheap", says("Hello."))
    steps = [calc("sum"), agent("words", needs=["sum"]), mail("send", needs=["words"])]
    run = approve(api, api.start(*steps, document={"answer": "Done."}))
    assert run["status"] == "succeeded"
    synced = {(each.kind, each.step_id) for each in synced_events}
    calls = {
        (f"call.{what}", step) for what in ("started", "finished") for step in ("words", "send")
    }
    assert synced >= {("decision.answered", ""), *calls}
    assert synced_events[-1].data["status"] == "succeeded"
    assert not any(step == "sum" for _, step in synced)


def instructions_for_a_run(api):
    """SQLite's own, which are counted and not timed."""
    hundreds = []
    connection.connection.set_progress_handler(lambda: hundreds.append(1), 100)
    try:
        run = api.start(calc("a"), calc("b", needs=["a"]), document={"answer": "Done."})
        own = Job.objects.filter(run=run["id"])
        api.decide(run, "approve")
        while job := own.filter(state=Job.State.READY).first():
            lease = claim(job, stint_seconds=60)
            while lease:
                runner.work_on(lease)
                lease = lease.successor
        render_run(Run.objects.get(pk=run["id"]).owner, run["id"])
    finally:
        connection.connection.set_progress_handler(None, 0)
    assert api.reload(run)["status"] == "succeeded"
    return len(hundreds)


def test_a_run_reads_none_of_the_jobs_and_decisions_of_others(api):
    other = uuid.UUID(settle(api, api.start(calc("a")))["id"])
    alone = instructions_for_a_run(api)
    Job.objects.bulk_create(
        Job(run_id=other, kind=Job.Kind.PLAN, state=state)
        for state in Job.State
        for _ in range(500)
    )
    Decision.objects.bulk_create(Decision(run_id=other, kind="plan") for _ in range(1000))
    assert instructions_for_a_run(api) < alone * 1.2
