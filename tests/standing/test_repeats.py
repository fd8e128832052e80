"""What a firing repeats, and whom it leaves out."""

from datetime import timedelta

from django.db.models import F

from plans.actions.retention import delete_run
from plans.models import Run, WriteDigest
from tests.support.engine import approve, approve_as_shown, previewed, run_plan, settle
from tests.support.standing import approved, bounds, fired, mails_to, reason, to_acme, trigger_for

DONE = {"answer": "Done."}


def trigger_from(api, run):
    return trigger_for(api, api.post("/playbooks", run_id=run["id"], name="Own"), standing=bounds())


def in_doubt(api, smtp):
    trigger = approved(api, to_acme())
    smtp.hang_up_after_accepting = True
    run = fired(api, trigger)
    smtp.hang_up_after_accepting = False
    return trigger, run


def test_an_earlier_firing_is_not_repeated(api, smtp):
    trigger = approved(api, to_acme(), mails_to(["a@acme.com"]))
    delete_run(Run.objects.get(pk=fired(api, trigger)["id"]), None, "")
    assert fired(api, trigger)["status"] == "succeeded"
    assert fired(api, trigger)["status"] == "succeeded"
    assert len(smtp.messages) == 6


def test_another_triggers_firing_is_repeated(api, smtp):
    first = approved(api, to_acme())
    fired(api, first)
    second = trigger_for(api, {"id": first["playbook_id"]}, standing=bounds())
    assert reason(fired(api, second)) == "It covers no repeat."


def test_a_repeat_within_one_run_asks(api, smtp):
    run = fired(api, approved(api, to_acme(), to_acme("again", to=["mail@acme.com"])))
    assert reason(run) == "It covers no repeat."
    assert len(smtp.messages) == 1


def test_the_playbooks_own_run_holds_one_firing_and_not_every_one(api, smtp):
    trigger = trigger_from(api, run_plan(api, to_acme(), document=DONE))
    first = fired(api, trigger)
    assert reason(first) == "It covers no repeat."
    approve(api, first)
    assert fired(api, trigger)["status"] == "succeeded"


def test_a_day_later_the_playbooks_own_run_holds_none(api, smtp):
    trigger = trigger_from(api, run_plan(api, to_acme(), document=DONE))
    WriteDigest.objects.update(made_at=F("made_at") - timedelta(hours=25))
    assert fired(api, trigger)["status"] == "succeeded"


def test_a_write_in_doubt_is_not_sent_again_however_old(api, smtp):
    trigger, run = in_doubt(api, smtp)
    assert reason(run) == "It never repeats a write that may have happened."
    WriteDigest.objects.update(made_at=F("made_at") - timedelta(days=7))
    assert reason(fired(api, trigger)) == "It covers no repeat."
    assert len(smtp.messages) == 1


def test_a_doubt_outlives_its_run(api, smtp):
    trigger, run = in_doubt(api, smtp)
    api.decide(run, "skip")
    delete_run(Run.objects.get(pk=settle(api, run)["id"]), None, "")
    assert reason(fired(api, trigger)) == "It covers no repeat."


def test_a_doubt_that_is_settled_holds_nothing(api, smtp):
    trigger, run = in_doubt(api, smtp)
    api.decide(run, "done")
    settle(api, run)
    assert fired(api, trigger)["status"] == "succeeded"


def test_somebody_who_was_left_out_stays_out_and_holds_up_nobody(api, smtp):
    own = previewed(api, mails_to(["a@acme.com", "b@acme.com"]), document=DONE)
    trigger = trigger_from(api, approve_as_shown(api, own, skip_writes=["loop:1"]))
    WriteDigest.objects.update(made_at=F("made_at") - timedelta(days=7))
    assert fired(api, trigger)["status"] == "succeeded"
    assert [each["To"] for each in smtp.messages] == ["a@acme.com", "a@acme.com"]


def test_a_single_write_that_was_left_out_asks(api, smtp):
    own = approve_as_shown(api, previewed(api, to_acme(), document=DONE), skip_writes=["mail"])
    assert reason(fired(api, trigger_from(api, own))) == "A person left this out of an earlier run."
