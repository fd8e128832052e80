import re
import threading

from playwright.sync_api import expect

from tests.support.engine import verdict
from tests.support.model_server import says_when
from tests.support.plans import SALES, TOP_SELLER, agent, calc, mail

QUIET = {"answer": "Done."}


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def test_pause_attach_edit_and_go_on(page, server, open_run, model_server, snap):
    gate = threading.Event()
    model_server.script("cheap", says_when(gate, "Hello"))
    run = server.api.start(
        agent("first"), calc("second", needs=["first"]), document={"answer": "{{ second }}"}
    )
    open_run(server.api.decide(run, "approve"))
    expect(page.locator("#step-first .stream")).to_have_text("Hello")
    press(page, "Pause")
    expect(page.locator("#run-status")).to_have_text("Paused")
    gate.set()
    expect(page.locator("#step-first")).to_have_attribute("data-status", "succeeded")
    expect(page.get_by_role("button", name="Edit First")).to_have_count(0)
    snap("paused")
    press(page, "Edit Second")
    page.get_by_label("What it does").select_option("sql_query")
    page.get_by_label("Query", exact=True).fill(TOP_SELLER)
    press(page, "Save")
    expect(page.locator("#step-second")).to_contain_text("There is no table")
    page.get_by_label("Attach a missing file").set_input_files(
        {"name": "sales.csv", "mimeType": "text/csv", "buffer": SALES.encode()}
    )
    expect(page.locator("#cause")).to_contain_text("Attached sales.csv")
    expect(page.locator("#approval")).to_contain_text("New tool: sql_query")
    snap("own-edit")
    press(page, "Approve and continue")
    expect(page.locator("#answer")).to_contain_text("Lamp")


def test_reject_resume_ask_again_and_change_the_goal(page, server, open_run, model_server, snap):
    model_server.script(
        "strong",
        verdict("give_up"),
        verdict("revise", calc("a", "1 / 0"), **QUIET),
        verdict("revise", calc("a", "7"), **QUIET),
    )
    open_run(server.api.decide(server.api.start(calc("a", "1 / 0"), document=QUIET), "approve"))
    expect(page.locator("#approval")).to_contain_text("Proposal: give up")
    snap("give-up")
    press(page, "Reject and pause")
    press(page, "Resume")
    page.get_by_label("Ask for a different change").fill("Try harder")
    press(page, "Revise the plan")
    expect(page.locator("#cause")).to_contain_text("The proposal is the same as the present plan")
    expect(page.get_by_label("Ask for a different change")).to_have_value("")
    page.get_by_text("Change the goal").click()
    page.get_by_label("New goal").fill("Just say seven")
    press(page, "Use this goal")
    expect(page.locator("#step-a ins")).to_have_text("7")
    press(page, "Approve and continue")
    expect(page.locator("#answer")).to_be_visible()
    expect(page.locator("h1")).to_have_text("Just say seven")


def test_a_doubt_and_a_repeat_are_put_to_the_person(page, server, open_run, smtp, snap):
    smtp.hang_up_after_accepting = True
    open_run(
        server.api.decide(
            server.api.start(mail(), mail("again", needs=["mail"]), document=QUIET), "approve"
        )
    )
    expect(page.locator(".decision")).to_contain_text("Did “Mail” go through?")
    snap("outcome")
    press(page, "It went through")
    expect(page.locator(".decision")).to_contain_text("Already done")
    snap("repeat")
    press(page, "Do not send")
    expect(page.locator("#answer")).to_be_visible()
    assert len(smtp.messages) == 1


def test_the_inbox_and_its_count_are_live(page, server, sign_up, snap):
    sign_up(server)
    api = server.api
    page.get_by_role("link", name="Inbox").click()
    expect(page.locator("#inbox-items")).to_contain_text("Nothing is waiting")
    review = api.start(calc("a"), goal="Review me")
    api.decide(api.start(mail(body="{{ today }}"), goal="Send me"), "approve")
    expect(page.locator("#inbox-items tbody tr")).to_have_text(
        [
            re.compile("plan to review.*Review me", re.S),
            re.compile("call to approve.*Send me", re.S),
        ]
    )
    expect(page).to_have_title("(2) Inbox · Planroom")
    snap("inbox")
    page.get_by_role("link", name="Runs").click()
    api.decide(review, "reject")
    expect(page.locator("#inbox-count")).to_have_text("1")
    expect(page).to_have_title("(1) Runs · Planroom")
