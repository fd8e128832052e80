import math
from datetime import date, timedelta
from decimal import Decimal
from xml.etree import ElementTree

import pytest
from matplotlib import style
from PIL import Image

from plans.errors import Fault
from plans.rendering.charts import captions, drawing, histograms, labels
from plans.rendering.charts.choosing import charts_for
from plans.rendering.charts.files import draw
from plans.rendering.charts.plot import TYPES
from plans.rendering.charts.series import plot_of


def rows_of(xs, ys=None, **same):
    ys = ys or range(1, len(xs) + 1)
    return [{"x": x, "y": y, **same} for x, y in zip(xs, ys, strict=True)]


def plotted(kind, rows, **arguments):
    return plot_of({"type": kind, "x": "x", "y": "y"} | arguments, rows)


def drawn(kind, rows, **arguments):
    with style.context(drawing.STYLE):
        figure = drawing.figure_of(plotted(kind, rows, **arguments))
        figure.draw_without_rendering()
    return figure.axes[0]


def saved(path, rows, kind="bar", **arguments):
    draw(str(path), {"type": kind, "rows": rows, "x": "x", "y": "y"} | arguments, 2**28)
    return path


def texts(ticks):
    return [each.get_text() for each in ticks]


@pytest.mark.parametrize(
    "xs",
    [
        ["2026-01-01", "2026-02-01", "2026-04-01"],
        ["2026-01-31", "2026-02-28", "2026-04-30"],
        ["2026-01", "2026-02", "2026-04"],
        ["2026-01-05", "2026-01-12", "2026-01-26"],
        ["2026-01-05", "2026-01-06", "2026-01-09"],
        ["2026-01-05T09:00:00", "2026-01-05T10:00:00", "2026-01-05T12:00:00"],
        ["Jan", "Feb", "Apr"],
        ["2025-Q3", "2025-Q4", "2026-Q2"],
        ["2026-W01", "2026-W02", "2026-W04"],
        [2020, 2021, 2023],
        [1, 2, 4],
    ],
)
def test_a_missing_period_is_a_gap(xs):
    [series] = plotted("line", rows_of(xs)).series
    assert [y for _, y in series.points] == [1, 2, None, 3]


def test_half_years_are_no_gaps():
    [series] = plotted("line", rows_of(["2025-01-01", "2025-07-01", "2026-01-01"])).series
    assert [y for _, y in series.points] == [1, 2, 3]


def test_weekends_are_no_gaps_in_working_days():
    days = [str(date(2026, 1, 5) + timedelta(n)) for n in range(14) if n % 7 < 5]
    assert None not in dict(plotted("line", rows_of(days)).series[0].points).values()


def test_a_null_breaks_the_line_and_a_lone_point_still_shows():
    rows = rows_of(range(50), [None if n in (3, 5) else 1 for n in range(50)])
    line = drawn("line", rows).lines[0]
    assert math.isnan(line.get_ydata()[3])
    assert [n for n, is_marked in enumerate(line.get_markevery()) if is_marked] == [4]


def test_categories_keep_their_order_when_the_first_series_lacks_one():
    rows = rows_of(["low", "high"], by="a") + rows_of(["low", "middle", "high"], by="b")
    assert plotted("bar", rows, series="by").axis.labels == ["low", "middle", "high"]


def test_bars_start_at_zero_and_show_their_figures():
    area = drawn("bar", rows_of([2024, 2025], [10100, 10200]))
    assert area.get_ylim()[0] == 0
    assert texts(area.texts) == ["10,100", "10,200"]
    assert texts(area.get_xticklabels()) == ["2024", "2025"]
    assert "10,000" in texts(area.get_yticklabels())
    assert area.get_legend() is None


def test_losses_stack_down_and_gains_up():
    rows = [{"x": "a", "p": 3, "q": -2, "r": 4, "s": -1}]
    area = drawn("stacked_bar", rows, y=list("pqrs"))
    assert [bar.get_y() for bar in area.patches] == [0, 0, 3, -2]
    assert texts(area.get_legend().get_texts()) == list("PQRS")


def test_long_names_turn_the_bars_on_their_side():
    area = drawn("bar", rows_of([f"International Consolidated Freight {n}" for n in range(6)]))
    assert [bar.get_width() for bar in area.patches] == [1, 2, 3, 4, 5, 6]
    assert area.get_xlim()[0] == 0


def test_a_long_legend_leaves_the_plot_its_room():
    name = "A very long name of a regional subsidiary, number"
    rows = [{"x": f"{name} {x}", "y": 1, "by": f"{name} {n}"} for x in "abcd" for n in range(8)]
    area = drawn("stacked_bar", rows, series="by", title=name * 4)
    assert area.get_position().height * area.figure.get_figheight() > 1.5
    assert area.get_legend().get_window_extent().y1 < area.figure.bbox.height


