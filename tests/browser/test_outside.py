"""A manager with no account, on a phone."""

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.support.outside import DONE, KIM, link_in, recipients, reminder_steps
from tests.support.plans import formatted, write_file
from tests.support.waiting import eventually

PHONE = {"width": 360, "height": 740}


def test_she_unticks_and_approves_on_a_phone_without_scripts(
    browser, page, server, open_run, smtp, snap
):
    def check(name):
        assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
        for theme in ("light", "dark"):
            page.emulate_media(color_scheme=theme)
            snap(f"outside-{name}-{theme}")
            # No script runs in a mail's frame, so axe cannot look inside it.
            assert Axe().run(page, options={"iframes": False}).response["violations"] == []

    report = formatted("# This week\n\n{{ table(people.rows) }}", step_id="report")
    report["arguments"]["attachments"] = ["{{ file.name }}"]
    steps = [*reminder_steps(), write_file("debts.csv", rows="{{ people.rows }}"), report]
    page.set_viewport_size(PHONE)
    page.goto(f"{server.url}/settings/rules")
    page.get_by_label("Who may be asked").fill(KIM)
    page.get_by_role("button", name="Save the rules").click()
    expect(page.get_by_text("The rules are saved")).to_be_visible()
    run = open_run(server.api.start(*steps, goal="Chase this week's debts", document=DONE))
    expect(page.get_by_role("button", name="Approve and send 4 emails")).to_be_visible()
    page.get_by_role("link", name="Ask somebody outside").click()
    page.get_by_label("Their email address").fill(KIM)
    check("ask")
    page.get_by_role("button", name="Send the link").click()
    expect(page.locator("#asked-outside")).to_contain_text(KIM)
    link = server.url + link_in(eventually(lambda: smtp.messages and smtp.messages.pop()))
    page.goto(link)
    page.get_by_text("1. People").click()
    check("link")

    with browser.new_context(viewport=PHONE, java_script_enabled=False) as phone:
        hers = phone.new_page()
        hers.goto(link)
        expect(hers.frame_locator("iframe").get_by_role("heading")).to_have_text("This week")
        with hers.expect_download() as download:
            hers.get_by_role("link", name="Download debts.csv").click()
        assert "p1@example.com" in download.value.path().read_text()
        # Had Enter approved, this one would go.
        hers.get_by_label("p1@example.com").press("Enter")
        hers.get_by_label("p1@example.com").uncheck()
        hers.get_by_label("Comment").fill("The second has paid.")
        hers.get_by_role("button", name="Approve what is ticked").click()
        expect(hers.get_by_role("heading")).to_have_text("You approved it")
    server.api.wait_for(run, "succeeded")
    eventually(lambda: "ada@example.com" in recipients(smtp))  # She asked, so she is told.
    assert recipients(smtp) == [f"{name}@example.com" for name in ("ada", "ops", "p0", "p2")]
    page.reload()
    check("used")
    open_run(run)
    expect(page.locator("#asked-outside")).to_contain_text(f"by a link sent to {KIM}")
    snap("outside-run")
