"""Each kind of malformed reply that SmolLM3-3B gave, moved onto these tables and scripted."""

import json

import duckdb
import pytest
from hypothesis import given
from hypothesis import strategies as st

from plans.roles.query_mends import with_names_quoted, with_ties_kept
from plans.tables.sql_errors import explain
from tests.support.engine import approve, run_plan, settle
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


READ_AT_ONCE = {
    "an empty last step": (plan(COUNT, agent("a", "")), "Found: 4"),
    "an answer from an empty step": (
        plan(COUNT, agent("a", ""), answer="{{ a.outputs.n }}"),
        "Worded by the finalizer.",
    ),
    "names with no quotes": (
        plan("SELECT Staff Name FROM claims WHERE Amount (EUR) > 25"),
        "Found: Ann",
    ),
    "a name with no question mark": (plan(f"{COUNT} WHERE Paid = 'Paid'"), "Found: 3"),
    "the same beside a like alias": (
        plan("""SELECT count(*) AS "Paid claims" FROM claims WHERE Paid = 'Paid'"""),
        "Found: 3",
    ),
    "a name with no unit": (plan("SELECT max(amount) FROM claims"), "Found: 30"),
    "the same in quotes": (plan(f"{COUNT} WHERE \"Paid\" = 'Paid'"), "Found: 3"),
    "an earlier step read as a table": (
        plan(COUNT, sql("twice", "SELECT 2 * n FROM q"), answer="{{ words(twice.rows) }}"),
        "8",
    ),
    "one row where rows belong": (plan(COUNT, answer="{{ words(q.rows[0]) }}"), "4"),
    "a limit that cuts a tie": (
        plan(
            'SELECT "Staff Name", sum("Amount (EUR)") AS "Amount (EUR)" FROM claims GROUP BY 1'
            ' ORDER BY "Amount (EUR)" DESC LIMIT 1',
            answer="{{ len(q.rows) }}{{ words(q.rows)[:0] }}",
        ),
        "2",
    ),
}


@pytest.mark.parametrize(("reply", "answer"), READ_AT_ONCE.values(), ids=READ_AT_ONCE)
def test_a_slip_with_one_meaning_is_mended_with_no_second_call(api, models, planned, reply, answer):
    run = planned(reply)
    assert (run.errors(), len(models.requests)) == ([], 1)
    models.always("cheap", says("Worded by the finalizer."))
    assert approve(api, run)["answer"] == answer


SENT_BACK = {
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
    "an agent that cannot see the table": (
        {"steps": [agent("a", "Add up the amounts for each staff name.", tools=["calculator"])]},
        "No step reads the table claims",
    ),
    "a step's id in a formula": (plan(COUNT, calc("c", "q.value * 2")), "Give its value there"),
    "braces left open": (plan(COUNT, answer="{{ words(q.rows)}."), "has no closing }}"),
    "steps without end": (says('{"steps": [{"id": "a"}, {"id', finish="length"), "shorter plan"),
}


@pytest.mark.parametrize(("reply", "advice"), SENT_BACK.values(), ids=SENT_BACK)
def test_any_other_goes_back_with_advice(api, models, planned, reply, advice):
    assert approve(api, planned(reply, plan(COUNT)))["answer"] == "Found: 4"
    assert advice in models.requests[1].body["messages"][-1]["content"]


def test_an_answer_that_is_never_mended_is_left_to_the_finalizer(api, models, planned):
    run = planned(*[plan(COUNT, answer="{{ calculator(rows.n) }}")] * 3)
    models.always("cheap", says("There are 4."))
    assert run.errors() == [] and approve(api, run)["answer"] == "There are 4."


def test_a_short_name_that_fits_two_columns_is_not_guessed():
    query = "SELECT sum(net) FROM t"
    assert with_names_quoted(query, ["Net (EUR)", "Net (USD)"]) == query


def test_a_reply_repeated_word_for_word_is_taken_out_of_sight(models, planned):
    stuck = plan("SELECT sum(freight) AS stuck FROM claims")
    assert planned(stuck, stuck, plan(COUNT)).errors() == []
    _, second, third = (request.prompt for request in models.requests)
    assert "AS stuck" in second and "AS stuck" not in third and "No table has such" in third


def test_no_steps_and_no_answer_with_a_reason_is_a_refusal(planned):
    run = planned({"steps": [], "answer": "", "assumptions": [], "summary": "No rating column."})
    assert run["error"] == {"code": "data_missing", "message": "No rating column."}


def test_a_figure_from_a_tool_call_written_as_text_is_marked_unchecked(api, models):
    models.always("cheap", says('{"name": "<tools>", "query": "SELECT 1"} The average is 100.5.'))
    step = agent("a", "Find the average amount.", tools=["sql_query"])
    assert "100.5" in run_plan(api, step, document={"answer": "{{ a.text }}"})["unchecked_figures"]


def test_a_planner_that_will_not_read_the_table_leaves_a_warning(planned):
    run = planned(*[{"steps": [agent("a", "Add up the amounts for each staff name.")]}] * 3)
    [problem] = run["plan"]["problems"]
    assert problem["severity"] == "warning" and "could only make up" in problem["message"]


