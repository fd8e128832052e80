"""Parsing of expressions: a small subset of Python over JSON values."""

import ast
import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache

from plans.language.values import MAX_EXPONENT, well_formed
from plans.language.wording import shorten

MAX_LENGTH = 10_000
# What the recursive walkers can take. The lower, configurable limit is applied at validation.
MAX_DEPTH = 100
CONSTANTS = {"true": True, "false": False, "null": None}
COMPREHENSIONS = (ast.ListComp, ast.GeneratorExp, ast.DictComp)

_ALLOWED = (
    *COMPREHENSIONS,
    *(ast.comprehension, ast.Constant, ast.Name, ast.Load, ast.Store, ast.List, ast.Tuple),
    *(ast.Dict, ast.Attribute, ast.Subscript, ast.Slice, ast.Call, ast.keyword, ast.IfExp),
    *(ast.BoolOp, ast.And, ast.Or, ast.UnaryOp, ast.Not, ast.USub, ast.UAdd),
    *(ast.BinOp, ast.Add, ast.Sub, ast.Mult, ast.Div, ast.FloorDiv, ast.Mod, ast.Pow),
    *(ast.Compare, ast.Eq, ast.NotEq, ast.Lt, ast.LtE, ast.Gt, ast.GtE),
    *(ast.In, ast.NotIn, ast.Is, ast.IsNot),
)
_ADVICE: dict[type[ast.AST], str] = {
    ast.BitOr: "There are no filters: write money(x), not x | money.",
    ast.BitXor: "Write ** for a power.",
    ast.BitAnd: "Write `and`, not &.",
    ast.JoinedStr: "There are no f-strings: join text with +.",
}


class ExpressionError(Exception):
    pass


class Missing(ExpressionError):
    """A key or an index that is not there."""


@dataclass(frozen=True)
class Expression:
    source: str
    tree: ast.expr
    depth: int
    # The names it reads from outside: step ids, `inputs`, `me` and so on.
    names: frozenset[str]


@lru_cache(maxsize=1024)
def parse(source: str) -> Expression:
    source = source.strip()
    if not source:
        raise ExpressionError("The expression is empty.")
    if len(source) > MAX_LENGTH:
        raise ExpressionError(f"An expression can be at most {MAX_LENGTH:,} characters long.")
    # The brackets let an expression span lines.
    code = f"({source}\n)"
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(code, mode="eval").body
    except (SyntaxError, ValueError) as error:
        fault = getattr(error, "msg", error)
        if re.search(r"&&|\|\||\b(AND|OR|NULL)\b", source):
            fault = "write and, or, not and != null, in lower case"
        raise ExpressionError(f"`{shorten(source)}` is not a valid expression: {fault}.") from None
    except (RecursionError, MemoryError):
        raise ExpressionError("The expression is nested too deeply.") from None
    if isinstance(tree, ast.Tuple) and tree.col_offset == 0:
        advice = "Write numbers without separators, and lists in [ ]."
        raise ExpressionError(f"`{shorten(source)}` has a stray comma. {advice}")
    depth = _depth(tree)
    if depth > MAX_DEPTH:
        raise ExpressionError("The expression is nested too deeply.")
    lines = code.encode().splitlines()
    for node in ast.walk(tree):
        if reason := _objection(node):
            raise ExpressionError(f"`{shorten(source)}` cannot be used. {reason}")
        if isinstance(node, ast.Constant):
            _make_exact(node, lines)
    return Expression(source, tree, depth, frozenset(_free_names(tree, frozenset(CONSTANTS))))


def loop_variable(clause: ast.comprehension) -> str:
    assert isinstance(clause.target, ast.Name)
    return clause.target.id


def loop_results(node: ast.ListComp | ast.GeneratorExp | ast.DictComp) -> list[ast.expr]:
    return [node.key, node.value] if isinstance(node, ast.DictComp) else [node.elt]


def _objection(node: ast.AST) -> str | None:
    match node:
        case ast.Call(func=ast.Attribute(attr=name)):
            return f"A dot only looks up a key, so .{name}() cannot be called."
        case ast.Call(func=function) if not isinstance(function, ast.Name):
            return "Only named functions can be called."
        case ast.comprehension() if node.is_async or not isinstance(node.target, ast.Name):
            return "A loop takes one plain name, as in [row.total for row in rows]."
        case ast.keyword(arg=None):
            return "There is no ** unpacking."
        case ast.Dict(keys=keys) if None in keys:
            return "There is no ** unpacking."
        case ast.Constant(value=value) if not isinstance(value, str | int | float | None):
            return "Only text, numbers, true, false and null can be written out."
        case _ if not isinstance(node, _ALLOWED):
            return _ADVICE.get(type(node), f"Python's {type(node).__name__} is not supported.")
    return None


def _make_exact(node: ast.Constant, lines: list[bytes]) -> None:
    """Read a fraction from its digits, because the parser has already rounded it to a float."""
    if isinstance(node.value, str):
        node.value = well_formed(node.value)
    elif isinstance(node.value, int | float) and not isinstance(node.value, bool):
        if node.value and not 10**-MAX_EXPONENT < node.value < 10**MAX_EXPONENT:
            raise ExpressionError("A number in the expression is out of range.")
        if isinstance(node.value, float):
            digits = lines[node.lineno - 1][node.col_offset : node.end_col_offset].decode()
            node.value = Decimal(digits if node.value else 0)  # type: ignore[assignment]


def _depth(tree: ast.expr) -> int:
    deepest = 0
    stack: list[tuple[ast.AST, int]] = [(tree, 1)]
    while stack:
        node, level = stack.pop()
        deepest = max(deepest, level)
        for child in ast.iter_child_nodes(node):
            stack.append((child, level + 1 if isinstance(child, ast.expr) else level))
    return deepest


def _free_names(node: ast.AST, bound: frozenset[str]) -> Iterator[str]:
    parts: list[ast.AST]
    if isinstance(node, ast.Name):
        yield from {node.id} - bound
        return
    if isinstance(node, ast.Call):
        parts = [*node.args, *node.keywords]
    elif isinstance(node, COMPREHENSIONS):
        for clause in node.generators:
            yield from _free_names(clause.iter, bound)
            bound |= {loop_variable(clause)}
        parts = [*loop_results(node), *(test for each in node.generators for test in each.ifs)]
    else:
        parts = list(ast.iter_child_nodes(node))
    for part in parts:
        yield from _free_names(part, bound)
