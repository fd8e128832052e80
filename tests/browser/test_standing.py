"""Giving a standing approval, whose sentence follows the typing."""

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.support import team_tools
from tests.support.plans import SALES, mail, pay, sql
from tests.support.standing import saved, trigger_for


def test_giving_and_withdrawing_a_standing_approval(page, make_server, sign_up, smtp, snap):
    server = make_server(PLANROOM_TOOLS=team_tools.__name__).start()
    sign_up(server)
    api = server.api
    products = sql("q", "SELECT product, sum(units) AS units FROM sales GROUP BY 1 ORDER BY 1")
    each = mail(
        to=["{{ lower(item.product) }}@acme.com"], body="{{ item.units }} sold.", for_each="q.rows"
    )
    playbook = saved(api, products, each, pay(), files=[api.upload("sales.csv", SALES)["id"]])
    trigger = trigger_for(api, playbook)
    page.goto(f"{server.url}/triggers/{trigger['id']}")
    page.get_by_role("button", name="Preview and approve").click()
    expect(page.locator("#changes")).to_contain_text("Sends 3 emails")

    # Had Enter given the approval, the form would be gone.
    page.locator("#bounds").get_by_role("checkbox").press("Enter")
    page.get_by_label("At most, in one run").press("Enter")
    page.get_by_label("Email only to").fill("@acme.com")
    page.get_by_label("At most, in one run").fill("2")
    expect(page.locator("#sentence")).to_contain_text("2 changes a run: emails to @acme.com only")
    expect(page.locator("#fit")).to_contain_text("would bring the run to 3")
    assert api.get(f"/triggers/{trigger['id']}")["standing"] is None
    snap("standing")
    page.set_viewport_size({"width": 360, "height": 740})
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    for theme in ("light", "dark"):
        page.emulate_media(color_scheme=theme)
        assert Axe().run(page).response["violations"] == []
    page.get_by_role("button", name="Give the standing approval").click()
    expect(page.locator("#standing")).to_contain_text("up to 2 changes a run")
    snap("standing-given")
    page.get_by_role("button", name="Withdraw").click()
    expect(page.locator("#standing")).to_contain_text("each run waits for review")
    assert smtp.messages == []
