"""Warnings: things that a plan may do, but that its reviewer should look at."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress

from plans.language.document import Document, Step
from plans.language.expressions import ExpressionError
from plans.language.graph import Graph, templates_of
from plans.language.problems import Problem
from plans.language.templates import expressions_in
from plans.language.toolspec import ToolClass, ToolSpec
from plans.language.values import JsonObject

_SHORTEST_CLEAR_INSTRUCTION = 12
_MY_EMAIL = re.compile(r"\{\{[^}]{0,200}\bme\.email\b")


def advise(
    document: Document, graph: Graph, tools: Mapping[str, ToolSpec], constants: JsonObject
) -> Iterator[Problem]:
    awaited = {needed for needs in graph.values() for needed in needs}
    used = awaited | _used_by_answer(document)
    writes = {step.id for step in document.steps if _writes(step, tools)}
    no_email = constants.get("me", {}).get("email") == ""
    for position, step in enumerate(document.steps):
        found: list[tuple[str | None, str]] = []
        if step.kind == "agent" and 0 < len(step.instruction.strip()) < _SHORTEST_CLEAR_INSTRUCTION:
            found.append(("instruction", "The instruction is vague. Say what to produce."))
        if step.id in graph and step.id not in writes:
            if step.check and writes and step.id not in awaited:
                found.append(("check", "No later step waits for this check, so it stops no write."))
            elif step.id not in used and not step.check:
                found.append((None, "Nothing uses this step's result."))
        for name, text in templates_of(step, tools.get(step.tool)) if no_email else ():
            if _MY_EMAIL.search(text):
                found.append((name, "Your profile has no email address. Add one before approving."))
        for field, message in found:
            yield Problem(message, field, step.id or None, position, "warning")


def _writes(step: Step, tools: Mapping[str, ToolSpec]) -> bool:
    return any(tools[name].tool_class == ToolClass.WRITE for name in tools.keys() & step.tool_names)


def _used_by_answer(document: Document) -> set[str]:
    with suppress(ExpressionError):
        if document.answer:
            return {name for each in expressions_in(document.answer) for name in each.names}
    # Without a working template the finalizer reads every result.
    return {step.id for step in document.steps}
