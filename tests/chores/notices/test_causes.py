"""What a trigger's owner is told, and how often."""

from datetime import timedelta

import pytest
from django.utils import timezone

from plans.engine.core import outbox
from plans.engine.writes import lapses
from plans.models import Notice, Playbook, Policy, Run, Trigger, User
from tests.support.engine import approve, steer, work
from tests.support.mail_server import body_of
from tests.support.notices import posts, remind, send_all, send_due
from tests.support.plans import ask, calc, mail
from tests.support.triggers import add_trigger, change, drop, fire, import_playbook, tick

HELD = "A run is held for a decision"


def fired(api, *steps, name="Weekly", **body):
    return fire(api, add_trigger(api, import_playbook(api, *steps, name=name), **body))


def standing(*recipients):
    until = str(timezone.localdate() + timedelta(days=60))
    return {"max_writes": 3, "until": until, "recipients": list(recipients)}


def to_owner(smtp):
    return [each for each in smtp.messages if each["To"] == "ada@example.com"]


def headlines(smtp):
    return [each["Subject"].partition(" (Planroom")[0].strip() for each in to_owner(smtp)]


def test_a_held_run_is_told_once_on_each_channel(api, smtp, chat):
    run = fired(api, mail(), time_zone="Europe/Berlin")
    send_all()
    send_all()
    assert list(map(str.strip, smtp.subjects)) == [
        f"{HELD} (Planroom: Mondays at 08:00, Europe/Berlin)"
    ]
    assert "its plan needs a review" in body_of(smtp.messages[0])
    assert f"/runs/{run['id']}\n" in body_of(smtp.messages[0])
    [post] = posts(chat)
    assert post.startswith(f"“Weekly”: {HELD}\n")
    assert post.endswith(f"/runs/{run['id']}")


def test_the_trace_says_that_the_owner_was_told(api, smtp):
    run = fired(api, mail())
    send_all()
    [event] = Run.objects.get(pk=run["id"]).events.filter(kind="notice.sent")
    assert event.data == {"channel": "mail", "causes": ["held"]}


def test_a_decision_that_closes_within_the_wait_is_not_told(api, smtp, chat):
    run = fired(api, calc("a"))
    send_due()
    approve(api, run)
    send_all()
    remind()
    assert smtp.messages == []
    assert posts(chat) == []


def test_a_run_that_a_standing_approval_sees_through_makes_no_notice(api, smtp):
    run = fired(api, mail(), standing=standing("@example.com"))
    work()
    assert api.reload(run)["status"] == "succeeded"
    assert not Notice.objects.exists()


def test_a_write_past_the_bounds_is_told(api, smtp):
    fired(api, mail(), standing=standing("@acme.com"))
    work()
    send_all()
    assert headlines(smtp) == [HELD]
    assert "a call needs approval" in body_of(smtp.messages[0])


def test_a_run_that_a_person_started_makes_no_notice(api, smtp):
    approve(api, api.start(calc("a", "1 / 0", on_failure="stop")))
    assert not Notice.objects.exists()


@pytest.mark.parametrize(
    ("on_failure", "headline"),
    [("stop", "A run failed"), ("continue", "A run finished, but not all of it was done")],
)
def test_a_bad_end_is_told_without_its_data(api, smtp, chat, on_failure, headline):
    smtp.refuse.add("payee@example.com")
    approve(api, fired(api, mail(to=["payee@example.com"], on_failure=on_failure, confirm=False)))
    send_all()
    assert headlines(smtp) == [headline]
    [post] = posts(chat)
    assert "payee" not in post
    assert "payee" not in smtp.messages[0].as_string()


def test_the_inbox_has_the_error(api, smtp):
    approve(api, fired(api, calc("a", "1 / 0", on_failure="stop")))
    [notice] = api.get("/notices")["items"]
    assert notice["cause"] == "failed"
    assert "zero" in notice["detail"]


def test_an_error_that_no_text_column_can_hold_still_ends_its_run_and_is_told(api):
    step = calc("a", "1 / 0", title="one\0two", on_failure="stop")
    assert approve(api, fired(api, step))["status"] == "failed"
    assert "one\ufffdtwo" in api.get("/notices")["items"][0]["detail"]


def test_a_pause_is_told_unless_it_is_the_owners(api, smtp, person):
    run = approve(api, fired(api, ask()))
    send_all()
    steer(api, run, "pause")
    steer(api, run, "resume")
    assert not Notice.objects.filter(cause="paused").exists()
    bob = person("bob")
    api.post(f"/runs/{run['id']}/shares", username="bob", access="review")
    steer(bob, run, "pause")
    send_all()
    assert headlines(smtp) == [HELD, "A run was paused"]
    steer(api, run, "resume")
    remind()
    assert "paused" not in body_of(smtp.messages[-1])


