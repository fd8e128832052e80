from decimal import Decimal

import pytest
from hypothesis import given

from plans.language.values import BadJson, dumps, loads, to_text
from tests.support.strategies import json_values


@given(json_values)
def test_json_survives_a_round_trip(value):
    assert loads(dumps(value)) == value


def test_money_keeps_every_digit():
    assert dumps(loads('{"sum": 12345678901234567.10}')) == '{"sum": 12345678901234567.10}'


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"a": }', "line 1, column 7"),
        ("NaN", "Expecting value"),
        ("1e999999", "out of range"),
        ("9" * 5000, "out of range"),
        (b'"\xff"', "not UTF-8"),
        ("[" * 100_000, "nested deeper"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_json_is_refused_with_its_cause(text, cause):
    with pytest.raises(BadJson, match=cause):
        loads(text)


def test_half_a_surrogate_pair_is_made_storable():
    assert loads('"a\\ud800b"').encode() == "a\ufffdb".encode()


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (Decimal("1200.00"), "1200"),
        (Decimal("12.50"), "12.50"),
        (Decimal("1E-7"), "0.0000001"),
        (None, "null"),
    ],
)
def test_how_values_read_in_text(value, text):
    assert to_text(value) == text
