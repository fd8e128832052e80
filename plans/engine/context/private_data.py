"""Which calls could carry private data to the open web, and so ask a person first.

Private data is what comes from files, connections, MCP servers, a team's tools and earlier runs.
A planner that has looked at some can have written it into any step. Facts are private too, so a
model that is told them brings them in.
"""

from collections.abc import Collection

from plans.engine.context.run import RunContext
from plans.language.document import Step
from plans.language.graph import ancestors, data_graph
from plans.models import Plan, Run, StepRun


def can_leak(
    context: RunContext, plan: Plan, step: Step, called: Collection[str] | None = None
) -> bool:
    """Whether private data can reach the arguments of the step's fetches and searches.

    For an agent at work, `called` names the tools that have answered it so far.
    """
    return _reaches_web(context, step) and _sees_private(context, plan, step, called)


def facts_for(context: RunContext, plan: Plan, step: Step) -> list[str]:
    """What the step's model is told. An agent that can use the web unasked is told none.

    Otherwise one fact about anything would make all of a team's research ask at every call.
    """
    facts = context.run.facts_under(plan)
    if facts and _is_web_agent(context, step) and not can_leak(context, plan, step, called=()):
        return []
    return facts


def _reaches_web(context: RunContext, step: Step) -> bool:
    tools = [context.tools[name] for name in step.tool_names if name in context.tools]
    return any(tool.spec.reaches_web for tool in tools)


def _is_web_agent(context: RunContext, step: Step) -> bool:
    return step.traits.chooses_calls and _reaches_web(context, step)


def _sees_private(
    context: RunContext, plan: Plan, step: Step, called: Collection[str] | None = None
) -> bool:
    upstream = ancestors(data_graph(plan.parsed, context.specs), step.id)
    sources = [each for each in plan.parsed.steps if each.id in upstream]
    if any(_brings_in_private(context, each) for each in sources):
        return True
    return _brings_in_private(context, step, called) or _sees_facts(context, plan, step, sources)


def _sees_facts(context: RunContext, plan: Plan, step: Step, sources: list[Step]) -> bool:
    """Whether the step's own model is told the facts, or one whose words reach the step."""
    writers = [each for each in sources if each.traits.calls_model]
    if not (writers or step.traits.calls_model) or not context.run.facts_under(plan):
        return False
    if any(not _is_web_agent(context, each) for each in writers):
        return True
    # When exploring, no planner has judged whether a fact bears on the goal.
    if plan.parsed.facts or context.run.strategy == Run.Strategy.REACT:
        return True
    # A result that was kept through a replan or a fork was made under another plan.
    kept = StepRun.objects.filter(
        run__in=context.run.lineage(), step_id__in=[each.id for each in writers], current=True
    )
    return any(each.parsed.facts for each in Plan.objects.filter(pk__in=kept.values("plan")))


def _brings_in_private(
    context: RunContext, step: Step, called: Collection[str] | None = None
) -> bool:
    """Whether the step can learn something private other than from the steps before it."""
    if context.run.goal.has_looked:
        return True
    if step.traits.calls_model and _has_private_background(context):
        return True
    # An agent that can query tables is shown some of their values from the start.
    if step.traits.chooses_calls and context.can_query(step) and context.headings:
        return True
    if step.table.casefold() in map(str.casefold, context.headings):
        return True
    arguments = step.arguments if step.traits.calls_one_tool else None
    for name in step.tool_names:
        if called is not None and name not in called:
            continue
        # Nothing is known of a tool that has since been removed.
        tool = context.tools.get(name)
        if tool is None or tool.reads_private(arguments, context.workspace):
            return True
    return False


def _has_private_background(context: RunContext) -> bool:
    """The goal and instructions of a sub-plan or a follow-up may quote the run before it."""
    run = context.run
    if run.parent and run.parent_step:
        delegating = run.parent_step
        return _sees_private(RunContext(run.parent), delegating.plan, delegating.step, called=())
    if not (run.follows and run.follows.plan):
        # Nothing is known of an earlier run that has since been deleted.
        return bool(run.background)
    earlier = RunContext(run.follows)
    if any(_brings_in_private(earlier, step) for step in run.follows.plan.parsed.steps):
        return True
    return _has_private_background(earlier)
