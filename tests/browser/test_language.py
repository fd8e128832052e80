"""Loops, branches, questions, sub-plans, exploring, forks and playbooks, as a person meets them."""

import threading

from playwright.sync_api import expect

from tests.support.model_server import calls, says, says_when
from tests.support.plans import SALES, ask, calc, sql, subplan


def click(page, name, role="button"):
    page.get_by_role(role, name=name).click()


def test_a_playbook_is_saved_and_run_on_a_second_file(page, server, open_run, model_server, snap):
    query = "SELECT sum(revenue) AS n FROM sales WHERE product = 'Lamp' AND sold_on >= DATE '2026-07-01'"
    files = [server.api.upload("Sales.csv", SALES)["id"]]
    document = {"answer": "Lamp took {{ money(total.rows[0].n) }}."}
    open_run(
        server.api.start(
            sql("total", query), goal="What did Lamp take?", files=files, document=document
        )
    )
    click(page, "Approve and run")
    expect(page.locator("#answer")).to_contain_text("1,200.30")
    click(page, "Save as a playbook", "link")
    page.get_by_label("Name", exact=True).fill("Takings")
    page.get_by_role("checkbox", name="Lamp").check()
    snap("playbook-save")
    click(page, "Save the playbook")

    page.get_by_label("Product", exact=True).fill("Desk")
    page.get_by_label("Since").fill("2026-11-01")
    november = b"product;sold_on;revenue\nDesk;15.11.2026;1.250,50\nDesk;15.10.2026;9,00\n"
    page.get_by_label("A new file for sales").set_input_files(
        {"name": "Nov export.csv", "mimeType": "text/csv", "buffer": november}
    )
    snap("playbook")
    click(page, "Review the run")
    expect(page.locator("#run")).to_contain_text(
        "lacks columns that the playbook's table had: units."
    )
    snap("playbook-review")
    click(page, "Approve and run")
    expect(page.locator("#answer")).to_contain_text("Desk took 1,250.50.")
    assert model_server.requests == []

    click(page, "Takings, version 1", "link")
    with page.expect_download() as download:
        click(page, "Export as JSON", "link")
    click(page, "Playbooks", "link")
    page.get_by_label("Import a playbook").set_input_files(download.value.path())
    snap("playbooks")
    page.get_by_role("button", name="Import", exact=True).click()
    expect(page.get_by_role("status")).to_contain_text("is imported")


def test_loops_branches_and_questions_are_written_in_the_editor(page, server, open_run, snap):
    open_run(server.api.start(calc("sizes", "[1, 2, 3]")))
    click(page, "Add a step")
    page.get_by_label("Title", exact=True).fill("Mode")
    page.get_by_label("What it does").select_option(":ask")
    page.get_by_label("Instruction").fill("Double them?")
    page.get_by_label("Choices").fill("Yes\nNo")
    page.get_by_role("button", name="Save", exact=True).click()
    expect(page.locator("#step-mode")).to_contain_text("Yes, No")
    click(page, "Add a step")
    page.get_by_label("Title", exact=True).fill("Double")
    page.get_by_label("What it does").select_option("calculator")
    page.locator("[name=calculator-expression]").fill("n * 2")
    page.locator("[data-case=calculator] summary").click()
    page.locator("[name=calculator-params]").fill("n = {{ item }}")
    page.get_by_text("Repeat it, or run it only sometimes").click()
    page.get_by_label("Do it for each of").fill("sizes.value")
    page.get_by_label("Only if").fill("mode.text == 'Yes'")
    snap("loop-editor")
    page.get_by_role("button", name="Save", exact=True).click()
    expect(page.locator("#step-double")).to_contain_text("For each item of")
    snap("loop-review")
    click(page, "Approve and run")
    expect(page.locator(".decision")).to_contain_text("Double them?")
    snap("question")
    click(page, "Yes")
    expect(page.locator("#answer")).to_contain_text("3 items done")
    snap("loop-done")

    click(page, "Fork from Mode")
    expect(page.locator("#step-sizes")).to_contain_text("Reused")
    snap("fork")
    click(page, "Approve and run")
    page.get_by_role("button", name="No", exact=True).click()
    expect(page.locator("#step-double")).to_contain_text("It runs only if mode.text == 'Yes'")


def test_a_sub_plan_is_nested_in_its_root(page, server, open_run, model_server, snap):
    model_server.script(
        "strong", says({"steps": [calc("inner"), ask()], "answer": "You said {{ ask.text }}."})
    )
    open_run(
        server.api.start(subplan(tools=["calculator"]), document={"answer": "{{ part.text }}"})
    )
    click(page, "Approve and run")
    expect(page.locator("#step-part")).to_contain_text("1 Inner")
    snap("subplan-root")
    click(page, "Review the sub-plan", "link")
    click(page, "Approve and run")
    snap("subplan-child")
    click(page, "Back to the whole run", "link")
    page.get_by_label("Your answer").fill("blue")
    page.get_by_role("button", name="Answer", exact=True).click()
    expect(page.locator("#answer")).to_contain_text("You said blue.")
    expect(page.get_by_role("heading", level=1)).to_have_text("Do the job")

    model_server.script("strong", says({"steps": [calc("more")]}))
    page.get_by_label("Follow-up question").fill("And then?")
    click(page, "Plan a follow-up")
    click(page, "Review it", "link")
    expect(page.locator("#run-header")).to_contain_text("Follows up on Do the job")
    expect(page.locator("#step-more")).to_be_visible()


def test_an_explorers_turns_show_live(page, server, sign_up, model_server, snap):
    gate = threading.Event()
    model_server.script(
        "cheap", calls("calculator", expression="6 * 7"), says_when(gate, "It is ", "42.")
    )
    sign_up(server)
    page.get_by_label("Goal").fill("Find the answer")
    page.get_by_label("Explore").check()
    snap("goal")
    click(page, "Write a plan")
    click(page, "Approve and run")
    expect(page.locator(".turns")).to_contain_text("calculator 6 * 7 42")
    snap("exploring")
    gate.set()
    expect(page.locator("#answer")).to_contain_text("It is 42.")


def test_the_page_of_five_hundred_items_can_be_used_while_they_run(page, server, open_run):
    rows = sql("rows", "SELECT range AS n FROM range(500)")
    # The question keeps the loop out of the preview.
    each = calc("each", "n + 1", {"n": "{{ item.n }}"}, for_each="rows.rows", needs=["ask"])
    open_run(
        server.api.start(
            rows,
            ask(choices=["Go"]),
            each,
            document={"answer": "{{ sum([x.output.value for x in each.items]) }}"},
        )
    )
    click(page, "Approve and run")
    page.get_by_role("button", name="Go", exact=True).click()
    expect(page.locator("#step-each[data-status=running] progress")).to_be_visible()
    page.get_by_role("button", name="Pause").dispatch_event("click")
    expect(page.locator("#run-status")).to_have_text("Paused")
    assert page.locator("#step-each tr").count() <= 20
    click(page, "Resume")
    expect(page.locator("#answer")).to_contain_text("125250", timeout=150_000)
