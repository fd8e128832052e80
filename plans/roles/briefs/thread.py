"""Telling a follow-up's planner of the turns before it.

A turn is told in the same words however long the thread grows, so the first is never squeezed out.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from plans.language.document import Document, Step
from plans.language.filling import filled_value
from plans.language.tables import for_a_model, is_table
from plans.language.values import JsonObject, dumps, map_leaves
from plans.roles.briefs.situation import excerpt
from plans.roles.briefs.token_budget import size_of
from plans.roles.prompts import prompt

# Only what came out of the data is ever cut, and then it says so. The tables hold it whole.
_ANSWER_CHARACTERS = 8000
_RESULT_CHARACTERS = 1000


@dataclass(frozen=True)
class EarlierTurn:
    goal: str
    # What people asked to have changed in its plan.
    requests: Sequence[str]
    plan: Document
    results: Mapping[str, JsonObject]
    # The tables that hold a step's result, by the step's id.
    tables: Mapping[str, Sequence[str]]
    answer: str
    status: str


def describe_thread(deleted: str, turns: Sequence[EarlierTurn]) -> str:
    """`turns` is oldest first. `deleted` is what the first was told of turns that are gone."""
    opening = prompt("follow_up")
    parts = [opening, deleted.removeprefix(opening).strip()]
    parts += map(_describe, turns, [None, *turns])
    return "\n\n".join(part for part in parts if part).replace("\0", "")


def _describe(turn: EarlierTurn, before: EarlierTurn | None) -> str:
    plan = turn.plan
    lines = [f"Earlier goal: {turn.goal}"]
    lines += [f"The user added: {request}" for request in turn.requests]
    lines += _changes(_premises(before.plan) if before else [], _premises(plan))
    lines += [f"Left undone: {part}" for part in plan.not_done]
    lines += [_describe_result(turn, step) for step in plan.steps if step.id in turn.results]
    if turn.answer:
        lines.append(f"Answer: {excerpt(turn.answer, _ANSWER_CHARACTERS)}")
    else:
        lines.append(f"It gave no answer. Its status: {turn.status}.")
    return "\n".join(lines)


def _premises(plan: Document) -> list[str]:
    inputs = [f"Input {dumps(name)}: {dumps(value)}" for name, value in plan.input_values().items()]
    return [*inputs, *(f"Assumed: {assumption}" for assumption in plan.assumptions)]


def _changes(before: Sequence[str], now: Sequence[str]) -> list[str]:
    """Each turn restates what still holds. Told whole, a thread would grow with its square."""
    changes = [
        "Its inputs and assumptions were those of the turn before, but for any that follow.",
        *(f"Not stated again: {line}" for line in before if line not in now),
        *(line for line in now if line not in before),
    ]
    return min(list(now), changes, key=size_of)


def _describe_result(turn: EarlierTurn, step: Step) -> str:
    output, tables = turn.results[step.id], turn.tables.get(step.id, ())
    line = f"“{step.title}”"
    if tables:
        line += f" is in {', '.join(tables)}"
    if method := _method(step, turn.plan):
        line += f", made by: {method}"
    if not (tables and is_table(output)):
        line += f"\n  It gave: {excerpt(for_a_model(output), _RESULT_CHARACTERS)}"
    return line


def _method(step: Step, plan: Document) -> str:
    """It is given whole, since a filter may stand anywhere in it."""
    with_inputs = partial(filled_value, inputs=plan.input_values())
    if not step.traits.calls_one_tool:
        of_table = f" (over {step.table})" if step.table else ""
        return f"{with_inputs(step.instruction)}{of_table}"
    arguments = dict(step.arguments)
    code = arguments.pop("query", None) or arguments.pop("code", None) or step.tool
    rest = f" with {dumps(map_leaves(with_inputs, arguments))}" if arguments else ""
    return f"{code}{rest}"
