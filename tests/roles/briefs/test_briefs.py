"""What the planner is told of tools, tables and dates, and what happens when not all fits."""

import re
from dataclasses import replace
from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from plans.config.providers import brief_tokens
from plans.llm.tokens import tokens_in
from plans.llm.types import Endpoint
from plans.roles.briefs.inventory import take_inventory
from plans.roles.briefs.situation import Situation
from plans.tables.schema import AttachedTable, Column, Table
from plans.tools.calculator import CALCULATOR
from plans.tools.sql_query import SPEC as SQL
from tests.support.engine import run_plan, settle
from tests.support.model_server import says
from tests.support.plans import agent

GOOD = {"assumptions": ["It is brief."], "steps": [agent("note", "Write a short note.")]}


def served(number, description="Lists the records of one kind. " * 8):
    return replace(CALCULATOR.spec, name=f"crm__tool_{number}", description=description)


def table(name, width):
    columns = [Column(f"measure_{n}", "VARCHAR", ["Nørre Åby", "東京", "x"]) for n in range(width)]
    return AttachedTable(name, "", Table(name, columns, 10))


def inventory(tools, tables, tokens, goal="Go"):
    situation = Situation(goal, date(2026, 1, 1), {}, {each.name: each for each in tools}, tables)
    return take_inventory(situation, goal, tokens)


def briefed(api, models, **body):
    models.script("strong", says(GOOD))
    return settle(api, api.start(**body)), models.requests[-1]


def test_of_a_hundred_tools_all_are_named_and_one_that_the_goal_names_is_described():
    tools = [*map(served, range(100)), SQL]
    found = inventory(tools, [], 4000, "Nutze crm__tool_99.")
    assert [tool.name for tool in found.tools.described] == ["sql_query", "crm__tool_99"]
    assert "- crm__tool_99: Lists the records" in found.data
    assert "2 of 101 tools in full, and 99 by name" in found.left_out
    assert "for any step" in found.tools.text
    assert tokens_in(found.tools.text + found.tools.mentioned) <= 2000


def test_tools_that_do_not_fit_are_told_of_alike_for_every_goal():
    tools = [*map(served, range(99)), served(99, "Refunds an invoice. " * 20), SQL]
    english = inventory(tools, [], 9000, "Which invoices were refunded?")
    german = inventory(tools, [], 9000, "Welche Rechnungen wurden erstattet?")
    assert english == german
    assert "- crm__tool_99: Refunds an invoice." in german.tools.text
    assert inventory(tools, [], 9000, "Use crm__tool_98").tools.text == german.tools.text


def test_sixty_wordy_tools_are_all_described_to_a_hosted_model():
    tokens = brief_tokens(Endpoint("any", "http://127.0.0.1:9/v1", "any", profile_name="OpenAI"))
    tools = [served(n, "Lists the records of one kind. " * 40) for n in range(60)]
    assert inventory(tools, [], tokens).tools.described == tools


@pytest.mark.slow
@given(
    st.integers(0, 120),
    st.lists(st.integers(1, 200), max_size=3) | st.just([2] * 150),
    st.integers(0, 100),
    st.integers(600, 6000),
)
def test_the_allowance_holds_and_whatever_is_left_out_is_said(tools, widths, remote, tokens):
    queries = replace(SQL, guide="\n".join(f"remote_{n}(id int, name text)" for n in range(remote)))
    specs = [queries, *map(served, range(tools))]
    tables = [table(f"t{n}", width) for n, width in enumerate(widths)]
    found, whole = (inventory(specs, tables, room) for room in (tokens, 10**6))
    assert tokens_in(found.tools.text) + tokens_in(found.data) <= tokens
    assert bool(found.left_out) == (
        (found.tools.text, found.data) != (whole.tools.text, whole.data)
    )


def test_a_wide_table_is_cut_to_the_models_context_and_the_reviewer_is_told(api, models, settings):
    settings.PLANROOM_CONTEXT_TOKENS = 4096
    names = [*(f"Survey item {n}" for n in range(299)), "Churn reason"]
    wide = api.upload("wide.csv", f"{','.join(names)}\n{','.join(['good'] * 300)}\n")["id"]
    run, request = briefed(api, models, goal="Count the reasons for churn", files=[wide])
    assert '"Churn reason" VARCHAR' in request.prompt
    assert "more columns, left out" in request.prompt
    assert "of 300 columns in full" in run["plan"]["document"]["assumptions"][1]

    models.script("strong", says(run["plan"]["document"]))
    run = settle(api, api.decide(run, "revise", comment='Use "Survey item 298"'))
    assert '"Survey item 298" VARCHAR' in models.requests[-1].prompt
    assert len(run["plan"]["document"]["assumptions"]) == 2


