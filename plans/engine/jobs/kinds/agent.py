"""An `agent` step: a model that calls its tools until it has a result."""

from dataclasses import replace
from functools import partial

from django.conf import settings

from plans.engine.calls.play import play
from plans.engine.calls.tool import call_tool, record_refusal
from plans.engine.context import private_data
from plans.engine.context.attempt import Attempt
from plans.errors import Fault
from plans.language.graph import names_used
from plans.language.tables import for_a_model
from plans.language.values import JsonObject
from plans.models import Call, Run
from plans.roles.briefs.background import describe_assumptions
from plans.roles.briefs.situation import describe_moment
from plans.roles.executor import Executor
from plans.roles.moves import UseTool


def work(attempt: Attempt) -> JsonObject:
    step, run = attempt.step, attempt.job.run
    results = {name: for_a_model(output) for name, output in attempt.results.items()}
    if attempt.row.is_item and "item" not in names_used(step, None):
        results["item"] = attempt.row.item
    explores = run.strategy == Run.Strategy.REACT and not step.outputs
    facts = private_data.facts_for(attempt.context, attempt.row.plan, step)
    executor = Executor(
        goal=run.goal_text,
        step=step,
        names=attempt.names,
        results=results,
        tools={name: attempt.listed_tool(name).spec for name in step.tools},
        tables=attempt.context.describe_tables(step, facts),
        file_names=attempt.context.workspace.texts_to_list(),
        max_turns=settings.PLANROOM_MAX_AGENT_TURNS,
        max_output_tokens=settings.PLANROOM_MAX_REPLY_TOKENS,
        assumptions=describe_assumptions(attempt.row.plan.parsed),
        facts=facts,
        explores=explores,
        moment=describe_moment(attempt.context.situation()) if explores else "",
    )
    return play(attempt.lease, "executor", executor, partial(_use_tool, attempt))


def _use_tool(attempt: Attempt, move: UseTool, slot: int) -> Call:
    """An agent's mistakes go back to it as errors, so that it can try another way."""
    # Of several calls in one reply, each is judged by the files and results of those before it.
    attempt.lease.commit_postponed()
    try:
        tool = attempt.listed_tool(move.name)
        # A model can use only the rows that it is shown.
        workspace = replace(attempt.workspace_for(tool), stores_tables=False)
        attempt.require_valid(tool, move.arguments, workspace)
    except Fault as refusal:
        return record_refusal(attempt.lease, move, refusal, slot)
    return call_tool(attempt, tool, move.arguments, workspace, slot)
