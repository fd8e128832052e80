"""Narrowing the runs, or the writes, that a person can see."""

from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from heapq import merge
from operator import itemgetter
from uuid import UUID

from django.db.models import Exists, OuterRef, Q, QuerySet

from plans.models import Call, Run, User
from plans.models.runs import RunQuerySet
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
    """All the runs that pass the filters, for whoever must count them."""
    return _matching(user, filters).visible_to(user).select_related("owner")


def runs_between(user: User, filters: Filters, start: int, end: int) -> QuerySet[Run]:
    """A slice of `find_runs`, which reads no further back than it must.

    No index holds a person's own runs and those shared with them in one order. So the newest of
    each are read apart, and merged.
    """
    matching = _matching(user, filters).order_by("-created_at")
    if user.is_auditor:
        run_ids = list(matching.values_list("pk", flat=True)[start:end])
    else:
        own = matching.filter(owner=user).values_list("created_at", "pk")
        shares = user.shares.filter(matching.includes("run"))
        shared = shares.order_by("-run__created_at").values_list("run__created_at", "run")
        newest = dict.fromkeys(merge(own[:end], shared[:end], key=itemgetter(0), reverse=True))
        run_ids = [run_id for _, run_id in newest][start:end]
    return Run.objects.filter(pk__in=run_ids).select_related("owner")


def owners_seen_by(user: User) -> QuerySet[User]:
    """The people with a run that `user` can see."""
    people = User.objects.filter(Exists(Run.objects.filter(owner=OuterRef("pk"))))
    if user.is_auditor:
        return people
    return people.filter(Q(pk=user.pk) | Q(pk__in=user.shares.values("run__owner")))


def _matching(user: User, filters: Filters) -> RunQuerySet:
    """Anybody's runs that pass the filters. Every word of `q` must be in the goal or the answer."""
    runs = Run.objects.roots().listed()
    runs = runs.filter(_period("created_at", filters, user))
    for word in filters.q.replace("\0", "").split()[:20]:
        runs = runs.filter(Q(goal_text__icontains=word) | Q(answer__icontains=word))
    exact = {
        "status": filters.status,
        "playbook_version__playbook": filters.playbook,
    }
    runs = runs.filter(**{name: value for name, value in exact.items() if value})
    if filters.person:
        # By id, so that the database can tell how many runs they have, and choose their index.
        owner = User.objects.filter(username=filters.person).first()
        runs = runs.filter(owner=owner) if owner else runs.none()
    calls = Call.objects.filter(run__root=OuterRef("pk"))
    if filters.tool:
        runs = runs.filter(Exists(calls.filter(kind=Call.Kind.TOOL, name=filters.tool)))
    if filters.wrote:
        runs = runs.filter(Exists(calls.possible_writes()))
    return runs


def find_writes(user: User, filters: Filters) -> CallQuerySet:
    """Every write that was begun, whatever became of it. `q` is part of a recipient."""
    writes = Call.objects.filter(Run.objects.visible_to(user).includes("run"), is_write=True)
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
