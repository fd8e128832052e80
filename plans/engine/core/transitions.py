"""A transition: one short transaction that locks the root run, changes rows and appends events."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import partial
from typing import Any, Literal, NamedTuple, Protocol, TypeVar
from uuid import UUID

from django.db import DatabaseError, connection, transaction
from django.db.models import Exists, OuterRef, QuerySet
from django.utils import timezone

from plans.engine.core import database, push, run_notices
from plans.engine.core.dispatch import dispatch
from plans.engine.core.seals import EVENT, exported, link
from plans.language.values import Json, JsonObject
from plans.models import Decision, Event, Job, Run, Share, User
from plans.models.fields import ExactJSONField
from plans.models.prepared import append, new_row, prepared, row_with_id, store

ViewT = TypeVar("ViewT")
logger = logging.getLogger(__name__)

_RUN_COLUMNS = [each.attname for each in Run._meta.concrete_fields]
_RUN_JSON_COLUMNS = [
    each.attname for each in Run._meta.concrete_fields if isinstance(each, ExactJSONField)
]
# After these a job is at work, as it was before.
_WORK_BEGINS = {"step.running", "item.running"}
_WORK_GOES_ON = {"call.started", "call.finished", *_WORK_BEGINS}
_WORK_IS_DONE = {"step.succeeded", "item.succeeded"}


class Link(Protocol):
    """A link by which somebody with no account answers one decision."""

    def __str__(self) -> str:
        """As in "a link sent to ADDRESS"."""

    def use(self) -> JsonObject:
        """Called under the run's lock. Refuses, or gives what the answer records of the link."""


@dataclass(frozen=True)
class Actor:
    # With a link, the person who sent it.
    user: User
    via: Literal["page", "token", "link", "trigger"]
    # Of all that a page posted. A second click has the same.
    request_digest: str = ""
    link: Link | None = None

    def __str__(self) -> str:
        return f"The holder of {self.link}" if self.link else str(self.user)

    @property
    def credited(self) -> User | None:
        """Whom the trace names. Who sent a link did not do what its holder does."""
        return None if self.link else self.user


@dataclass
class Transition:
    run: Run
    actor: Actor | None = None
    now: datetime = field(default_factory=timezone.now)
    events: list[Event] = field(default_factory=list)
    # The root's lock covers its sub-plans, so one transition can change several runs.
    family: dict[UUID, "Transition"] = field(default_factory=dict, repr=False)

    def __post_init__(self) -> None:
        self.family[self.run.id] = self
        # The jobs that it has made due, which are dispatched once it commits.
        self.enqueued: list[int] = []
        # The jobs that it has made.
        self.new_jobs: set[int] = set()
        self._as_stored = _columns_of(self.run)

    def on(self, run_id: UUID) -> "Transition":
        """The same transition, for another run of the family."""
        return self.family.get(run_id) or Transition(
            row_with_id(Run, run_id), self.actor, self.now, family=self.family
        )

    @property
    def root(self) -> "Transition":
        return self.on(self.run.root_id)

    def above(self) -> list["Transition"]:
        parent = self.on(self.run.parent_id) if self.run.parent_id else None
        return [parent, *parent.above()] if parent else []

    def live_children(self) -> list["Transition"]:
        if not self.run.has_children:
            return []
        ids = self.run.children.unfinished().order_by("created_at").values_list("id", flat=True)
        return [child for child in map(self.on, ids) if not child.run.has_ended]

    def record(
        self, kind: str, /, step_id: str = "", seals: dict[str, str] | None = None, **data: Json
    ) -> None:
        run = self.run
        run.event_count += 1
        event = new_row(
            Event,
            run=run,
            number=run.event_count,
            kind=kind,
            step_id=step_id,
            data=data,
            seals=seals or {},
            created_at=self.now,
        )
        if self.actor:
            event.actor = self.actor.credited
        run.head = event.digest = link(run.head, exported(event, *EVENT))
        self.events.append(event)

    def enqueue(self, job: Job, delay: float = 0) -> None:
        """Make `job` ready. The sweeper sends a delayed one when its time comes."""
        job.state, job.token, job.lease_expires_at = Job.State.READY, None, None
        job.run_after = self.now + timedelta(seconds=delay)
        is_new = job.pk is None
        store(job)
        if is_new:
            self.new_jobs.add(job.pk)
        if not delay:
            self.enqueued.append(job.pk)

    def release(self, job: Job, state: Job.State = Job.State.DONE) -> None:
        job.state, job.token, job.lease_expires_at = state, None, None
        job.throttled_since = job.awaits = job.queued_at = None
        store(job)

    def save_run(self) -> None:
        now = _columns_of(self.run)
        if changed := [name for name, value in now.items() if value != self._as_stored[name]]:
            store(self.run, *changed)


