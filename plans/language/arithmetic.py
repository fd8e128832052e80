"""Exact arithmetic and comparison of JSON values, with errors that name the types involved."""

import ast
import decimal
import operator
from collections.abc import Callable
from decimal import Decimal

from plans.language.expressions import ExpressionError
from plans.language.values import MAX_EXPONENT, Json, is_number, to_text, type_of
from plans.language.wording import shorten

EXACT = decimal.Context(prec=60, Emax=MAX_EXPONENT, Emin=-MAX_EXPONENT, rounding="ROUND_HALF_UP")
# A quotient or a root may never end. Twenty digits hold any sum of money to well below a cent.
_ENDLESS = EXACT.copy()
_ENDLESS.prec = 20


def number(value: Json) -> Decimal:
    if not is_number(value):
        raise ExpressionError(f"Expected a number but got {describe(value)}.")
    return Decimal(value)


def describe(value: Json) -> str:
    if isinstance(value, list | dict):
        return "a list" if isinstance(value, list) else "an object"
    return "null" if value is None else f"the {type_of(value)} “{shorten(to_text(value), 40)}”"


def tidy(value: Decimal) -> int | Decimal:
    """A result with no decimal places becomes an int, which can index a list."""
    if not value.is_finite():
        raise ZeroDivisionError
    return int(value) if value.as_tuple().exponent >= 0 else value  # type: ignore[operator]


def add(left: Json, right: Json) -> Json:
    if type(left) is type(right) and isinstance(left, str | list):
        return left + right
    return tidy(EXACT.add(number(left), number(right)))


def _floor_divide(left: Decimal, right: Decimal) -> Decimal:
    return EXACT.divide(left, right).to_integral_value(decimal.ROUND_FLOOR)


def _modulo(left: Decimal, right: Decimal) -> Decimal:
    return EXACT.subtract(left, EXACT.multiply(right, _floor_divide(left, right)))


def _power(base: Decimal, exponent: Decimal) -> Decimal:
    whole = base == base.to_integral_value() and exponent == exponent.to_integral_value()
    return (EXACT if whole and exponent >= 0 else _ENDLESS).power(base, exponent)


def _numeric(operation: Callable[..., Decimal]) -> Callable[..., Json]:
    return lambda *operands: tidy(operation(*map(number, operands)))


def _ordering(test: Callable[[Json, Json], bool]) -> Callable[[Json, Json], bool]:
    def compare(left: Json, right: Json) -> bool:
        if type_of(left) != type_of(right) or type_of(left) not in ("number", "text"):
            raise ExpressionError(f"Cannot compare {describe(left)} with {describe(right)}.")
        return test(left, right)

    return compare


def _is_in(needle: Json, haystack: Json) -> bool:
    searchable = isinstance(haystack, str | dict) and isinstance(needle, str)
    if not searchable and not isinstance(haystack, list):
        raise ExpressionError(f"Cannot look for {describe(needle)} in {describe(haystack)}.")
    return needle in haystack


OPERATORS: dict[type[ast.AST], Callable[..., Json]] = {
    ast.Add: add,
    ast.Sub: _numeric(EXACT.subtract),
    ast.Mult: _numeric(EXACT.multiply),
    ast.Div: _numeric(_ENDLESS.divide),
    ast.FloorDiv: _numeric(_floor_divide),
    ast.Mod: _numeric(_modulo),
    ast.Pow: _numeric(_power),
    ast.USub: _numeric(EXACT.minus),
    ast.UAdd: _numeric(EXACT.plus),
    ast.Not: operator.not_,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Is: operator.eq,
    ast.IsNot: operator.ne,
    ast.Lt: _ordering(operator.lt),
    ast.LtE: _ordering(operator.le),
    ast.Gt: _ordering(operator.gt),
    ast.GtE: _ordering(operator.ge),
    ast.In: _is_in,
    ast.NotIn: lambda needle, haystack: not _is_in(needle, haystack),
}
