"""Showing text with the values of a plan's inputs in it, before any step has run."""

import re
from collections.abc import Callable
from contextlib import suppress

from plans.language.evaluator import evaluate
from plans.language.expressions import Expression, ExpressionError
from plans.language.templates import sole_expression, split
from plans.language.values import Json, JsonObject, in_prose

_SHORT_REFERENCE = re.compile(r"\[(\w+)\]")


def filled(text: str, inputs: JsonObject) -> str:
    """Fill in each expression that reads only inputs. The others stay as they are written."""
    return _rewritten(text, lambda expression: _value_of(expression, inputs), str)


def filled_value(value: Json, inputs: JsonObject) -> Json:
    """`filled`, for an argument, in which a text that is one expression keeps its value's type."""
    if not isinstance(value, str):
        return value
    with suppress(ExpressionError):
        expression = sole_expression(value)
        if expression and set(expression.names) == {"inputs"}:
            return evaluate(expression, {"inputs": inputs})
    return filled(value, inputs)


def filled_description(text: str, inputs: JsonObject) -> str:
    """`filled`, for a goal, summary, assumption or title, where `[name]` is also an input."""

    def short_reference(match: re.Match[str]) -> str:
        value = inputs.get(match[1])
        return match[0] if value is None else in_prose(value)

    if not inputs:
        return text
    return _rewritten(
        text,
        lambda expression: _value_of(expression, inputs),
        lambda words: _SHORT_REFERENCE.sub(short_reference, words),
    )


def with_input_names(text: str) -> str:
    """Name the inputs that will be filled in, as in "Sales in [region]"."""

    def names(expression: Expression) -> str | None:
        read = dict.fromkeys(re.findall(r"\binputs\.(\w+)", expression.source))
        return f"[{' to '.join(read)}]" if read else None

    return _rewritten(text, names, str)


def _value_of(expression: Expression, inputs: JsonObject) -> str | None:
    if set(expression.names) != {"inputs"}:
        return None
    try:
        value = evaluate(expression, {"inputs": inputs})
    except ExpressionError:
        return None
    return None if value is None else in_prose(value)


def _rewritten(
    text: str, show: Callable[[Expression], str | None], reword: Callable[[str], str]
) -> str:
    try:
        parts = split(text)
    except ExpressionError:
        return reword(text)
    pieces = []
    for part in parts:
        if isinstance(part, str):
            pieces.append(reword(part))
        else:
            shown = show(part)
            pieces.append(f"{{{{ {part.source.strip()} }}}}" if shown is None else shown)
    return "".join(pieces)
