"""Who can ask, whom, about what and how often."""

import json
import re

import pytest
from django.core import serializers

from plans.actions.outside import asking
from plans.chores.notices.delivery import send_mail
from plans.models import AdminEntry, Delivery, Event, Notice, OutsideRequest, Policy
from tests.support.engine import previewed, settle
from tests.support.mail_server import body_of
from tests.support.outside import (
    KIM,
    ask_outside,
    at_a_call,
    in_review,
    link_in,
    press_approve,
    reminder_steps,
    requests_of,
    words,
)
from tests.support.plans import ask, calc


def test_it_is_off_until_an_admin_lists_somebody(api, page):
    Policy.objects.all().delete()
    run = in_review(api)
    refused = api.post(requests_of(run), email=KIM)
    assert refused.code == 403
    assert "until an admin lists" in refused["detail"]
    assert "Ask somebody outside" not in page.get(f"/runs/{run['id']}").text


def test_an_admin_keeps_the_list_in_settings(admin_page):
    rules = {"budget_usd": 5, "budget_tokens": 9}
    refused = admin_page.post("/settings/rules", rules | {"outside_addresses": "acme.com"})
    assert "neither an address nor a domain" in refused.text
    admin_page.post("/settings/rules", rules | {"outside_addresses": "Jo@Acme.com, @b.org"})
    assert Policy.in_force().outside_addresses == "jo@acme.com\n@b.org"
    assert AdminEntry.objects.filter(text__contains="jo@acme.com").exists()


def test_only_listed_addresses_and_domains_can_be_asked(api):
    expected = {
        " Kim@ACME.com ": 201,
        "anybody@partner.com": 201,
        "jo@acme.com": 403,
        "jo@mail.partner.com": 403,
        "jo@notpartner.com": 403,
        "jo@other.com, jo@partner.com": 422,
        "jo%other.com@partner.com": 422,
        "jo@partner.com\nBcc: jo@other.com": 422,
        "@partner.com": 422,
    }
    path = requests_of(in_review(api))
    assert {email: api.post(path, email=email).code for email in expected} == expected


def test_a_question_cannot_be_sent_out(api):
    assert api.post(requests_of(at_a_call(api, ask())), email=KIM).code == 422


def test_a_plan_cannot_be_sent_out_until_its_changes_are_known(api):
    refused = api.post(requests_of(api.start(*reminder_steps())), email=KIM)
    assert refused.code == 409
    assert "still running" in refused["detail"]


def test_a_plan_with_errors_cannot_be_sent_out(api):
    refused = api.post(requests_of(previewed(api, calc("a", "1 +"))), email=KIM)
    assert "has errors" in refused["detail"]


def test_the_asker_first_sees_the_very_page(api, page, phone, smtp):
    run = in_review(api)
    assert requests_of(run) in page.get(f"/runs/{run['id']}").text
    first = page.get(requests_of(run)).text
    assert not OutsideRequest.objects.exists()
    seen = re.search(r'name="seen" value="(\w+)"', first)[1]
    assert page.post(requests_of(run), {"email": KIM, "seen": seen}).status_code == 302
    send_mail()
    shown = re.compile(r'<div id="shown".*Neither answer can be taken back', re.DOTALL)
    assert shown.search(phone.get(link_in(smtp.messages[0])).text)[0] == shown.search(first)[0]


def test_nothing_is_sent_if_it_has_changed_since_the_asker_looked(api, ada, page):
    run = previewed(api, calc("a", "x", {"x": "{{ len(me.name) }}"}))
    seen = re.search(r'name="seen" value="(\w+)"', page.get(requests_of(run)).text)[1]
    ada.name = "Ada King"
    ada.save()
    page.post(f"/runs/{run['id']}/preview")
    settle(api, run)
    assert "has changed" in page.post(requests_of(run), {"email": KIM, "seen": seen}).text
    assert api.post(requests_of(run), email=KIM, preview=run["preview"]["id"]).code == 409
    assert not OutsideRequest.objects.exists()


