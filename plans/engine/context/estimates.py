"""What a plan is likely to cost. It is worked out from the plan, and says what it had to assume."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field

from django.db.models import QuerySet

from plans.config.providers import has_model, price_for
from plans.engine.context import enrich_estimates
from plans.engine.context.known_results import KnownResults
from plans.engine.context.preview_reading import Reading
from plans.engine.context.preview_rules import SAMPLE_ROWS
from plans.engine.context.run import RunContext
from plans.language.document import Step
from plans.language.evaluator import evaluate
from plans.language.expressions import ExpressionError
from plans.language.templates import parse_condition
from plans.language.toolspec import ToolSpec
from plans.language.values import dumps
from plans.llm.gateway import CHARACTERS_PER_TOKEN
from plans.llm.prices import Price
from plans.llm.types import Usage
from plans.models import Plan, Preview, Run
from plans.models.prepared import prepared
from plans.models.trace import Spend
from plans.roles.briefs.facts import describe_facts

ASSUMED_TURNS, ASSUMED_ITEMS = 3, 10
# In tokens: an executor's fixed prompt, one result that it is shown, and one reply.
_FIXED, _RESULT, _REPLY = 250, 400, 250
_PLANNING = Usage(input_tokens=2000, output_tokens=700)


@dataclass(frozen=True)
class Cost:
    tokens: int = 0
    # None if a price is unknown.
    nano: int | None = 0

    def __add__(self, other: "Cost") -> "Cost":
        known = None if self.nano is None or other.nano is None else self.nano + other.nano
        return Cost(self.tokens + other.tokens, known)


@dataclass
class Estimate:
    """`total` holds what has been spent, the steps that have yet to run, and the answer."""

    total: Cost
    steps: dict[str, Cost] = field(default_factory=dict)
    assumed: list[str] = field(default_factory=list)


def estimate(run: Run, plan: Plan) -> Estimate:
    spent = Spend.under(run)
    found, document = Estimate(Cost(spent.tokens, spent.nano)), plan.parsed
    context = RunContext(run)
    if asking := [step for step in document.steps if step.traits.calls_model]:
        # At approval the run has let go of its preview, whose results are still on offer.
        [preview] = _last_preview(plan.pk) or [None]
        known = KnownResults(context, Reading(preview, context) if preview else None)
        for step in (each for each in asking if each.id not in known.settled):
            found.steps[step.id] = _cost_of(step, plan, known, found.assumed)
            found.total += found.steps[step.id]
    if not document.answer and document.steps and has_model():
        read = _FIXED + _RESULT * min(len(document.steps), 8) + _facts_tokens(run, plan)
        found.total += _cost(Usage(input_tokens=read, output_tokens=_REPLY), price_for("executor"))
    return found


@prepared
def _last_preview(plan_id: int) -> QuerySet[Preview]:
    return Preview.objects.filter(plan=plan_id).order_by("-created_at")[:1]


def of_full_preview(reading: Reading, steps: list[Step]) -> Cost:
    """What it costs to add `steps` to a preview."""
    known, plan = KnownResults(reading.context, reading), reading.preview.plan
    asking = (step for step in steps if step.traits.calls_model)
    return sum((_cost_of(step, plan, known, [], SAMPLE_ROWS) for step in asking), Cost())


def _cost_of(
    step: Step, plan: Plan, known: KnownResults, assumed: list[str], most_rows: int | None = None
) -> Cost:
    if step.traits.delegates:
        assumed.append(f"“{step.label}” is not planned yet. Only its planning is counted.")
        return _cost(_PLANNING, price_for("planner"))
    context, price = known.context, price_for(step.model)
    if step.traits.adds_columns:
        return _cost(enrich_estimates.usage_of(step, plan, known, assumed, most_rows), price)
    usage = _agent_usage(step, context.run, plan, context.specs)
    cost = _cost(usage, price, _items(step, plan, known, assumed))
    if step.tools:
        assumed.append(f"“{step.label}” loops. {ASSUMED_TURNS} turns are assumed.")
    return cost


def _cost(usage: Usage, price: Price | None, times: int = 1) -> Cost:
    tokens = (usage.input_tokens + usage.output_tokens) * times
    return Cost(tokens, price(usage) * times if price else None)


def _facts_tokens(run: Run, plan: Plan) -> int:
    return len(describe_facts(run.facts_under(plan))) // CHARACTERS_PER_TOKEN


def _agent_usage(step: Step, run: Run, plan: Plan, tools: Mapping[str, ToolSpec]) -> Usage:
    offered = [(t.description, t.schema, t.guide) for n, t in tools.items() if n in step.tools]
    written = len(dumps([run.goal_text, step.instruction, offered])) // CHARACTERS_PER_TOKEN
    first = _FIXED + written + _facts_tokens(run, plan) + _RESULT * len(plan.graph.get(step.id, ()))
    turns = ASSUMED_TURNS if step.tools else 1
    # Each turn reads all the turns before it again.
    read = sum(first + turn * (_REPLY + _RESULT) for turn in range(turns))
    return Usage(input_tokens=read, output_tokens=_REPLY * turns)


def _items(step: Step, plan: Plan, known: KnownResults, assumed: list[str]) -> int:
    if not step.for_each:
        return 1
    results = known.results(plan.graph.get(step.id, ()))
    names = {"inputs": plan.parsed.input_values(), **known.context.constants, **results}
    with suppress(ExpressionError):
        if isinstance(items := evaluate(parse_condition(step.for_each), names), list):
            return len(items)
    assumed.append(
        f"“{step.label}” has a list of unknown length. {ASSUMED_ITEMS} items are assumed."
    )
    return ASSUMED_ITEMS


def expected(run: Run) -> Cost | None:
    """For a plan under review, its estimate now. Otherwise the one that was approved."""
    if run.latest_plan and not run.has_ended and (run.proposal or not run.started_at):
        return estimate(run, run.latest_plan).total
    return Cost(**run.estimate) if run.estimate else None
