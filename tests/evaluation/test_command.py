"""`evaluate`, on scripted replies."""

import re

import pytest
from django.core.management import CommandError, call_command

from plans.engine.core import leases
from plans.evaluation.suites import BUSINESS, HARD, find_suite
from plans.models import Job, Run, StoredService
from scripts import make_suites
from scripts.hard_suite import suite as hard_suite
from tests.support.analysis import turn_on
from tests.support.engine import looking, verdict
from tests.support.model_server import calls, fails, says
from tests.support.plans import ask, calc, mail, query_look, sql

pytestmark = pytest.mark.django_db(transaction=True)
TOTAL = {"goal": "What did we take?", "files": ["sales.csv"], "expect": {"number": 20000.40}}


def plan(query, **fields):
    return says({"steps": [sql("q", query, **fields)], "answer": "It is {{ q.rows[0].n }}."})


RIGHT, WRONG = plan("SELECT sum(revenue) AS n FROM sales"), plan("SELECT count(*) AS n FROM sales")


def test_a_round_of_looks_is_not_counted_as_a_repair(evaluate, models):
    models.script("strong", looking(query_look("FROM sales")), RIGHT)
    [result] = evaluate([TOTAL])["results"]
    assert result["repairs"] == 0
    assert result["valid_at_once"]


def test_a_task_is_told_its_own_facts_and_not_the_installations(evaluate, models, api):
    api.post("/facts", text="Revenue excludes refunds.")
    models.script("strong", RIGHT)
    evaluate([TOTAL | {"facts": ["Prices include tax."]}], "--user", "ada")
    [request] = models.asked("strong")
    assert "Prices include tax." in request.prompt
    assert "excludes refunds" not in request.prompt


def test_right_wrong_and_no_answer_are_counted_apart(evaluate, models, capsys):
    broken = plan("SELECT takings AS n FROM sales")
    empty = plan("SELECT 1 AS n WHERE false", check="len(rows) > 0")
    today = plan("SELECT year(current_date) - 2000 AS n")
    scripts = [RIGHT], [WRONG], [broken, RIGHT], [broken] * 3, [says({"steps": [ask()]})]
    for script in (*scripts, [empty, verdict("give_up")], [today]):
        models.script("strong", *script)
    dated = {"goal": "Which year?", "today": "2019-03-01", "expect": {"number": 19}}
    report = evaluate([*[TOTAL] * 5, {**TOTAL, "expect": {"unanswerable": True}}, dated])
    grades = ["right", "wrong", "right", "no answer", "no answer", "right", "right"]
    assert [each["grade"] for each in report["results"]] == grades
    assert {**report["totals"], "seconds": 0} == {
        **{
            "tasks": 7,
            "right": 4,
            "wrong": 1,
            "wrong_write": 0,
            "no_answer": 2,
            "valid_at_once": 5,
        },
        **{"valid_in_the_end": 6, "repairs": 3, "steps": 7, "replans": 1},
        **{"tokens": 11 * 120, "cost_usd": None, "seconds": 0},
    }
    assert "4 (57%)" in capsys.readouterr().out
    assert not Run.objects.unfinished().exists()


def test_it_carries_on_and_two_reports_compare(evaluate, models, capsys):
    models.script("strong", RIGHT, fails(401), WRONG)
    with pytest.raises(CommandError, match="carries on"):
        evaluate([TOTAL, TOTAL])
    assert evaluate([TOTAL, TOTAL])["totals"]["right"] == 1
    assert len(models.requests) == 3
    with pytest.raises(CommandError, match="Name another --report"):
        evaluate([TOTAL], "--planner", "other")

    query = calls("sql_query", query="SELECT sum(revenue) FROM sales")
    models.script("other", *[query, says("20,000.40")] * 2)
    evaluate(
        [TOTAL, TOTAL], "--strategy", "react", "--executor", "other", report="suite-react.json"
    )
    capsys.readouterr()
    call_command("evaluate", "--compare", "suite-plan.json", "suite-react.json")
    lines = [line.split() for line in capsys.readouterr().out.splitlines()]
    assert ["line-1", "right", "right"] in lines
    assert [
        "line-2",
        "wrong",
        "right",
        "differs",
    ] in lines


def test_a_failing_server_is_not_held_against_the_model(evaluate, models, capsys):
    models.script("strong", *[fails(500, "Out of memory")] * 3, fails(500), WRONG, RIGHT)
    with pytest.raises(CommandError, match="server failed in 1 task, which the totals leave out"):
        evaluate([TOTAL, TOTAL])
    assert re.search("line-1 is not graded: .*Out of memory", capsys.readouterr().out)
    grades = {each["id"]: each["grade"] for each in evaluate([TOTAL, TOTAL])["results"]}
    assert grades == {"line-1": "right", "line-2": "wrong"}


