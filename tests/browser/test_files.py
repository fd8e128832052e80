from playwright.sync_api import expect

from tests.support.plans import mail, sql, tool

MESSY = "Spend report\n\nvendor;paid;amount\nCafé;03/04/2026;1.200,50 €\nAcme;05/06/2026;99,00 €\nTotal;;999\n"


def test_a_file_is_uploaded_corrected_and_reused(page, server, sign_up, snap):
    sign_up(server)
    page.get_by_role("link", name="Files").click()
    page.get_by_label("Add files").set_input_files(
        {"name": "spend.csv", "mimeType": "text/csv", "buffer": MESSY.encode("cp1252")}
    )
    expect(page.locator("#files")).to_contain_text("2 warnings")
    snap("files")
    page.get_by_role("link", name="spend.csv").click()
    expect(page.locator("tbody tr").first).to_have_text("Café2026-04-031,200.50")
    snap("file")
    page.get_by_label("Date order").select_option("month first")
    page.get_by_role("button", name="Make a new version").click()
    expect(page.locator("tbody tr").first).to_have_text("Café2026-03-041,200.50")
    page.get_by_role("link", name="New goal").click()
    page.get_by_label("Use an earlier file").select_option(index=1)
    expect(page.locator("#files")).to_contain_text("Column paid is month first")
    snap("reuse")


def test_a_made_file_can_be_read_before_it_is_mailed(page, server, open_run, snap):
    letter = mail()
    letter["arguments"]["attachments"] = ["report.csv"]
    steps = [
        sql("q", "SELECT 7 AS n"),
        tool("file", "write_file", {"name": "report.csv", "rows": "{{ q.rows }}"}),
        letter,
    ]
    open_run(server.api.decide(server.api.start(*steps), "approve"))
    with page.expect_download() as download:
        page.locator(".decision").get_by_role("link", name="Download report.csv").click()
    assert download.value.path().read_text("utf-8-sig").split() == ["n", "7"]
    snap("attachment")