def test_bars_for_scattered_days_stand_side_by_side_in_order():
    days = ["2026-07-30", "2026-01-03", "2026-02-11"]
    assert plotted("bar", rows_of(days)).axis.labels == ["3 Jan 2026", "11 Feb 2026", "30 Jul 2026"]


def test_axes_are_titled_in_words_and_dates_are_readable():
    rows = [{"week_start": day, "net_usd": 1} for day in ("2026-12-28", "2027-01-04")]
    area = drawn("line", rows, x="week_start", y="net_usd")
    assert area.get_xlabel() == "Week start"
    assert area.get_ylabel() == "Net (USD)"
    assert texts(area.get_xticklabels()) == ["28 Dec\n2026", "4 Jan\n2027"]


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([0, 2.5e6, 5e6], ["0", "2.5M", "5.0M"]),
        ([5_000_000, 5_000_500], ["5,000,000", "5,000,500"]),
        ([-0.1, 1e-17, 0.1], ["−0.1", "0.0", "0.1"]),
    ],
)
def test_ticks_are_exact(values, expected):
    assert labels.numbers(values) == expected


def test_rows_that_cannot_be_placed_are_counted():
    assert "1 row" in plotted("line", rows_of(["2026-01-01", None])).note


@pytest.mark.parametrize(
    ("kind", "rows", "arguments", "advice"),
    [
        ("bar", rows_of(["a", "a"]), {}, "GROUP BY"),
        ("line", rows_of(["2026-01-01", "2026-01-01T00:00:00"]), {}, "GROUP BY"),
        ("line", rows_of(["a"], ["12 kg"]), {}, "must hold numbers"),
        ("bar", rows_of([f"n{n}" for n in range(61)]), {}, "LIMIT"),
        ("bar", rows_of(range(401)), {}, "Draw a line"),
        ("scatter", rows_of(range(10_001)), {}, "SAMPLE"),
        ("line", rows_of(range(9)), {"series": "y"}, "Other"),
        ("area", rows_of([1, 2], [1, -1]), {"series": "y"}, "stacked_bar"),
        ("line", rows_of([1]), {"y": "z"}, "no column `z`"),
    ],
)
def test_what_would_mislead_is_an_error_with_advice(kind, rows, arguments, advice):
    with pytest.raises(Fault, match=advice):
        plotted(kind, rows, **arguments)


def test_a_histogram_counts_an_edge_in_the_range_that_it_starts():
    values = [Decimal(n) / 10 for n in range(8)]
    table = histograms.of_rows({"x": "x"}, rows_of(values)).table
    assert table["rows"] == [[value, value + Decimal("0.1"), 1] for value in values]


@pytest.mark.parametrize("kind", TYPES)
def test_every_type_draws_one_point_nulls_and_no_rows(tmp_path, kind):
    for rows, is_blank in (
        (rows_of([5], [-3]), False),
        (rows_of([None], [None]), True),
        ([], True),
    ):
        picture = saved(tmp_path / "a.svg", rows, kind).read_text()
        assert ("No data to show" in picture) == is_blank


@pytest.mark.parametrize("name", ["a.png", "a.svg"])
def test_a_file_is_the_same_each_time_and_carries_its_rows(tmp_path, name):
    rows = rows_of(["東京", "a & <b>"], [Decimal("1.50"), None], private="not drawn")
    first = saved(tmp_path / name, rows).read_bytes()
    assert saved(tmp_path / name, rows).read_bytes() == first
    assert captions.read(tmp_path / name).rows == [["東京", Decimal("1.50")], ["a & <b>", None]]
    assert b"not drawn" not in first


def test_a_png_is_whole_and_white(tmp_path):
    with Image.open(saved(tmp_path / "a.png", rows_of(["a"]))) as picture:
        assert picture.getpixel((0, 0)) == (255, 255, 255, 255)


def test_cells_stay_text_in_svg(tmp_path):
    names = ["<script>x</script>", r"$\frac{$ -->", "a\x00b"]
    root = ElementTree.parse(saved(tmp_path / "a.svg", rows_of(names))).getroot()
    assert not root.findall(".//{*}script")
    assert {*names[:2], "a b"} <= {each.text for each in root.findall(".//{*}text")}


def test_a_character_that_no_font_has_is_an_error(tmp_path):
    with pytest.raises(Fault, match="No font here has U\\+10FFFD"):
        saved(tmp_path / "a.png", rows_of(["\U0010fffd"]))


def test_a_result_is_charted_by_what_tells_its_rows_apart():
    days = [f"2026-01-0{n}" for n in range(1, 9)]
    rows = [{"day": day, "region": region, "units": 1} for day in days for region in "NS"]
    assert charts_for(["day", "region", "units"], rows) == [
        {"x": "day", "series": "region", "type": "line", "y": "units", "title": "Units by day"}
    ]
