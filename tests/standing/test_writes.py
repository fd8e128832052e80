"""Which writes a standing approval lets go, and what the others are told."""

from decimal import Decimal

import pytest
from django.db import transaction
from hypothesis import given, settings
from hypothesis import strategies as st

from plans.engine.jobs import runner
from plans.models import Decision, Job, Run
from tests.support.engine import (
    approve,
    approve_as_shown,
    around_tool_calls,
    claim,
    settle,
    steer,
    work_once,
)
from tests.support.model_server import calls, says
from tests.support.plans import agent, ask, calc, mail, pay, sql, subplan, tool
from tests.support.standing import (
    approved,
    bounds,
    fired,
    mails_to,
    reason,
    saved,
    started,
    to_acme,
    trigger_for,
)
from tests.support.triggers import change

THREE = ["a@acme.com", "b@acme.com", "c@acme.com"]
FALSE_CHECK = {"check": "value > 100"}
HELD = "The run was stopped for a check, a failure or a change of plan, which ends its cover."


def test_writes_within_the_bounds_go_with_nobody_there(api, smtp):
    steps = (calc("sum"), to_acme(body="{{ sum.value }}"), mails_to(THREE[:2]))
    assert fired(api, approved(api, *steps))["status"] == "succeeded"
    assert len(smtp.messages) == 3


def test_without_one_the_run_waits_in_review(api, smtp):
    run = fired(api, trigger_for(api, saved(api, to_acme())))
    assert run["status"] == "review"
    assert reason(run) is None


@pytest.mark.parametrize("confirm", [None, False])
@pytest.mark.parametrize("field", ["to", "cc", "bcc"])
def test_neither_a_literal_write_nor_a_waiver_passes_the_bounds(api, smtp, field, confirm):
    step = to_acme(confirm=confirm)
    step["arguments"][field] = ["eve@example.org"]
    run = fired(api, approved(api, step))
    assert reason(run) == "It does not allow mail to eve@example.org."
    assert smtp.messages == []


def test_the_card_says_why_and_a_person_can_let_it_go(api, smtp):
    run = fired(api, approved(api, mail(to=["eve@example.org"])))
    assert (
        "It does not allow mail to eve@example.org." in api.browser.get(f"/runs/{run['id']}").text
    )
    assert approve(api, run)["status"] == "succeeded"
    assert len(smtp.messages) == 1
    assert api.get("/writes")["items"][0]["approved_via"] == "token"


@pytest.mark.parametrize(
    ("addresses", "why"),
    [
        ([*THREE[:2], "eve@example.org"], "It does not allow mail to eve@example.org."),
        ([*THREE, "d@acme.com"], "It allows 3 writes a run, and this would bring the run to 4."),
        (["a@acme.com", "A@acme.com"], "Two of these writes are the same."),
    ],
)
def test_all_of_a_loop_is_checked_before_its_first_write(api, smtp, addresses, why):
    run = fired(api, approved(api, mails_to(addresses, confirm=False)))
    assert reason(run) == why
    assert smtp.messages == []


def test_the_count_is_of_the_whole_run(api, smtp):
    run = fired(api, approved(api, to_acme("one"), to_acme("two"), standing={"max_writes": 1}))
    assert reason(run) == "It allows 1 write a run, and this would bring the run to 2."
    assert len(smtp.messages) == 1


def test_of_two_loops_at_once_one_goes_whole_and_the_other_waits_whole(api, smtp):
    other = mails_to(["x@acme.com", "y@acme.com"], "other")
    run = fired(api, approved(api, mails_to(THREE[:2]), other))
    assert len(run["decisions"][0]["items"]) == 2
    assert sorted(each["To"] for each in smtp.messages) == THREE[:2]


def test_steps_in_real_threads_cannot_pass_the_bounds_together(start_workers, api, smtp):
    trigger = approved(api, *(to_acme(f"s{number}") for number in range(6)))
    start_workers()
    run = api.wait_for(started(api, trigger), "waiting")
    assert len(run["decisions"]) == 3
    assert len(smtp.messages) == 3


def test_a_sub_plans_write_asks_and_then_counts(api, smtp, models):
    models.script("strong", says({"steps": [to_acme("inner")], "answer": "Done."}))
    steps = (subplan(tools=["send_email"]), to_acme(needs=["part"]))
    run = fired(api, approved(api, *steps, standing={"max_writes": 1}))
    assert reason(run) == "It covers the playbook's own plan, and no sub-plan."
    run = approve(api, run)
    assert reason(run) == "It covers no write of a sub-plan."
    assert (
        reason(approve(api, run)) == "It allows 1 write a run, and this would bring the run to 2."
    )
    assert len(smtp.messages) == 1


