"""What models get wrong goes back to them with advice, and what they get right is left alone."""

import json

import pytest

from plans.tables.sql.errors import explain
from tests.support.engine import approve, run_plan, settle, verdict
from tests.support.model_server import calls, says
from tests.support.plans import agent, calc, mail, sql

CLAIMS = "Staff Name,Amount (EUR),Paid?\nAnn,30,Paid\nBo,20,Paid\nBo,10,Paid\nCy,5,Due\n"
COUNT = "SELECT count(*) AS n FROM claims"
SHOWN = "Found: {{ words(q.rows) }}"


def plan(query, *more, answer=SHOWN):
    return {"steps": [sql("q", query), *more], "answer": answer}


@pytest.fixture
def planned(api, models):
    claims = api.upload("claims.csv", CLAIMS)["id"]

    def planned(*replies):
        models.script("strong", *(r if hasattr(r, "pieces") else says(r) for r in replies))
        return settle(api, api.start(files=[claims]))

    return planned


def test_a_limit_that_cuts_a_tie_is_kept(api, planned):
    reply = plan("SELECT k, count(*) AS n FROM range(300) t(k) GROUP BY k ORDER BY n LIMIT 3")
    run = planned(reply)
    assert run["plan"]["document"] == reply
    assert len(approve(api, run).step("q")["output"]["rows"]) == 3


def test_a_short_name_is_not_taken_for_a_column_with_a_unit(api, models):
    prices = api.upload("prices.csv", "price,Discount (%)\n200,10\n")["id"]
    right = plan('SELECT price - price * "Discount (%)" / 100 FROM prices')
    models.script("strong", says(plan("SELECT price - discount FROM prices")), says(right))
    run = settle(api, api.start(files=[prices]))
    assert run["plan"]["document"] == right
    assert 'Did you mean "Discount (%)"?' in models.requests[1].body["messages"][-1]["content"]


SENT_BACK = {
    "an empty last step": (plan(COUNT, agent("a", "")), "needs its `instruction`"),
    "a field read through outputs": (
        plan(COUNT, agent("a", outputs={"n": {"type": "number"}}), answer="{{ a.outputs.n }}"),
        "`a` has no field `outputs`",
    ),
    "a name with no quotes": (plan(f"{COUNT} WHERE Amount (EUR) > 25"), 'Write "Amount (EUR)"'),
    "a name with no question mark": (plan(f"{COUNT} WHERE Paid = 'Paid'"), 'mean "Paid?"'),
    "an earlier step read as a table": (
        plan(COUNT, sql("twice", "SELECT 2 * n FROM q")),
        "name its step in `tables`",
    ),
    "a table among the needs": ({"steps": [sql("q", COUNT, needs=["claims"])]}, "no step `claims`"),
    "an id in capitals": ({"steps": [sql("Q", COUNT)]}, "lower-case letters"),
    "a field that plans lack": (plan(COUNT) | {"on_failure": "stop"}, "no field `on_failure`"),
    "a character of display text": (plan(COUNT, answer="{{ words(q.rows)[0] }}"), "for display"),
    "an answer of punctuation": (plan(COUNT, answer=","), "says nothing"),
    "a reference with no braces": (plan(COUNT, answer="[[[q.rows]]]"), "Put it inside {{ }}"),
    "an answer that ignores the query": (plan(COUNT, answer="Here it is."), "shows no result"),
    "a template in a formula": (
        plan(COUNT, calc("total", "{{ money(q.rows[0].n) }}")),
        "Pass the value in `params`",
    ),
    "a placeholder with no value": (plan(f'{COUNT} WHERE "Paid?" = ?'), "has no value"),
    "a column that no table has": (plan("SELECT sum(freight) FROM claims"), "No table has such"),
    "a check in another language": (
        {"steps": [sql("q", COUNT, check="n IS NOT NULL && n > 0")]},
        "write and, or, not",
    ),
    "a column as a name in a check": ({"steps": [sql("q", COUNT, check="n > 0")]}, "`rows[0].n`"),
    "a tool called in the answer": (plan(COUNT, answer="{{ calculator(q.rows) }}"), "Choose from"),
    "SQL passed to a function": (
        plan(COUNT, answer="{{ sum(q.rows, 'sum(n)') }}"),
        "It takes: values.",
    ),
    "a step's id in a formula": (plan(COUNT, calc("c", "q.value * 2")), "Give its value there"),
    "braces left open": (plan(COUNT, answer="{{ words(q.rows)}."), "has no closing }}"),
    "steps without end": (says('{"steps": [{"id": "a"}, {"id', finish="length"), "shorter plan"),
}