@contextmanager
def transition(run_id: UUID, actor: Actor | None = None) -> Iterator[Transition]:
    with database.in_turn(), database.atomic():
        change = Transition(_locked(run_id), actor)
        yield change
        change.above()  # A run's status and page follow those of its sub-plans.
        touched = list(change.family.values())
        if not _plainly_keeps_status(change):
            for each in touched:
                _settle_status(each)
        events = [event for each in touched for event in each.events]
        if events:
            for each in touched:
                each.save_run()
                transaction.on_commit(partial(push.run_changed, each.run.id), robust=True)
                if each.run.is_follow_up:
                    hint = partial(push.thread_changed, each.run.goal_id)
                    transaction.on_commit(hint, robust=True)
        append(events)
        run_notices.queue_for(events)
        for each in touched:
            for job_id in each.enqueued:
                transaction.on_commit(partial(dispatch, job_id, each.run.owner_id), robust=True)
        if logger.isEnabledFor(logging.INFO):
            transaction.on_commit(partial(_log, events))
        if any(event.kind.startswith(("decision.", "run.status")) for event in events):
            sharing = [user_id for (user_id,) in _shared_with(change.run.root_id)]
            for user_id in (change.run.owner_id, *sharing):
                transaction.on_commit(partial(push.inbox_changed, user_id), robust=True)


def _log(events: list[Event]) -> None:
    """Log events. Of their data only the status is logged, as the rest may be private."""
    for event in events:
        subject = {"run": event.run_id, "step": event.step_id, "status": event.data.get("status")}
        logger.info("%s", event.kind, extra={"subject": subject})


def _locked(run_id: UUID) -> Run:
    # SQLite has no row locks. There, BEGIN IMMEDIATE has already locked everything.
    if connection.features.has_select_for_update:
        _lock_root_of(run_id)
    return row_with_id(Run, run_id)


@prepared
def _lock_root_of(run_id: UUID) -> QuerySet[Run, tuple[UUID]]:
    root = Run.objects.filter(pk=run_id).values("root")
    return Run.objects.select_for_update(no_key=True).filter(pk__in=root).values_list("id")


def _columns_of(run: Run) -> dict[str, object]:
    """JSON is compared as text, since it can be changed in place."""
    values = vars(run)
    columns = {name: values[name] for name in _RUN_COLUMNS}
    return columns | {name: repr(values[name]) for name in _RUN_JSON_COLUMNS}


def _plainly_keeps_status(change: Transition) -> bool:
    """Whether the run's status cannot have changed. This spares most transitions a query."""
    if len(change.family) > 1 or change.run.status != Run.Status.RUNNING or not change.events:
        return False
    has_next = change.enqueued or change.events[-1].kind in _WORK_BEGINS
    harmless = _WORK_GOES_ON | (_WORK_IS_DONE if has_next else set())
    return all(event.kind in harmless for event in change.events) and not change.run.replan_id


def _settle_status(change: Transition) -> None:
    """Derive a run's status from its rows, so that no transition can forget to set it."""
    run = change.run
    if run.has_ended:
        return
    subtree = run.subtree()
    states = [_State(*row) for row in _states_in_family(run.root_id) if row[0] in subtree]
    if any(each.run.paused for each in (change, *change.above())):
        status = Run.Status.PAUSED
    elif any(each.is_planning for each in states if each.run_id == run.id):
        status = Run.Status.PLANNING
    elif any(each.is_in_review for each in states):
        status = Run.Status.REVIEW
    elif any(each.is_at_work for each in states):
        status = Run.Status.RUNNING
    else:
        status = Run.Status.WAITING
    if status != run.status:
        run.status = status
        change.record("run.status", status=status)


class _State(NamedTuple):
    run_id: UUID
    is_planning: bool
    is_in_review: bool
    is_at_work: bool


@prepared
def _states_in_family(root_id: UUID) -> QuerySet[Run, Any]:
    at_work = Job.objects.filter(run=OuterRef("pk")).active()
    planning = at_work.filter(kind__in=(Job.Kind.PLAN, Job.Kind.REPLAN))
    reviews = Decision.objects.filter(run=OuterRef("pk")).reviews()
    family = Run.objects.family(root_id)
    return family.values_list("pk", Exists(planning), Exists(reviews), Exists(at_work))


@prepared
def _shared_with(root_id: UUID) -> QuerySet[Share, tuple[int]]:
    return Share.objects.filter(run=root_id).values_list("user")


def consistently(load: Callable[[], Run], read: Callable[[Run], ViewT]) -> ViewT:
    """Read a run as it stood at one moment, between two transitions."""
    try:
        with database.snapshot():
            return read(load())
    except DatabaseError:
        raise
    except Exception:
        # If the run was deleted under the reader, whatever went wrong, this says that it is gone.
        load()
        raise
