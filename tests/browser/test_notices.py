from playwright.sync_api import expect

from tests.support.notices import CHAT_PATH, posts
from tests.support.plans import calc
from tests.support.triggers import add_trigger, fire, import_playbook
from tests.support.waiting import eventually
from tests.support.web_server import Page


def test_a_failure_reaches_the_mail_and_the_open_inbox_though_the_chat_refuses_it(
    page, make_server, sign_up, smtp, site, snap
):
    server = make_server(PLANROOM_NOTIFY_SECONDS="0.5").start()
    sign_up(server)
    site.pages[CHAT_PATH] = "ok"
    page.goto(f"{server.url}/settings/tools")
    page.get_by_role("link", name="Set up chat").click()
    page.get_by_label("Address").fill(f"json://127.0.0.1:{site.port}{CHAT_PATH}")
    snap("chat-form")
    page.get_by_role("button", name="Save").click()
    page.get_by_role("button", name="Send a test message").click()
    expect(page.get_by_text("The chat accepted a test message.")).to_be_visible()
    snap("chat-settings")

    site.pages[CHAT_PATH] = Page(status=404)
    page.get_by_role("link", name="Inbox").click()
    api = server.api
    playbook = import_playbook(api, calc("a", "1 / 0", on_failure="stop"), name="Weekly sales")
    api.decide(fire(api, add_trigger(api, playbook)), "approve")
    notices = page.locator("#inbox-notices")
    expect(notices).to_contain_text("Weekly sales: A run failed")
    eventually(lambda: any("A run failed" in each for each in smtp.subjects))
    expect(notices).to_contain_text("Not delivered to the chat")
    assert "A run failed" in posts(site)[-1]
    expect(page.locator("#inbox-count")).to_have_text("1")
    snap("notices")
    notices.get_by_role("button", name="Dismiss").click()
    expect(notices).to_be_hidden()
    expect(page.locator("#inbox-count")).to_have_text("")
