"""Tasks that are graded by the writes that they would make."""

from decimal import Decimal

import pytest

from plans.evaluation.suites import Expected
from plans.evaluation.writes import Mail, Request, differences
from plans.models import Call, Decision, StoredService
from tests.support.engine import verdict
from tests.support.model_server import calls, says
from tests.support.plans import agent, ask, attaching, formatted, mail, sql, tool, write_file

in_database = pytest.mark.django_db(transaction=True)
OPS = {"to": ["ops@example.com"]}
TOTAL = sql("q", "SELECT sum(revenue) AS n FROM sales")


def task(*writes, **fields):
    return {"goal": "Tell them.", "files": ["sales.csv"], "expect": {"writes": writes}, **fields}


def plan(*steps):
    return says({"steps": list(steps), "answer": "Done."})


def grades(report):
    return [each["grade"] for each in report["results"]]


@in_database
def test_mail_is_graded_and_never_sent(evaluate, models, smtp, settings):
    settings.PLANROOM_SECOND_PERSON = True
    right = formatted("We took **{{ q.rows[0].n }}**.")
    # The last three are written out in full, so approving their plan would usually send them.
    scripts = [TOTAL, right], [mail()], [mail(to=["boss@example.com"])], [mail()]
    models.script("strong", *(plan(*steps) for steps in scripts))
    report = evaluate([*[task(OPS | {"states": [20000.40]})] * 3, task()])
    assert grades(report) == ["right", "wrong write", "wrong write", "wrong write"]
    assert [each["answer"] for each in report["results"]] == [
        "It would write: mail to ops@example.com.",
        "Wrong: mail to ops@example.com does not state 20000.4.",
        "Extra: mail to boss@example.com. Missing: mail to ops@example.com.",
        "Extra: mail to ops@example.com.",
    ]
    assert report["totals"]["wrong_write"] == 3
    assert report["totals"]["wrong"] == 0
    assert not smtp.messages
    assert not Call.objects.filter(is_write=True).exists()
    assert not Decision.objects.filter(kind="call", action="approve").exists()


@in_database
def test_attachments_are_read_with_no_mail_server_set_up(evaluate, models):
    for where in ("product = 'Desk'", "true"):
        rows = sql("q", f"SELECT product, units FROM sales WHERE {where}")
        file = write_file("desks.csv", rows="{{ q.rows }}")
        models.script("strong", plan(rows, file, attaching("desks.csv")))
    attached = {"name": "*.csv", "states": ["Desk", 9], "without": ["Lamp"]}
    report = evaluate([task(OPS | {"attachments": [attached]})] * 2)
    assert grades(report) == ["right", "wrong write"]
    assert "attaches desks.csv, which states Lamp" in report["results"][1]["answer"]


@in_database
def test_requests_are_graded_and_reach_no_connection_of_that_name(evaluate, models, site):
    StoredService.objects.create(kind="http", name="crm", settings={"url": site.url})
    rows = sql("q", "SELECT DISTINCT product FROM sales WHERE product <> 'Kettle'")
    target = {"connection": "crm", "method": "PATCH"}
    for hold in (True, 1):
        arguments = target | {"path": "/items/{{ item.product }}", "json": {"hold": hold}}
        models.script("strong", plan(rows, tool("w", "http_request", arguments, for_each="q.rows")))
    read = tool("r", "http_request", {"connection": "crm", "path": "items"})
    models.script("strong", says({"steps": [read]}), verdict("give_up"))
    writes = [target | {"path": f"items/{n}", "json": {"hold": True}} for n in ("Desk", "Lamp")]
    report = evaluate([task(*writes, connections={"crm": "Holds our items."})] * 3)
    assert grades(report) == ["right", "wrong write", "no answer"]
    assert "Holds our items." in models.requests[0].prompt
    assert "reaches nothing" in Call.objects.get(name="http_request").error["message"]
    assert not site.visits


@in_database
def test_an_agents_writes_are_all_seen(evaluate, models):
    models.script("strong", plan(agent("tell", tools=["send_email"])))
    sends = [calls("send_email", to=f"{n}@example.com", subject="Hi", body="Hi.") for n in "ab"]
    models.script("cheap", *sends, says("Sent."))
    assert grades(evaluate([task({"to": ["a@example.com"]}, {"to": ["b@example.com"]})])) == [
        "right"
    ]


@in_database
def test_writing_nothing_is_right_only_if_the_run_finished_and_nothing_was_due(evaluate, models):
    held_back = plan(TOTAL, mail(when="q.rows[0].n < 0"))
    chained = plan(mail(), mail("second", to=["boss@example.com"], needs=["mail"]))
    models.script("strong", held_back, held_back, says({"steps": [ask()]}), chained)
    report = evaluate([task(), task(OPS), task(), task(OPS)])
    assert grades(report) == ["right", "wrong write", "no answer", "no answer"]
    assert "second waits for a write" in report["results"][3]["answer"]


def to_ops(text="", copies=(), attachments=()):
    return Mail({"ops@example.com"}, set(copies), text, dict.fromkeys(attachments))


POST = {"connection": "crm", "method": "POST", "path": "/a", "json": {"n": 1}}


@pytest.mark.parametrize(
    ("expected", "asked", "fault"),
    [
        ([OPS, OPS | {"states": ["Desk"]}], [to_ops("Desk"), to_ops("Lamp")], ""),
        ([OPS], [to_ops(), to_ops()], "Extra: mail to ops@example.com."),
        ([OPS], [to_ops(copies=["x@example.com"])], "is copied to x@example.com."),
        ([OPS | {"cc": ["x@example.com"]}], [to_ops()], "is copied to nobody."),
        ([OPS], [to_ops(attachments=["pay.csv"])], "attaches pay.csv."),
        ([OPS | {"attachments": [{"name": "*.pdf"}]}], [to_ops()], "attaches nothing."),
        ([OPS | {"without": [1200]}], [to_ops("Bo sold 1,200.00")], "states 1200."),
        ([POST], [Request("crm", "POST", "a", {}, {"n": Decimal("1.0")})], ""),
        ([POST], [Request("crm", "POST", "a", {"all": 1}, {"n": 1})], 'has the query {"all"'),
        ([POST], [Request("crm", "PUT", "a", {}, {"n": 1})], "Extra: PUT a at crm."),
    ],
)
def test_differences(expected, asked, fault):
    expect = Expected(writes=expected)
    wrong, missing = differences(expect.writes, asked, expect.tolerance)
    found = " ".join([*wrong, *missing])
    assert fault in found
    assert bool(found) == bool(fault)
