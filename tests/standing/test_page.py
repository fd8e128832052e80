"""The page on which a standing approval is given."""

import pytest

from plans.actions import rehearsals
from plans.models import Firing, Rehearsal, Run, StandingApproval
from tests.support.engine import approve_as_shown, previewed, work
from tests.support.model_server import says
from tests.support.plans import SALES, agent, mail, pay, sql
from tests.support.standing import (
    approved,
    bounds,
    fired,
    mails_to,
    saved,
    to_acme,
    trigger_for,
)
from tests.support.triggers import change

TWO = ["a@acme.com", "b@acme.com"]
PRODUCTS = sql("q", "SELECT DISTINCT product FROM sales ORDER BY 1")
EACH = mail(to=["{{ item.product }}@acme.com"], for_each="q.rows")


def url(trigger, end=""):
    return f"/triggers/{trigger['id']}/standing{end}"


def opened(api, trigger, **fields):
    assert api.browser.post(url(trigger, "/preview"), fields).status_code == 302
    work()
    return api.browser.get(url(trigger))


def filled(page, **fields):
    initial = {name: value for name, value in page.context["form"].initial.items() if value}
    return {"mark": page.context["page"].mark(), **initial, **fields}


@pytest.fixture
def trigger(api, smtp):
    return trigger_for(api, saved(api, mails_to(TWO)))


def test_it_previews_without_sending_and_proposes_tight_bounds(api, smtp, trigger):
    page = opened(api, trigger)
    assert "Sends 2 emails" in page.text
    assert "May send up to 2 emails a run, to a@acme.com and b@acme.com only, until" in page.text
    assert "The previewed changes are within these bounds." in page.text
    assert smtp.messages == []
    assert not Firing.objects.exists()


def test_what_it_proposes_lets_a_firing_go(api, smtp, team_tools):
    trigger = trigger_for(api, saved(api, mails_to(TWO), pay()))
    assert api.browser.post(url(trigger), filled(opened(api, trigger))).status_code == 302
    assert not Run.objects.unfinished().exists()
    assert fired(api, trigger)["status"] == "succeeded"


def test_it_says_that_a_repeat_of_a_run_by_hand_will_pass(api, smtp, trigger):
    assert "for 24 hours only" not in opened(api, trigger).text
    approve_as_shown(api, previewed(api, mails_to(TWO), document={"answer": "Done."}))
    page = opened(api, trigger)
    assert "It covers no repeat." in page.text
    assert "for 24 hours only" in page.text


def test_opening_it_makes_nothing(api, trigger):
    assert "Preview a firing" in api.browser.get(url(trigger)).text
    assert not Rehearsal.objects.exists()


def test_its_run_is_in_no_list_and_cannot_be_approved(api, smtp, trigger):
    opened(api, trigger)
    run_id = str(Rehearsal.objects.get().run_id)
    for path in ("/inbox", "/runs", f"/playbooks/{trigger['playbook_id']}"):
        assert run_id not in api.browser.get(path).text
    assert api.decide(api.get(f"/runs/{run_id}"), "approve").code == 409
    assert api.browser.get(f"/runs/{run_id}").url == url(trigger)


def test_an_old_preview_is_closed(api, trigger):
    opened(api, trigger)
    run = Rehearsal.objects.get().run
    Run.objects.filter(pk=run.pk).update(created_at=run.created_at - rehearsals.LIFETIME)
    rehearsals.close_old()
    assert not Run.objects.unfinished().exists()


@pytest.mark.parametrize(
    ("fields", "said"),
    [
        ({"recipients": "@acme.com", "max_writes": 3}, "up to 3 emails a run, to @acme.com only"),
        ({"max_writes": 1}, "It allows 1 write a run, and this would bring the run to 2."),
        ({"recipients": "a@acme.com"}, "It does not allow mail to b@acme.com."),
        ({"recipients": "<b>acme"}, "“&lt;b&gt;acme” is neither one address nor a domain"),
    ],
)
def test_it_says_the_bounds_as_they_are_typed(api, trigger, fields, said):
    typed = filled(opened(api, trigger), **fields)
    assert said in api.browser.post(url(trigger, "/fit"), typed).text


