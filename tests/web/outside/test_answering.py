"""What a link shows, what its answer does, and what the records say of it."""

import re

import pytest
from django.utils import timezone

from plans.examples import catalogue
from plans.language.values import loads_stored
from plans.models import Firing, Trigger
from plans.records.verification import faults_in
from tests.support.engine import approve_as_shown, previewed, run_plan, settle, verdict
from tests.support.outside import (
    DONE,
    KIM,
    ask_outside,
    at_a_call,
    in_review,
    press_approve,
    recipients,
    reminder_steps,
    requests_of,
    ticks_on,
    words,
)
from tests.support.plans import SALES, ask, attaching, calc, formatted, mail, sql, write_file

BY_LINK = f"by a link sent to {KIM}"


def test_she_sees_the_plan_and_each_change_and_no_way_into_the_app(api, phone, smtp):
    file = api.upload("Salaries.csv", SALES)["id"]
    page = phone.get(ask_outside(api, in_review(api, files=[file]), smtp))
    assert "Ada asks you to approve a plan Chase the debts" in words(page)
    assert "Sends 3 emails, if everything is ticked" in words(page)
    assert "You owe 1001." in words(page)
    assert "2. Remind" in words(page)
    assert "salaries" not in page.text.lower()
    addresses = re.findall(r'(?:href|src|action|hx-\w+)="([^"]*)"', page.text)
    assert [each for each in addresses if not each.startswith(("/static/", "#"))] == []


def test_fetching_a_link_decides_nothing_and_uses_nothing_up(api, phone, smtp):
    run = in_review(api)
    link = ask_outside(api, run, smtp)
    events = api.events(run)
    for fetch in (phone.get, phone.head, phone.get):
        for query in ("", "?action=approve&tick=remind:0", "?action=reject"):
            assert fetch(link + query).status_code == 200
    assert phone.post(link).status_code == 422
    assert api.events(run) == events
    assert "You approved it" in press_approve(phone, link).text


def test_only_what_she_leaves_ticked_goes(api, phone, smtp):
    run = in_review(api)
    link = ask_outside(api, run, smtp)
    assert ticks_on(phone.get(link)) == ["remind:0", "remind:1", "remind:2"]
    press_approve(phone, link, tick=["remind:0", "remind:2"])
    assert settle(api, run)["status"] == "succeeded"
    assert recipients(smtp) == ["p0@example.com", "p2@example.com"]


def test_a_repeat_starts_unticked(api, phone, smtp):
    first = approve_as_shown(api, previewed(api, mail(), document=DONE))
    fork = settle(api, api.post(f"/runs/{first['id']}/fork", from_step="mail"))
    page = phone.get(ask_outside(api, fork, smtp))
    assert "Repeats" in words(page)
    assert "Sends 1 email, if everything is ticked" in words(page)
    assert ticks_on(page) == []


def test_the_records_name_the_link_and_never_the_asker(api, page, phone, smtp):
    run = in_review(api)
    comment = "<b>Fine</b> by [me](https://example.com)"
    press_approve(phone, ask_outside(api, run, smtp), tick=["remind:0"], comment=comment)
    settle(api, run)
    here, decision = f"/runs/{run['id']}", run["decisions"][0]["id"]
    for path in (here, f"{here}/report", f"{here}/trace/decisions/{decision}"):
        assert BY_LINK in words(page.get(path)), path
        assert "&lt;b&gt;Fine&lt;/b&gt; by [me](https://example.com)" in page.get(path).text, path
    assert f"The holder of a link sent to {KIM} left it out" in words(page.get(here))
    assert BY_LINK in words(page.get(f"{here}/trace"))
    assert f"a link sent to {KIM}" in words(page.get("/writes"))
    [write] = api.get("/writes")["items"]
    assert write["approved_by"] == f"a link sent to {KIM}"
    assert write["approved_via"] == "link"
    events = api.events(run)
    asked = next(n for n, each in enumerate(events) if each["kind"] == "decision.request_sent")
    assert events[asked]["actor"] == "ada"
    assert {each["actor"] for each in events[asked + 1 :]} == {None}


