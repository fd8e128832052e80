"""A query that keeps its cents: the same SELECT, with precision.sql's macros around its arithmetic.

DuckDB divides decimals as doubles, rounds a double by its bits, and cuts a quantile to its column's
scale. Here each operation on doubles gives the double that is nearest to its decimal answer, so
comparing, grouping and printing need no help.

The tree is that of DuckDB's own parser, so no syntax is misread and none is lost on the way back.
"""

import json
import re
from copy import deepcopy
from pathlib import Path

import duckdb

from plans.language.placeholders import places_printed
from plans.language.values import Json, JsonObject

MACROS = Path(__file__).with_suffix(".sql").read_text("utf-8")

_NOISY = {
    *("*", "/", "//", "**", "^", "multiply", "divide", "pow", "power", "product"),
    *("weighted_avg", "wavg", "list_avg", "list_sum", "variance", "var_samp", "var_pop"),
}
_CANCELLING = {"+": "_add", "add": "_add", "-": "_subtract", "subtract": "_subtract"}
_ROUNDING = {
    "round": "_round",
    "trunc": "_trunc",
    **dict.fromkeys(("round_even", "roundbankers"), "_round_even"),
}
_COMPENSATED = {"sum": "fsum", "avg": "favg", "mean": "favg"}
_QUANTILES = {"median", "mad", "quantile_cont"}
_LIST_QUANTILES = {"list_median", "list_mad"}
_EXACT_TYPE = re.compile(r"DEC(IMAL)?|NUMERIC|U?(TINY|SMALL|BIG|HUGE)?INT(EGER|\d+)?", re.I)
_MOST_KEPT = 100
_rewritten: dict[tuple[str, str], str] = {}


def precise(connection: duckdb.DuckDBPyConnection, statement: str, product_type: str = "") -> str:
    """`statement` as it should run, given `MACROS`. Products are at least of `product_type`."""
    # A preview, a count and each item of a loop all bring the same text.
    key = (statement, product_type)
    if key not in _rewritten:
        if len(_rewritten) >= _MOST_KEPT:
            _rewritten.clear()
        _rewritten[key] = _rewrite(connection, statement, product_type)
    return _rewritten[key]


def _rewrite(connection: duckdb.DuckDBPyConnection, statement: str, product_type: str) -> str:
    tree = _parse(connection, statement)
    if tree["error"]:
        return statement
    rewritten = _Rewriter(connection, product_type).visit(tree)
    return statement if rewritten == tree else _unparse(connection, rewritten)