@pytest.mark.parametrize(("reply", "advice"), SENT_BACK.values(), ids=SENT_BACK)
def test_any_other_goes_back_with_advice(api, models, planned, reply, advice):
    assert approve(api, planned(reply, plan(COUNT)))["answer"] == "Found: 4"
    assert advice in models.requests[1].body["messages"][-1]["content"]


@pytest.mark.parametrize("check", ["", "len(rows) > 0"])
@pytest.mark.parametrize("answer", ["{{ calculator(rows.n) }}", ",", "[[[q.rows]]]"])
def test_an_answer_that_is_never_mended_is_left_to_the_finalizer(
    api, models, planned, answer, check
):
    run = planned(*[{"steps": [sql("q", COUNT, check=check)], "answer": answer}] * 3)
    models.always("cheap", says("There are 4."))
    assert approve(api, run)["answer"] == "There are 4."


def test_a_replanners_junk_answer_is_left_to_the_finalizer_too(api, models):
    models.script("strong", *[verdict("revise", calc("a", "2 + 2"), answer=",")] * 3)
    models.always("cheap", says("It is 4."))
    run = run_plan(api, calc("a", "1 / 0"))
    assert approve(api, run)["answer"] == "It is 4."


@pytest.mark.parametrize("step", [mail(), sql("q", COUNT, check="rows[0].n == 4")])
def test_plain_words_can_answer_for_a_write_or_a_check(smtp, planned, step):
    reply = {"steps": [step], "answer": "All done."}
    assert planned(reply)["plan"]["document"] == reply


def test_a_persons_own_answer_survives_a_models_revision(api, models):
    run = api.start(calc("a"), document={"answer": "Done."})
    revised = {"steps": [calc("a", "2 + 2")], "answer": "Done."}
    models.script("strong", says(revised))
    run = settle(api, api.decide(run, "revise", comment="Double it"))
    assert run["plan"]["document"] == revised


def test_a_reply_repeated_word_for_word_is_taken_out_of_sight(models, planned):
    stuck = plan("SELECT sum(freight) AS stuck FROM claims")
    assert planned(stuck, stuck, plan(COUNT)).errors() == []
    _, second, third = (request.prompt for request in models.requests)
    assert "AS stuck" in second
    assert "AS stuck" not in third
    assert "No table has such" in third


def test_a_summary_is_not_taken_for_a_refusal(planned):
    run = planned({"steps": [], "answer": "", "summary": "Count the claims."}, plan(COUNT))
    assert run["plan"]["document"] == plan(COUNT)


def test_what_is_missing_for_part_of_the_goal_reaches_the_reviewer(planned):
    run = planned(plan(COUNT) | {"missing": "No column holds ratings."})
    assert run["plan"]["document"]["not_done"] == ["No column holds ratings."]


def test_a_figure_from_a_tool_call_written_as_text_is_marked_unchecked(api, models):
    models.always("cheap", says('{"name": "<tools>", "query": "SELECT 1"} The average is 100.5.'))
    step = agent("a", "Find the average amount.", tools=["sql_query"])
    assert "100.5" in run_plan(api, step, document={"answer": "{{ a.text }}"})["unchecked_figures"]


def test_an_agent_that_repeats_an_unusable_reply_is_stopped_early(api, models):
    models.always("cheap", says('{"totals": {"a", "b"}}'))
    run = run_plan(api, agent("a", outputs={"totals": {"type": "object"}}, on_failure="continue"))
    assert "same reply 3 times. That is not a JSON" in run.step("a")["error"]["message"]


@pytest.mark.parametrize("name", ["report_surprise", "calculator", "send_email"])
def test_a_call_that_an_agent_quotes_is_only_text(api, models, smtp, name):
    text = f"The log has {json.dumps({'name': name, 'arguments': {'expression': '1'}})}."
    models.script("cheap", says(text))
    step = agent("a", tools=["calculator", "send_email"])
    assert run_plan(api, step, document={"answer": "{{ a.text }}"})["answer"] == text


def test_an_explorer_that_falls_silent_keeps_what_it_found(api, models):
    models.script("cheap", calls("calculator", expression="6 * 7"), *[says("")] * 4)
    run = approve(api, settle(api, api.start(strategy="react")))
    assert "42" in run["answer"]
    assert "the same reply 3 times" in run["answer"]


def test_why_exploring_stopped_is_not_taken_for_a_models_figure(api, models):
    models.script("cheap", *[calls("calculator", expression="6 * 7")] * 3, says("It is 42, or 99."))
    run = approve(api, settle(api, api.start(strategy="react")))
    assert "the same calls 3 times" in run["answer"]
    assert run["unchecked_figures"] == ["99"]


def test_a_column_with_its_tables_name_in_front_is_recognised():
    error = 'Referenced column "customer_segment" not found in FROM clause!'
    assert 'Did you mean "segment", of customers?' in explain(error, {"customers": ["segment"]})
