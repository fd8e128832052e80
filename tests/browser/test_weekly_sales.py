from playwright.sync_api import expect

from plans.rendering.charts import captions

# Worked out apart from the product.
ANSWER = "Revenue was $15,169.70 from 40 paid orders, against $20,100.60 a week earlier."


def test_it_mails_a_report_with_two_charts_and_needs_no_model(
    page, make_server, sign_up, smtp, tmp_path, snap
):
    sign_up(make_server(OPENAI_BASE_URL="").start())
    page.get_by_role("button", name="Weekly sales report").click()
    approve = page.get_by_role("button", name="Approve and send 1 email")
    expect(approve).to_be_enabled()
    expect(page.frame_locator("#changes iframe").locator("img")).to_have_count(2)
    snap("weekly-sales-mail")
    approve.click()
    expect(page.locator("#answer")).to_contain_text(ANSWER)
    expect(page.locator("#answer img")).to_have_count(2)

    [mail] = smtp.messages
    assert "$15,169.70</strong>" in mail.get_body("html").get_content()
    charts = []
    for part in mail.walk():
        if part.get_content_type() == "image/png":
            (tmp_path / "chart.png").write_bytes(part.get_content())
            charts.append(captions.read(tmp_path / "chart.png"))
    weeks, regions = charts
    assert len(weeks.rows) == 8
    assert [str(cell) for cell in weeks.rows[-1]] == ["2026-12-21", "15169.70"]
    assert str(sum(revenue for _, revenue in regions.rows)) == "15169.70"
