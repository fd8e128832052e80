"""Each way in which a link stops working, and the second-person rule."""

import logging
import threading
from datetime import timedelta

import pytest
from django.db import connection
from django.test import Client
from django.utils import timezone

from agentsite import logs
from plans.actions import people, rules
from plans.engine.review import plan as plan_review
from plans.models import Decision, OutsideRequest, Policy
from tests.support.engine import in_full, previewed, settle
from tests.support.model_server import says
from tests.support.outside import (
    KIM,
    ask_outside,
    in_review,
    press_approve,
    recipients,
    reminder_steps,
    requests_of,
    words,
)
from tests.support.plans import agent, calc, mail

APPROVAL = {"action": "approve", "tick": ["remind:0", "mail"]}


def assert_dead(phone, link, why, status=410):
    answered = Decision.objects.filter(status="answered").count()
    for response in (phone.get(link), phone.post(link, APPROVAL)):
        assert response.status_code == status
        assert why in words(response)
        for private in ("Ada", "ada", "debts", "@", "<a "):
            assert private not in response.text
    assert Decision.objects.filter(status="answered").count() == answered


def test_an_unknown_link(phone):
    assert_dead(phone, "/outside/nothing", "not known", 404)


def test_a_link_lasts_three_days(api, phone, smtp):
    link = ask_outside(api, in_review(api), smtp)
    sent = OutsideRequest.objects.get()
    assert round((sent.expires_at - sent.created_at) / timedelta(hours=1)) == 72
    OutsideRequest.objects.update(expires_at=timezone.now())
    assert_dead(phone, link, "has expired")


def test_a_link_works_once_and_ends_the_others(api, phone, smtp):
    run = in_review(api)
    hers, his = (ask_outside(api, run, smtp, each) for each in (KIM, "jo@partner.com"))
    press_approve(phone, hers)
    assert_dead(phone, hers, "is recorded")
    assert_dead(phone, his, "Somebody else has answered")
    assert [each["status"] for each in api.get(requests_of(run))["items"]] == ["answered", "closed"]
    assert f"by a link sent to {KIM}" in api.decide(run, "reject")["detail"]


def test_an_edit_ends_a_link(api, phone, smtp):
    run = in_review(api)
    link = ask_outside(api, run, smtp)
    settle(api, api.edit(run, {"steps": [*reminder_steps(), mail()]}))
    assert_dead(phone, link, "has changed")


def test_a_stale_preview_ends_a_link_and_the_next_is_not_revealed(api, ada, page, phone, smtp):
    run = previewed(api, mail(body="{{ me.name }}"))
    link = ask_outside(api, run, smtp)
    ada.name = "Ada King"
    ada.save()
    assert_dead(phone, link, "out of date")
    assert "Ask again" in page.get(f"/runs/{run['id']}").text
    page.post(f"/runs/{run['id']}/preview")
    settle(api, run)
    assert_dead(phone, link, "out of date")
    assert "Ada King" in phone.get(ask_outside(api, run, smtp)).text


def test_a_full_preview_does_not_reveal_more_through_an_earlier_link(api, phone, smtp, models):
    models.script("cheap", says("Newly known."))
    run = previewed(api, agent("words"), mail(body="{{ words.text }}"))
    link = ask_outside(api, run, smtp)
    assert in_full(api, run)["preview"]["writes"]
    assert_dead(phone, link, "has changed")


def test_a_link_dies_for_good_when_its_address_leaves_the_list(api, person, phone, smtp):
    admin = person("root", is_superuser=True).user
    link = ask_outside(api, in_review(api), smtp)
    rules.change_policy(admin, outside_addresses="@partner.com")
    rules.change_policy(admin, outside_addresses=KIM)
    assert_dead(phone, link, "no longer valid")


