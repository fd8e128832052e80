"""Holding a family of runs to its root's budget, by reserving each model call's worst case."""

from dataclasses import asdict, dataclass
from uuid import UUID

from django.db.models import Exists, OuterRef, QuerySet

from plans.engine.context.preview_rules import NOT_PREVIEWED
from plans.engine.core import decisions, holds
from plans.engine.core.transitions import Transition
from plans.errors import Fault
from plans.llm.prices import in_dollars
from plans.models import Call, Decision, Job, Run
from plans.models.decision_kinds import BudgetShown
from plans.models.prepared import prepared
from plans.models.trace import Spend


@dataclass(frozen=True)
class Amount:
    tokens: int = 0
    nano: int = 0

    def __add__(self, other: "Amount") -> "Amount":
        return Amount(self.tokens + other.tokens, self.nano + other.nano)

    def exceeds(self, root: Run) -> list[str]:
        """The names of the budgets that it would pass."""
        pairs = {
            "budget_usd": (self.nano, root.budget_nano),
            "budget_tokens": (self.tokens, root.budget_tokens),
        }
        return [name for name, (own, limit) in pairs.items() if limit is not None and own > limit]


def has_room(change: Transition, call: Call) -> bool:
    root = change.root.run
    return not (_committed(root) + _reserved_by(call)).exceeds(root)


def stops(change: Transition, call: Call) -> bool:
    """Park the call's job unless there is room for all that the call could take."""
    if has_room(change, call):
        return False
    if call.job.kind == Job.Kind.PREVIEW:
        raise Fault(NOT_PREVIEWED, "The run's budget has no room for its next call.")
    holds.park(change, call.job)
    call.job.awaits = asdict(_reserved_by(call))
    call.job.save(update_fields=["awaits"])
    return True


def review(root: Transition) -> None:
    """Let go the parked jobs that now fit. If one never would, ask a person, once."""
    waiting = [job for (run_id,) in _runs_short_of_budget(root.run.id) for job in _short(run_id)]
    if not (waiting or root.run.is_over_budget):
        return
    committed, spent, short = _committed(root.run), _committed(root.run, in_flight=False), None
    for job in sorted(waiting, key=lambda job: job.pk):
        needed = Amount(**job.awaits)
        # A held job will look for itself when it goes on.
        if not holds.may_work(root.on(job.run_id), job):
            Job.objects.filter(pk=job.pk).update(awaits=None)
        elif not (committed + needed).exceeds(root.run):
            Job.objects.filter(pk=job.pk).update(awaits=None)
            committed += needed
        elif (spent + needed).exceeds(root.run):
            short = short or spent + needed
    asked = root.run.decisions.open().filter(kind=Decision.Kind.BUDGET)
    if short and not asked.exists():
        _ask(root, spent, short)
    elif not (short or holds.is_frozen(root)):
        decisions.withdraw(root, asked)
    root.run.is_over_budget = asked.exists()


@prepared
def _runs_short_of_budget(root_id: UUID) -> QuerySet[Run, tuple[UUID]]:
    return Run.objects.family(root_id).filter(Exists(_short(OuterRef("pk")))).values_list("pk")


def _short(run: UUID | OuterRef) -> QuerySet[Job]:
    return Job.objects.filter(run=run, state=Job.State.PARKED, awaits__isnull=False)


def _ask(root: Transition, spent: Amount, needed: Amount) -> None:
    run = root.run
    shown = BudgetShown(
        reached=needed.exceeds(run),
        budget_usd=in_dollars(run.budget_nano),
        budget_tokens=run.budget_tokens,
        spent_usd=in_dollars(Spend.under(run).nano),
        spent_tokens=spent.tokens,
        needed_usd=in_dollars(needed.nano),
        needed_tokens=needed.tokens,
    )
    decisions.open_decision(root, shown, run.plan)


def _reserved_by(call: Call) -> Amount:
    return Amount(call.charged_tokens, call.cost_nano or 0)


def _committed(root: Run, in_flight: bool = True) -> Amount:
    spend = Spend.under(root, in_flight)
    return Amount(spend.tokens, spend.known_nano)
