import csv
import io
from random import Random

import openpyxl

from plans.models import StepRun
from plans.rendering.charts import captions
from plans.web.run.diagram import NODE_HEIGHT, NODE_WIDTH, lay_out
from tests.support.engine import run_plan
from tests.support.plans import mail, sql


def test_a_table_is_sorted_paged_and_downloaded_whole(api, page):
    run = run_plan(
        api, sql("q", "SELECT '=' || range AS name, nullif(range, 3) AS n FROM range(25)")
    )
    url = f"/runs/{run['id']}/results/{StepRun.objects.get().pk}"
    assert [row[1] for row in page.get(f"{url}?sort=-2&page=3").context["result"].rows()] == [
        4,
        2,
        1,
        0,
        None,
    ]
    assert page.get(f"{url}?sort=99&page=x").status_code == 200
    rows = list(
        csv.reader(page.get(f"{url}?format=csv&sort=-2").content.decode("utf-8-sig").splitlines())
    )
    assert len(rows) == 26
    assert rows[1] == ["'=24", "24"]
    assert (
        openpyxl.load_workbook(io.BytesIO(page.get(f"{url}?format=xlsx").content))
        .active["A2"]
        .data_type
        == "s"
    )


def test_the_chart_link_draws_the_rows_as_they_are_sorted(api, page, tmp_path):
    run = run_plan(api, sql("q", "FROM (VALUES ('a', -1), ('b', 3), ('c', NULL)) t(name, n)"))
    url = f"/runs/{run['id']}/results/{StepRun.objects.get().pk}"
    assert f"{url}?sort=-2&picture=1" in page.get(f"{url}?sort=-2&as_chart").text
    (tmp_path / "a.png").write_bytes(page.get(f"{url}?sort=-2&picture=1").content)
    assert captions.read(tmp_path / "a.png").rows == [["b", 3], ["a", -1], ["c", None]]
    assert page.get(f"{url}?picture=2").status_code == 404


def test_the_chart_link_says_which_character_no_font_has(api, page):
    run = run_plan(api, sql("q", "FROM (VALUES ('a', 1), (chr(1114000), 3)) t(name, n)"))
    shown = page.get(f"/runs/{run['id']}/results/{StepRun.objects.get().pk}?as_chart").text
    assert "No font here has U+10FF90" in shown
    assert "<img" not in shown


def test_a_graph_of_fifty_steps_fits_the_page_and_no_boxes_overlap():
    for seed in range(30):
        random, density = Random(seed), [0, 0.02, 0.1, 1][seed % 4]
        diagram = lay_out(
            {f"s{n}": [f"s{m}" for m in range(n) if random.random() < density] for n in range(50)}
        )
        corners = list(diagram.corners.values())
        assert len(corners) == 50
        assert diagram.width < 1050
        for number, (x, y) in enumerate(corners):
            assert x + NODE_WIDTH <= diagram.width
            assert y + NODE_HEIGHT <= diagram.height
            assert all(
                abs(x - u) >= NODE_WIDTH or abs(y - v) >= NODE_HEIGHT for u, v in corners[:number]
            )


def test_an_empty_table_is_downloaded_with_its_header(api, page):
    run = run_plan(api, sql("q", "SELECT 1 AS n, 'a' AS name WHERE false"))
    url = f"/runs/{run['id']}/results/{StepRun.objects.get().pk}"
    book = openpyxl.load_workbook(io.BytesIO(page.get(f"{url}?format=xlsx").content))
    assert page.get(f"{url}?format=csv").content.decode("utf-8-sig") == "n,name\r\n"
    assert list(book.active.values) == [("n", "name")]


def test_an_empty_ledger_has_the_header_of_a_full_one(api, page, smtp):
    empty = page.get("/writes.csv").getvalue()
    run_plan(api, mail(confirm=False))
    header, _ = page.get("/writes.csv").getvalue().splitlines(keepends=True)
    assert empty == header