def test_another_write_needs_its_tool_listed(api, team_tools):
    trigger = approved(api, pay(confirm=False))
    assert reason(fired(api, trigger)) == "It does not allow pay."
    assert team_tools.payments == []
    change(api, trigger, standing=bounds(tools=[{"tool": "pay"}]))
    assert fired(api, trigger)["status"] == "succeeded"


@pytest.mark.parametrize(
    ("connection", "method", "is_covered"),
    [("crm", "POST", True), ("crm", "PUT", False), ("erp", "POST", False)],
)
def test_a_call_needs_its_connection_and_method_listed(
    api, admin, site, connection, method, is_covered
):
    site.pages["/"] = site.pages["/notes"] = {"ok": True}
    for name in ("crm", "erp"):
        admin.add("http", name=name, url=site.url, auth="none")
    step = tool("note", "http_request", {"connection": "crm", "method": "POST", "path": "notes"})
    listed = [{"tool": "http_request", "connection": connection, "method": method}]
    run = fired(api, approved(api, step, standing={"tools": listed}))
    assert run["status"] == ("succeeded" if is_covered else "waiting")
    assert any(each.method == "POST" for each in site.visits) == is_covered


def test_a_step_that_is_set_to_ask_still_asks(api, smtp):
    assert (
        reason(fired(api, approved(api, to_acme(confirm=True)))) == "This step is set to ask first."
    )


def test_an_agents_write_asks(api, smtp, models):
    models.script("cheap", calls("send_email", to="jo@acme.com", subject="News", body="Hello."))
    run = fired(api, approved(api, agent("writer", tools=["send_email"], confirm=False)))
    assert reason(run) == "It covers no write that a model chooses."
    assert smtp.messages == []


@pytest.mark.parametrize("loop", [{}, {"for_each": "[1]"}])
def test_an_empty_value_asks(api, smtp, loop):
    steps = (sql("q", "SELECT NULL AS name"), to_acme(body="Dear {{ q.rows[0].name }},", **loop))
    assert reason(fired(api, approved(api, *steps))) == "It covers no text with an empty value."


@pytest.mark.parametrize("loop", [{}, {"for_each": "[1]"}])
def test_an_unchecked_figure_asks(api, smtp, models, loop):
    models.script("cheap", says("Sales were up 17%."))
    steps = (agent("words"), to_acme(body="{{ words.text }}", **loop))
    assert reason(fired(api, approved(api, *steps))) == "It covers no unchecked figure or link."


def test_no_waiver_sends_private_data_to_the_web(api, team_tools, site, settings):
    settings.PLANROOM_FETCH_ALLOWED_HOSTS = ["127.0.0.1"]
    fetch = tool("page", "web_fetch", {"url": site.url + "/?q={{ key }}"}, confirm=False)
    run = fired(api, approved(api, tool("key", "look_up", {"key": "a"}), fetch))
    assert reason(run) == "It sends no private data to the web."
    assert site.visits == []


def test_a_question_waits_and_the_bounds_hold_after_it(api, smtp):
    run = fired(api, approved(api, ask(), mail(to=["{{ ask.text }}"], confirm=False)))
    assert reason(run) == "It answers no question."
    api.decide(run, "answer", text="eve@example.org")
    assert reason(settle(api, run)) == "It does not allow mail to eve@example.org."


@pytest.mark.parametrize("replanning", [True, False])
@pytest.mark.parametrize("on_failure", ["replan", "continue", "stop"])
def test_a_false_check_waits_and_no_write_follows_it_unasked(api, smtp, on_failure, replanning):
    steps = (to_acme(confirm=False), calc("sum", on_failure=on_failure, **FALSE_CHECK))
    run = fired(api, approved(api, *steps, replanning=replanning))
    assert run["decisions"][0]["kind"] == "replan"
    assert "no way past a false check" in reason(run)
    api.decide(run, "continue")
    assert reason(settle(api, run)) == HELD
    assert smtp.messages == []


def test_a_write_waits_for_a_check_on_another_branch_that_holds(api, smtp):
    steps = (to_acme(check="delivered"), calc("one"), calc("two", needs=["one"], check="value > 0"))
    run = fired(api, approved(api, *steps))
    assert run["status"] == "succeeded"
    assert run.step("two")["finished_at"] <= run.step("mail")["started_at"]


