"""Reading what is typed in a cell, and telling which rows of a corrected table are which."""

from decimal import Decimal

import pytest

from plans.language.values import in_cell
from plans.tables.corrections.cells import Column
from plans.tables.corrections.pairing import pair_rows
from plans.tables.corrections.spellings import BadCell

MONEY = "DECIMAL(12,2)"


@pytest.mark.parametrize(
    ("kind", "typed", "read"),
    [
        (MONEY, "1,200.50", "1200.50"),
        (MONEY, " 1 200,5 ", "1200.50"),
        (MONEY, "1.200,50 €", "1200.50"),
        (MONEY, "($1,200)", "-1200.00"),
        (MONEY, "\u22125", "-5.00"),
        (MONEY, "12.5-", "-12.50"),
        (MONEY, "12,34,567.10", "1234567.10"),
        (MONEY, "  ", ""),
        ("DECIMAL(3,1)", "1234.55", "1234.55"),
        ("DECIMAL(38,2)", "123456789012345678901234567890.12", "123456789012345678901234567890.12"),
        ("BIGINT", "9,007,199,254,740,993", "9007199254740993"),
        ("INTEGER", "12.0", "12"),
        ("DOUBLE", "1.5e-3", "0.0015"),
        ("DATE", "31/1/2026", "2026-01-31"),
        ("DATE", "1.2.2026", "2026-02-01"),
        ("DATE", "Jan 31, 2026", "2026-01-31"),
        ("TIMESTAMP", "2026-01-31 2:30 pm", "2026-01-31T14:30:00"),
        ("TIMESTAMP WITH TIME ZONE", "2026-01-31 14:30", "2026-01-31T14:30:00+01:00"),
        ("TIME", "9:05", "09:05:00"),
        ("BOOLEAN", "Yes", "true"),
        ("VARCHAR", "007", "007"),
        ('"NULL"', "a note", "a note"),
        ("INTEGER[]", "[1, 2]", "[1, 2]"),
        ("STRUCT(a DATE, b VARCHAR)", '{"a": "2026-01-31"}', '{"a": "2026-01-31", "b": null}'),
        ("INTERVAL", "36 months", "3 years"),
    ],
)
def test_it_reads_what_people_type(kind, typed, read):
    assert in_cell(Column("c", kind, "Europe/Oslo").read(typed)) == read


@pytest.mark.parametrize(
    ("kind", "given", "message"),
    [
        (MONEY, "10.005", "“10.005” has more than 2 decimal places"),
        (MONEY, Decimal("0.001"), "more than 2 decimal places"),
        (MONEY, "1.200", "could be 1200 or 1.2"),
        ("DOUBLE", "1,200", "could be 1200 or 1.2"),
        (MONEY, "1,20,0", "is not a number"),
        (MONEY, "5%", "is not a number"),
        (MONEY, "(-5)", "is not a number"),
        (MONEY, True, "is not a number"),
        (MONEY, "9" * 40, "too large"),
        ("BIGINT", "1.23E+15", "is not a number"),
        ("INTEGER", "2.5", "not a whole number"),
        ("UTINYINT", "256", "not between 0 and 255"),
        ("DOUBLE", "0.12345678901234567891", "more digits"),
        ("DATE", "3/4/2026", "could be 2026-03-04 or 2026-04-03"),
        ("DATE", "2026-02-30", "is not a date"),
        ("DATE", "2026-01-31 14:30", "holds only dates"),
        ("TIMESTAMP", "2026-01-31T14:30Z", "has a time zone"),
        ("BOOLEAN", "maybe", "neither true nor false"),
        ("ENUM('a', 'b')", "c", "not one of a, b"),
        ("DECIMAL(4,2)[]", "[1.005]", "more than 2 decimal places"),
        ("VARCHAR[]", "a, b", "is not a list"),
        ("UUID", "x", "not a valid UUID"),
    ],
)
def test_it_refuses_what_does_not_fit(kind, given, message):
    with pytest.raises(BadCell, match=message):
        Column("c", kind).read(given)


@pytest.mark.parametrize(
    ("before", "after", "pairs"),
    [
        ("a1x b2x c3x", "c3x a1x b2x", [2, 0, 1]),
        ("a1x b2x c3x", "c3x d4y a9z", [2, None, 0]),
        ("a1x b2x", "z1x b2x", [0, 1]),
        ("a1x b2x", "a1x c3x", [0, None]),
        ("a1x b2x a1x", "b2x a1x", [1, 2]),
        ("a1x a1x", "a1y a1x", [0, 1]),
        ("a1x " * 20, "a1y " * 20, list(range(20))),
        ("", "a1x", [None]),
    ],
)
def test_rows_are_told_by_their_cells(before, after, pairs):
    assert pair_rows(*([tuple(row) for row in rows.split()] for rows in (before, after))) == pairs