@pytest.mark.parametrize("loss", ["share", "role", "account"])
def test_a_link_dies_for_good_when_its_asker_loses_access(api, person, phone, smtp, loss):
    admin, bob, run = person("root", is_superuser=True).user, person("bob"), in_review(api)
    shares = f"/runs/{run['id']}/shares"
    api.post(shares, username="bob", access="review")
    link = ask_outside(bob, run, smtp)
    if loss == "share":
        api.post(shares, username="bob", access="view")
        api.post(shares, username="bob", access="review")
    elif loss == "role":
        people.change_role(admin, bob.user.pk, "auditor", "member")
        people.change_role(admin, bob.user.pk, "member", "auditor")
    else:
        people.deactivate(admin, bob.user.pk)
        people.reactivate(admin, bob.user.pk, "member")
    assert_dead(phone, link, "no longer valid")


def test_a_link_goes_with_its_run(api, person, phone, smtp):
    run = in_review(api)
    link = ask_outside(api, run, smtp)
    api.post(f"/runs/{run['id']}/cancel")
    assert_dead(phone, link, "ended")
    assert person("root", is_superuser=True).send("DELETE", f"/runs/{run['id']}").code == 204
    assert_dead(phone, link, "not known", 404)


def test_a_link_that_is_withdrawn_while_she_answers_approves_nothing(api, phone, smtp, monkeypatch):
    run = in_review(api)
    link = ask_outside(api, run, smtp)
    check = plan_review.revisions.require_approvable

    def withdraw_meanwhile(*arguments):
        api.send("DELETE", f"{requests_of(run)}/{OutsideRequest.objects.get().pk}")
        check(*arguments)

    monkeypatch.setattr(plan_review.revisions, "require_approvable", withdraw_meanwhile)
    assert "was withdrawn" in phone.post(link, APPROVAL).text
    assert settle(api, run)["status"] == "review"


@pytest.mark.django_db(transaction=True)
def test_two_answers_at_once_give_one(api, smtp, monkeypatch):
    run = in_review(api)
    link = ask_outside(api, run, smtp)
    both_checked, statuses = threading.Barrier(2, timeout=60), []
    monkeypatch.setattr(plan_review.revisions, "require_approvable", lambda *_: both_checked.wait())

    def answer():
        statuses.append(Client().post(link, APPROVAL).status_code)
        connection.close()

    threads = [threading.Thread(target=answer) for _ in range(2)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert sorted(statuses) == [200, 410]
    settle(api, run)
    assert recipients(smtp) == ["p0@example.com"]


@pytest.mark.parametrize("formatter", [logs.Text(), logs.Json()])
def test_a_token_is_kept_out_of_the_log(api, smtp, formatter):
    link = ask_outside(api, previewed(api, calc("a")), smtp)
    record = logging.makeLogRecord(
        {"msg": "Internal Server Error: %s", "args": (f"{link}/0/mail",)}
    )
    assert "Error: /outside/[hidden]/0/mail" in formatter.format(record)


def second_person_with(*entries):
    Policy.objects.update(second_person=True, outside_addresses="\n".join(entries))


def test_a_second_person_must_be_listed_exactly_and_not_be_an_author(api, phone, smtp):
    second_person_with(KIM, "@partner.com", "ada@example.com", "ada+boss@example.com")
    run = in_review(api)
    assert api.decide(run, "approve").code == 403
    refusal = api.post(requests_of(run), email="jo@partner.com")["detail"]
    assert "domain is not enough" in refusal
    for own in ("ada@example.com", "ADA+boss@example.com"):
        assert "wrote or edited" in api.post(requests_of(run), email=own)["detail"]
    press_approve(phone, ask_outside(api, run, smtp))
    assert settle(api, run)["status"] == "succeeded"


def test_the_rule_is_checked_again_when_she_answers(api, ada, phone, smtp):
    run = in_review(api)
    by_domain, exact = (ask_outside(api, run, smtp, each) for each in ("jo@partner.com", KIM))
    second_person_with(KIM, "@partner.com")
    assert_dead(phone, by_domain, "no longer valid")
    assert phone.get(exact).status_code == 200
    ada.email = KIM
    ada.save()
    assert_dead(phone, exact, "no longer valid")


def test_an_author_who_is_signed_in_cannot_approve_by_a_link(api, page, smtp):
    second_person_with(KIM)
    run = in_review(api)
    assert page.post(ask_outside(api, run, smtp), APPROVAL).status_code == 403
    assert settle(api, run)["status"] == "review"