def test_bad_bounds_are_refused_on_the_form(api, trigger):
    refused = api.browser.post(url(trigger), filled(opened(api, trigger), until="2020-01-01"))
    assert refused.status_code == 422
    assert refused.context["form"].errors == {"until": ["That day has passed."]}


@pytest.mark.parametrize("what", ["playbook", "trigger", "server", "approval", "preview"])
def test_a_stale_page_is_refused(api, smtp, settings, trigger, what):
    typed = filled(opened(api, trigger))
    if what == "playbook":
        saved(api, to_acme())
    elif what == "trigger":
        change(api, trigger, time_zone="Asia/Tokyo")
    elif what == "server":
        settings.EMAIL_URL = smtp.url.replace("127.0.0.1", "localhost")
    elif what == "approval":
        change(api, trigger, standing=bounds())
    else:
        opened(api, trigger)
    assert api.browser.post(url(trigger), typed).status_code == 409
    assert not StandingApproval.objects.filter(given_via="page").exists()


def test_withdrawing_is_one_click(api, smtp):
    trigger = approved(api, to_acme())
    assert url(trigger, "/withdraw") in api.browser.get(f"/triggers/{trigger['id']}").text
    api.browser.post(url(trigger, "/withdraw"))
    assert api.get(f"/triggers/{trigger['id']}")["standing"] is None
    assert fired(api, trigger)["status"] == "review"


def test_the_triggers_page_says_why_it_lapsed(api, smtp):
    trigger = approved(api, to_acme())
    saved(api, to_acme(body="Other words."))
    assert "has changed since version 1" in api.browser.get(f"/triggers/{trigger['id']}").text
    assert "Its standing approval has lapsed." in api.browser.get("/triggers").text


def test_it_names_the_steps_that_will_always_ask(api, smtp):
    page = opened(api, trigger_for(api, saved(api, to_acme("note", confirm=True))))
    assert "Here: Note." in page.text
    assert "“Note” would wait for a person. This step is set to ask first." in page.text


def test_a_full_preview_shows_what_a_model_would_write(api, smtp, models):
    models.always("cheap", says("Good morning."))
    trigger = trigger_for(api, saved(api, agent("words"), to_acme(body="{{ words.text }}")))
    page = opened(api, trigger)
    assert "May send up to 1 email a run, to mail@acme.com only" in page.text
    assert models.requests == []
    assert "Good morning." in opened(api, trigger, full="yes").text


def test_a_webhook_is_previewed_on_the_playbooks_own_files(api, smtp):
    playbook = saved(api, PRODUCTS, EACH, files=[api.upload("sales.csv", SALES)["id"]])
    page = opened(api, trigger_for(api, playbook))
    assert "Sends 3 emails" in page.text
    assert "Files of an earlier run stand in" in page.text
    assert "can give a run other inputs and files" in page.text


def test_it_shows_each_step_and_offers_no_edit(api):
    query = sql("q", "SELECT product FROM sales WHERE units > 5")
    playbook = saved(api, query, files=[api.upload("sales.csv", SALES)["id"]])
    page = opened(api, trigger_for(api, playbook))
    assert "Keeps rows where" in page.text
    assert "/runs/" not in page.text


def test_under_the_rule_a_colleague_previews_the_source_and_gives_it(
    api, person, smtp, exports, second_person
):
    bob = person("bob")
    exports.put(SALES.replace("Desk", "Sofa"))
    playbook = saved(api, PRODUCTS, EACH, files=[api.upload("sales.csv", SALES)["id"]])
    api.post(f"/playbooks/{playbook['id']}/shares", username="bob", access="review")
    trigger = trigger_for(api, playbook, kind="schedule", cron="0 8 * * 1", sources=exports.sources)
    second_person()
    own = opened(api, trigger)
    assert "bob can give it." in own.text
    assert api.browser.post(url(trigger), filled(own)).status_code == 403
    page = opened(bob, trigger)
    assert "Sofa@acme.com" in page.text
    assert bob.browser.post(url(trigger), filled(page)).status_code == 302
    assert fired(api, trigger)["status"] == "succeeded"
