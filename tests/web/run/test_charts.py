import io

import pytest
from PIL import Image
from selectolax.lexbor import LexborHTMLParser

from tests.support.engine import run_plan
from tests.support.plans import sql, tool

SALES = sql(
    "q", "FROM (VALUES ('<b>Lamp', 1200.50, 3), ('Desk', -40, 1)) t(product, revenue, \"a, b\")"
)
MANY = sql("q", "SELECT range % 10 AS n, range % 2 AS odd FROM range(20000)")


def chart(**arguments):
    usual = {"name": "a.png", "type": "bar", "rows": "{{ q.rows }}", "x": "product", "y": "revenue"}
    given = {name: value for name, value in (usual | arguments).items() if value is not None}
    return tool("chart", "chart", given)


def test_it_gives_a_file_that_shows_with_its_rows(api, page):
    run = run_plan(api, SALES, chart(title="Sales"))
    output = run.step("chart")["output"]
    assert output.keys() == {"name", "url", "size", "sha256"}
    assert Image.open(io.BytesIO(api.download(output["url"]).getvalue())).format == "PNG"
    html = LexborHTMLParser(page.get(f"/runs/{run['id']}").text)
    for place in ("#step-chart", "#answer"):
        picture = html.css_first(f"{place} img")
        assert picture.attributes["alt"] == "Sales. Bar chart of Revenue by Product."
        cells = [cell.text() for cell in html.css(f"{place} details.table td")]
        assert cells == ["<b>Lamp", "1,200.50", "Desk", "-40.00"]


def test_the_printable_report_shows_the_charts(api, page):
    run = run_plan(api, SALES, chart(title="Sales"))
    [picture] = LexborHTMLParser(page.get(f"/runs/{run['id']}/report").text).css("img")
    assert picture.attributes["alt"].startswith("Sales.")
    assert page.get(picture.attributes["src"])["Content-Type"] == "image/png"


def test_an_svg_file_is_served_so_that_it_can_run_nothing(api, page):
    run = run_plan(api, SALES, chart(name="a.svg"))
    shown = LexborHTMLParser(page.get(f"/runs/{run['id']}").text).css_first("#step-chart img")
    for reply in (
        api.download(run.step("chart")["output"]["url"]),
        page.get(shown.attributes["src"]),
    ):
        assert reply["Content-Type"] == "image/svg+xml"
        assert reply["Content-Disposition"].startswith("attachment")
        assert reply["Content-Security-Policy"].endswith("sandbox")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"x": "produce"}, "Did you mean `product`?"),
        ({"y": ["revenue", "cost"]}, "no column `cost`"),
        ({"series": "region"}, "no column `region`"),
        ({"y": None}, "`y` is required"),
        ({"y": ["revenue", "a, b"], "series": "product"}, "not both"),
        ({"type": "pie"}, "cannot be “pie”"),
        ({"name": "a.jpg"}, "ending in .png, .svg"),
    ],
)
def test_mistakes_are_errors_at_review(api, arguments, message):
    assert message in api.start(SALES, chart(**arguments)).errors()[0]["message"]


def test_a_histogram_counts_a_stored_table(api, page, settings):
    settings.PLANROOM_MAX_OUTPUT_BYTES = 10_000
    run = run_plan(api, MANY, chart(type="histogram", x="n", y=None, series="odd"))
    assert run.step("q")["output"]["rows"] is None
    rows = page.get(f"/runs/{run['id']}/charts/{run.step('chart')['output']['sha256']}/a.png")
    assert rows.content.decode("utf-8-sig").split()[:3] == [
        "From,Below,0,1",
        "0,1,2000,0",
        "1,2,0,2000",
    ]


def test_a_scatter_of_a_large_stored_table_is_an_error_with_advice(api, settings):
    settings.PLANROOM_MAX_OUTPUT_BYTES = 10_000
    error = run_plan(api, MANY, chart(type="scatter", x="n", y="odd")).step("chart")["error"]
    assert "20,000 points" in error["message"]
    assert "histogram" in error["message"]