def test_a_stale_source_and_the_hold_that_it_causes_are_one_message(
    api, smtp, chat, settings, tmp_path
):
    settings.PLANROOM_WATCH_DIRS = [tmp_path]
    drop(tmp_path, "sales.csv", "n\n1\n", hours_old=50)
    tables = [{"name": "sales", "columns": [{"name": "n", "type": "BIGINT"}]}]
    source = {"folder": str(tmp_path), "pattern": "*.csv", "max_age_hours": 24}
    playbook = import_playbook(api, mail(), tables=tables)
    fire(
        api,
        add_trigger(api, playbook, sources={"sales": source}, standing=standing("@example.com")),
    )
    send_all()
    [message] = smtp.messages
    assert "needs a review. A source is stale or unchanged." in body_of(message)
    [post] = posts(chat)
    assert "sales.csv" not in post


def test_what_still_waits_has_one_reminder(api, smtp, chat):
    fired(api, mail())
    send_all()
    remind()
    remind()
    assert headlines(smtp) == [HELD, f"Reminder: {HELD}"]
    assert len(posts(chat)) == 2


def test_a_further_decision_of_a_held_run_is_no_news(api, smtp):
    run = approve(api, fired(api, ask("first"), ask("second"), calc("a")))
    Notice.objects.filter(decision__job__step_run__step_id="second").get().deliveries.update(
        batch="later", due_at=timezone.now() + timedelta(hours=1)
    )
    Notice.objects.filter(decision__job__step_run__step_id="first").get().deliveries.update(
        due_at=timezone.now()
    )
    send_due()
    send_all()
    assert len(run["decisions"]) == 2
    assert headlines(smtp) == [HELD]


def test_an_owner_who_asked_for_mail_gets_no_second_one(api, smtp, settings, person):
    settings.PLANROOM_NOTIFY_SECONDS = 0
    User.objects.update(wants_mail=True)
    person("bob", wants_mail=True)
    run = fired(api, mail())
    api.post(f"/runs/{run['id']}/shares", username="bob", access="review")
    send_all()
    assert smtp.envelopes == [["ada@example.com"], ["bob@example.com"]]


def test_an_owner_who_is_barred_from_approving_still_sees_the_hold(api, ada, client, smtp):
    fired(api, mail())
    client.force_login(ada)
    assert HELD not in client.get("/inbox").text
    Policy.objects.create(second_person=True)
    assert HELD in client.get("/inbox").text


def test_a_night_of_missed_firings_is_one_message(api, smtp, trigger):
    for hour in range(8):
        outbox.notify(trigger, Notice.Cause.MISSED, hour, at=timezone.now())
        send_all()
    assert headlines(smtp) == ["A firing was missed"]
    assert api.get("/notices")["items"][0]["count"] == 8
    Notice.objects.update(created_at=timezone.now() - timedelta(hours=13))
    outbox.notify(trigger, Notice.Cause.MISSED, "the next night")
    send_all()
    assert len(smtp.messages) == 2


def test_firings_that_cannot_start_are_one_message_for_each_reason(smtp, trigger):
    for key, reason in enumerate(["No file.", "No file.", "No such column.", "No file."]):
        outbox.notify(trigger, Notice.Cause.NOT_STARTED, key, reason)
        send_all()
    assert len(smtp.messages) == 2


def test_a_lapse_is_told(api, smtp):
    made = add_trigger(api, import_playbook(api, mail()), standing=standing("@example.com"))
    change(api, made, cron="0 9 * * 1")
    lapses.look_over()
    send_all()
    assert headlines(smtp) == ["The standing approval has lapsed"]
    assert f"/triggers/{made['id']}" in body_of(smtp.messages[0])


def test_downtime_is_one_message_with_the_run_that_follows_it(smtp, trigger):
    Trigger.objects.update(next_due_at=trigger.next_due_at - timedelta(weeks=4))
    tick()
    send_all()
    [message] = smtp.messages
    assert "A firing was missed (due " in body_of(message)
    assert HELD in body_of(message)


def test_many_held_runs_make_one_short_message(api, smtp, chat):
    hook = add_trigger(api, import_playbook(api, calc("a")), kind="webhook")
    for _ in range(7):
        fire(api, hook)
    send_all()
    [post] = posts(chat)
    assert post.count("/runs/") == 5
    assert post.endswith("And 2 more.")


def test_a_members_words_reach_no_mail_and_do_nothing_in_chat(smtp, chat, trigger):
    Playbook.objects.update(name="Pay @all <!here> *now* [x](http://evil.test) :fire: #ops\n/kick")
    User.objects.filter(username="ada").update(name="<@U123> Ada")
    outbox.notify(Trigger.objects.get(), Notice.Cause.NOT_STARTED, 1, "No row for Initech.")
    send_all()
    [post] = posts(chat)
    assert post.startswith("“Pay all here now x http evil test fire ops kick”: A run could not")
    assert "Owner: U123 Ada." in post
    assert "Initech" not in post
    for word in ("Pay", "U123", "Initech"):
        assert word not in smtp.messages[0].as_string()


def test_nothing_is_sent_about_a_deleted_trigger(smtp, trigger):
    outbox.notify(trigger, Notice.Cause.LAPSING, 1)
    Trigger.objects.update(deleted_at=timezone.now())
    send_all()
    assert smtp.messages == []
