"""A turn of a thread saved as a playbook, and run on next month's file."""

from decimal import Decimal

import pytest

from plans.models import Playbook
from tests.support.engine import approve, run_plan, settle
from tests.support.model_server import calls, says
from tests.support.plans import agent, ask, calc, mail, sql, tool
from tests.support.threads import ask_next, keep_next

NEXT = "product,sold_on,units,revenue\nVase,2026-11-03,1,30.00\nRug,2026-11-04,1,10.125\nRug,2026-10-04,1,5\n"
TOTALS = sql(
    "q",
    "SELECT product, sum(revenue) AS total FROM sales WHERE sold_on >= $since GROUP BY 1",
    {"params": {"since": "{{ inputs.since }}"}},
)


def since(day):
    return {"since": {"type": "date", "default": day}}


@pytest.fixture
def first(api, sales, smtp):
    document = {"inputs": since("2026-07-01"), "assumptions": ["From [since]."], "answer": "Done."}
    return run_plan(api, TOTALS, mail(), files=[sales], document=document)


def next_month(api, turn, **inputs):
    playbook = api.post("/playbooks", run_id=turn["id"], name="Monthly")
    assert playbook.code == 201, playbook
    file = api.upload("November.csv", NEXT)["id"]
    run = api.post(f"/playbooks/{playbook['id']}/runs", files=[file], inputs=inputs)
    return approve(api, settle(api, run))


def test_it_carries_just_the_steps_that_it_needs_through_several_turns(api, models, first):
    second = keep_next(api, models, first, sql("q", "SELECT sum(total) AS whole FROM earlier_q"))
    share = sql("q", "SELECT whole - max(total) AS rest FROM earlier_q, earlier_q_2 GROUP BY whole")
    run = next_month(api, keep_next(api, models, second, share), since="2026-11-01")
    assert run.step("q")["output"]["rows"] == [{"rest": Decimal("10.125")}]
    assert list(run.statuses()) == ["q_3", "q_2", "q"]
    assert run["plan"]["document"]["assumptions"] == ["From [since]."]


def test_an_assumption_that_a_later_turn_spelled_out_follows_the_input(api, models, first):
    whole = sql("q", "SELECT sum(total) AS whole FROM earlier_q")
    second = keep_next(api, models, first, whole, assumptions=["From 2026-07-01.", "It is net."])
    run = next_month(api, second, since="2026-11-01")
    assert run["plan"]["document"]["assumptions"] == ["From [since].", "It is net."]


@pytest.mark.parametrize(
    ("day", "given", "wanted"),
    [
        ("2026-07-01", {"since": "2026-11-01"}, {"before": 2, "now": 2}),
        ("2026-08-01", {"since": "2026-10-01", "since_2": "2026-11-04"}, {"before": 1, "now": 3}),
    ],
    ids=["is shared", "is kept apart"],
)
def test_an_input_of_the_same_name(api, models, first, day, given, wanted):
    query = "SELECT (SELECT count(*) FROM earlier_q) AS before, count(*) AS now FROM sales WHERE sold_on >= $since"
    step = sql("n", query, {"params": {"since": "{{ inputs.since }}"}})
    run = next_month(api, ask_next(api, models, first, step, inputs=since(day)), **given)
    assert run.step("n")["output"]["rows"] == [wanted]


def test_results_that_were_not_tables_are_made_again(api, models, sales):
    values = {"params": {"x": "{{ all.rows[0].total }}"}}
    code = "{'day': '2026-01-31', 'rows': [{'x': x}]}"
    steps = [
        sql("all", "SELECT sum(revenue) AS total FROM sales"),
        calc("twice", "x * 2", values["params"]),
        tool("py", "python", {"code": code, **values}),
    ]
    first = run_plan(api, *steps, files=[sales], document={"answer": "Done."})
    query = "SELECT value + x AS n, value_day + 1 AS day FROM earlier_twice, earlier_py, earlier_py_value_rows"
    run = next_month(api, keep_next(api, models, first, sql("n", query)))
    assert run.step("n")["output"]["rows"] == [{"n": Decimal("135.375"), "day": "2026-02-01"}]


def test_the_facts_behind_a_carried_step_come_with_it(api, models, first):
    api.post("/facts", text="Count twice.", scope="me")
    second = keep_next(api, models, first, sql("n", "FROM earlier_q"), facts=["Count twice."])
    third = keep_next(api, models, second, sql("n", "FROM earlier_n"))
    playbook = api.post("/playbooks", run_id=third["id"], name="Monthly")
    assert playbook["plan"]["facts"] == ["Count twice."]


def test_a_steps_table_is_made_again(api, models, first):
    turn = ask_next(api, models, first, ask("check", table="earlier_q"))
    run = next_month(api, turn, since="2026-11-04")
    assert run["decisions"][0]["table"]["row_count"] == 1


def test_an_agent_is_told_where_the_table_that_it_read_now_is(api, models, first):
    query = "SELECT count(*) AS n FROM earlier_q"
    models.script("cheap", calls("sql_query", query=query), says("Three."))
    step = agent("look", "Count the products.", tools=["sql_query"])
    turn = keep_next(api, models, first, step, answer="{{ look.text }}")
    models.script("cheap", calls("sql_query", query=query, tables={"earlier_q": "q"}), says("One."))
    next_month(api, turn, since="2026-11-04")
    assert '`tables`: {"earlier_q": "q"}' in models.requests[-1].prompt
    assert '[{"n": 1}]' in models.requests[-1].prompt


def test_the_form_names_the_carried_steps_and_offers_their_values(api, ada, client, models, sales):
    lamps = sql("lamps", "SELECT revenue FROM sales WHERE product = 'Lamp'")
    first = run_plan(api, lamps, goal="Lamp sales", files=[sales], document={"answer": "Done."})
    turn = keep_next(api, models, first, sql("n", "SELECT sum(revenue) AS n FROM earlier_lamps"))
    client.force_login(ada)
    address = f"/runs/{turn['id']}/save"
    assert "Lamp sales" in client.get(address).text
    form = {"revision": 1, "name": "Sum", "goal": "Sum", "use_0": "on", "name_0": "product"}
    client.post(address, form)
    assert Playbook.objects.get().latest().document["inputs"]["product"]["default"] == "Lamp"


def test_a_table_of_a_deleted_turn_cannot_be_made_again(api, models, first, outsider):
    turn = keep_next(api, models, first, sql("n", "FROM earlier_q"))
    outsider.send("DELETE", f"/runs/{first['id']}")
    refused = api.post("/playbooks", run_id=turn["id"], name="Monthly")
    assert refused.code == 409
    assert "has been deleted" in refused["detail"]
