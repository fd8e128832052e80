"""A run's estimate, spend and budget, arranged for its page."""

from dataclasses import dataclass
from functools import cached_property

from plans.engine.context import estimates
from plans.models import Plan, Run
from plans.models.trace import Spend


@dataclass
class Costs:
    run: Run
    under_review: Plan | None

    @cached_property
    def estimate(self) -> estimates.Estimate | None:
        return estimates.estimate(self.run, self.under_review) if self.under_review else None

    @cached_property
    def expected(self) -> estimates.Cost | None:
        if self.estimate:
            return self.estimate.total
        return estimates.Cost(**self.run.estimate) if self.run.estimate else None

    @cached_property
    def spent(self) -> Spend:
        return Spend.under(self.run)

    def roles(self) -> list[tuple[str, Spend]]:
        return list(Spend.by_role(self.run).items())

    def has_a_price(self) -> bool:
        """Whether dollars can stop the run. Tokens always can."""
        return self.is_priced() or self.spent.known_nano > 0

    def is_priced(self) -> bool:
        return self.spent.nano is not None and (not self.expected or self.expected.nano is not None)
