"""What earlier runs sent, and whom they left out, is known to the runs that follow."""

import json
from datetime import timedelta

import pytest
from django.db.models import F
from django.utils import timezone

from plans.chores.retention import delete_expired
from plans.models import ItemChoice, Run, WriteDigest
from tests.support.engine import approve, run_plan, settle
from tests.support.model_server import says
from tests.support.plans import attaching, mail, sql, write_file

PEOPLE = "['ann@example.com', 'bo@example.com', 'cy@example.com']"


def reminders(body="Dear {{ item }}", people=PEOPLE, **fields):
    return mail(to=["{{ item }}"], body=body, for_each=people, **fields)


def marked(run, mark):
    return [item["key"].partition("@")[0] for item in run["decisions"][0]["items"] if item[mark]]


def sent_to(smtp):
    return sorted(address.partition("@")[0] for [address] in smtp.envelopes)


def fork(api, run):
    return api.post(f"/runs/{run['id']}/fork")


def save_playbook(api, run):
    return api.post("/playbooks", run_id=run["id"], name="Reminders")["id"]


def play(api, playbook):
    return approve(api, api.post(f"/playbooks/{playbook}/runs"))


def let_a_day_pass():
    WriteDigest.objects.update(made_at=F("made_at") - timedelta(hours=24, minutes=1))


def delete(admin, run):
    assert admin.send("DELETE", f"/runs/{run['id']}").code == 204


def test_the_same_write_under_a_new_goal_is_a_repeat_for_a_day(api, smtp):
    run_plan(api, mail())
    assert run_plan(api, mail(confirm=False))["decisions"][0]["repeat"]
    let_a_day_pass()
    assert run_plan(api, mail())["status"] == "succeeded"


def test_another_persons_write_is_no_repeat(api, outsider, smtp):
    run_plan(api, mail())
    assert run_plan(outsider, mail())["status"] == "succeeded"


def test_a_mail_is_a_repeat_only_if_its_attachment_is_the_same(api, smtp):
    def send(total):
        steps = sql("q", f"SELECT {total} AS total"), write_file("a.xlsx", rows="{{ q.rows }}")
        return run_plan(api, *steps, attaching("a.xlsx", confirm=False))

    send(1)
    assert send(2)["status"] == "succeeded"
    assert send(1)["decisions"][0]["repeat"]


def test_a_playbook_run_twice_in_a_day_asks_whoever_runs_it(api, person, smtp):
    playbook = save_playbook(api, run_plan(api, reminders(confirm=False)))
    let_a_day_pass()
    colleague = person("kim")
    assert api.post(f"/playbooks/{playbook}/shares", username="kim", access="review").code == 200
    first = play(api, playbook)
    first = approve(api, first) if first["decisions"] else first
    assert len(smtp.messages) == 6
    second = play(colleague, playbook)
    assert marked(second, "repeat") == ["ann", "bo", "cy"]
    assert first["id"] not in json.dumps(second["decisions"])


@pytest.mark.parametrize(
    ("answer", "sent"),
    [({}, ["ann", "bo", "cy"]), ({"skip_items": []}, ["ann", "ann", "bo", "cy"])],
    ids=["no list skips the unticked", "an empty list is exact"],
)
def test_an_approval_over_the_api(api, smtp, answer, sent):
    run_plan(api, mail(to=["ann@example.com"], body="Dear ann@example.com"))
    approve(api, run_plan(api, reminders()), **answer)
    assert sent_to(smtp) == sent


def test_the_second_of_two_equal_items_starts_unticked(api, smtp):
    approve(
        api, run_plan(api, reminders(people="['ann@example.com', 'ANN@example.com']", body="Hi"))
    )
    assert sent_to(smtp) == ["ann"]


@pytest.fixture
def without_bo(api, smtp):
    return approve(api, run_plan(api, reminders()), skip_items=[1])


def test_a_fork_sends_nothing_to_whoever_was_left_out(api, smtp, without_bo):
    again = approve(api, fork(api, without_bo))
    assert marked(again, "left_out_before") == ["bo"]
    approve(api, again)
    assert sent_to(smtp) == ["ann", "cy"]


def test_a_follow_up_in_other_words_leaves_them_out(api, models, without_bo):
    models.script("strong", says({"steps": [reminders("Again") | {"id": "nudge"}]}))
    later = settle(api, api.post(f"/runs/{without_bo['id']}/follow-up", goal="Nudge them"))
    later = approve(api, later)
    assert marked(later, "left_out_before") == ["bo"]
    assert marked(later, "repeat") == []


def test_a_single_mail_to_them_asks_although_the_plan_spells_it_out(api, smtp, models, without_bo):
    models.script("strong", says({"steps": [mail("nudge", to=["bo@example.com"])]}))
    later = settle(api, api.post(f"/runs/{without_bo['id']}/follow-up", goal="Nudge Bo"))
    assert [each["kind"] for each in approve(api, later)["decisions"]] == ["call"]
    assert sent_to(smtp) == ["ann", "cy"]


def test_a_playbook_leaves_them_out_until_a_person_ticks_them(api, smtp, without_bo):
    playbook = save_playbook(api, without_bo)
    let_a_day_pass()
    second = play(api, playbook)
    assert marked(second, "left_out_before") == ["bo"]
    approve(api, second, skip_items=[])
    let_a_day_pass()
    assert marked(play(api, playbook), "left_out_before") == []


def test_an_unrelated_run_leaves_nobody_out(api, without_bo):
    assert marked(run_plan(api, reminders("Other news")), "left_out_before") == []


def test_a_fork_knows_what_its_deleted_source_sent(api, outsider, without_bo):
    again = fork(api, without_bo)
    delete(outsider, without_bo)
    let_a_day_pass()
    delete_expired()
    again = approve(api, again)
    assert marked(again, "repeat") == ["ann", "cy"]
    assert marked(again, "left_out_before") == ["bo"]


def test_a_deleted_run_leaves_no_content_and_in_the_end_nothing(outsider, without_bo):
    delete(outsider, without_bo)
    kept = str([*WriteDigest.objects.values(), *ItemChoice.objects.values()])
    assert WriteDigest.objects.count() == 2
    assert "example.com" not in kept
    assert "Dear" not in kept
    let_a_day_pass()
    delete_expired()
    assert not WriteDigest.objects.exists()
    assert not ItemChoice.objects.exists()


def test_a_refused_write_of_a_deleted_run_is_no_repeat(api, outsider, smtp):
    smtp.data_reply = "550 No"
    delete(outsider, run_plan(api, mail(on_failure="stop")))
    smtp.data_reply = "250 OK"
    assert run_plan(api, mail())["status"] == "succeeded"


@pytest.mark.parametrize("is_deleted", [False, True])
def test_a_follow_up_inherits_a_restores_doubt(api, outsider, models, smtp, is_deleted):
    restored = api.post(f"/runs/{run_plan(api, mail(confirm=True))['id']}/cancel")
    Run.objects.update(restored_at=timezone.now())
    models.script("strong", says({"steps": [mail()]}))
    later = settle(api, api.post(f"/runs/{restored['id']}/follow-up", goal="Send it"))
    if is_deleted:
        delete(outsider, restored)
    assert approve(api, later)["decisions"][0]["kind"] == "outcome"
    assert smtp.messages == []