@pytest.mark.parametrize(
    "unchecked",
    [
        [sql("q", "SELECT error('No') AS n", check="row_count > 0", on_failure="continue")],
        [
            sql("q", "SELECT error('No') AS n", on_failure="continue"),
            calc("sum", needs=["q"], check="value > 0"),
        ],
    ],
    ids=["its step failed", "its step was skipped"],
)
def test_a_check_that_could_not_be_made_lets_no_write_go(api, smtp, unchecked):
    run = fired(api, approved(api, to_acme(), *unchecked))
    assert smtp.messages == []
    assert "could not be made" in reason(run)


def test_a_check_on_a_branch_that_was_not_taken_holds_nothing(api, smtp):
    steps = (to_acme(), calc("one", when="false"), calc("two", needs=["one"], check="value > 9"))
    assert fired(api, approved(api, *steps))["status"] == "succeeded"


def edited_under_way(api):
    run = steer(api, started(api, approved(api, to_acme())), "pause")
    api.edit(run, {"steps": [to_acme(body="Other words.", confirm=False)], "answer": "Done."})
    return settle(api, run)


def test_an_edit_is_not_covered(api, smtp):
    assert reason(approve(api, edited_under_way(api))) == HELD
    assert smtp.messages == []


def test_a_write_that_a_person_ticks_after_an_edit_goes(api, smtp):
    run = approve_as_shown(api, edited_under_way(api))
    assert run["status"] == "succeeded"
    assert "standing.used" not in [each["kind"] for each in api.events(run)]


def test_a_fork_is_an_ordinary_run(api, smtp):
    run = fired(api, approved(api, to_acme()))
    fork = settle(api, api.post(f"/runs/{run['id']}/fork"))
    assert fork["status"] == "review"
    assert fork["preview"]["writes"][0]["repeat"]
    assert Run.objects.get(pk=fork["id"]).standing is None


def test_withdrawing_stops_the_next_write_and_asks_once_about_the_rest(api, smtp):
    trigger = approved(api, mails_to(THREE))
    run = started(api, trigger)
    work_once()
    with around_tool_calls(after=lambda: change(api, trigger, standing=None)):
        work_once()
    run = settle(api, run)
    assert reason(run) == "ada withdrew it."
    assert [each["key"] for each in run["decisions"][0]["items"]] == THREE[1:]
    assert len(smtp.messages) == 1
    assert approve(api, run)["status"] == "succeeded"
    assert len(smtp.messages) == 3


def test_the_budget_caps_the_run(api, models, settings):
    settings.PLANROOM_PRICES = {"cheap": (Decimal(100), Decimal(100))}
    run = fired(api, approved(api, agent("words"), standing={"budget_usd": 0.01}))
    assert run["budget_usd"] == Decimal("0.01")
    assert reason(run) == "It raises no budget."
    assert models.requests == []


def test_its_budget_never_raises_the_usual_one(api):
    usual = api.start(calc("sum"))["budget_usd"]
    run = fired(api, approved(api, calc("sum"), standing={"budget_usd": 1000}))
    assert run["budget_usd"] == usual


@settings(max_examples=12)
@given(
    sizes=st.lists(st.integers(0, 3), min_size=1, max_size=3),
    most=st.integers(0, 5),
    choices=st.randoms(use_true_random=False),
)
def test_the_bounds_hold_in_any_order_of_jobs(api, team_tools, sizes, most, choices):
    """Judged by what the tool saw. A size of 0 is a step that is no loop."""
    team_tools.reset()
    steps = [
        pay(f"s{at}", f"{at}-{{{{ item }}}}", for_each=str(list(range(size))), confirm=False)
        if size
        else pay(f"s{at}", f"{at}-only")
        for at, size in enumerate(sizes)
    ]
    with transaction.atomic():
        trigger = approved(api, *steps, standing={"max_writes": most, "tools": ["pay"]})
        run, at_withdrawal = started(api, trigger), None
        while ready := list(Job.objects.filter(state="ready").order_by("pk")):
            if at_withdrawal is None and choices.randrange(12) == 11:
                change(api, trigger, standing=None)
                at_withdrawal = len(team_tools.payments)
            runner.work_on(claim(choices.choice(ready)))
        waits = Decision.objects.open().filter(run=run["id"]).exists()
        transaction.set_rollback(True)
    paid = [payee for payee, _ in team_tools.payments]
    wanted = sum(size or 1 for size in sizes)
    assert len(paid) <= most
    assert waits == (len(paid) < wanted)
    if at_withdrawal is not None:
        assert len(paid) == at_withdrawal
        return
    assert len(paid) == wanted or wanted > most
    for at, size in enumerate(sizes):
        assert sum(each.startswith(f"{at}-") for each in paid) in (0, size or 1)
