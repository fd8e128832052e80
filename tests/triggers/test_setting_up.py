import pytest

from plans.models import Notice, Run, Trigger, User
from tests.support.engine import approve
from tests.support.plans import calc
from tests.support.triggers import add_trigger, change, fire, import_playbook, tick
from tests.triggers.conftest import TABLE, TOTAL


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ({"cron": None}, "five fields"),
        ({"cron": "* * * * * *"}, "five fields"),
        ({"cron": "0 25 * * *"}, "bad hour"),
        ({"cron": "0 8 30 2 *"}, "bad day-of-month"),
        ({"cron": "0 8 * * ²L"}, "bad day-of-week"),
        ({"kind": "webhook"}, "Only a schedule"),
        ({"kind": "folder", "cron": None}, "needs a source with a folder"),
        ({"time_zone": "Europe/Berln"}, "Did you mean `Europe/Berlin`?"),
        ({"time_zone": "+01:00"}, "no time zone"),
        ({"inputs": {"dya": "2027-01-01"}}, "no input `dya`"),
        ({"inputs": {"day": "soon"}}, "must be of type date"),
        ({"inputs": {"day": "{{ tomorrow }}"}}, "The input `day`"),
        ({"sources": {"documents": "x"}}, "needs a `folder`"),
        ({"sources": {"documents": {"folder": "/tmp"}}}, "PLANROOM_WATCH_DIRS"),
        ({"sources": {"documents": {"folder": "a", "max_age_hours": 0}}}, "`max_age_hours`"),
        ({"sources": {"documents": {"connection": "crm", "path": "a"}}}, "no API connection `crm`"),
    ],
)
def test_what_cannot_run_is_refused_with_its_cause(api, playbook, body, cause):
    body = {"kind": "schedule", "cron": "0 8 * * 1"} | body
    refused = api.post(f"/playbooks/{playbook['id']}/triggers", **body)
    assert refused.code == 422
    assert cause in refused["detail"]
    assert not Trigger.objects.exists()


def test_a_schedule_needs_a_source_for_each_table(api, report):
    refused = api.post(f"/playbooks/{report['id']}/triggers", kind="schedule", cron="0 8 * * 1")
    assert refused["detail"] == "The table `sales` needs a file."


def test_only_an_edit_of_what_or_when_is_a_new_revision(api, playbook):
    trigger = add_trigger(api, playbook)
    assert change(api, trigger, paused=True)["revision"] == 1
    assert change(api, trigger, paused=False, cron="0  8 * * 1")["revision"] == 1
    assert change(api, trigger, inputs={"day": "{{ today }}"})["revision"] == 2
    assert change(api, trigger, cron="0 8 * * 9").code == 422
    assert api.get("/triggers")["items"][0]["cron"] == "0 8 * * 1"


def test_firing_by_hand_gives_the_run_even_while_paused(api, playbook):
    trigger = add_trigger(api, playbook, paused=True)
    run = fire(api, trigger, inputs={"day": "2027-02-02"})
    assert run.code == 201
    assert run["status"] == "review"
    assert run["trigger_id"] == trigger["id"]
    assert run["inputs"] == {"day": "2027-02-02"}
    [fired] = [each for each in api.events(run) if each["kind"] == "run.fired"]
    assert fired["data"]["trigger_id"] == trigger["id"]


def test_a_deleted_trigger_fires_no_more_and_its_run_goes_on(api, playbook, at):
    trigger = add_trigger(api, playbook)
    run = fire(api, trigger)
    assert api.send("DELETE", f"/triggers/{trigger['id']}").code == 204
    at("2027-01-04 08:00")
    tick()
    assert Run.objects.count() == 1
    assert api.get(f"/triggers/{trigger['id']}").code == 404
    assert approve(api, run)["status"] == "succeeded"


def test_fired_runs_and_a_persons_own_do_not_crowd_each_other_out(api, playbook, settings):
    settings.PLANROOM_MAX_OPEN_RUNS = 1
    assert fire(api, add_trigger(api, playbook))["status"] == "review"
    assert api.start(calc("sum"))["status"] == "review"
    assert fire(api, add_trigger(api, playbook))["status"] == "review"


@pytest.mark.parametrize(
    ("mishap", "reason"),
    [
        ("deactivated", "has been deactivated"),
        ("auditor", "may no longer run"),
        ("unshared", "may no longer run"),
        ("deleted", "playbook has been deleted"),
        ("inputs", "version 2 of its playbook. The plan has no input `day`"),
        ("tables", "The table `sales` needs a file"),
    ],
)
def test_a_trigger_that_can_no_longer_run_pauses_and_says_why(
    api, playbook, person, at, mishap, reason
):
    bob, path = person("bob"), f"/playbooks/{playbook['id']}"
    api.post(f"{path}/shares", username="bob", access="review")
    add_trigger(bob, playbook, inputs={"day": "{{ today }}"})
    inputs = playbook["plan"]["inputs"]
    {
        "deactivated": lambda: User.objects.filter(username="bob").update(is_active=False),
        "auditor": lambda: User.objects.filter(username="bob").update(is_auditor=True),
        "unshared": lambda: api.post(f"{path}/shares", username="bob", access="view"),
        "deleted": lambda: api.send("DELETE", path),
        "inputs": lambda: import_playbook(api, calc("sum")),
        "tables": lambda: import_playbook(api, TOTAL, tables=[TABLE], inputs=inputs),
    }[mishap]()
    tick()
    assert reason in Trigger.objects.get(paused=True).pause_reason
    at("2027-01-04 08:00")
    tick()
    assert not Run.objects.exists()
    assert Notice.objects.get().cause == "trigger_paused"


def test_it_resumes_only_once_it_fits_and_then_runs_the_latest_version(api, playbook):
    trigger = add_trigger(api, playbook, inputs={"day": "{{ today }}"})
    import_playbook(api, calc("sum"), answer="New.")
    tick()
    assert change(api, trigger, paused=False).code == 422
    assert change(api, trigger, paused=False, inputs={})["pause_reason"] is None
    assert approve(api, fire(api, trigger))["answer"] == "New."
