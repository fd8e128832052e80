from dataclasses import dataclass
from datetime import datetime

from plans.models import Decision, Run, User


@dataclass(frozen=True)
class Item:
    run: Run
    since: datetime
    # None for a paused run that asks nothing in particular.
    decision: Decision | None = None


def waiting_for(user: User) -> list[Item]:
    """Everything that will not move until this person acts, oldest first."""
    theirs = Run.objects.visible_to(user)
    decisions = Decision.objects.open().filter(run__in=theirs).select_related("run")
    items = [Item(each.run, each.created_at, each) for each in decisions]
    paused = theirs.filter(paused=True).exclude(decisions__status=Decision.Status.OPEN)
    items += [Item(run, run.events.latest("number").created_at) for run in paused]
    return sorted(items, key=lambda item: item.since)
