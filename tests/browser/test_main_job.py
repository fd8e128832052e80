"""From a fresh install to an answer and its trace, in Chromium against real daphne."""

import json
import threading

from playwright.sync_api import expect

from tests.support.mail_server import body_of
from tests.support.model_server import says_when
from tests.support.plans import SALES, TOP_SELLER, agent, mail, sql

# The planner gets the quarter wrong, which would make Desk the best seller.
WRONG_QUARTER = TOP_SELLER.replace("2026-10-01", "2026-11-01")
PLAN = {
    "summary": "Find the quarter's best seller and mail it.",
    "assumptions": ["Best means highest revenue."],
    "steps": [
        sql("top", WRONG_QUARTER, title="Find the top product"),
        agent(
            "line",
            "In one sentence, name the best seller: {{ top.rows[0] }}",
            title="Word the result",
        ),
        mail(
            "mail", "{{ line.text }}", to=["{{ me.email }}"], subject="Top seller", title="Send it"
        ),
    ],
    "answer": "{{ top.rows[0].product }} led with {{ money(top.rows[0].revenue) }}.",
}


def test_the_main_job(page, server, sign_up, model_server, smtp, snap):
    planning, wording = threading.Event(), threading.Event()
    written = json.dumps(PLAN)
    model_server.script("strong", says_when(planning, written[:400], written[400:]))
    model_server.script("cheap", says_when(wording, "Lamp sold best", ", with 1,200.30."))
    status = page.locator("#run-status")

    sign_up(server)
    page.get_by_label("Add files").set_input_files(
        {"name": "sales.csv", "mimeType": "text/csv", "buffer": SALES.encode()}
    )
    expect(page.locator("#files")).to_contain_text("6 rows")
    page.get_by_label("Goal").fill("Email me last quarter's top-selling product")
    snap("goal")
    page.get_by_role("button", name="Write a plan").click()
    expect(status).to_have_text("Planning")
    expect(page.locator("#live[data-connected]")).to_be_attached()
    snap("planning")
    planning.set()

    expect(status).to_have_text("Waiting for your review")
    snap("review")
    page.get_by_role("button", name="Edit Find the top product").click()
    page.get_by_label("Query", exact=True).fill(TOP_SELLER)
    snap("editor")
    page.get_by_role("button", name="Save").click()
    expect(page.locator("#run-header")).to_contain_text("Revision 2, edited by you")

    expect(page.locator("#changes")).to_have_attribute("data-preview", "ready")
    run = {"id": page.url.rsplit("/", 1)[1]}
    before = server.api.events(run)
    called = [event["data"]["name"] for event in before if event["kind"] == "call.started"]
    # The query of each revision was previewed, and nothing else has run.
    assert called == ["strong", "sql_query", "sql_query"]
    assert not [event for event in before if event["kind"].startswith("step.")]

    page.get_by_role("button", name="Approve and run").click()
    expect(page.locator("#step-top tbody tr").first).to_have_text("Lamp1,200.30")
    expect(page.locator("#step-line .stream")).to_have_text("Lamp sold best")
    snap("running")
    wording.set()

    expect(page.locator(".decision")).to_contain_text("Lamp sold best, with 1,200.30.")
    expect(page.locator(".decision")).to_contain_text("ada@example.com")
    assert smtp.messages == []
    snap("call")
    page.get_by_role("button", name="Approve and send").dblclick()
    expect(page.locator("#answer")).to_contain_text("Lamp led with 1,200.30.")
    snap("answer")

    server.kill()
    server.start()
    page.get_by_role("link", name="Runs").click()
    snap("runs")
    page.get_by_role("link", name="Email me last quarter's").click()
    expect(page.locator("#answer")).to_contain_text("Lamp led with 1,200.30.")
    page.get_by_role("link", name="Trace").click()
    expect(page.locator("#tree").get_by_text("Revision")).to_have_count(2)
    page.locator("#tree").get_by_text("Plan decision, by ada").click()
    expect(page.locator("#detail")).to_contain_text("on the page")
    page.locator("#tree").get_by_text("sql_query").last.click()
    expect(page.locator("#detail")).to_contain_text(TOP_SELLER)

    [message] = smtp.messages
    assert smtp.envelopes == [["ada@example.com"]]
    assert message["Subject"] == "Top seller"
    assert body_of(message) == "Lamp sold best, with 1,200.30."
    assert [request.body["model"] for request in model_server.requests] == ["strong", "cheap"]
    assert '"product": "Lamp"' in model_server.requests[1].prompt
    assert "Europe/Oslo" in model_server.requests[0].prompt
