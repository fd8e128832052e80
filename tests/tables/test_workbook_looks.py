import io
from decimal import Decimal

import openpyxl
import pytest

from plans.tables.writers.small import encode


def sheet_of(rows, **arguments):
    content = encode(".xlsx", {"rows": rows, **arguments}, {})
    return openpyxl.load_workbook(io.BytesIO(content)).active


def numbers(*texts):
    return [Decimal(text) for text in texts]


@pytest.mark.parametrize(
    ("name", "values", "expected"),
    [
        ("units", [12000, 3], "#,##0"),
        ("number_of_orders", [12000], "#,##0"),
        ("customer_id", [120034], "0"),
        ("InvoiceNo", [120034], "0"),
        ("founded", [1999, 2026], "0"),
        ("revenue", [1999, 2026], "#,##0"),
        ("revenue", numbers("1200.5"), "#,##0.00"),
        ("price", numbers("1.0035"), "#,##0.0000"),
        ("spend_eur", numbers("1200.50"), '"€"#,##0.00'),
        ("usd_rate", numbers("1.08"), "#,##0.00"),
        ("average", numbers("33.333333333333"), "#,##0.00"),
        ("dose", numbers("0.00000012", "3"), "#,##0.00000000"),
        ("growth_pct", numbers("12.5", "0.4"), '#,##0.0"%"'),
        ("growth_pct", numbers("0.5", "0.4"), "#,##0.0"),
        ("market_share", numbers("0.125", "0.875"), "0.0%"),
        ("market_share", numbers("12.5"), "#,##0.0"),
        ("earnings_per_share", numbers("0.52"), "#,##0.00"),
        ("at", ["2026-07-01T09:30:00"], "yyyy-mm-dd hh:mm"),
        ("at", ["2026-07-01T09:30:15"], "yyyy-mm-dd hh:mm:ss"),
        ("mixed", [45000, "2026-07-01"], "#,##0"),
    ],
)
def test_a_column_gets_a_format_that_does_not_misstate_it(name, values, expected):
    assert sheet_of([{name: value} for value in values])["A2"].number_format == expected


def test_it_opens_ready_to_filter_and_print():
    sheet = sheet_of([{"a": 1, "b": "x" * 200, "c": "y" * 50}] * 3)
    assert sheet.freeze_panes == "A2"
    assert sheet.auto_filter.ref == "A1:C4"
    assert sheet.print_title_rows == "$1:$1"
    assert sheet.sheet_properties.pageSetUpPr.fitToPage
    assert sheet.page_setup.orientation == "landscape"
    assert sheet["B2"].alignment.wrap_text
    assert sheet.row_dimensions[2].height == 60


def test_a_column_fits_its_widest_number_wherever_that_is():
    sheet = sheet_of([{"n": 1}] * 300 + [{"n": Decimal("-123456789012.25")}])
    assert sheet.column_dimensions["A"].width > len("-123,456,789,012.25")


@pytest.mark.parametrize(
    ("value", "given", "shown"),
    [
        ("2026-09-30", "dddd d mmmm yyyy", "Wednesday 30 September 2026"),
        (1234567, '#,##0.00 "US dollars"', "1,234,567.00 US dollars"),
    ],
)
def test_a_column_fits_the_format_that_it_is_given(value, given, shown):
    assert sheet_of([{"n": value}], formats={"n": given}).column_dimensions["A"].width > len(shown)


@pytest.mark.parametrize("text", ["<r>x</r>", "<r><t>other</t></r>", "<r>&</r>"])
def test_text_like_the_workbooks_own_markup_stays_text(text):
    assert list(sheet_of([{text: text}]).values) == [(text,), (text,)]