def test_the_export_verifies_and_seals_the_address(api, phone, smtp):
    run = in_review(api)
    press_approve(phone, ask_outside(api, run, smtp))
    settle(api, run)
    export = loads_stored(api.raw("GET", f"/runs/{run['id']}/export").getvalue().decode())
    assert faults_in(export) == []
    [decision] = export["decisions"]
    assert decision["answered_by"] is None
    assert decision["answer"]["by"] == f"a link sent to {KIM}"
    decision["answer"]["by"] = "a link sent to jo@acme.com"
    assert faults_in(export) != []


def test_rejecting_a_plan_ends_the_run_with_her_comment(api, page, phone, smtp):
    run = in_review(api)
    form = {"action": "reject", "comment": "Too early.", "tick": "remind:0"}
    assert "You rejected it" in phone.post(ask_outside(api, run, smtp), form).text
    assert settle(api, run)["status"] == "cancelled"
    assert smtp.messages == []
    assert f"Rejected {BY_LINK}" in words(page.get(f"/runs/{run['id']}"))
    assert "Too early." in words(page.get(f"/runs/{run['id']}"))


def test_a_link_can_neither_revise_nor_edit(api, phone, smtp):
    run = at_a_call(api, calc("a"), mail(body="{{ a.value }}"))
    link = ask_outside(api, run, smtp)
    for action in ("revise", "edit", "keep", "finish"):
        assert phone.post(link, {"action": action, "comment": "More."}).status_code == 422
    press_approve(phone, link, arguments='{"to": ["kim@acme.com"]}')
    settle(api, run)
    assert recipients(smtp) == ["ops@example.com"]


def test_a_comment_that_is_too_long_comes_back_with_her_ticks(api, phone, smtp, settings):
    link = ask_outside(api, in_review(api), smtp)
    settings.PLANROOM_MAX_GOAL_CHARACTERS = 5
    again = press_approve(phone, link, tick=["remind:1"], comment="Much too long")
    assert again.status_code == 422
    assert "Much too long" in again.text
    assert ticks_on(again) == ["remind:1"]


def test_a_call_shows_only_itself(api, phone, smtp):
    run = at_a_call(api, calc("secret_sum", "40 + 2"), mail(body="It is {{ secret_sum.value }}."))
    link = ask_outside(api, run, smtp)
    page = words(phone.get(link))
    assert "It is 42." in page
    assert not re.search("Do the job|secret_sum", page, re.IGNORECASE)
    phone.post(link, {"action": "reject", "comment": "No."})
    error = settle(api, run).step("mail")["error"]
    assert error["message"] == f"The holder of a link sent to {KIM} rejected it: No."


def test_she_unticks_one_of_many_calls(api, phone, smtp):
    run = at_a_call(api, *reminder_steps())
    link = ask_outside(api, run, smtp)
    assert ticks_on(phone.get(link)) == ["0", "1", "2"]
    press_approve(phone, link, tick=["1"])
    assert settle(api, run)["status"] == "succeeded"
    assert recipients(smtp) == ["p1@example.com"]


@pytest.mark.parametrize("action, status", [("approve", "succeeded"), ("reject", "paused")])
def test_a_replan_shows_its_cause_and_its_difference(api, phone, smtp, models, action, status):
    failing = calc("a", "1", check="a.value > 1", expect="More than one")
    mended = [calc("a", "2"), mail(body="Now {{ a.value }}.")]
    models.script("strong", verdict("revise", *mended, reason="Two is more.", **DONE))
    run = run_plan(api, failing, document=DONE)
    link = ask_outside(api, run, smtp)
    page = words(phone.get(link))
    assert "Two is more." in page
    assert "New write: Mail" in page
    assert "Now 2." in page
    press_approve(phone, link, action=action)
    assert settle(api, run)["status"] == status
    assert len(smtp.messages) == (action == "approve")


