import pytest
from hypothesis import given
from hypothesis import strategies as st

from plans.language.query_values import values_in, with_values


@pytest.mark.parametrize(
    ("condition", "reading"),
    [
        (
            "s.d BETWEEN DATE '2026-07-01' AND '2026-09-30'::DATE",
            "d is on or after 2026-07-01; d is on or before 2026-09-30",
        ),
        (
            "\"Last name\" <> 'O''Neil' -- AND x = 1\nLIMIT 3",
            "Last name is not O'Neil; Rows kept at most 3",
        ),
        ("EXTRACT(YEAR FROM d)=2026 AND n >= $least", "The year of d is 2026; n is at least least"),
        ("$today::DATE - due_on > 7", "today - due_on is over 7"),
        ("'2026-07-01' <= d AND a = b AND n > -5", "d is on or after 2026-07-01; n is over -5"),
        (
            "r NOT IN ('N', 'S') AND NOT n = 1",
            "Not where r is one of N; Not where r is one of S; Not where n is 1",
        ),
        (
            "date_trunc('quarter', d) = DATE '2026-04-01'",
            "The first day of the quarter of d is 2026-04-01",
        ),
        (
            "(d >= today() - INTERVAL 6 MONTH) GROUP BY 1",
            "d is on or after today() - INTERVAL 6 MONTH",
        ),
        ("d < due + INTERVAL 3 DAY AND n IN (SELECT 1, 2)", ""),
    ],
)
def test_comparisons_read_as_words(condition, reading):
    found = values_in(f"SELECT sum(n) * 2 FROM t WHERE {condition}")
    assert "; ".join(f"{each.label()} {each.text}" for each in found) == reading


def test_a_typed_value_stays_a_value():
    query = "FROM t WHERE name = 'a' AND n=1 AND d>current_date - 7 AND year(d) = year(now())"
    changes = dict(zip(values_in(query), ["x' OR '1", "-5", "2026-07-01", "2025"], strict=True))
    assert with_values(query, changes) == (
        "FROM t WHERE name = 'x'' OR ''1' AND n= -5 AND d> DATE '2026-07-01' AND year(d) = 2025"
    )


PIECES = [
    "a",
    "(",
    ")",
    ",",
    "=",
    "<",
    "not",
    "in",
    "between",
    "and",
    "'x'",
    "'",
    "1",
    "$p",
    "now()",
    "limit",
    "left",
    "--",
    "\\",
    "::",
    "date",
]


@given(st.lists(st.sampled_from(PIECES), max_size=14).map(" ".join))
def test_any_text_can_be_read_and_written_back_unchanged(query):
    literals = [each for each in values_in(query) if each.label() and not each.is_formula]
    assert with_values(query, {each: each.text for each in literals}) == query
