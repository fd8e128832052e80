"""Telling a model of the plan that its task comes from."""

from collections.abc import Mapping

from plans.language.document import Document
from plans.language.filling import filled
from plans.language.tables import for_a_model
from plans.language.values import Json, JsonObject, map_leaves, to_text
from plans.language.wording import shorten
from plans.roles.briefs.situation import excerpt
from plans.roles.prompts import prompt

_CHARACTERS = 8000
_PREMISE_CHARACTERS = 3000

Results = Mapping[str, JsonObject]


def larger_plan(goal: str, plan: Document, results: Results, tables: Mapping[str, str]) -> str:
    return _joined(
        f"{prompt('subplan')} {shorten(goal, 2000)}",
        describe_inputs(plan),
        describe_assumptions(plan),
        *_results(plan, results, tables, _CHARACTERS),
    )


def describe_inputs(plan: Document) -> str:
    values = plan.input_values()
    return f"The plan's inputs: {excerpt(values, _PREMISE_CHARACTERS)}" if values else ""


def describe_schedule(plan: Document) -> str:
    if not plan.schedule:
        return ""
    return "The goal's schedule is set up apart from this run. Say nothing of it."


def describe_assumptions(plan: Document) -> str:
    listed = excerpt("\n- ".join(plan.assumptions), _PREMISE_CHARACTERS)
    return f"The plan was approved on these assumptions:\n- {listed}" if listed else ""


def _results(plan: Document, results: Results, tables: Mapping[str, str], room: int) -> list[str]:
    share = max(200, room // max(1, len(results)))
    lines = []
    for step in (each for each in plan.steps if each.id in results):
        if step.id in tables:
            text = step.arguments.get("query") or step.arguments.get("code") or step.instruction
            query = shorten(to_text(text), share)
            if params := step.arguments.get("params"):
                known = map_leaves(lambda each: _with_inputs(each, plan), params)
                query += f" with params {excerpt(known, share)}"
            method = f", made by: {query}" if query else "."
            lines.append(f"The table {tables[step.id]} holds “{step.title}”{method}")
        else:
            lines.append(f"“{step.title}” gave: {excerpt(for_a_model(results[step.id]), share)}")
    return lines


def _with_inputs(value: Json, plan: Document) -> Json:
    return filled(value, plan.input_values()) if isinstance(value, str) else value


def _joined(*lines: str) -> str:
    return "\n".join(line for line in lines if line).replace("\0", "")