def test_she_is_told_of_a_write_that_is_not_yet_known_and_of_a_false_check(api, phone, smtp):
    unknown = mail(body="{{ ask.text }}", confirm=False)
    run = previewed(api, ask(), unknown, calc("a", "1", check="a.value > 1", expect="Plenty"))
    page = words(phone.get(ask_outside(api, run, smtp)))
    assert "What Mail will do is not yet known. If you approve, it goes ahead without" in page
    assert "its check is false on the real data. It expects: Plenty" in page


def test_she_is_told_of_a_stale_source_but_not_where_it_is(api, ada, phone, smtp):
    run = in_review(api)
    playbook = api.post("/playbooks", run_id=run["id"], name="Weekly")["id"]
    trigger = Trigger.objects.create(playbook_id=playbook, owner=ada, kind="webhook")
    doubts = [{"code": "stale_source", "message": "/srv/exports/orders.csv is old."}]
    Firing.objects.create(
        trigger=trigger, due_at=timezone.now(), trigger_revision=1, run_id=run["id"], doubts=doubts
    )
    page = words(phone.get(ask_outside(api, run, smtp)))
    assert "older than it should be" in page
    assert "exports" not in page


@pytest.mark.parametrize("start", [previewed, at_a_call])
def test_she_gets_each_mail_as_it_will_look_and_only_its_attachments(api, page, phone, smtp, start):
    letter = formatted("**Sales** are {{ file.name }} & {{ other.name }}", confirm=True)
    letter["arguments"]["attachments"] = ["{{ file.name }}"]
    files = [write_file("report.txt", text="Figures"), write_file("b.txt", "other", text="Secret")]
    run = start(api, *files, letter)
    link = ask_outside(api, run, smtp)
    assert re.findall(rf'href="{link}(/0/files/\d+)"', phone.get(link).text) == ["/0/files/0"]
    for client, address in ((phone, link), (page, requests_of(run))):
        assert re.search("<strong[^>]*>Sales</strong>", client.get(f"{address}/0/mail").text)
        download = client.get(f"{address}/0/files/0")
        assert download.getvalue().strip() == b"Figures"
        assert download["Content-Disposition"] == 'attachment; filename="report.txt"'
        for other in ("0/files/1", "1/files/0", "1/mail"):
            assert client.get(f"{address}/{other}").status_code == 404
    for part in ("", "/0/mail", "/0/files/0"):
        response = phone.get(link + part)
        response.getvalue()
        assert response["Referrer-Policy"] == "no-referrer"
        assert response["Cache-Control"] == "no-store"
    press_approve(phone, link)
    assert [phone.get(link + part).status_code for part in ("/0/mail", "/0/files/0")] == [410, 410]


def test_an_upload_that_is_attached_can_be_downloaded(api, phone, smtp):
    run = previewed(api, attaching("Sales.csv"), files=[api.upload("Sales.csv", SALES)["id"]])
    assert phone.get(ask_outside(api, run, smtp) + "/0/files/0").getvalue() == SALES.encode()


def test_what_people_and_data_wrote_stays_text(api, phone, smtp):
    markup = "<img src=x>"
    steps = [
        sql("rows", f"SELECT '{markup}' AS a"),
        mail(body="{{ item.a }}", for_each="rows.rows"),
    ]
    steps[1]["title"] = markup
    page = phone.get(ask_outside(api, previewed(api, *steps, goal=markup), smtp))
    assert markup in words(page)
    assert "<img" not in page.text


def test_the_weekly_report_goes_with_the_files_that_she_downloaded(api, phone, smtp):
    example = catalogue()["weekly_sales"]
    file = api.upload("orders.csv", example.files[0].read_text())["id"]
    run = previewed(api, plan=example.plan, files=[file])
    link = ask_outside(api, run, smtp)
    assert phone.get(f"{link}/0/mail").text.count('<img src="data:') == 2
    addresses = re.findall(rf'href="({link}/0/files/\d+)"', phone.get(link).text)
    downloaded = {phone.get(each).getvalue() for each in addresses}
    press_approve(phone, link)
    assert settle(api, run)["status"] == "succeeded"
    [message] = smtp.messages
    assert downloaded == {part.get_content() for part in message.walk() if part.get_filename()}
