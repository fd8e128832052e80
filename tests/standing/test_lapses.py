"""Who may give a standing approval, when it lapses, and who hears of that."""

from datetime import UTC, date, datetime, timedelta
from unittest.mock import patch

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from plans.actions import people
from plans.engine.writes import lapses
from plans.models import AdminEntry, Notice, StandingApproval, User
from tests.support.engine import settle
from tests.support.plans import ask, calc, sql, tool
from tests.support.standing import (
    approved,
    bounds,
    fired,
    reason,
    saved,
    started,
    to_acme,
    trigger_for,
)
from tests.support.triggers import change


def standing(api, trigger):
    return api.get(f"/triggers/{trigger['id']}")["standing"]


def share(api, playbook_id, username, access="review"):
    body = {"username": username, "access": access}
    assert api.post(f"/playbooks/{playbook_id}/shares", **body).code == 200


def told(cause):
    return list(Notice.objects.filter(cause=cause).values_list("detail", flat=True))


def assert_lapsed(api, trigger, cause):
    assert standing(api, trigger)["lapse_reason"] == cause
    run = fired(api, trigger)
    assert run["status"] == "review"
    assert reason(run) == f"It has lapsed. {cause}"
    lapses.look_over()
    assert told("lapsed") == [cause]


@pytest.fixture
def bob(person):
    return person("bob")


@pytest.fixture
def given_by_bob(api, bob, smtp):
    trigger = trigger_for(api, saved(api, to_acme()))
    share(api, trigger["playbook_id"], "bob")
    assert change(bob, trigger, standing=bounds()).code == 200
    return trigger


def test_it_lapses_with_a_new_version(api, smtp):
    trigger = approved(api, to_acme())
    saved(api, to_acme(body="Other words."))
    assert_lapsed(api, trigger, "The playbook has changed since version 1.")


def test_it_lapses_with_an_edit_of_its_trigger(api, smtp):
    trigger = approved(api, to_acme())
    change(api, trigger, time_zone="Asia/Tokyo")
    assert_lapsed(api, trigger, "The trigger was changed.")


def test_an_edit_can_bring_its_own_approval(api, smtp):
    trigger = approved(api, to_acme())
    change(api, trigger, time_zone="Asia/Tokyo", standing=bounds())
    assert fired(api, trigger)["status"] == "succeeded"


def test_it_outlasts_a_pause_and_a_new_connection(api, admin, site, smtp):
    trigger = approved(api, to_acme())
    change(api, trigger, paused=True)
    change(api, trigger, paused=False)
    admin.add("http", name="crm", url=site.url, auth="none")
    assert standing(api, trigger)["status"] == "active"


def test_it_lapses_with_the_mail_server_and_does_not_come_back(api, smtp, settings):
    trigger = approved(api, to_acme())
    settings.EMAIL_URL = smtp.url.replace("127.0.0.1", "localhost")
    lapses.look_over()
    settings.EMAIL_URL = smtp.url
    assert_lapsed(api, trigger, "The mail server has changed.")


def test_it_lapses_with_a_connection(api, admin, site):
    admin.add("http", name="crm", url=site.url, auth="none")
    trigger = approved(api, tool("read", "http_request", {"connection": "crm", "path": "a"}))
    admin.change("http", "crm", url=f"{site.url}/other", auth="none")
    assert_lapsed(api, trigger, "The connection crm has changed.")


def test_it_lapses_with_a_tool(api, team_tools, settings):
    trigger = approved(api, tool("read", "look_up", {"key": "a"}))
    settings.PLANROOM_TOOLS = []
    assert_lapsed(api, trigger, "The tool look_up has changed.")


def test_it_lapses_with_a_fact_that_the_playbook_lists_and_no_other(api):
    fact = api.post("/facts", text="Revenue excludes refunds.", scope="me")
    trigger = approved(api, calc("sum"), document={"facts": [fact["text"]]})
    api.post("/facts", text="The year ends in June.", scope="me")
    assert standing(api, trigger)["status"] == "active"
    api.send("DELETE", f"/facts/{fact['id']}")
    cause = "A fact that the playbook rests on has changed: “Revenue excludes refunds.”"
    assert_lapsed(api, trigger, cause)


def test_it_lapses_at_a_restore(api, smtp):
    trigger = approved(api, to_acme())
    AdminEntry.add(None, AdminEntry.RESTORED, "Restored a backup.")
    assert "A backup was restored" in standing(api, trigger)["lapse_reason"]


@pytest.mark.parametrize("access", ["none", "view"])
def test_it_lapses_for_good_when_its_giver_loses_the_playbook(api, given_by_bob, access):
    share(api, given_by_bob["playbook_id"], "bob", access)
    share(api, given_by_bob["playbook_id"], "bob")
    assert_lapsed(api, given_by_bob, "bob, who gave it, has lost access to the playbook.")


def test_it_lapses_for_good_when_its_giver_is_deactivated(api, bob, given_by_bob):
    root = User.objects.create_superuser("root")
    people.deactivate(root, bob.user.pk)
    people.reactivate(root, bob.user.pk, "member")
    assert_lapsed(api, given_by_bob, "bob, who gave it, has lost access to the playbook.")


