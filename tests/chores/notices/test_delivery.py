"""The outbox through crashes, rivals, restores and servers that fail."""

import threading
from datetime import timedelta

import pytest
from django.db import connection, transaction
from django.utils import timezone

from plans.chores import CHORES
from plans.chores.notices import delivery
from plans.chores.notices.retention import delete_old_notices
from plans.engine.core import outbox
from plans.engine.workers import process
from plans.models import AdminEntry, Decision, Delivery, Notice, Policy, User
from tests.support.engine import Crash, crash
from tests.support.mail_server import body_of
from tests.support.notices import CHAT_PATH, posts, remind, send_all, send_due, set_up_chat
from tests.support.plans import calc, mail
from tests.support.triggers import fire
from tests.support.waiting import eventually
from tests.support.web_server import HANG_UP, Page


def queue(trigger, key=1):
    outbox.notify(trigger, Notice.Cause.NOT_STARTED, key, f"No row {key} for Initech.")
    Delivery.objects.update(due_at=timezone.now())


def troubles(api):
    return [text for each in api.get("/notices")["items"] for text in each["troubles"]]


def test_a_key_is_told_once(smtp, trigger):
    for _ in range(2):
        queue(trigger)
        send_all()
    assert len(smtp.messages) == 1


def test_a_notice_is_undone_with_its_transaction(trigger):
    with pytest.raises(Crash), transaction.atomic():
        queue(trigger)
        crash()
    assert not Notice.objects.exists()


def test_a_crash_while_sending_loses_nothing(smtp, trigger, monkeypatch):
    queue(trigger)
    with monkeypatch.context() as patch, pytest.raises(Crash):
        patch.setattr(delivery.send_email, "run", lambda *arguments: crash())
        send_due()
    send_due()
    assert smtp.messages == []
    Delivery.objects.update(claimed_until=timezone.now())
    send_due()
    assert len(smtp.messages) == 1


def test_a_slow_send_keeps_its_claim_from_a_second_process(
    transactional_db, smtp, trigger, settings
):
    def send():
        delivery.send_mail()
        connection.close()

    def claim():
        return Delivery.objects.get(channel="mail").claimed_until

    settings.PLANROOM_LEASE_SECONDS = 2
    queue(trigger)
    smtp.confirming.clear()
    first = threading.Thread(target=send)
    first.start()
    eventually(lambda: smtp.messages)
    at_first = claim()
    eventually(lambda: claim() > at_first)
    delivery.send_mail()
    smtp.confirming.set()
    first.join()
    assert len(smtp.messages) == 1
    assert Delivery.objects.get(channel="mail").state == "sent"


def test_a_hung_mail_server_holds_up_neither_chat_nor_chores(
    transactional_db, smtp, chat, trigger, settings
):
    settings.PLANROOM_NOTIFY_SECONDS = 0.05
    smtp.confirming.clear()
    queue(trigger)
    process.start(chores=CHORES)
    try:
        eventually(lambda: smtp.messages)
        outbox.notify(trigger, Notice.Cause.LAPSED, 1)
        eventually(lambda: any("lapsed" in each for each in posts(chat)))
        Notice.objects.filter(cause="lapsed").update(remind_at=timezone.now())
        eventually(lambda: Delivery.objects.filter(is_reminder=True).exists())
        assert len(smtp.messages) == 1
    finally:
        smtp.confirming.set()
        process.stop()


@pytest.mark.parametrize("page", [Page(status=503), Page(status=429), HANG_UP])
def test_each_channel_is_retried_by_itself(api, smtp, chat, trigger, page):
    chat.pages[CHAT_PATH] = page
    queue(trigger)
    send_due()
    send_due()
    assert len(chat.visits) == 1
    assert "being tried again" in troubles(api)[0]
    chat.pages[CHAT_PATH] = "ok"
    send_all()
    send_all()
    assert len(chat.visits) == 2
    assert len(smtp.messages) == 1
    assert troubles(api) == []


def test_pauses_grow_until_it_is_given_up(api, smtp, trigger):
    smtp.data_reply = "451 Try later"
    queue(trigger)
    minutes = []
    while (row := Delivery.objects.get(channel="mail")).state == "pending":
        minutes.append(round((row.due_at - timezone.now()).total_seconds() / 60))
        send_all()
    assert minutes[:5] == [0, 4, 16, 60, 60]
    assert 23 * 60 < sum(minutes) <= 24 * 60
    assert troubles(api)[0].startswith("Not delivered by mail.")