def test_the_mail_holds_one_link_and_nothing_of_the_run(api, smtp):
    api.post(requests_of(in_review(api)), email=KIM)
    send_mail()
    [message] = smtp.messages
    assert message["To"] == KIM
    assert re.findall(r"https?://\S+", body_of(message)) == [
        f"https://planroom.example.com{link_in(message)}"
    ]
    assert not re.search("debts|owe |p0@", message["Subject"] + body_of(message))


def test_the_token_is_nowhere_that_the_asker_can_read(api, page, phone, smtp):
    run = in_review(api)
    reply = api.post(requests_of(run), email=KIM)
    tables = (OutsideRequest, Notice, Delivery, Event)
    stored = [serializers.serialize("json", each.objects.all()) for each in tables]
    send_mail()
    link = link_in(smtp.messages[0])
    press_approve(phone, link)
    replies = [reply, api.get(requests_of(run)), api.get(f"/runs/{run['id']}/export")]
    pages = [page.get(path).text for path in (f"/runs/{run['id']}", "/inbox")]
    assert link.rpartition("/")[2] not in json.dumps([stored, replies, pages], default=str)
    assert not Delivery.objects.exclude(encrypted_letter="").exists()


def test_without_a_mail_server_the_asker_is_told_at_once(api, page, settings):
    run = previewed(api, calc("a"))
    settings.EMAIL_URL = ""
    assert "No mail server" in page.get(requests_of(run)).text
    assert "No mail server" in api.post(requests_of(run), email=KIM)["detail"]
    assert not OutsideRequest.objects.exists()


def test_a_mail_that_is_refused_is_shown_to_the_asker(api, page, smtp):
    run = in_review(api)
    smtp.refuse.add(KIM)
    api.post(requests_of(run), email=KIM)
    send_mail()
    assert api.get(requests_of(run))["items"][0]["mail"] == "failed"
    assert "The mail could not be sent" in page.get(f"/runs/{run['id']}").text


@pytest.mark.parametrize("host", ["127.0.0.1:8000", "localhost", "[::1]:8000", "0.0.0.0"])
def test_a_loopback_address_is_warned_of(settings, host):
    settings.SITE_ADDRESS = f"http://{host}"
    assert "cannot open it" in asking.address_warning()


def test_the_warning_reaches_the_asker(api, page, settings):
    run = in_review(api)
    assert api.post(requests_of(run), email=KIM)["warning"] is None
    settings.SITE_ADDRESS = "http://127.0.0.1:8000"
    assert "cannot open it" in page.get(requests_of(run)).text
    assert "cannot open it" in api.post(requests_of(run), email="jo@partner.com")["warning"]


def test_a_pending_request_is_listed_and_can_be_withdrawn(api, page, phone, smtp):
    run = in_review(api)
    link = ask_outside(api, run, smtp)
    assert f"Waiting {KIM}" in words(page.get(f"/runs/{run['id']}"))
    [sent] = api.get(requests_of(run))["items"]
    assert f"Withdrawn {KIM}" in words(page.post(f"{requests_of(run)}/{sent['id']}/withdraw"))
    assert "was withdrawn" in phone.get(link).text
    assert api.send("DELETE", f"{requests_of(run)}/{sent['id']}").code == 409
    assert api.events(run)[-1]["kind"] == "decision.request_withdrawn"


def test_a_request_that_is_withdrawn_at_once_is_not_mailed(api, smtp):
    path = requests_of(in_review(api))
    assert api.send("DELETE", f"{path}/{api.post(path, email=KIM)['id']}").code == 204
    send_mail()
    assert smtp.messages == []


def test_one_address_has_one_link_at_a_time(api):
    path = requests_of(in_review(api))
    assert [api.post(path, email=KIM).code for _ in range(2)] == [201, 409]


@pytest.mark.parametrize("limit", ["MOST_FOR_A_DECISION", "MOST_IN_A_DAY"])
def test_requests_are_limited_and_withdrawn_ones_count(api, monkeypatch, limit):
    monkeypatch.setattr(asking, limit, 1)
    path = requests_of(in_review(api))
    api.send("DELETE", f"{path}/{api.post(path, email=KIM)['id']}")
    assert api.post(path, email=KIM).code == 429
