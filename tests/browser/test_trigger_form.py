"""The part of a trigger's form that needs a browser: what is hidden, and what follows typing."""

from pathlib import Path

from playwright.sync_api import expect

from plans import examples
from tests.support.triggers import drop


def test_the_weekly_report_is_put_on_a_schedule(page, make_server, sign_up, tmp_path, snap):
    folder = tmp_path / "exports"
    folder.mkdir()
    orders = Path(examples.__file__).parent / "weekly_sales/orders.csv"
    drop(folder, "shop-52.csv", orders.read_text(), hours_old=30)
    sign_up(make_server(PLANROOM_WATCH_DIRS=str(folder)).start())
    page.get_by_role("button", name="Weekly sales report").click()
    page.get_by_role("link", name="Weekly sales report (example)").click()
    page.get_by_role("link", name="Run it on a schedule").click()

    forecast = page.locator("#forecast")
    expect(forecast).to_contain_text("Mondays at 08:00, Europe/Oslo")
    expect(page.get_by_label("Period")).to_have_value("week:1")
    expect(forecast).to_contain_text("No file fits now. The newest there is shop-52.csv.")
    expect(page.get_by_label("Cron line")).to_be_hidden()
    page.get_by_label("Thursday").check()
    orders = page.get_by_role("group", name="orders")
    orders.get_by_label("File name").fill("shop-*.csv")
    orders.get_by_label("Stale after").fill("24")
    expect(forecast).to_contain_text("Mondays and Thursdays at 08:00")
    expect(forecast).to_contain_text("Stale")
    snap("trigger-form")

    page.get_by_label("Repeat").select_option("Once a month")
    expect(page.get_by_label("Thursday")).to_be_hidden()
    page.get_by_label("Day of the month").select_option("The last day")
    expect(forecast).to_contain_text("last day")
    page.set_viewport_size({"width": 375, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
    page.get_by_role("button", name="Set it up").click()
    expect(page.get_by_role("heading", level=1)).to_contain_text("last day")
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
