"""Figures and links that a model wrote into a document or a mail, and that nothing bears out."""

import pytest

from plans.language.links import links_in
from tests.support.engine import approve, run_plan, settle
from tests.support.labelling import enrich, labeller, tickets_csv
from tests.support.model_server import calls, says
from tests.support.plans import agent, attaching, formatted, mail, sql, write_file

DONE = {"answer": "Done."}
FACTS = sql("q", "SELECT 1234.56 AS total, 'https://www.example.com/prices/' AS page")
WRITER = agent("w", "Describe {{ q.rows }}.")
SOUND = "Sales were 1,235 ([prices](http://example.com/prices#top))."
MADE_UP = "Sales were 1,235, up 17%. See https://example.com/2024/story."
FOUND = {"figures": ["17"], "links": ["https://example.com/2024/story"]}


@pytest.fixture
def api(person):
    return person("ada")


def test_a_mail_that_is_borne_out_goes_without_asking(api, models, smtp):
    models.script("cheap", says(SOUND))
    body = "{{ w.text }} Pay {{ 40 + 2 }} at https://example.org/{{ 6 * 7 }} within 30 days."
    run_plan(api, FACTS, WRITER, mail(body=body, confirm=False), document=DONE)
    assert len(smtp.messages) == 1


def test_a_finding_stops_a_mail_that_would_not_ask(api, models, smtp):
    models.script("cheap", says(MADE_UP))
    run = run_plan(api, FACTS, WRITER, mail(body="{{ w.text }}", confirm=False), document=DONE)
    assert run["decisions"][0]["unchecked"] == [{"file": "", **FOUND}]
    assert "Unchecked: 17." in api.browser.get(f"/runs/{run['id']}").text
    assert smtp.messages == []
    assert approve(api, run)["status"] == "succeeded"
    assert len(smtp.messages) == 1


def test_a_finding_that_a_mail_shares_with_its_file_is_said_once(api, models, smtp):
    models.script("cheap", says(MADE_UP))
    steps = (write_file("plan.md", text="{{ w.text }}"), attaching("plan.md"))
    steps[1]["arguments"]["body"] = "{{ w.text }}"
    run = run_plan(api, FACTS, WRITER, *steps, document=DONE)
    shown = api.browser.get(f"/runs/{run['id']}").text
    assert "Unchecked here and in plan.md: 17." in shown
    assert "Unchecked: 17." not in shown


def test_a_document_is_checked_on_its_step_and_in_its_mail_also_in_a_fork(api, models, smtp):
    models.script("cheap", says(MADE_UP))
    steps = (
        write_file("plan.md", text="## 2.1 Sales\n{{ w.text }}"),
        attaching("plan.md", confirm=False),
    )
    run = run_plan(api, FACTS, WRITER, *steps, document=DONE)
    assert run["decisions"][0]["unchecked"] == [{"file": "plan.md", **FOUND}]
    assert api.browser.get(f"/runs/{run['id']}").text.count("Unchecked in plan.md: 17.") == 2

    approve(api, run)
    fork = approve(api, settle(api, api.post(f"/runs/{run['id']}/fork", from_step="mail")))
    assert fork["decisions"][0]["unchecked"] == [{"file": "plan.md", **FOUND}]


def test_a_loop_over_a_models_texts_does_not_bear_them_out(api, models, smtp):
    models.always("cheap", says(MADE_UP))
    files = write_file("{{ item.item }}.md", text="{{ item.output.text }}") | {
        "for_each": "w.items"
    }
    sender = attaching("{{ file.items[0].output.name }}", confirm=False)
    run = run_plan(api, FACTS, WRITER | {"for_each": "['a']"}, files, sender, document=DONE)
    assert run["decisions"][0]["unchecked"] == [{"file": "a.md", **FOUND}]


def test_an_agents_own_mail_is_checked(api, models, smtp):
    letter = calls("send_email", to="ops@example.com", subject="News", body=MADE_UP)
    models.script("cheap", letter)
    sender = WRITER | {"tools": ["send_email"], "confirm": False}
    run = run_plan(api, FACTS, sender, document=DONE)
    assert run["decisions"][0]["unchecked"] == [{"file": "", **FOUND}]


def test_each_mail_of_a_loop_has_its_own_findings(api, models, smtp):
    models.always("cheap", lambda request: says(MADE_UP if "second" in request.prompt else SOUND))
    writers = WRITER | {"for_each": "['first', 'second']"}
    sender = mail(body="{{ item.output.text }}", for_each="w.items", confirm=False)
    run = run_plan(api, FACTS, writers, sender, document=DONE)
    found = [item["unchecked"] for item in run["decisions"][0]["items"]]
    assert found == [[], [{"file": "", **FOUND}]]


def test_a_models_prose_stays_markup_in_a_loops_item(api, models, smtp):
    models.always("cheap", says("**Bold**"))
    sender = formatted("{{ item.output.text }} {{ item.item }}", for_each="w.items", confirm=False)
    run_plan(api, agent("w", for_each="['**data**']"), sender, document=DONE)
    assert "<strong>Bold</strong> **data**" in smtp.messages[0].get_body(["html"]).get_content()


@pytest.mark.parametrize("limit", [5_000_000, 2000])
def test_a_query_does_not_bear_out_the_enriched_cell_that_it_copies(
    api, models, smtp, settings, limit
):
    settings.PLANROOM_MAX_OUTPUT_BYTES = limit
    models.always("cheap", labeller(lambda row: {"cost": 7000 + row["id"], "n": row["id"]}))
    label = enrich(outputs={"cost": {"type": "number"}, "n": {"type": "number"}})
    query = "SELECT cost, n, sum(cost) OVER () AS total FROM t QUALIFY id = 45"
    picked = sql("q", query, {"tables": {"t": "label"}})
    files = [api.upload("tickets.csv", tickets_csv(60))["id"]]
    sender = mail(body="{{ table(q.rows) }}", confirm=False)
    run = run_plan(api, label, picked, sender, files=files, document=DONE)
    assert run["decisions"][0]["unchecked"] == [{"file": "", "figures": ["7045"], "links": []}]


def test_the_answers_links_are_checked(api, models):
    models.script("cheap", says(MADE_UP))
    run = run_plan(api, FACTS, WRITER, document={"answer": "{{ w.text }}"})
    assert run["unchecked_links"] == FOUND["links"]


@pytest.mark.parametrize(
    ("text", "link"),
    [
        ("(see www.example.com/a).", "www.example.com/a"),
        ("[a](h&#116;tps://example.com)", "https://example.com"),
        ("[a]\n\n[a]: //example.com", "//example.com"),
        ("![a](https://example.com/a.png)", "https://example.com/a.png"),
        ("[pay](mailto:a@example.com)", "mailto:a@example.com"),
    ],
)
def test_a_link_is_found_however_it_is_written(text, link):
    assert links_in(text) == [link]
