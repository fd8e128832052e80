"""The page of facts, "Remember this", and facts on a review and a playbook."""

import pytest
from django.test import Client

from plans.actions import facts
from plans.language.diff import FieldChange
from plans.models import Fact
from plans.web.common.comparison import marked
from tests.support.engine import approve, previewed, settle
from tests.support.forms import HtmlForm
from tests.support.model_server import says
from tests.support.plans import agent, ask, calc, sql

APRIL, JULY = "Our fiscal year starts in April.", "Our fiscal year starts in July."
DONE = {"answer": "Done."}


@pytest.fixture
def browser(ada):
    client = Client()
    client.force_login(ada)
    return client


def text_of(client, path):
    return client.get(path).content.decode()


def kept():
    return list(Fact.objects.order_by("created_at").values_list("text", flat=True))


def decide(page, run, **fields):
    return page.post(f"/decisions/{run['decisions'][0]['id']}", fields)


def details_form(page, run):
    return HtmlForm(page.get(f"/runs/{run['id']}/plan/details", {"base": 1}))


def test_a_second_click_adds_nothing_and_a_fact_stays_text(browser):
    for _ in range(2):
        browser.post("/facts", {"text": "<b>North</b> {{ me }}", "scope": "me"})
    assert kept() == ["<b>North</b> {{ me }}"]
    assert "&lt;b&gt;North&lt;/b&gt; {{ me }}" in text_of(browser, "/facts")


def test_a_refused_fact_stays_in_its_field(browser, monkeypatch):
    monkeypatch.setattr(facts, "MOST_CHARACTERS", 5)
    refused = browser.post("/facts", {"text": APRIL, "scope": "me"})
    assert refused.status_code == 422
    assert f'value="{APRIL}"' in refused.content.decode()
    assert "the limit is 5" in refused.content.decode()


def test_an_edit_from_an_old_page_does_not_write_over_a_newer_one(browser, api):
    fact = api.post("/facts", text=JULY)
    refused = browser.post(f"/facts/{fact['id']}", {"text": "In May.", "shown_text": APRIL})
    assert refused.status_code == 409
    assert "In May." in refused.content.decode()
    assert kept() == [JULY]


def test_a_changed_fact_names_and_flags_its_playbooks(browser, api):
    fact = api.post("/facts", text=APRIL)
    run = api.start(calc("a"), document={"facts": [APRIL]})
    playbook = api.post("/playbooks", run_id=run["id"], name="Yearly")
    assert "A fact has changed" not in text_of(browser, "/playbooks")
    saved = browser.post(f"/facts/{fact['id']}", {"text": JULY}, follow=True)
    assert "Check the playbooks that used it: Yearly." in saved.content.decode()
    assert "A fact has changed" in text_of(browser, "/playbooks")
    for path in (f"/playbooks/{playbook['id']}", f"/runs/{run['id']}"):
        assert f"now reads “{JULY}”" in text_of(browser, path)


def test_a_reviewer_sees_every_fact_that_a_model_will_be_told(api, models, person):
    bob = person("bob")
    api.post("/facts", text=APRIL)
    api.post("/facts", text="Copy me in.")
    asking, plain = (
        api.start(step, document={"facts": [APRIL], **DONE}) for step in (agent("a"), calc("a"))
    )
    for run in (asking, plain):
        api.post(f"/runs/{run['id']}/shares", username="bob", access="review")
        assert f"Uses the fact: {APRIL}" in text_of(bob.browser, f"/runs/{run['id']}")
    assert "Copy me in." in text_of(bob.browser, f"/runs/{asking['id']}")
    assert "Copy me in." not in text_of(bob.browser, f"/runs/{plain['id']}")


def test_a_remembered_comment_reaches_the_revision_that_it_asks_for(page, api, models):
    run = previewed(api, calc("a"), document=DONE)
    models.script("strong", says({"steps": [calc("a", "2")], "facts": [1]}))
    reply = decide(page, run, action="revise", comment=APRIL, about="a", remember="me")
    assert "Remembered for you" in reply.content.decode()
    assert settle(api, run)["plan"]["document"]["facts"] == [APRIL]


def test_a_comment_is_not_remembered_unasked(page, api, models):
    run = previewed(api, calc("a"))
    decide(page, run, action="revise", comment=APRIL, remember="", remember_as=JULY)
    assert kept() == []


def test_a_request_to_replan_can_be_remembered_for_the_team(admin_page, api, models):
    run = approve(api, api.start(ask()))
    fields = {"comment": "No, April", "remember": "team", "remember_as": APRIL}
    assert admin_page.post(f"/runs/{run['id']}/replan", fields).status_code == 200
    assert kept() == [APRIL]
    assert Fact.objects.get().scope == "team"


def test_an_answer_is_remembered_with_its_question(page, api):
    run = approve(api, api.start(ask(instruction="When does the year start?")))
    decide(page, run, action="answer", text="April", remember="me")
    assert kept() == ["When does the year start? April"]


def test_the_note_on_a_corrected_table_can_be_remembered(page, api):
    run = approve(api, api.start(sql("rows", "SELECT 1 AS n"), ask(table="rows")))
    fields = {"edits": "[]", "comment": APRIL, "remember": "me"}
    page.post(f"/decisions/{run['decisions'][0]['id']}/table/answer", fields)
    assert kept() == [APRIL]


def test_only_the_assumptions_that_an_edit_changed_are_remembered(page, api):
    inputs = {"least": {"type": "number", "default": 5}}
    assumed = ["All dates count.", "Years are calendar years."]
    run = api.start(calc("a"), document={"assumptions": assumed, "inputs": inputs})
    typed = f"All dates count.\n{APRIL}\nLarge means over {{{{ inputs.least }}}}."
    details_form(page, run).submit(page, assumptions=typed, remember="me")
    assert kept() == [APRIL, "Large means over 5."]


def test_a_correction_and_its_fact_are_saved_together_or_not_at_all(page, api, monkeypatch):
    run = api.start(calc("a"))
    form = details_form(page, run)
    assert form.submit(page, summary="New.", remember="me").status_code == 422
    assert form.submit(page, assumptions=APRIL, remember="team").status_code == 403
    monkeypatch.setattr(facts, "MOST_CHARACTERS", len(APRIL))
    assert form.submit(page, assumptions=f"{APRIL}\nMore.", remember="me").status_code == 422
    assert api.reload(run)["plan"]["revision"] == 1
    api.edit(run, {"steps": [calc("b")]})
    assert form.submit(page, assumptions=APRIL, remember="me").status_code == 409
    assert kept() == []


def test_a_diff_gives_each_fact_a_line():
    change = FieldChange("facts", ["It is May."], ["It is May.", "It is net."])
    assert marked(change, is_code=False).html == "It is May.<ins>\nIt is net.</ins>"
