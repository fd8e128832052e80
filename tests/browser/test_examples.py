"""The shipped examples, each from the start page to its answer."""

import io
import json
import shutil
import sqlite3
from contextlib import closing

import openpyxl
from playwright.sync_api import expect

from plans.examples import catalogue
from plans.language.values import dumps
from tests.support.engine import verdict
from tests.support.mail_server import body_of
from tests.support.mended_examples import (
    sneaker_section,
    with_another_source,
    with_id_mapping,
    with_the_difference_flagged,
)
from tests.support.model_server import says
from tests.support.papers import words_in


def start(page, title):
    page.get_by_role("button", name=title).click()
    expect(page.locator("#run-header")).to_contain_text("ready-written example")
    expect(page.locator("#live[data-connected]")).to_be_attached()


def test_vendor_spend(page, server, sign_up, model_server, snap):
    model_server.script("strong", says(with_id_mapping()))
    sign_up(server)
    start(page, "Quarterly vendor spend")
    snap("vendor-review")
    page.get_by_role("button", name="Approve and run").click()

    expect(page.locator("#run-status")).to_have_text("A change of plan needs you")
    expect(page.locator("#cause")).to_contain_text("Every vendor has a contract")
    expect(page.locator("#cause tbody tr").first).to_contain_text("V-10447,000.00")
    expect(page.locator("#finished-steps > summary")).to_contain_text("3 finished steps")
    expect(page.locator("#step-ids")).to_contain_text("Added")
    expect(page.locator("#step-reconcile ins").first).to_have_text("Map vendor ids")
    expect(page.locator("#approval")).to_contain_text("1 added, 1 changed")
    snap("replan")
    page.get_by_role("button", name="Approve and continue").click()

    # Worked out apart from the product: invoices of 106,455.80 less adjustments of 1,635.30.
    expect(page.locator("#answer")).to_contain_text("Vendor spend was $104,820.50.")
    expect(page.locator("#answer tbody td:nth-child(2)")).to_have_text(
        ["47,000.00", "19,875.50", "18,000.00", "12,820.00", "7,125.00"]
    )
    with page.expect_download() as download:
        page.locator("#answer").get_by_role("link", name="Download Vendor spend.xlsx").click()
    book = openpyxl.load_workbook(io.BytesIO(download.value.path().read_bytes()))
    assert [cell.value for cell in book["Spend"][2]] == ["Sample Hosting", 47000, 45000, 2000]
    snap("vendor-answer")
    page.get_by_role("link", name="Trace", exact=True).click()
    expect(page.locator("#tree").get_by_role("link", name="Spend by vendor")).to_have_count(1)
    page.locator("#tree").get_by_role("link", name="Revision 2").click()
    expect(page.locator("#detail")).to_contain_text("the replanner")
    page.get_by_role("link", name="Back to the run").click()
    page.get_by_role("link", name="Compare revisions").click()
    expect(page.locator("aside")).to_contain_text("Step reconcile failed")
    snap("compare")


def test_a_duplicated_contract_row_is_caught_by_the_balance(server, model_server, tmp_path):
    model_server.script("strong", says(with_id_mapping()), verdict("give_up"))
    example, api = catalogue()["vendor_spend"], server.api
    folder = shutil.copytree(example.files[0].parent, tmp_path / "example")
    with closing(sqlite3.connect(folder / "contracts.sqlite")) as database, database:
        database.execute("INSERT INTO contracts SELECT * FROM contracts LIMIT 1")
    files = [
        api.upload(path.name, (folder / path.name).read_bytes())["id"] for path in example.files
    ]
    run = api.start(plan=json.loads(dumps(example.plan)), files=files)
    for _ in range(2):
        run = api.wait_for(api.decide(run, "approve"), "review")
    assert run["decisions"][0]["triggers"][0]["step"] == "balance"
    assert run.step("report")["status"] == "pending"