def test_a_lapse_stops_a_run_under_way(api, bob, smtp, given_by_bob):
    run = started(api, given_by_bob)
    User.objects.filter(pk=bob.user.pk).update(is_auditor=True)
    assert "has lost access" in reason(settle(api, run))
    assert smtp.messages == []


@pytest.mark.parametrize(("hour", "minute", "sent"), [(14, 59, 1), (15, 0, 0)])
def test_its_last_day_counts_in_the_triggers_zone_at_each_write(api, smtp, hour, minute, sent):
    playbook = saved(api, to_acme())
    trigger = trigger_for(api, playbook, time_zone="Asia/Tokyo", standing=bounds())
    run, last = started(api, trigger), date.fromisoformat(trigger["standing"]["until"])
    moment = datetime(last.year, last.month, last.day, hour, minute, tzinfo=UTC)
    with patch("django.utils.timezone.now", return_value=moment):
        settle(api, run)
    assert len(smtp.messages) == sent


def test_its_owner_is_warned_once_in_its_last_week(api, smtp):
    approved(api, to_acme())
    lapses.look_over()
    assert told("lapsing") == []
    approval = StandingApproval.objects.get()
    with patch("django.utils.timezone.now", return_value=approval.created_at + timedelta(days=25)):
        lapses.look_over()
        lapses.look_over()
    assert told("lapsing") == [f"Its last day is {approval.until.day} {approval.until:%B %Y}."]


def test_idle_approvals_cost_a_constant_number_of_queries(api):
    playbook, counts = saved(api, calc("sum")), []
    for _ in range(3):
        trigger_for(api, playbook, standing=bounds())
        with CaptureQueriesContext(connection) as queries:
            lapses.look_over()
        counts.append(len(queries))
    assert counts[1] == counts[2]


def test_the_rule_bars_the_owner_and_leaves_no_trigger_behind(api, smtp, second_person):
    playbook = saved(api, to_acme())
    second_person()
    refused = api.post(f"/playbooks/{playbook['id']}/triggers", kind="webhook", standing=bounds())
    assert refused.code == 403
    assert not api.user.triggers.exists()


def test_the_rule_bars_the_playbooks_author(api, bob, smtp, second_person):
    playbook = saved(api, to_acme())
    share(api, playbook["id"], "bob")
    second_person()
    assert change(api, trigger_for(bob, playbook), standing=bounds()).code == 403


def test_the_rule_lets_a_colleague_give_it(api, smtp, given_by_bob, second_person):
    second_person()
    assert fired(api, given_by_bob)["status"] == "succeeded"


@pytest.mark.parametrize(
    ("giver", "kind", "inputs", "status"),
    [
        ("bob", "schedule", {"note": "Other"}, "review"),
        ("bob", "schedule", {}, "succeeded"),
        ("ada", "schedule", {"note": "Other"}, "succeeded"),
        ("bob", "webhook", {"note": "Other"}, "succeeded"),
    ],
)
def test_an_owner_cannot_fire_other_inputs_under_a_colleagues_approval(
    api, bob, smtp, giver, kind, inputs, status
):
    document = {"inputs": {"note": {"type": "text", "default": "Usual"}}}
    playbook = saved(api, to_acme(body="{{ inputs.note }}"), document=document)
    trigger = trigger_for(api, playbook, kind=kind)
    share(api, playbook["id"], "bob")
    assert change({"ada": api, "bob": bob}[giver], trigger, standing=bounds()).code == 200
    assert fired(api, trigger, inputs=inputs)["status"] == status


def test_the_rule_does_not_apply_to_a_playbook_that_only_reads(api, second_person):
    second_person()
    assert fired(api, approved(api, calc("sum")))["status"] == "succeeded"


def test_the_owners_approval_lapses_when_the_rule_is_turned_on(api, smtp, second_person):
    trigger = approved(api, to_acme())
    second_person()
    assert_lapsed(
        api, trigger, "A second person must now approve, and the rule bars ada, who gave it."
    )


def test_under_the_rule_a_giver_who_corrects_a_table_ends_the_cover(api, bob, smtp, second_person):
    steps = (sql("q", "SELECT 1 AS n"), ask(table="q"), to_acme(body="{{ ask.rows }}"))
    trigger = trigger_for(api, saved(api, *steps))
    share(api, trigger["playbook_id"], "bob")
    second_person()
    change(bob, trigger, standing=bounds())
    run = fired(api, trigger)
    api.post(f"/runs/{run['id']}/shares", username="bob", access="review")
    assert bob.decide(run, "answer", rows=[{"n": 2}]).code == 200
    assert "has corrected a table" in reason(settle(api, run))


def test_a_colleague_cannot_edit_the_trigger_along_with_it(api, bob, given_by_bob):
    assert change(bob, given_by_bob, time_zone="Asia/Tokyo", standing=bounds()).code == 403


def test_somebody_who_only_views_the_playbook_cannot_give_it(api, bob, smtp):
    trigger = trigger_for(api, saved(api, to_acme()))
    share(api, trigger["playbook_id"], "bob", "view")
    assert change(bob, trigger, standing=bounds()).code == 404


def test_bad_bounds_change_nothing(api, smtp):
    trigger = approved(api, to_acme())
    refused = change(api, trigger, time_zone="Asia/Tokyo", standing=bounds(recipients=["acme"]))
    assert refused.code == 422
    assert standing(api, trigger) == trigger["standing"]
