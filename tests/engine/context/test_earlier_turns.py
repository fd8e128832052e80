"""What a follow-up's planner is given of the turns before it."""

import shutil
from decimal import Decimal

import pytest

from plans.models import Run
from tests.support.engine import approve, run_plan, settle
from tests.support.model_server import says
from tests.support.plans import agent, calc, sql, tool
from tests.support.threads import ask_next, keep_next

ONE = sql("n", "SELECT 1 AS n")


@pytest.fixture
def stored_files(settings, tmp_path):
    settings.PLANROOM_DATA_DIR = tmp_path
    return lambda: list(tmp_path.rglob("*.duckdb"))


@pytest.mark.slow
def test_ten_turns_on_the_first_is_told_whole_and_each_result_is_stored_once(
    api, models, stored_files
):
    goal = f"{'Mind the details. ' * 150}Only the North."
    query = f"SELECT $since AS day {' ' * 3000} WHERE 'North' = 'North'"
    assumption = f"{'It is so. ' * 400}Refunds are left out."
    document = {
        "inputs": {"since": {"default": "2026-07-01"}},
        "assumptions": [assumption],
        "answer": f"{'Word. ' * 600}The end.",
    }
    first = sql("n", query, {"params": {"since": "{{ inputs.since }}"}})
    run = run_plan(api, first, goal=goal, document=document)
    for _ in range(9):
        run = keep_next(api, models, run, ONE)
    run = keep_next(api, models, run, sql("n", "SELECT day FROM earlier_n"))
    assert run.step("n")["output"]["rows"] == [{"day": "2026-07-01"}]
    for part in (goal, query, assumption, document["answer"], '"since": "2026-07-01"'):
        assert part in models.requests[-1].prompt
    *_, before, last = Run.objects.order_by("created_at")
    assert last.background.startswith(before.background)
    assert len(stored_files()) == 10


def test_what_each_turn_restates_is_told_once(api, models):
    north, refunds, net, gross = (
        f"{each}, as the quarterly report to the board has always had it."
        for each in ("Only the North counts", "Refunds are left out", "It is net", "It is gross")
    )
    run = run_plan(api, ONE, document={"assumptions": [north, refunds], "answer": "{{ n.rows }}"})
    run = keep_next(api, models, run, ONE, assumptions=[north, refunds, net])
    run = keep_next(api, models, run, ONE, assumptions=[north, refunds, net, "It is May."])
    run = keep_next(api, models, run, ONE, assumptions=[north, refunds, gross, "It is May."])
    ask_next(api, models, run, ONE)
    prompt = models.requests[-1].prompt
    assert prompt.count(north) == 1
    assert prompt.count("It is May.") == 1
    assert f"Not stated again: Assumed: {net}\nAssumed: {gross}" in prompt


def test_a_persons_correction_is_handed_on(api, models):
    models.script("strong", says({"steps": [ONE], "answer": "{{ n.rows }}"}))
    run = api.start(ONE)
    run = approve(api, settle(api, api.decide(run, "revise", comment="Leave out refunds.")))
    ask_next(api, models, run, ONE)
    assert "The user added: Leave out refunds." in models.requests[-1].prompt


@pytest.mark.parametrize(
    ("step", "query", "wanted"),
    [
        (calc("a", "1.10 + 2.25"), "SELECT value AS n FROM earlier_a", Decimal("3.35")),
        (
            tool("a", "python", {"code": "[{'x': 1}, {'x': 2}]"}),
            "SELECT sum(x) AS n FROM earlier_a",
            3,
        ),
        (
            tool("a", "python", {"code": "{'total': 4, 'my rows': [{'x': 5}]}"}),
            "SELECT value_total + x AS n FROM earlier_a, earlier_a_value_my_rows",
            9,
        ),
        (
            calc("a", "x * 2", {"x": "{{ item }}"}, for_each="[1, 2]"),
            "SELECT sum(value) AS n FROM earlier_a",
            6,
        ),
        (agent("a"), "SELECT text AS n FROM earlier_a", "Hello."),
    ],
    ids=["a value", "records", "both", "a loop", "prose"],
)
def test_every_kind_of_result_is_a_table(api, models, step, query, wanted):
    models.always("cheap", says("Hello."))
    run = keep_next(api, models, run_plan(api, step, document={"answer": "Done."}), sql("n", query))
    assert run.step("n")["output"]["rows"] == [{"n": wanted}]


def test_branches_share_what_came_before_and_know_nothing_of_each_other(api, models, stored_files):
    first = run_plan(api, ONE, document={"answer": "One."})
    keep_next(api, models, first, ONE, goal="The left branch")
    ask_next(api, models, first, ONE)
    assert "The left branch" not in models.requests[-1].prompt
    assert len(stored_files()) == 1


def test_a_deleted_turn_is_still_handed_on_until_the_last_that_holds_it_goes(
    api, models, outsider, stored_files
):
    first = run_plan(api, sql("a", "SELECT 7 AS n"), goal="Only North", document={"answer": "7"})
    second = keep_next(api, models, first, ONE)
    assert outsider.send("DELETE", f"/runs/{first['id']}").code == 204
    third = keep_next(api, models, second, sql("n", "FROM earlier_a"))
    assert third.step("n")["output"]["rows"] == [{"n": 7}]
    assert "Only North" in models.requests[-1].prompt
    assert models.requests[-1].prompt.count("continues a conversation") == 1
    outsider.send("DELETE", f"/runs/{third['id']}")
    assert stored_files() != []
    outsider.send("DELETE", f"/runs/{second['id']}")
    assert stored_files() == []


def test_a_follow_up_with_its_own_copy_of_a_deleted_turn_hands_that_on(api, models, outsider):
    first = run_plan(api, sql("a", "SELECT 7 AS n"), document={"answer": "7"})
    second = keep_next(api, models, first, ONE)
    # As the first release stored it.
    row = Run.objects.get(pk=second["id"])
    [table] = row.earlier_tables
    row.folder.mkdir(parents=True, exist_ok=True)
    shutil.move(row.database_of(table), row.earlier_database)
    row.earlier_tables = [{name: table[name] for name in ("name", "columns", "row_count")}]
    row.save()
    outsider.send("DELETE", f"/runs/{first['id']}")
    third = ask_next(api, models, second, sql("n", "FROM earlier_a"))
    outsider.send("DELETE", f"/runs/{second['id']}")
    again = approve(api, api.post(f"/runs/{third['id']}/fork"))
    assert again.step("n")["output"]["rows"] == [{"n": 7}]


def test_an_input_keeps_its_type_in_an_earlier_querys_values(api, models):
    first = sql("n", "SELECT $top AS n", {"params": {"top": "{{ inputs.top }}"}})
    document = {"inputs": {"top": {"type": "number", "default": 3}}, "answer": "Done."}
    ask_next(api, models, run_plan(api, first, document=document), ONE)
    assert '{"params": {"top": 3}}' in models.requests[-1].prompt
