import threading
from contextlib import suppress
from unittest.mock import patch

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from plans.actions import runs
from plans.actions.firing import clock, due, starting
from plans.models import Firing, Notice, Run
from tests.support.engine import Crash, approve, settle
from tests.support.plans import ask, calc
from tests.support.triggers import add_trigger, change, fire, firings_of, import_playbook, tick

pytestmark = pytest.mark.usefixtures("at")


def states(api, trigger):
    return [each["state"] for each in firings_of(api, trigger)]


def last_run(api, trigger):
    return api.get(f"/runs/{firings_of(api, trigger)[-1]['run_id']}")


def causes():
    """Of the notices, but for those that say that a run waits in review."""
    return list(Notice.objects.exclude(cause="held").values_list("cause", flat=True))


def test_it_fires_once_when_it_is_due_and_waits_in_review_previewed(api, playbook, at):
    trigger = add_trigger(api, playbook, time_zone="Europe/Berlin")
    at("2027-01-04 06:59:59")
    tick()
    assert states(api, trigger) == []
    at("2027-01-04 07:00")
    tick()
    tick()
    assert states(api, trigger) == ["started"]
    assert settle(api, last_run(api, trigger))["preview"]["status"] == "ready"
    assert api.get(f"/triggers/{trigger['id']}")["next_due_at"].startswith("2027-01-11T07:00")


def test_today_is_the_due_day_in_the_triggers_zone_for_the_whole_run(api, playbook, at):
    inputs = {"day": "{{ date(today, days=-7) }}"}
    trigger = add_trigger(api, playbook, time_zone="Pacific/Auckland", inputs=inputs)
    at("2027-01-06 12:00")
    tick()
    at("2027-01-08 12:00")
    assert approve(api, last_run(api, trigger))["answer"] == "2027-01-04 2026-12-28"


def test_after_downtime_only_the_latest_runs_and_the_rest_are_shown_as_missed(api, playbook, at):
    trigger = add_trigger(api, playbook)
    at("2027-01-19 00:00")
    tick()
    assert states(api, trigger) == ["missed", "missed", "started"]
    assert firings_of(api, trigger)[-1]["due_at"].startswith("2027-01-18T08:00")
    assert causes() == ["missed"]
    assert "missed 2 firings" in Notice.objects.get(cause="missed").detail


def test_a_long_gap_lists_only_its_last_misses(api, playbook, at):
    trigger = add_trigger(api, playbook, cron="* * * * *")
    at("2028-01-01 00:00")
    tick()
    assert states(api, trigger) == ["missed"] * due.MOST_MISSED + ["started"]
    assert "back to 2027-01-01" in firings_of(api, trigger)[0]["reason"]


@pytest.mark.parametrize("is_recorded", [False, True])
@pytest.mark.parametrize("edit", [{"cron": "0 8 * * 1,2"}, {"inputs": {"day": "2027-05-05"}}])
def test_an_edit_at_the_due_time_neither_loses_nor_doubles_it(api, playbook, at, edit, is_recorded):
    trigger = add_trigger(api, playbook)
    at("2027-01-04 08:00")
    if is_recorded:
        tick()
    change(api, trigger, **edit)
    tick()
    assert states(api, trigger) == ["started"]


def test_the_time_before_an_edit_does_not_fire(api, playbook, at):
    trigger = add_trigger(api, playbook)
    change(api, trigger, cron="0 9 * * 1")
    at("2027-01-04 08:30")
    tick()
    assert states(api, trigger) == []


def test_the_times_of_a_pause_are_not_made_up_for(api, playbook, at):
    trigger = add_trigger(api, playbook)
    at("2027-01-04 08:00")
    change(api, trigger, paused=True)
    at("2027-01-19 00:00")
    change(api, trigger, paused=False)
    tick()
    assert [each["reason"] for each in firings_of(api, trigger)] == ["The trigger was paused."]


