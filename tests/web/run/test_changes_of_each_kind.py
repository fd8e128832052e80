"""Changes for records, forks and sub-plans, and what a review shows beside them."""

from decimal import Decimal

import pytest
from django.urls import reverse

from plans.models import Call
from tests.support.engine import approve_as_shown, previewed, run_plan, settle
from tests.support.model_server import calls, says
from tests.support.plans import agent, ask, subplan, tool
from tests.web.run.test_changes import DONE, html_of, people, press_approve, reminders, text_of


@pytest.fixture
def crm(admin, site):
    admin.add("http", name="crm", url=site.url, auth="none")


def request_for_each(method):
    request = {"connection": "crm", "method": method, "path": "/people/{{ item.owed }}"}
    return tool("mark", "http_request", request, for_each="people.rows")


@pytest.mark.parametrize(
    ("method", "number", "words"),
    [
        ("PATCH", 3, "update 3 records in crm"),
        ("PUT", 1, "update 1 record in crm"),
        ("DELETE", 2, "delete 2 records"),
        ("POST", 2, "2 calls"),
    ],
)
def test_the_button_counts_records_by_method(api, page, crm, method, number, words):
    run = previewed(api, people(number), request_for_each(method))
    assert words in text_of(page, run, "approval")


def test_a_connection_that_is_only_written_to_is_listed_as_network(api, page, crm):
    run = previewed(api, people(), request_for_each("PATCH"))
    assert "Network crm" in text_of(page, run, "approval")


def test_a_fork_ticks_only_what_was_not_sent_before(api, page, smtp):
    first = previewed(api, people(), reminders(), document=DONE)
    approve_as_shown(api, first, skip_writes=["remind:1"])
    fork = settle(api, api.post(f"/runs/{first['id']}/fork"))
    assert "Some of these were done before" in text_of(page, fork, "changes")
    assert [each["repeat"] for each in fork["preview"]["writes"]] == [True, False, True]
    press_approve(page, fork, "remind:1")
    assert settle(api, fork)["status"] == "succeeded"
    assert sorted(each["To"] for each in smtp.messages) == [f"p{n}@example.com" for n in range(3)]


def test_a_subplan_lists_its_changes_and_asks_once(api, page, smtp, models):
    models.script("strong", says({"steps": [people(), reminders()], **DONE}))
    root = run_plan(api, subplan(tools=["sql_query", "send_email"]), document=DONE)
    child = api.get(f"/runs/{root['decisions'][0]['run_id']}")
    assert "Sends 3 emails" in text_of(page, child, "changes")
    press_approve(page, child, "remind:0", "remind:2")
    assert settle(api, root)["status"] == "succeeded"
    assert sorted(each["To"] for each in smtp.messages) == ["p0@example.com", "p2@example.com"]


def test_a_full_preview_prices_only_the_steps_that_it_would_run(api, page, models, settings):
    # Input is free, so each reply costs its assumed 250 tokens at $1,000 a million.
    settings.PLANROOM_PRICES = {"cheap": (Decimal(0), Decimal(1000))}
    each, later = agent("each", for_each="people.rows"), agent("later", needs=["ask"])
    run = previewed(api, people(3), each, ask(), later, document=DONE)
    assert "About $0.75" in text_of(page, run, "full-preview", "ul")


def test_rows_that_code_picks_are_shown_as_a_table(api, page):
    code = "[{'name': 'Acme', 'owed': 5}, {'name': 'Birch', 'owed': 7}]"
    run = previewed(api, tool("pick", "python", {"code": code}))
    assert "<table" in html_of(page, run, "step-pick", "article")
    assert "2 rows" in text_of(page, run, "step-pick", "article")


def test_a_choice_that_holds_a_comma_reads_as_one(api, page, models):
    outputs = {"state": {"type": "text", "choices": ["late, disputed", "paid"]}}
    run = previewed(api, agent("judge", outputs=outputs))
    assert "one of: “late, disputed”, paid" in text_of(page, run, "step-judge", "article")


def test_an_agents_code_keeps_its_lines(api, page, models):
    code = "total = 1 + 1\ntotal * 2"
    models.script("cheap", calls("python", code=code), says("Four."))
    run = run_plan(api, agent("work", tools=["python"]), document=DONE)
    assert f"{code}</pre>" in html_of(page, run, "step-work", "article")


def test_the_ledger_counts_attempts_that_were_put_off_apart(api, page, smtp):
    approve_as_shown(api, previewed(api, people(), reminders(), document=DONE))
    busy = {"code": "throttled", "message": "Try later."}
    first = Call.objects.filter(is_write=True).first()
    Call.objects.filter(pk=first.pk).update(status=Call.Status.ABANDONED, error=busy)
    assert "2 writes, and 1 attempt put off" in page.get(reverse("ledger")).text


def test_an_edit_compares_the_rows_that_code_picks(api, page):
    def pick(number):
        return tool("pick", "python", {"code": f"[{{'owed': 5}} for _ in range({number})]"})

    run = settle(api, api.edit(previewed(api, pick(2)), {"steps": [pick(3)]}))
    effects = text_of(page, run, "effects", "div")
    assert "3 rows in place of 2; the total of owed goes from 10 to 15." in effects
