"""The facts on a run's page."""

from dataclasses import dataclass
from functools import cached_property
from uuid import UUID

from django.db.models import QuerySet

from plans.config.providers import has_model
from plans.engine.context.private_data import facts_for
from plans.engine.context.run import RunContext
from plans.models import Fact, Plan, Run, User
from plans.models.prepared import prepared
from plans.records import changed_facts
from plans.records.changed_facts import ChangedFact


@dataclass
class RunFacts:
    run: Run
    plan: Plan | None
    user: User | None

    @cached_property
    def used(self) -> list[str]:
        return self.plan.parsed.facts if self.plan else []

    @cached_property
    def others(self) -> list[str]:
        """Those that the plan does not list, if a model that carries it out is told them."""
        if not (self.plan and self.run.facts):
            return []
        document = self.plan.parsed
        words_answer = document.steps and not document.answer and has_model()
        context, asking = RunContext(self.run), [s for s in document.steps if s.traits.calls_model]
        if not (words_answer or any(facts_for(context, self.plan, step) for step in asking)):
            return []
        return [each for each in self.run.facts_under(self.plan) if each not in self.used]

    @cached_property
    def changed(self) -> list[ChangedFact]:
        found = changed_facts.in_review(self.run, self.user) if self.user else []
        return [each for each in found if each.text in (*self.used, *self.others)]

    def request_to_replan(self) -> str:
        """Without the new wordings, which may be private. The planner is given its run's own."""
        listed = "\n".join(f"- {each.text}" for each in self.changed)
        return f"Go by the facts as they are now. These have been changed or deleted:\n{listed}"

    def remembered(self) -> list[Fact]:
        if self.user is None or not _any_remembered_on(self.run.root_id):
            return []
        return list(Fact.objects.visible_to(self.user).filter(source_run=self.run.root_id))


@prepared
def _any_remembered_on(run_id: UUID) -> QuerySet[Fact, tuple[UUID]]:
    """Most runs have none, which is cheaper to learn than who may see them."""
    return Fact.objects.filter(source_run=run_id).values_list("pk")[:1]
