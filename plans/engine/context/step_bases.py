"""A digest of all that decides a step's result, but for the results of the steps that it needs."""

import re

from plans.engine.context import file_readers, private_data
from plans.engine.context.run import RunContext
from plans.language.document import Step
from plans.language.values import Json, JsonObject, dumps
from plans.models import Plan
from plans.tables.sql import documents
from plans.tools.services import digest_of

_INPUT = re.compile(r"\binputs\b(?:\.(\w+))?")
# In an expression, in SQL or in Python. A word that merely looks so costs a step's running again.
_CLOCK = re.compile(r"today|now|current_|localtime|_timestamp|\b(?:age|time)\b", re.IGNORECASE)


def bases_of(plan: Plan, context: RunContext) -> dict[str, str]:
    files: dict[str, list[Json]] = {step.id: [] for step in plan.parsed.steps}
    for name, attachment in context.attachments.items():
        database = str(attachment.upload.database)
        tables = [each.name for each in context.workspace.tables if each.database == database]
        readable = [documents.NAME] if name in context.workspace.texts else []
        for step_id in file_readers.readers(plan.parsed, context.specs, name, tables + readable):
            files[step_id].append([name, str(attachment.upload.id), tables])
    return {
        step.id: digest_of([_given_to(step, plan, context), files[step.id]])
        for step in plan.parsed.steps
    }


def _given_to(step: Step, plan: Plan, context: RunContext) -> JsonObject:
    written = dumps(step.model_dump(exclude={"title", "on_failure"}))
    inputs, named = plan.parsed.input_values(), set(_INPUT.findall(written))
    me = context.constants["me"]
    tools = [context.tools[name] for name in step.tool_names if name in context.tools]
    arguments = step.arguments if step.traits.calls_one_tool else None
    given = {
        "step": written,
        # Used whole, `inputs` gives a blank name.
        "inputs": {name: value for name, value in inputs.items() if named & {name, ""}},
        "me": me if re.search(r"\bme\b", written) or step.traits.calls_model else me["time_zone"],
        "pins": [tool.pins(arguments) for tool in tools],
    }
    if _CLOCK.search(written) or (step.traits.chooses_calls and tools):
        given["today"] = context.constants["today"]
    if step.for_each or step.traits.adds_columns:
        # It says whether a result that lacks some of its items will do.
        given["on_failure"] = step.on_failure
    if step.traits.calls_model:
        given["told"] = [
            context.run.goal_text,
            plan.parsed.assumptions,
            *private_data.facts_for(context, plan, step),
        ]
    return given