def test_a_wide_table_gives_way_to_the_facts_in_a_small_context(api, models, settings):
    settings.PLANROOM_CONTEXT_TOKENS = 6000
    names = [f"Survey item {n}" for n in range(300)]
    wide = api.upload("wide.csv", f"{','.join(names)}\n{','.join(['good'] * 300)}\n")["id"]
    fact = "Revenue excludes refunds. " * 290 + "The end."
    before = briefed(api, models, files=[wide])[1].prompt
    api.post("/facts", text=fact)
    after = briefed(api, models, files=[wide])[1].prompt
    assert fact in after
    assert after.count("Survey item") < before.count("Survey item")
    assert tokens_in(after) < 6000 * 7 // 8


def test_an_argument_of_two_types_is_described_with_both(api, models):
    assert "y?: string | [string]" in briefed(api, models, tools=["chart"])[1].prompt


def test_an_agent_is_told_that_its_text_is_markdown(api, models):
    models.script("cheap", says("Hello."))
    run_plan(api, agent("note"), document={"answer": "{{ note.text }}"})
    assert "shown as Markdown" in models.requests[0].prompt


def test_the_prompt_speaks_only_of_what_the_run_may_use(api, models, sales, smtp):
    goal = "If it is due, email each customer"
    _, everything = briefed(api, models, goal=goal, files=[sales])
    _, nothing = briefed(api, models, goal=goal, tools=[])
    for word in ("send_email", "sql_query", "SQL", "subplan", '"tool"'):
        assert word in everything.prompt
        assert word not in nothing.prompt


@pytest.mark.parametrize(
    ("tool", "rule"),
    [("send_email", "stops that write for a person"), ("web_fetch", "asks the person first")],
)
def test_the_planner_is_told_what_stops_a_tool_that_it_has(api, models, smtp, tool, rule):
    assert rule in briefed(api, models, tools=[tool])[1].prompt
    assert rule not in briefed(api, models, tools=["calculator"])[1].prompt


def test_the_fixed_part_comes_first_and_is_the_same_for_other_goals_and_files(api, models, sales):
    other = api.upload("other.csv", "a,b\n1,2\n")["id"]
    first, second = (
        briefed(api, models, goal=goal, files=[file])[1].body["messages"]
        for goal, file in (("Total last month", sales), ("Count them", other))
    )
    assert first[:-1] == second[:-1]
    assert first[-1] != second[-1]
    assert sum(tokens_in(message["content"]) for message in first) < 3000


@pytest.mark.parametrize(
    "goal", ["Email each one, if due, and ask me", "Sales over the last year", "Fiscal Q1 2026"]
)
def test_the_words_of_a_goal_change_nothing_else_in_the_prompt(api, models, sales, smtp, goal):
    plain = briefed(api, models, goal="Schreib allen", files=[sales])[1].prompt
    worded = briefed(api, models, goal=goal, files=[sales])[1].prompt
    assert worded == plain.replace("Schreib allen", goal)


def test_a_column_is_described_with_all_of_its_few_values_and_its_gaps(api, models):
    rows = ["open,", "shut,2026-01-05"] * 150 + ["lost,2026-02-05"]
    file = api.upload("t.csv", "state,closed\n" + "\n".join(rows))["id"]
    prompt = briefed(api, models, files=[file])[1].prompt
    assert "state VARCHAR, one of 'lost', 'open', 'shut'\n" in prompt
    assert "closed DATE, from 2026-01-05 to 2026-02-05, or NULL in 150 rows, 2 distinct" in prompt


def test_a_column_that_is_a_multiple_of_another_is_described_by_its_values_alone(api, models):
    rows = "".join(f"{n},{n * n}\n" for n in range(2, 60))
    file = api.upload("t.csv", f"side,area\n{rows}")["id"]
    assert re.search(
        r"area \w+, from 4 to 3481, 58 distinct\n", briefed(api, models, files=[file])[1].prompt
    )


def test_a_stored_description_opens_with_facts_that_are_not_read():
    column = {"name": "total", "type": "BIGINT", "samples": [6], "multiple_of": "qty"}
    stored = Table.from_json({"name": "t", "columns": [column], "row_count": 1})
    assert stored.columns == [Column("total", "BIGINT", [6])]
