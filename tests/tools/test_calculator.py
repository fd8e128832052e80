from decimal import Decimal

import pytest

from plans.errors import Fault
from plans.tools.base import Workspace
from plans.tools.calculator import CALCULATOR
from tests.support.engine import run_plan
from tests.support.plans import calc


def test_money_stays_exact_from_step_to_step(api):
    second = calc("b", "x + 0.20", {"x": "{{ a.value }}"}, check="value == 0.30")
    assert run_plan(api, calc("a", "x", {"x": 0.10}), second).step("b")["output"] == {
        "value": Decimal("0.30")
    }


def test_a_param_is_a_value_never_a_formula():
    assert CALCULATOR.run({"expression": "x", "params": {"x": "1 + 1"}}, Workspace()) == {
        "value": "1 + 1"
    }


def test_an_impossible_sum_names_the_cause():
    with pytest.raises(Fault, match="divides by zero"):
        CALCULATOR.run({"expression": "1 / x", "params": {"x": 0}}, Workspace())


@pytest.mark.parametrize(
    ("formula", "cause"),
    [
        ("1 +", "not a valid"),
        ("x * 2", "not in `params`"),
        ("{{ today }}", "takes no {{ }}"),
        ("sqrt(4)", "no function"),
    ],
)
def test_formulas_are_checked_at_validation(api, formula, cause):
    assert cause in api.start(calc("a", formula)).errors()[0]["message"]
