"""A trigger's page, the list of all, and what runs say of triggers."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from plans.models import Firing, Trigger
from tests.support.engine import approve, run_plan, settle
from tests.support.forms import HtmlForm, text_of
from tests.support.model_server import says
from tests.support.plans import calc
from tests.support.triggers import add_trigger, drop, fire, tick
from tests.triggers.conftest import export


def press(page, trigger, button):
    return page.post(f"/triggers/{trigger['id']}/{button}", follow=True)


def test_a_trigger_is_paused_resumed_and_deleted(api, page, playbook):
    trigger = add_trigger(api, playbook)
    assert "Resume" in text_of(press(page, trigger, "pause"))
    assert Trigger.objects.get().paused
    press(page, trigger, "resume")
    assert not Trigger.objects.get().paused
    assert "None yet" in text_of(press(page, trigger, "delete"))


def test_missed_firings_are_listed_in_pages_with_their_reason(api, page, playbook, at):
    trigger = add_trigger(api, playbook, cron="0 * * * *")
    at("2027-01-03 08:30")
    tick()
    first, second = (text_of(page.get(f"/triggers/{trigger['id']}?page={n}")) for n in (1, 2))
    assert "Sun 3 Jan 2027, 08:00 Waiting for your review" in first
    assert "Sun 3 Jan 2027, 07:00 Missed Planroom was not running" in first
    assert "Fri 1 Jan 2027, 13:00 Missed" in second


def test_a_miss_needs_attention_after_a_later_run_until_it_is_dismissed(api, page, playbook, at):
    add_trigger(api, playbook, time_zone="UTC")
    at("2027-01-11 08:30")
    tick()
    approve(api, api.get(f"/runs/{Firing.objects.get(state='started').run_id}"))
    assert "The firing of Mon 4 Jan 2027, 08:00 had no run." in text_of(page.get("/triggers"))
    api.post("/notices/dismiss", ids=[each["id"] for each in api.get("/notices")["items"]])
    assert "1 of 1 needs attention" not in text_of(page.get("/triggers"))


def test_a_fired_run_says_what_started_it_and_for_when(api, page, playbook, at):
    trigger = add_trigger(api, playbook, time_zone="Europe/Berlin")
    at("2027-01-04 07:00")
    tick()
    for end in ("", "/report"):
        said = text_of(page.get(f"/runs/{Firing.objects.get().run_id}{end}"))
        assert "a schedule trigger, for Monday 4 January 2027, 08:00, Europe/Berlin." in said
    assert f"/triggers/{trigger['id']}" in page.get(f"/runs/{Firing.objects.get().run_id}").text
    assert "By a schedule trigger" in text_of(page.get("/runs"))


def test_run_now_opens_a_review_that_begins_with_the_doubts(api, page, report, folder):
    drop(folder, "<b>sales.csv", export(1), hours_old=50)
    sources = {"sales": {"folder": "exports", "max_age_hours": 24}}
    review = press(page, add_trigger(api, report, sources=sources), "fire")
    assert "Look at this before you approve <b>sales.csv is 50 hours old" in text_of(review)
    assert "1 run waits for a person. <b>sales.csv is 50" in text_of(page.get("/triggers"))


def test_a_colleague_sees_the_trigger_but_no_way_into_its_runs(api, playbook, person):
    kim, trigger = person("kim"), add_trigger(api, playbook)
    api.post(f"/playbooks/{playbook['id']}/shares", username="kim", access="review")
    run = fire(api, trigger)
    for path in ("/triggers", f"/triggers/{trigger['id']}"):
        shown = kim.browser.get(path)
        assert "Waiting for a person" in shown.text
        assert run["id"] not in shown.text
    assert "Weekly" not in person("lee").browser.get("/triggers").text


def test_the_list_takes_as_many_queries_for_more_triggers(api, page, playbook):
    def queries():
        fire(api, add_trigger(api, playbook))
        with CaptureQueriesContext(connection) as made:
            page.get("/triggers")
        return len(made)

    assert len({queries() for _ in range(3)}) == 1


def test_what_needs_attention_is_listed_first(api, page, playbook):
    add_trigger(api, playbook)
    stopped = add_trigger(api, playbook, "webhook")
    Trigger.objects.filter(pk=stopped["id"]).update(paused=True, pause_reason="It was restored.")
    listed = text_of(page.get("/triggers"))
    assert "1 of 2 needs attention" in listed
    assert listed.index("It was restored.") < listed.index("Mondays at 08:00")


SCHEDULE = {
    "schedule": {"cron": "30 7 * * 5", "time_zone": "Asia/Tokyo"},
    "answer": "{{ sum.value }}",
}


@pytest.fixture
def asked(api, models):
    models.script("strong", says({"steps": [calc("sum")], **SCHEDULE}))
    return approve(api, settle(api, api.post("/runs", goal="Add it up on Fridays")))


def test_a_run_has_not_fallen_short_for_its_schedule(asked, page):
    assert asked["fell_short"] is False
    assert "Fridays at 07:30, Asia/Tokyo" in text_of(page.get(f"/runs/{asked['id']}"))


def test_the_offer_leads_to_a_trigger_with_nothing_typed(asked, api, page):
    offer = f"/runs/{asked['id']}/save?then=schedule"
    assert offer in page.get(f"/runs/{asked['id']}").text
    saved = HtmlForm(page.get(offer)).submit(page)
    assert saved["Location"] in page.get(f"/runs/{asked['id']}").text
    HtmlForm(page.get(saved["Location"])).submit(page)
    trigger = Trigger.objects.get()
    assert trigger.in_words() == "Fridays at 07:30, Asia/Tokyo"
    assert "Its playbook has a schedule" in page.get(f"/runs/{asked['id']}").text
    fired = approve(api, fire(api, {"id": trigger.pk}))
    assert "schedule-offer" not in page.get(f"/runs/{fired['id']}").text


def test_the_offered_name_never_replaces_another_playbook(asked, api, page):
    api.post("/playbooks", run_id=run_plan(api, calc("other"))["id"], name="Add it up on Fridays")
    form = HtmlForm(page.get(f"/runs/{asked['id']}/save?then=schedule"))
    assert form.fields["name"] == "Add it up on Fridays (2)"


def test_a_planners_bad_cron_line_is_left_for_the_form(api, page):
    run = run_plan(api, calc("sum"), document={"schedule": {"cron": "weekly"}})
    assert "Set up the schedule" in page.get(f"/runs/{run['id']}").text
    saved = HtmlForm(page.get(f"/runs/{run['id']}/save?then=schedule")).submit(page)
    assert "It needs five fields" in page.get(saved["Location"]).text