def test_writing_that_names_no_column_of_figures_needs_no_query(models, planned):
    run = planned({"steps": [agent("a", "Draft a notice: give your staff name to be paid.")]})
    assert (run["plan"]["problems"], len(models.requests)) == ([], 1)


def test_an_agent_that_repeats_an_unusable_reply_is_stopped_early(api, models):
    models.always("cheap", says('{"totals": {"a", "b"}}'))
    run = run_plan(api, agent("a", outputs={"totals": {"type": "object"}}, on_failure="continue"))
    assert "same reply 3 times. That is not a JSON" in run.step("a")["error"]["message"]


def written(name, **arguments):
    return json.dumps({"name": name, "arguments": arguments})


@pytest.mark.parametrize(
    "around", ["{}\n\nThis adds them.", "I will run:\n```json\n{}\n```\nIt is 9."]
)
def test_a_local_call_written_as_text_is_made(api, models, around):
    call = around.format(written("calculator", expression="1.10 + 2"))
    models.script("cheap", says(call), says("It is 3.10."))
    run = run_plan(api, agent("a", tools=["calculator"]), document={"answer": "{{ a.text }}"})
    *_, asked, result = models.requests[1].body["messages"]
    assert run["answer"] == "It is 3.10." and "3.10" in result["content"]
    assert asked["tool_calls"][0]["id"] == result["tool_call_id"] and not asked.get("content")


def test_a_write_written_as_text_is_not_made_and_the_model_is_told(api, models, smtp):
    models.script("cheap", says(written("send_email", **mail()["arguments"])), says("Not sent."))
    run = run_plan(api, agent("a", tools=["send_email"]), document={"answer": "{{ a.text }}"})
    assert (run["answer"], smtp.messages) == ("Not sent.", [])
    assert "send_email did not run" in models.requests[1].prompt


def test_a_call_that_was_made_may_be_quoted_in_the_result(api, models):
    text = f"I ran {written('calculator', expression='1 + 2')}. It is 3."
    models.script("cheap", calls("calculator", expression="1 + 2"), says(text))
    run = run_plan(api, agent("a", tools=["calculator"]), document={"answer": "{{ a.text }}"})
    assert run["answer"] == text


def test_a_surprise_written_as_text_stops_the_step(api, models):
    models.script(
        "cheap", says('{"parameters": {"reason": "No data."}, "name": "report_surprise"}')
    )
    error = run_plan(api, agent("a", on_failure="continue")).step("a")["error"]
    assert (error["code"], error["message"]) == ("surprise", "No data.")


def test_an_explorer_that_falls_silent_keeps_what_it_found(api, models):
    models.script("cheap", calls("calculator", expression="6 * 7"), *[says("")] * 4)
    run = approve(api, settle(api, api.start(strategy="react")))
    assert "42" in run["answer"] and "the same reply 3 times" in run["answer"]


def test_a_call_of_a_tool_that_the_step_lacks_is_only_text(api, models):
    models.script("cheap", says(text := written("calculator", expression="1")))
    assert run_plan(api, agent("a"), document={"answer": "{{ a.text }}"})["answer"] == text


@pytest.mark.parametrize(
    "query",
    [
        "SELECT 'Staff Name', \"Staff Name\", paid, unpaid AS Staff Name -- Staff Name",
        "SELECT x AS net FROM t ORDER BY net LIMIT 1",
        "SELECT sum(y) AS s FROM t GROUP BY x ORDER BY s LIMIT 1",
        "SELECT x FROM t GROUP BY x ORDER BY sum(y), x LIMIT 1",
        "SELECT x, count(*) FROM t GROUP BY x ORDER BY 2 DESC LIMIT 1",
        "SELECT x FROM t GROUP BY x ORDER BY x LIMIT 1 OFFSET 1",
        "FROM (SELECT x FROM t GROUP BY x ORDER BY x LIMIT 1)",
    ],
)
def test_what_is_sound_or_unclear_is_left_alone(query):
    assert (
        with_ties_kept(with_names_quoted(query, ["Staff Name", "Paid?", "paid", "Net:"])) == query
    )


@given(st.lists(st.integers(0, 5), min_size=1, max_size=12), st.integers(1, 4))
def test_keeping_ties_adds_just_the_groups_level_with_the_last(keys, limit):
    query = f"SELECT k, count(*) AS n FROM unnest({keys}) t(k) GROUP BY k ORDER BY n DESC LIMIT {limit};"
    least = duckdb.sql(query).fetchall()[-1][1]
    level = {(key, keys.count(key)) for key in keys if keys.count(key) >= least}
    assert set(duckdb.sql(with_ties_kept(query)).fetchall()) == level


def test_a_column_with_its_tables_name_in_front_is_recognised():
    error = 'Referenced column "customer_segment" not found in FROM clause!'
    assert 'Did you mean "segment", of customers?' in explain(error, {"customers": ["segment"]})
