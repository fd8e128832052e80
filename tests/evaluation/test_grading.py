from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from plans.evaluation.grading import grade
from plans.evaluation.suites import Task
from plans.language.figures import figures_in

TOTAL, TIE = {"number": "1200.30"}, {"text": ["Ann", "Bo"], "without": ["Cy"]}
TABLE, NOTHING = {"rows": [["Desk", 950], ["Lamp", 20]]}, {"unanswerable": True}


@pytest.mark.parametrize(
    ("expect", "answer", "verdict"),
    [
        (TOTAL, "In Q3 2026 it was $1,200.30.", "right"),
        (TOTAL, "It was 1,200.", "wrong"),
        (TOTAL, "It was -1200.30.", "wrong"),
        (TOTAL, "1 2 3 4 1200.3", "wrong"),
        (TOTAL, "It was null in 2026, from 2026-07-01.", "no answer"),
        (TOTAL, "Done.\n\nNot as planned:\n\n- Item 1200.30 failed.", "no answer"),
        (TOTAL, None, "no answer"),
        ({"number": 2026}, "There were 2026.", "right"),
        (TIE, "bo and Ann tie.", "right"),
        (TIE, "Ann, and Bob.", "wrong"),
        (TIE, "Ann, Bo, Cy", "wrong"),
        (TIE, "I cannot tell.", "no answer"),
        (TABLE, "| Desk | 950.00 |\n| Lamp | 20 |", "right"),
        (TABLE, "Desk 20, Lamp 950", "wrong"),
        (NOTHING, "The data has no shipping cost column for 2026.", "right"),
        (NOTHING, "There is no shipping column, so it is 0.", "wrong"),
        (NOTHING, "Ann closed the most.", "wrong"),
        (NOTHING, "Top carrier: Unknown", "wrong"),
        (TIE, "I cannot tell whether it is Ann or Bo.", "no answer"),
        ({"number": 2026}, "Of the 2026, 5 are late.", "wrong"),
        ({"rows": [["Marketing", 1200]]}, "Marketing 1200", "right"),
        (NOTHING, None, "no answer"),
    ],
)
def test_answers_are_graded(expect, answer, verdict):
    assert grade(Task(id="a", goal="What about 2026?", expect=expect), answer) == verdict


def test_giving_up_is_right_only_where_the_data_cannot_answer():
    verdicts = [
        grade(Task(id="a", goal="?", expect=e), None, gave_up=True) for e in (NOTHING, TOTAL)
    ]
    assert verdicts == ["right", "no answer"]


def test_dates_codes_and_ordinals_are_no_figures():
    text = "1. On 3 May 2026, May 4, 2026 and 2026-05-05T10:00:00, INV-204 came 2nd in Q3: 10-12 at 5%."
    assert [each.value for each in figures_in(text)] == [10, 12, 5]


@pytest.mark.parametrize(
    ("text", "figures"),
    [
        ("Sales for 21 to 27 December 2026 were 40.", [40]),
        ("From 1–7 Dec, and between 8 and 14 December: 9", [9]),
        ("December 21 to 27, 2026 had 3.", [3]),
        ("It rose by 45 to 27 December.", [45]),
        ("It rose from 21 to 27 in December.", [21, 27]),
    ],
)
def test_the_first_day_of_a_period_is_no_figure(text, figures):
    assert [each.value for each in figures_in(text)] == figures


@given(
    st.decimals(-(10**9), 10**9, places=2), st.sampled_from(["{:,f}", "{:f}", "({:,f})", "{:f}."])
)
def test_a_written_figure_is_read_back(value, form):
    assert [each.value for each in figures_in(f"It is {form.format(value)}")] == [Decimal(value)]
