"""Giving a standing approval, whose sentence follows the typing."""

from playwright.sync_api import expect

from tests.support.plans import SALES, mail, sql
from tests.support.standing import saved, trigger_for


def test_giving_and_withdrawing_a_standing_approval(page, server, sign_up, smtp, snap):
    sign_up(server)
    api = server.api
    products = sql("q", "SELECT product, sum(units) AS units FROM sales GROUP BY 1 ORDER BY 1")
    each = mail(
        to=["{{ lower(item.product) }}@acme.com"], body="{{ item.units }} sold.", for_each="q.rows"
    )
    playbook = saved(api, products, each, files=[api.upload("sales.csv", SALES)["id"]])
    trigger = trigger_for(api, playbook)
    page.goto(f"{server.url}/triggers/{trigger['id']}")
    page.get_by_role("button", name="Preview and approve").click()
    expect(page.locator("#changes")).to_contain_text("Sends 3 emails")

    page.get_by_label("Email only to").fill("@acme.com")
    page.get_by_label("At most, in one run").fill("2")
    expect(page.locator("#sentence")).to_contain_text("up to 2 emails a run, to @acme.com only")
    expect(page.locator("#fit")).to_contain_text("would bring the run to 3")
    snap("standing")
    page.get_by_role("button", name="Give the standing approval").click()
    expect(page.locator("#standing")).to_contain_text("up to 2 emails a run")
    snap("standing-given")
    page.get_by_role("button", name="Withdraw").click()
    expect(page.locator("#standing")).to_contain_text("each run waits for review")
    assert smtp.messages == []
