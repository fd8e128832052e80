"""The weekly sales example on a schedule, from its form to what reaches the mail server."""

import re
from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo

from playwright.sync_api import expect

from benchmarks import fired_runs
from plans.examples import catalogue
from tests.support.mail_server import body_of
from tests.support.outside import KIM, link_in
from tests.support.standing import bounds
from tests.support.triggers import change, drop, firings_of
from tests.support.waiting import eventually

OWNER, LEAD = "ada@example.com", "sales-lead@example.com"
HELD = "A run is held for a decision"


def export(order_id, amount):
    """The example's orders, whose last week totals $15,169.70, moved to last week, and one more."""
    today = datetime.now(ZoneInfo("Europe/Oslo")).date()
    shift = today - timedelta(days=today.weekday()) - date(2026, 12, 28)
    [orders] = catalogue()["weekly_sales"].files
    text = f"{orders.read_text()}{order_id},2026-12-27,North,Desk lamp,1,{amount},paid\n"
    return re.sub(r"\d{4}-\d\d-\d\d", lambda day: str(date.fromisoformat(day[0]) + shift), text)


def test_the_weekly_report_goes_out_by_itself_or_is_held(
    page, make_server, sign_up, smtp, tmp_path, snap
):
    variables = fired_runs.variables(tmp_path)
    server = make_server(OPENAI_BASE_URL="", PLANROOM_NOTIFY_SECONDS="0.1", **variables).start()
    folder, mails_read = tmp_path / "watched", []

    def next_mail(to):
        """Every message is read in its turn, so one that should not have gone fails the test."""
        [message] = eventually(lambda: smtp.messages[len(mails_read) :][:1])
        assert smtp.envelopes[len(mails_read)] == [to], message["Subject"]
        mails_read.append(message)
        return message

    def open_held_run():
        notice = next_mail(OWNER)
        assert f"{HELD} (Planroom: Mondays at 08:00, Europe/Oslo)" in notice["Subject"]
        page.goto(re.search(r"http\S+/runs/\S+", body_of(notice))[0])
        return body_of(notice)

    def cancel_held_run():
        assert api.post(f"/runs/{firings_of(api, trigger)[-1]['run_id']}/cancel").code == 200

    drop(folder, "orders.csv", export(50001, "100.00"))
    sign_up(server)
    page.goto(f"{server.url}/settings/rules")
    page.get_by_label("Who may be asked").fill(KIM)
    page.get_by_role("button", name="Save the rules").click()
    page.get_by_role("link", name="New goal").click()
    page.get_by_role("button", name="Weekly sales report").click()
    page.get_by_role("link", name="Weekly sales report (example)").click()
    page.get_by_role("link", name="Run it on a schedule").click()
    page.get_by_label("Period").select_option("week:1")
    page.get_by_role("group", name="orders").get_by_label("Stale after").fill("24")
    page.get_by_role("button", name="Set it up").click()
    page.get_by_role("button", name="Preview and approve").click()
    page.get_by_role("button", name="Give the standing approval").click()
    expect(page.locator("#standing")).to_contain_text(f"up to 1 email a run, to {LEAD} only")
    api = server.api
    [playbook], [trigger] = api.get("/playbooks")["items"], api.get("/triggers")["items"]

    # A fresh export goes out with nobody there.
    drop(folder, "orders.csv", export(50001, "200.00"))
    fired_runs.make_due(server, playbook)
    report = next_mail(LEAD)
    assert "$15,369.70</strong> from 41 paid orders" in report.get_body("html").get_content()
    assert [part.get_content_type() for part in report.walk()].count("image/png") == 2

    # A stale one is held.
    drop(folder, "orders.csv", export(50001, "300.00"), hours_old=30)
    fired_runs.make_due(server, playbook)
    assert "A source is stale" in open_held_run()
    expect(page.locator(".not-covered")).to_contain_text("orders.csv is 30 hours old")
    cancel_held_run()

    # So is one that has an order twice, which the playbook checks for.
    drop(folder, "orders.csv", export(40416, "400.00"))
    fired_runs.make_due(server, playbook)
    assert "a check or a step failed" in open_held_run()
    expect(page.locator("#cause")).to_contain_text("each once and with its amount")
    snap("unattended-check")
    cancel_held_run()

    # So is a mail to somebody beyond the bounds.
    assert change(api, trigger, standing=bounds(recipients=["@acme.com"])).code == 200
    drop(folder, "orders.csv", export(50001, "500.00"))
    fired_runs.make_due(server, playbook)
    assert "a call needs approval" in open_held_run()
    expect(page.locator(".not-covered")).to_contain_text(LEAD)

    # A manager with no account lets that one go.
    page.get_by_role("link", name="Ask somebody outside").click()
    page.get_by_label("Their email address").fill(KIM)
    page.get_by_role("button", name="Send the link").click()
    link = link_in(next_mail(KIM))
    page.goto("about:blank")
    page.context.clear_cookies()
    page.set_viewport_size({"width": 360, "height": 740})
    page.goto(server.url + link)
    expect(page.frame_locator("iframe").locator("body")).to_contain_text("$15,669.70")
    snap("unattended-outside")
    page.get_by_role("button", name="Approve").click()
    expect(page.get_by_role("heading")).to_have_text("You approved it")
    api.wait_for({"id": firings_of(api, trigger)[-1]["run_id"]}, "succeeded")
    eventually(lambda: len(smtp.messages) >= len(mails_read) + 2)
    told, report = sorted(smtp.messages[len(mails_read) :], key=lambda each: each["To"])
    assert told["To"] == OWNER
    assert told["Subject"] == "Somebody outside approved your request in Planroom"
    assert report["To"] == LEAD
    assert "$15,669.70</strong>" in report.get_body("html").get_content()