def test_a_mail_that_may_have_gone_is_shown_and_not_repeated(api, smtp, trigger):
    smtp.hang_up_after_accepting = True
    queue(trigger)
    send_all()
    send_all()
    assert len(smtp.messages) == 1
    assert "may have been sent" in troubles(api)[0]


def test_a_refusal_is_shown_to_the_owner_and_admins(api, admin, person, site, trigger, caplog):
    set_up_chat(admin, site, "?optional=yes&retry=2")
    site.pages[CHAT_PATH] = Page(f"No hook {CHAT_PATH}", 404)
    queue(trigger)
    send_all()
    send_all()
    assert len(site.visits) == 1
    assert "status 404" in troubles(api)[0]
    page = admin.browser.get("/inbox").text
    assert "status 404" in page
    assert "Initech" not in page
    assert "s3cret" not in page + caplog.text
    assert person("bob").get("/notices")["items"] == []


def test_an_admin_sees_nothing_of_a_notice_that_got_through(admin, trigger):
    queue(trigger)
    send_all()
    assert "could not start" not in admin.browser.get("/inbox").text


@pytest.mark.parametrize("missing", ["mail server", "email address"])
def test_without_mail_the_inbox_has_the_notice(api, admin, trigger, settings, missing):
    if missing == "mail server":
        settings.EMAIL_URL = ""
    else:
        User.objects.update(email="")
    queue(trigger)
    send_all()
    assert missing in troubles(api)[0]
    assert "A run could not start" in admin.browser.get("/inbox").text


def test_a_notice_is_dismissed_for_one_person_with_those_before_it(api, admin, trigger, settings):
    settings.EMAIL_URL = ""
    for key in range(3):
        queue(trigger, key)
    send_all()
    second = Notice.objects.all()[1].pk
    admin.browser.post("/inbox/dismiss", {"notice": [Notice.objects.last().pk, "x", "9" * 30]})
    assert "could not start" not in admin.browser.get("/inbox").text
    assert api.post("/notices/dismiss", ids=[second]).code == 204
    assert api.get("/notices")["items"][0]["count"] == 1


@pytest.mark.parametrize("fate", ["sent", "refused", "closed"])
def test_a_letter_is_never_stored_in_the_clear_and_is_erased(api, ada, smtp, fate):
    run = api.start(calc("a"))
    letter = {"to": "kim@acme.com", "subject": "Please look", "body": "Open /ask/s3cret"}
    outbox.send_letter(1, ada, Decision.objects.get(), **letter)
    assert "s3cret" not in str([*Delivery.objects.values(), *Notice.objects.values()])
    if fate == "refused":
        smtp.refuse.add("kim@acme.com")
    elif fate == "closed":
        api.decide(run, "reject")
    send_due()
    assert list(map(body_of, smtp.messages)) == (["Open /ask/s3cret"] if fate == "sent" else [])
    assert Delivery.objects.get().encrypted_letter == ""
    assert len(troubles(api)) == (1 if fate == "refused" else 0)


def test_nothing_from_before_a_restore_is_sent(api, person, smtp, chat, trigger, settings):
    settings.PLANROOM_NOTIFY_SECONDS = 0
    person("bob", wants_mail=True)
    run = fire(api, {"id": trigger.pk})
    api.post(f"/runs/{run['id']}/shares", username="bob", access="review")
    queue(trigger)
    AdminEntry.add(None, AdminEntry.RESTORED, "Restored a backup.")
    send_all()
    remind()
    assert smtp.messages == []
    assert posts(chat) == []
    queue(trigger, "since")
    send_all()
    assert len(smtp.messages) == 1


def test_old_notices_are_deleted_unless_their_decision_is_open(api, trigger):
    fire(api, {"id": trigger.pk})
    queue(trigger, "old")
    remind()
    Notice.objects.update(created_at=timezone.now() - timedelta(days=31))
    outbox.notify(trigger, Notice.Cause.LAPSED, "new")
    send_all()
    delete_old_notices()
    assert [each.cause for each in Notice.objects.all()] == ["held", "lapsed"]


@pytest.mark.parametrize("people", [1, 4])
def test_being_idle_costs_the_same_for_any_number(
    api, person, smtp, settings, people, django_assert_num_queries
):
    settings.PLANROOM_NOTIFY_SECONDS = 0
    Policy.objects.create(second_person=True)
    for number in range(people):
        person(f"member{number}", wants_mail=True).start(mail())
    send_due()
    with django_assert_num_queries(6):
        send_due()
        delete_old_notices()
