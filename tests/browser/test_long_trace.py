from playwright.sync_api import expect

from tests.support.plans import calc


def test_a_long_loop_is_loaded_a_page_at_a_time(page, server, sign_up, snap):
    sign_up(server)
    loop = calc("each", "n", {"n": "{{ item }}"}, for_each="inputs.all")
    inputs = {"all": {"type": "list", "default": list(range(53))}}
    run = server.api.start(loop, document={"inputs": inputs, "answer": "Done."})
    server.api.wait_for(server.api.decide(run, "approve"), "succeeded")
    page.goto(f"{server.url}/runs/{run['id']}/trace")
    tree = page.locator("#tree")
    snap("trace-folded")

    tree.get_by_role("link", name="Show 53 more").last.click()
    expect(tree.get_by_role("link", name="Item 1").first).to_be_focused()
    expect(tree.locator("[aria-current]")).to_have_text("The whole run")
    tree.get_by_role("link", name="Page 2 of").click()
    tree.get_by_role("link", name="Item 53").click()
    expect(page.locator("#detail h2")).to_contain_text("item 53")
    expect(tree.locator("[aria-current]")).to_contain_text("Item 53")
    page.reload()
    expect(tree.locator("[aria-current]")).to_contain_text("Item 53")
    snap("trace-second-page")