def test_flight_to_denver(page, server, sign_up, model_server, smtp, snap):
    model_server.script("strong", says(with_the_difference_flagged()))
    bookings = server.folder / "data/sample-bookings.jsonl"
    sign_up(server)
    start(page, "Book a flight to Denver")
    page.get_by_role("button", name="Approve and run").click()

    expect(page.locator("#cause")).to_contain_text("612.50")
    expect(page.locator("#approval")).to_contain_text("Changed write: Email the manager")
    snap("flight-replan")
    page.get_by_role("button", name="Approve and continue").click()
    expect(page.locator(".decision")).to_contain_text("EX220")
    assert not bookings.exists()
    snap("booking")
    server.kill()
    server.start()
    page.reload()
    page.get_by_role("button", name="Approve and run").dblclick()
    page.get_by_role("button", name="Approve and send").click()

    expect(page.locator("#answer")).to_contain_text("That is $212.50 over the budget.")
    [booking] = map(json.loads, bookings.read_text().splitlines())
    [message] = smtp.messages
    assert booking["flight"] == "EX220"
    assert message["To"] == "manager@example.com"
    assert booking["confirmation"] in body_of(message)
    assert "$212.50 over" in body_of(message)


def test_the_sneaker_plan_turns_to_another_source(page, server, sign_up, model_server, snap):
    model_server.script("strong", says(with_another_source()))
    model_server.always("cheap", lambda request: says(sneaker_section(request)))
    sign_up(server)
    start(page, "Market a new sneaker")
    page.get_by_role("button", name="Approve and run").click()
    expect(page.locator("#cause")).to_contain_text("shoplens is down")
    expect(page.locator("#step-prices ins")).to_have_text("pricewatch")
    page.get_by_role("button", name="Approve and continue").click()
    expect(page.locator("#answer")).to_contain_text("It prices the Stride One at $99.00")
    snap("sneaker")
    [ad] = [each for each in model_server.asked("cheap") if "step: Write the ad" in each.prompt]
    assert "$99.00" in ad.prompt
    assert "walking clubs" in ad.prompt

    for suffix in (".pdf", ".docx"):
        name = f"Stride One marketing plan{suffix}"
        with page.expect_download() as download:
            page.get_by_role("link", name=f"Download {name}").first.click()
        text = words_in(suffix, download.value.path().read_bytes())
        assert "Kestrel Glide $134.99" in text
        assert "Walk further" in text
        assert "pricewatch: prices of 3 competing sneakers" in text

        page.get_by_role("link", name=f"Read {name}").first.click()
        reader = page.get_by_role("dialog", name=name)
        expect(reader).to_contain_text("We sell first to members of walking clubs")
        reader.locator("img").first.scroll_into_view_if_needed()
        expect(reader.locator("img").first).not_to_have_js_property("naturalWidth", 0)
        snap(f"reader{suffix}")
        assert reader.evaluate("dialog => dialog.scrollWidth <= dialog.clientWidth")
        reader.get_by_role("button", name="Close").click()
        expect(reader).to_have_count(0)
        page.set_viewport_size({"width": 390, "height": 800})


def test_reminders_take_one_approval_and_know_the_last_run(page, server, sign_up, smtp, snap):
    sign_up(server)
    for is_first in (True, False):
        page.goto(server.url)
        page.get_by_role("button", name="Remind customers").click()
        expect(page.locator("#changes tbody tr")).to_have_count(4)
        expect(page.get_by_text("Last written to")).to_have_count(0 if is_first else 3)
        if is_first:
            page.get_by_label("pay@cedar.example").uncheck()
            page.reload()
            snap("bulk")
            page.get_by_role("button", name="Approve and send 3 emails").click()
            expect(page.locator("#answer")).to_contain_text(
                "Reminded 3 of 4 overdue customers, who owe $2,466.90."
            )
            snap("bulk-done")
    snap("bulk-again")
    [alder] = [each for each in smtp.messages if each["To"] == "accounts@alder.example"]
    assert "$1,550.50 overdue (INV-2041, INV-2058)" in body_of(alder)
    assert len(smtp.messages) == 3