def during_a_start(disturb):
    """Runs `disturb` once, after a firing's run is prepared and before it is saved."""
    real, pending = runs.launch, [disturb]

    def launch(*arguments, **options):
        if pending:
            pending.pop()()
        return real(*arguments, **options)

    return patch.object(runs, "launch", launch)


def test_an_edit_during_a_start_is_in_the_run(api, playbook, at):
    trigger = add_trigger(api, playbook)
    at("2027-01-04 08:00")
    with during_a_start(lambda: change(api, trigger, inputs={"day": "2027-05-05"})):
        tick()
    tick()
    assert last_run(api, trigger)["inputs"] == {"day": "2027-05-05"}
    assert Firing.objects.get().trigger_revision == 2


def test_a_process_that_outlasts_its_claim_makes_no_second_run(api, playbook, at):
    trigger = add_trigger(api, playbook)
    at("2027-01-04 08:00")

    def take_over():
        at("2027-01-04 08:01")
        tick()

    with during_a_start(take_over):
        tick()
    assert states(api, trigger) == ["started"]
    assert Run.objects.get().status == "review"


def test_a_kill_in_the_last_transaction_leaves_a_claim_that_is_taken_again(api, playbook, at):
    trigger = add_trigger(api, playbook)
    at("2027-01-04 08:00")
    with patch.object(starting._Occasion, "record", side_effect=Crash), suppress(Crash):
        tick()
    tick()
    assert not Run.objects.exists()
    at("2027-01-04 08:01")
    tick()
    assert last_run(api, trigger)["id"] == str(Run.objects.get().id)


def test_the_next_firing_cancels_an_unedited_review_with_a_notice(api, playbook, at):
    trigger = add_trigger(api, playbook)
    first = settle(api, fire(api, trigger))
    at("2027-01-04 08:00")
    tick()
    assert api.reload(first)["status"] == "cancelled"
    assert api.reload(first)["error"]["code"] == "superseded"
    assert last_run(api, trigger)["status"] == "review"
    assert causes() == ["superseded"]


@pytest.mark.parametrize("how", ["edited", "approved"])
def test_a_firing_waits_for_a_run_under_way_until_the_next_comes(api, at, how):
    trigger = add_trigger(api, import_playbook(api, ask()))
    first = fire(api, trigger)
    if how == "edited":
        api.edit(first, {"steps": [calc("sum")], "answer": "Mine."})
    else:
        approve(api, first)
    assert fire(api, trigger).code == 409
    at("2027-01-04 08:00")
    tick()
    assert "The run before it is still" in firings_of(api, trigger)[-1]["reason"]
    at("2027-01-11 08:00")
    tick()
    assert states(api, trigger) == ["started", "missed", "queued"]
    assert causes() == ["not_started", "missed"]
    api.post(f"/runs/{first['id']}/cancel")
    tick()
    assert states(api, trigger) == ["started", "missed", "started"]


def test_idle_triggers_cost_a_constant_number_of_queries(api, playbook, report, folder):
    def queries_after_adding(number):
        for _ in range(number):
            add_trigger(api, playbook)
            add_trigger(api, playbook, "webhook")
            add_trigger(api, report, "folder", sources={"sales": {"folder": str(folder)}})
        with CaptureQueriesContext(connection) as queries:
            clock.Clock(lambda lane, subject, task: task()).tick()
        return len(queries)

    (folder / "old.csv").write_text("a\n1\n")
    assert queries_after_adding(1) == 4
    assert queries_after_adding(5) == 4


@pytest.mark.django_db(transaction=True)
def test_several_processes_at_once_start_each_firing_once(api, playbook, at):
    triggers = [add_trigger(api, playbook) for _ in range(4)]
    at("2027-01-04 08:00")

    def tick_elsewhere():
        tick()
        connection.close()

    threads = [threading.Thread(target=tick_elsewhere) for _ in range(3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert [states(api, each) for each in triggers] == [["started"]] * 4
    assert Run.objects.count() == 4
