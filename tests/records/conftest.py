import pytest

from tests.support.engine import approve, run_plan
from tests.support.model_server import says
from tests.support.plans import agent, mail, sql, subplan, tool


@pytest.fixture
def finished(api, models, smtp, sales):
    """A run with a file, a model call, a sub-plan, a made file and an edited email."""
    models.script("cheap", says("Sales were 0.10."))
    models.script(
        "strong", says({"steps": [sql("n", "SELECT 0.10 AS n")], "answer": "{{ n.rows[0].n }}"})
    )
    made = tool("made", "write_file", {"name": "a.txt", "text": "A"})
    letter = mail(body="{{ line.text }}", needs=["part"])
    run = run_plan(
        api,
        agent("line"),
        made,
        subplan(tools=["sql_query"]),
        letter,
        goal="Mail the café's sales",
        files=[sales],
        document={"answer": "Sent."},
    )
    run = approve(api, run)
    edited = {
        **run["decisions"][0]["arguments"],
        "body": "=Sales were low.",
        "bcc": "boss@example.com",
    }
    return approve(api, run, arguments=edited)
