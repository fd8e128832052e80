"""Adding plan revisions, and asking a person about them."""

from plans.engine import decisions
from plans.engine.transitions import Transition
from plans.language.validation import Analysis
from plans.language.values import JsonObject
from plans.models import Decision, Plan


def put_up_for_review(
    change: Transition,
    document: JsonObject,
    analysis: Analysis,
    source: Plan.Source,
    reason: str = "",
) -> None:
    run = change.run
    run.plan = Plan.objects.create(
        run=run,
        revision=run.revisions.count() + 1,
        parent=run.plan,
        source=source,
        author=change.actor.user if change.actor else None,
        reason=reason,
        document=document,
        graph=analysis.graph,
        problems=[problem.as_json() for problem in analysis.problems],
    )
    run.error = None
    change.record("plan.revised", revision=run.plan.revision, source=source)
    ask_for_review(change)


def ask_for_review(change: Transition) -> None:
    """A decision is about one revision, so an answer can never approve an unseen edit."""
    plan = change.run.plan
    assert plan
    decisions.withdraw(change, change.run.decisions.open().filter(kind=Decision.Kind.PLAN))
    decisions.open_decision(change, Decision.Kind.PLAN, plan, revision=plan.revision)