def test_it_reaches_nothing_and_stays_out_of_peoples_way(
    evaluate, models, smtp, api, ada, client, postgres
):
    place = {"host": "127.0.0.1", "port": postgres.port, "database": "postgres", "user": "owner"}
    StoredService.objects.create(kind="postgres", name="warehouse", settings=place)
    remote = sql("q", "SELECT 1", {"connection": "warehouse"})
    models.always("strong", says({"steps": [mail(), remote]}))
    [result] = evaluate([TOTAL])["results"]
    run = Run.objects.get()
    assert {each.step for each in run.plan.errors()} == {"mail", "q"}
    assert not smtp.messages
    assert "warehouse" not in models.requests[0].prompt
    client.force_login(ada)
    assert "An evaluation" in client.get(result["trace"]).text

    waiting = api.start(calc("a"))
    working = api.decide(api.start(calc("a")), "approve")
    Run.objects.filter(pk__in=[waiting["id"], working["id"]]).update(evaluation="other")
    assert api.get("/runs")["count"] == 0
    assert "Do the job" not in client.get("/inbox").text
    assert leases.claim(Job.objects.get(run=working["id"], kind="step").pk) is None


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"goal": ', "line 3: it is not JSON"),
        ("[]", "line 3: a task must be a JSON object"),
        ({"goal": "?"}, "line 3: `expect`: Field required"),
        ({**TOTAL, "expect": {"number": 1, "text": "a"}}, "line 3: `expect`: give exactly one"),
        ({**TOTAL, "expect": {"writes": [{"to": []}]}}, "line 3: `expect.writes.0.mail.to`"),
        ({**TOTAL, "connections": {"crm": "A CRM"}}, "line 3: connections are only for a task"),
        ({**TOTAL, "files": ["gone.csv"]}, "line 3: there is no file"),
        ({**TOTAL, "id": "line-1"}, "line 3: an earlier task has the id"),
        ({**TOTAL, "files": ["suite.jsonl", "empty.csv"]}, "Task line-3: "),
    ],
)
def test_a_malformed_suite_is_refused_before_any_call(evaluate, models, tmp_path, line, message):
    (tmp_path / "empty.csv").touch()
    with pytest.raises(CommandError, match=message):
        evaluate([TOTAL, "", line])
    assert not models.requests


@pytest.mark.parametrize(
    ("write", "folder"), [(make_suites.write, BUSINESS), (hard_suite.write, HARD)]
)
def test_the_shipped_suites_are_what_their_script_works_out(tmp_path, write, folder):
    write(tmp_path)
    made, shipped = (
        {p.name: p.read_bytes() for p in each.iterdir()} for each in (tmp_path, folder)
    )
    assert made == shipped


def test_the_shipped_suites_are_split_with_no_task_in_both_parts():
    names = ("tuning", "unseen", "hard", "hard-open", "hard-held")
    goals = {name: {task.goal for task in find_suite(name)[1]} for name in names}
    assert [len(each) for each in goals.values()] == [20, 20, 40, 30, 10]
    assert not goals["tuning"] & goals["unseen"]
    assert goals["hard-open"] | goals["hard-held"] == goals["hard"]


def test_a_task_keeps_the_digest_that_the_first_release_gave_it():
    digest = find_suite("tuning")[1][0].digest()
    assert digest == "834034cc80c7c59d5e62ac266f55d9e61f53218fd1e587ba429172b51d83b223"


def test_a_thread_is_graded_by_its_last_turn_and_each_has_the_facts(evaluate, models):
    task = TOTAL | {"earlier": ["How many sales?"], "facts": ["Prices include tax."]}
    models.script("strong", WRONG, RIGHT, RIGHT, WRONG)
    right, wrong = evaluate([task | {"today": "2019-03-01"}, task])["results"]
    assert right["grade"] == "right"
    assert wrong["grade"] == "wrong"
    assert right["tokens"] == 2 * 120
    assert right["valid_at_once"]
    prompt = models.asked("strong")[1].prompt
    assert "How many sales?" in prompt
    assert "Prices include tax." in prompt
    assert "2019-03-01" in prompt
    assert not Run.objects.filter(evaluation="").exists()


def test_a_thread_whose_earlier_turn_stops_has_no_answer(evaluate, models):
    models.script("strong", says({"steps": [ask()]}))
    [result] = evaluate([TOTAL | {"earlier": ["How many sales?"]}])["results"]
    assert result["grade"] == "no answer"
    assert result["answer"] == "Turn 1 of 2: It asked: Which one?"


def test_tasks_run_at_once_are_reported_in_the_suites_order(evaluate, models):
    models.always("strong", RIGHT)
    report = evaluate([TOTAL | {"earlier": ["And before?"]}, TOTAL, TOTAL], "--jobs", "3")
    assert [each["id"] for each in report["results"]] == ["line-1", "line-2", "line-3"]
    assert report["totals"]["right"] == 3


def test_chart_is_offered_and_analysis_only_where_it_can_run(evaluate, models, settings):
    models.always("strong", RIGHT)
    evaluate([TOTAL])
    assert {"chart", "analysis"} & set(Run.objects.get().tools) == {"chart"}
    turn_on(settings)
    evaluate([TOTAL | {"id": "again"}])
    assert "analysis" in Run.objects.latest("created_at").tools
