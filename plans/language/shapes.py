"""What an expression will find, known before anything runs, so that a wrong field fails early.

A shape is a JSON Schema of which `type`, `properties` and `items` are read. `{}` is "anything".
"""

import ast
import keyword
from collections.abc import Iterator, Mapping
from typing import TypeAlias

from plans.language.evaluator import check_call
from plans.language.expressions import (
    COMPREHENSIONS,
    CONSTANTS,
    Expression,
    ExpressionError,
    loop_results,
    loop_variable,
)
from plans.language.values import JsonObject, dumps
from plans.language.wording import shorten, suggestion

Shape: TypeAlias = JsonObject

ANYTHING: Shape = {}
TEXT: Shape = {"type": "string"}
_PLAIN = ("string", "number", "boolean")


def record(fields: Mapping[str, Shape]) -> Shape:
    return {"type": "object", "properties": dict(fields)}


def list_of(item: Shape) -> Shape:
    return {"type": "array", "items": item}


def of_type(type_name: str) -> Shape:
    return {"type": {"text": "string", "date": "string", "list": "array"}.get(type_name, type_name)}


def check_shape(expression: Expression, names: Mapping[str, Shape]) -> Shape:
    """What it gives. Raises `ExpressionError` at a name, field or function that cannot exist."""
    return _shape(expression.tree, names)


def _shape(node: ast.AST, names: Mapping[str, Shape]) -> Shape:
    match node:
        case ast.Name(id=name) if name not in CONSTANTS:
            if name == "item" and name not in names:
                raise ExpressionError("`item` has a value only inside a step with `for_each`.")
            if name not in names:
                raise ExpressionError(f"There is no step or name `{name}`. {_hint(name, names)}")
            return names[name]
        case (
            ast.Attribute(value=owner, attr=key)
            | ast.Subscript(value=owner, slice=ast.Constant(value=str(key)))
        ):
            return _field(owner, _shape(owner, names), key)
        case ast.Subscript(value=owner, slice=index):
            return _item(owner, _shape(owner, names), index, names)
        case ast.Call(args=arguments, keywords=keywords):
            check_call(node)
            for argument in [*arguments, *keywords]:
                _shape(argument, names)
        case _ if isinstance(node, COMPREHENSIONS):
            return _comprehension(node, dict(names))
        case _:
            for child in ast.iter_child_nodes(node):
                _shape(child, names)
    return ANYTHING


def _hint(name: str, names: Mapping[str, Shape]) -> str:
    owners = [owner for owner, shape in names.items() if name in shape.get("properties", {})]
    if name in names.get("rows", ANYTHING).get("items", ANYTHING).get("properties", {}):
        return f"Did you mean `rows[0].{name}`?"
    return f"Did you mean `{owners[0]}.{name}`?" if owners else suggestion(name, names)


def _field(owner: ast.expr, shape: Shape, key: str) -> Shape:
    path = _source(owner)
    if shape.get("type") == "array":
        raise ExpressionError(f"`{path}` is a list. Pick an item first: `{path}[0].{key}`.")
    if shape.get("type") in _PLAIN:
        raise ExpressionError(f"`{path}` is a plain value, so it has no `{key}`.")
    fields = shape.get("properties")
    if fields is None:
        return ANYTHING
    if key not in fields:
        in_rows = key in fields.get("rows", {}).get("items", {}).get("properties", {})
        hint = f"Did you mean `{path}.rows[0].{key}`?" if in_rows else suggestion(key, fields)
        raise ExpressionError(f"`{path}` has no field `{key}`. {hint}")
    return fields[key]


def _item(owner: ast.expr, shape: Shape, index: ast.expr, names: Mapping[str, Shape]) -> Shape:
    _shape(index, names)
    if isinstance(index, ast.Slice):
        return shape
    if "properties" in shape and isinstance(index, ast.Constant):
        fields = ", ".join(shape["properties"])
        raise ExpressionError(f"`{_source(owner)}` is not a list. Its fields are: {fields}.")
    return shape.get("items", ANYTHING)


def _comprehension(
    node: ast.ListComp | ast.GeneratorExp | ast.DictComp, names: dict[str, Shape]
) -> Shape:
    for clause in node.generators:
        names[loop_variable(clause)] = _shape(clause.iter, names).get("items", ANYTHING)
        for test in clause.ifs:
            _shape(test, names)
    results = [_shape(part, names) for part in loop_results(node)]
    return ANYTHING if isinstance(node, ast.DictComp) else list_of(results[0])


def _source(node: ast.expr) -> str:
    return shorten(ast.unparse(node))


def paths_in(shape: Shape, path: str, depth: int = 3) -> Iterator[str]:
    """Expressions that pick something out of a value of that shape."""
    for name, inner in shape.get("properties", {}).items() if depth else ():
        if name not in ("columns", "types") or "rows" not in shape["properties"]:
            plain = name.isidentifier() and not keyword.iskeyword(name)
            yield (own := f"{path}.{name}" if plain else f"{path}[{dumps(name)}]")
            yield from paths_in(inner.get("items", {}), f"{own}[0]", depth - 1)
            yield from paths_in(inner, own, depth - 1)
