import re
from contextlib import closing

from playwright.sync_api import expect

from tests.support.hosted_mcp_server import HostedServer
from tests.support.plans import tool


def test_an_admin_signs_in_renews_the_grant_and_sees_a_tools_image(page, server, open_run, snap):
    def sign_in(button):
        page.get_by_role("button", name=button, exact=True).click()
        link = page.get_by_role("link", name="Sign in at 127.0.0.1")
        expect(link).to_be_visible()
        snap("mcp-link")
        link.click()
        page.get_by_role("button", name="Allow").click()
        expect(page.locator("#mcp-notes")).to_contain_text("Signed in")

    with closing(HostedServer()) as notes:
        page.goto(f"{server.url}/settings/tools/add/mcp")
        page.get_by_label("Name").fill("notes")
        page.get_by_label("Or a URL").fill(notes.url)
        snap("mcp-form")
        notes.show_image(page.screenshot())
        page.get_by_role("button", name="Save and test").click()
        expect(page.locator("#mcp-notes")).to_contain_text("needs a sign-in")
        sign_in("Connect")
        snap("mcp-connected")

        notes.authority.end_grants()
        chart = tool("chart", "notes__chart", {})
        run = open_run(server.api.start(chart, document={"answer": "Drawn."}))
        page.get_by_role("button", name=re.compile("^Approve and")).click()
        expect(page.locator("#step-chart")).to_contain_text("has expired")
        snap("mcp-paused")
        page.get_by_role("link", name="Open Settings").click()
        expect(page.locator("#mcp-notes")).to_contain_text("Connect again to renew it")
        snap("mcp-expired")
        sign_in("Connect again")

        open_run(run)
        page.get_by_role("button", name="Resume the run").click()
        expect(page.locator("#answer")).to_contain_text("Drawn.")
        expect(page.locator("#step-chart img")).to_have_js_property("naturalWidth", 1280)
        snap("mcp-image")

        page.goto(f"{server.url}/settings/tools")
        page.get_by_role("button", name="Disconnect").click()
        expect(page.locator("#mcp-notes")).to_contain_text("its tokens are deleted")
        assert [token for token in notes.authority.issued if token in server.output] == []