class _Rewriter:
    def __init__(self, connection: duckdb.DuckDBPyConnection, product_type: str) -> None:
        self.connection = connection
        self.product_type = product_type
        self.is_in_pivot = False

    def visit(self, node: Json) -> Json:
        if isinstance(node, list):
            return [self.visit(each) for each in node]
        if not isinstance(node, dict):
            return node
        if node.get("function_name", "").lower() in _ROUNDING:
            node = _with_arguments(node, *map(self._uncut, _arguments(node)))
        new = {key: self._visit_part(key, part) for key, part in node.items()}
        if new.get("class") in ("FUNCTION", "WINDOW"):
            return self._function({**new, "alias": ""}) | {"alias": node["alias"]}
        if new.get("class") == "CAST":
            return self._cast({**new, "alias": ""}) | {"alias": node["alias"]}
        return new

    def _visit_part(self, key: str, part: Json) -> Json:
        if key == "select_list":
            return [self._named_as_written(each) for each in part]
        if key == "entries":
            # The values that a PIVOT lists name its columns, and may not hold macros.
            return part
        if key != "aggregates":
            return self.visit(part)
        self.is_in_pivot = True
        # A PIVOT puts its aggregates' names into its columns' only if it has several.
        aggregates = list(map(self._named_as_written if len(part) > 1 else self.visit, part))
        self.is_in_pivot = False
        return aggregates

    def _named_as_written(self, column: JsonObject) -> JsonObject:
        """A column with no alias is named after its text, by which an outer query may know it."""
        new = self.visit(column)
        if new == column or column["alias"] or '"class": "STAR"' in json.dumps(column):
            return new
        tree = _parse(self.connection, "SELECT 1")
        tree["statements"][0]["node"]["select_list"] = [column]
        return new | {"alias": _unparse(self.connection, tree).removeprefix("SELECT ")}

    def _function(self, node: JsonObject) -> JsonObject:
        name = node["function_name"].lower()
        if name in _ROUNDING and node["schema"] not in ("", "main"):
            # As in `amount.round(2)`.
            owner = _node("COLUMN_REF", column_names=node["qualified_name"]["path"][:-1])
            node = _call(name, owner, *_arguments(node))
        match name, _arguments(node):
            case "*", [left, right] if self.product_type:
                one = self._expression(f"1::{self.product_type}")
                return _call("_denoised", _call("multiply", _call("multiply", one, left), right))
            case _, [_, *_] if name in _NOISY:
                return _call("_denoised", node)
            case _, [left, right] if name in _CANCELLING:
                # A literal takes its type from the other operand, so it has to stay beside it.
                if literal := next(filter(_is_literal, (left, right)), None):
                    return _call("_denoised_beside", node, literal)
                return _call(_CANCELLING[name], left, right)
            case "%" | "mod", [left, right]:
                return _call("_remainder", left, right)
            case _, [value, *places] if name in _ROUNDING:
                return _call(_ROUNDING[name], value, *places or [_integer(0)])
            case _, [value] if name in _COMPENSATED:
                return self._total(node, value)
            case _, [_, *_] if name in _QUANTILES:
                return self._quantile(node)
            case _, [values] if name in _LIST_QUANTILES:
                return _call("_denoised", _call(name, _call("_fractional_list", values)))
            case "list_aggregate" | "list_aggr", [
                values,
                {"literal": {"text": inner}} as which,
                *rest,
            ] if inner.lower() in _QUANTILES:
                fractional = _call("_fractional_list", values)
                return _call("_denoised", _call(name, fractional, which, *rest))
            case "printf" | "format", [{"literal": {"kind": "STRING", "text": text}}, *_]:
                return _for_printing(node, places_printed(text, is_printf=name == "printf"))
        return node

    def _total(self, node: JsonObject, value: JsonObject) -> JsonObject:
        if self.is_in_pivot:
            # Each of a PIVOT's expressions may hold one aggregate only.
            return _call("_denoised", node)
        doubles = _call("_doubles_only", value)
        compensated = _renamed(node, _COMPENSATED[node["function_name"].lower()])
        size = _with_arguments(node, _call("abs", doubles))
        return _call("_total", node, _with_arguments(compensated, doubles), size)

    def _quantile(self, node: JsonObject) -> JsonObject:
        value, *fractions = _arguments(node)
        if node["function_name"].lower() == "quantile_cont" and not fractions:
            # percentile_cont(0.9) WITHIN GROUP (ORDER BY x) has its values in its ordering.
            node = deepcopy(node)
            for order in node.get("arg_orders") or node.get("order_bys", {}).get("orders", []):
                value = order["expression"]
                order["expression"] = _call("_fractional", value)
        else:
            node = _with_arguments(node, _call("_fractional", value), *fractions)
        size = _with_arguments(_renamed(node, "median"), _call("_size", value))
        return _call("_quantile", node, _integer(0) if self.is_in_pivot else size)

    def _cast(self, node: JsonObject) -> JsonObject:
        kind, value = _type_name(node), node["child"]
        if kind in ("FLOAT", "REAL", "FLOAT4"):
            # Seven digits lose the cents of 100,000.
            return self._cast_to("DOUBLE", node)
        if not _EXACT_TYPE.fullmatch(kind) or _is_literal(value):
            return node
        if self.is_in_pivot:
            # A PIVOT takes a lambda's parameter for a column.
            return node | {"child": _call("_nudged", value)}
        choice = self._expression(
            "invoke(lambda _c: if(typeof(_c) = 'DOUBLE', _digits(_c), _c), NULL)"
        )
        function = _arguments(choice)[0]
        test, *branches = _arguments(function["expr"])
        casts = (node | {"child": branch} for branch in branches)
        return _call("invoke", function | {"expr": _call("if", test, *casts)}, value)

    def _uncut(self, value: JsonObject) -> JsonObject:
        """A bare NUMERIC has three places, so `round(x::NUMERIC, 2)` would round twice."""
        is_decimal = value["class"] == "CAST" and _type_name(value) in ("DECIMAL", "NUMERIC")
        if is_decimal and not value["type_expr"]["children"]:
            return self._cast_to("DECIMAL(38, 18)", value)
        return value

    def _cast_to(self, kind: str, cast: JsonObject) -> JsonObject:
        return cast | {"type_expr": self._expression(f"NULL::{kind}")["type_expr"]}

    def _expression(self, text: str) -> JsonObject:
        return _parse(self.connection, f"SELECT {text}")["statements"][0]["node"]["select_list"][0]


def _for_printing(call: JsonObject, places: dict[int | str, int]) -> JsonObject:
    template, *values = _arguments(call)
    rounded = (
        _call("_round", value, _integer(places[index])) if index in places else value
        for index, value in enumerate(values)
    )
    return _with_arguments(call, template, *rounded)


def _parse(connection: duckdb.DuckDBPyConnection, text: str) -> JsonObject:
    return json.loads(connection.execute("SELECT json_serialize_sql($1)", [text]).fetchall()[0][0])


def _unparse(connection: duckdb.DuckDBPyConnection, tree: JsonObject) -> str:
    rows = connection.execute("SELECT json_deserialize_sql($1)", [json.dumps(tree)]).fetchall()
    return rows[0][0]


def _node(kind: str, **fields: Json) -> JsonObject:
    return {"class": kind, "type": kind, "alias": "", **fields}


def _integer(value: int) -> JsonObject:
    literal = {"kind": "INTEGER", "text": str(value)}
    return _node("CONSTANT", type="VALUE_CONSTANT", literal=literal)


def _call(name: str, *arguments: JsonObject) -> JsonObject:
    unordered = {"type": "ORDER_MODIFIER", "orders": []}
    return _with_arguments(_renamed(_node("FUNCTION", order_bys=unordered), name), *arguments)


def _renamed(call: JsonObject, name: str) -> JsonObject:
    return call | {"function_name": name, "qualified_name": {"path": [name]}}


def _arguments(call: JsonObject) -> list[JsonObject]:
    return [each["expression"] for each in call["arguments"]]


def _with_arguments(call: JsonObject, *arguments: JsonObject) -> JsonObject:
    return call | {"arguments": [{"name": "", "expression": each} for each in arguments]}


def _is_literal(node: JsonObject) -> bool:
    return node["class"] in ("CONSTANT", "PARAMETER")


def _type_name(cast: JsonObject) -> str:
    return cast["type_expr"].get("type_name", "").upper()
