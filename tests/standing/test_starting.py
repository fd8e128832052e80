"""Approving a fired run, and how the records name that."""

from unittest.mock import patch

import pytest

from plans.actions.firing import starting
from plans.engine.runs import adoption
from plans.models import Call, Decision, Firing, Run
from tests.support.engine import Crash, approve_as_shown, work
from tests.support.plans import SALES, sql
from tests.support.standing import approved, bounds, fired, reason, saved, to_acme, trigger_for

NAME = "the standing approval of ada"


@pytest.fixture
def weekly(api, smtp, exports):
    exports.put(SALES)
    steps = (sql("q", "SELECT sum(units) AS n FROM sales"), to_acme(body="{{ q.rows[0].n }}"))
    playbook = saved(api, *steps, files=[api.upload("sales.csv", SALES)["id"]])
    when = {"kind": "schedule", "cron": "0 8 * * 1"}
    return trigger_for(api, playbook, **when, sources=exports.sources, standing=bounds())


def test_a_fresh_export_goes_and_an_unchanged_one_waits(api, smtp, weekly):
    assert fired(api, weekly)["status"] == "succeeded"
    assert reason(fired(api, weekly)) == "sales.csv has not changed since the last firing."
    assert len(smtp.messages) == 1


def test_a_stale_export_waits_in_a_review_that_works_as_any(api, smtp, weekly, exports):
    exports.put(SALES, hours_old=30)
    run = fired(api, weekly)
    assert "sales.csv is 30 hours old" in reason(run)
    assert (
        "The standing approval does not cover this." in api.browser.get(f"/runs/{run['id']}").text
    )
    assert approve_as_shown(api, run)["status"] == "succeeded"
    assert api.get("/writes")["items"][0]["approved_by"] == "ada"


def test_a_new_file_warning_waits(api, smtp, weekly, exports):
    exports.put(SALES + "Desk,2026-10-02,some,5.00\n")
    assert "new warning" in reason(fired(api, weekly))
    assert smtp.messages == []


def test_a_kill_before_the_approval_leaves_no_run_without_it(api, smtp):
    trigger = approved(api, to_acme())
    with patch.object(adoption, "adopt", side_effect=Crash), pytest.raises(Crash):
        fired(api, trigger)
    assert not Run.objects.unfinished().exists()
    Firing.objects.update(not_before=None)
    starting.start(Firing.objects.get().pk)
    work()
    assert len(smtp.messages) == 1


def test_the_trace_names_it_and_its_giver_and_credits_no_click(api, smtp):
    trigger = approved(api, to_acme())
    events = api.events(fired(api, trigger))
    named = {"standing": trigger["standing"]["id"], "giver": "ada"}
    [answered] = [each["data"] for each in events if each["kind"] == "decision.answered"]
    [used] = [each["data"] for each in events if each["kind"] == "standing.used"]
    assert answered.items() >= {"via": "standing", **named}.items()
    assert used == {"call": Call.objects.get(is_write=True).pk, **named}
    opened = [each["kind"] for each in events].index("decision.answered")
    assert {each["actor"] for each in events[opened:]} == {None}


def test_the_ledger_exports_and_pages_name_it(api, smtp):
    run = fired(api, approved(api, to_acme()))
    [write] = api.get("/writes")["items"]
    assert write["approved_by"] == NAME
    assert write["approved_via"] == "standing"
    assert api.get(f"/runs/{run['id']}/export")["decisions"][0]["answered_via"] == "standing"
    call, decision = Call.objects.get(is_write=True), Decision.objects.get(run=run["id"])
    ends = ("", "/report", "/trace", f"/trace/calls/{call.pk}", f"/trace/decisions/{decision.pk}")
    for path in ("/writes", *(f"/runs/{run['id']}{end}" for end in ends)):
        assert NAME in api.browser.get(path).text, path
