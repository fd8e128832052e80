"""Narrowing the runs, or the writes, that a person can see."""

from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from uuid import UUID

from django.db.models import Q, QuerySet

from plans.models import Call, Run, User
from plans.models.trace import CallQuerySet


@dataclass(frozen=True)
class Filters:
    q: str = ""
    status: str = ""
    person: str = ""
    tool: str = ""
    playbook: UUID | None = None
    since: date | None = None
    until: date | None = None
    wrote: bool = False


def find_runs(user: User, filters: Filters) -> QuerySet[Run]:
    """The runs that pass the filters. Every word of `q` must be in the goal or the answer."""
    runs = Run.objects.visible_to(user).roots().listed()
    runs = runs.filter(_period("created_at", filters, user))
    for word in filters.q.replace("\0", "").split()[:20]:
        runs = runs.filter(Q(goal_text__icontains=word) | Q(answer__icontains=word))
    exact = {
        "status": filters.status,
        "owner__username": filters.person,
        "playbook_version__playbook": filters.playbook,
    }
    runs = runs.filter(**{name: value for name, value in exact.items() if value})
    if filters.tool:
        calls = Call.objects.filter(kind=Call.Kind.TOOL, name=filters.tool)
        runs = runs.filter(pk__in=calls.values("run__root"))
    if filters.wrote:
        runs = runs.filter(pk__in=Call.objects.possible_writes().values("run__root"))
    return runs.select_related("owner")


def find_writes(user: User, filters: Filters) -> CallQuerySet:
    """Every write that was begun, whatever became of it. `q` is part of a recipient."""
    writes = Call.objects.filter(is_write=True, run__in=Run.objects.visible_to(user))
    writes = writes.filter(_period("started_at", filters, user))
    given = {
        "target__icontains": filters.q.replace("\0", "").strip(),
        "run__owner__username": filters.person,
        "name": filters.tool,
    }
    writes = writes.filter(**{name: value for name, value in given.items() if value})
    rows = writes.select_related("run__owner", "step_run").defer("step_run__output")
    return rows.order_by("-started_at", "-id")


def _period(field: str, filters: Filters, user: User) -> Q:
    """A filter from `since` to `until`, both included, by the person's own clock."""
    bounds = {}
    for lookup, day, later in (("gte", filters.since, 0), ("lt", filters.until, 1)):
        if day and 1 < day.year < 9999:
            midnight = datetime.combine(day, time(), user.zone)
            bounds[f"{field}__{lookup}"] = midnight + timedelta(days=later)
    return Q(**bounds)
