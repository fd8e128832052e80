from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

from django.urls import reverse

from plans.actions import second_person
from plans.models import Access, Decision, Policy, Run, User


@dataclass(frozen=True)
class Item:
    run: Run
    since: datetime
    # None for a paused run that asks nothing in particular.
    decision: Decision | None = None

    def label(self) -> str:
        return self.decision.content.label(self.run) if self.decision else "Paused"

    def url(self) -> str:
        """A sub-plan is reviewed on its own page. Its other decisions stand on its root's."""
        if self.decision and "table" in self.decision.shown:
            return reverse("grid", args=[self.decision.pk])
        run = self.run.root if self.decision and self.decision.job_id else self.run
        return run.get_absolute_url()


def open_to(user: User, decisions: Iterable[Decision]) -> list[Decision]:
    """Without those that the second-person rule keeps for somebody else."""
    if not Policy.in_force().second_person:
        return list(decisions)  # Spares every page a query for each of them.
    return [each for each in decisions if not second_person.bars(user, each)]


def waiting_for(user: User) -> list[Item]:
    """Everything that will not move until this person acts, oldest first."""
    theirs = Run.objects.visible_to(user, Access.REVIEW).listed()
    decisions = Decision.objects.open().filter(theirs.includes("run")).select_related("run__root")
    items = [Item(each.run, each.created_at, each) for each in open_to(user, decisions)]
    paused = Run.objects.filter(theirs.includes("pk"), paused=True).order_by()
    for run in paused.exclude(decisions__status=Decision.Status.OPEN):
        last_change = run.events.exclude(kind="notice.sent").latest("number")
        items.append(Item(run, last_change.created_at))
    return sorted(items, key=lambda item: item.since)
