"""The record of what happened: every call, and every event."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any
from uuid import UUID

from django.db import models
from django.db.models import Count, Q, Sum
from django.db.models.functions import Cast
from django.utils import timezone

from plans.models.accounts import User
from plans.models.fields import ExactJSONField
from plans.models.jobs import Job
from plans.models.prepared import prepared
from plans.models.runs import Run
from plans.models.steps import StepRun
from plans.tools.made_files import file_making_tools, files_in
from plans.tools.mcp.tools import SEPARATOR

_WAS_SERVED = Q(charged_tokens__gt=0) | Q(status="succeeded")
_SUMS = {
    "calls": Count("id"),
    "read": Sum("input_tokens"),
    "written": Sum("output_tokens"),
    "unreported": Count("id", filter=Q(input_tokens=None)),
    "tokens": Sum("charged_tokens", default=0),
    "known_nano": Sum("cost_nano", default=0),
    "unpriced": Count("id", filter=Q(cost_nano=None) & _WAS_SERVED),
    "known_on_planner": Sum("planner_nano", default=0),
    "unpriced_on_planner": Count("id", filter=Q(planner_nano=None) & _WAS_SERVED),
}


@dataclass(frozen=True)
class Spend:
    """The sum of some model calls. `read` and `written` are None if no server reported any."""

    calls: int
    read: int | None
    written: int | None
    unreported: int
    # What budgets are charged: the usage reported, or else the reservation.
    tokens: int
    known_nano: int
    unpriced: int
    known_on_planner: int
    unpriced_on_planner: int

    @classmethod
    def of(cls, calls: models.QuerySet[Any]) -> "Spend":
        return cls(**calls.aggregate(**_SUMS))

    @classmethod
    def grouped(cls, calls: models.QuerySet[Any], *keys: str) -> dict[tuple[Any, ...], "Spend"]:
        rows = calls.values(*keys).annotate(**_SUMS).order_by(*keys)
        return {tuple(map(row.pop, keys)): cls(**row) for row in map(dict, rows)}

    @classmethod
    def under(cls, run: Run, in_flight: bool = False) -> "Spend":
        """That of a run and its sub-plans. A call that is in flight has only reserved its cost."""
        return sum(cls.by_role(run, in_flight).values(), cls(0, None, None, 0, 0, 0, 0, 0, 0))

    @classmethod
    def by_role(cls, run: Run, in_flight: bool = False) -> dict[str, "Spend"]:
        subtree, found = run.subtree(), dict[str, Spend]()
        for run_id, role, status, *sums in _sums_in_family(run.root_id):
            if run_id in subtree and (in_flight or status != Call.Status.STARTED):
                part = cls(**dict(zip(_SUMS, sums, strict=True)))
                found[role] = found[role] + part if role in found else part
        return found

    def __add__(self, other: "Spend") -> "Spend":
        sums: dict[str, Any] = {}
        for name in _SUMS:
            known = [part for each in (self, other) if (part := getattr(each, name)) is not None]
            sums[name] = sum(known) if known else None
        return Spend(**sums)

    @property
    def nano(self) -> int | None:
        """The cost, or None if a price is unknown, which is never taken for zero."""
        return None if self.unpriced else self.known_nano

    @property
    def nano_on_planner(self) -> int | None:
        return None if self.unpriced_on_planner else self.known_on_planner


class CallQuerySet(models.QuerySet["Call"]):
    def possible_writes(self) -> "CallQuerySet":
        """Writes that were made, are being made, or may have been."""
        ruled_out = Q(status=Call.Status.UNKNOWN, resolution=Call.Resolution.RETRY)
        return self.filter(is_write=True).exclude(ruled_out | Q(status__in=Call.NOT_MADE))

    def put_off_writes(self) -> "CallQuerySet":
        return self.filter(is_write=True, status=Call.Status.ABANDONED)

    def writes_not_put_off(self) -> "CallQuerySet":
        """A write is listed once, however often its service put it off first."""
        return self.filter(is_write=True).exclude(status=Call.Status.ABANDONED)

    def files_by_job(self) -> list[tuple[int, str, str]]:
        """The job, name and checksum of each file that these calls made, oldest first."""
        makers = file_making_tools()
        # The text is searched first, so that a server's large results are not all parsed.
        may_list_files = Q(name__contains=SEPARATOR, text__contains='"sha256":')
        calls = self.alias(text=Cast("response", models.TextField())).filter(
            Q(name__in=list(makers)) | may_list_files,
            kind=Call.Kind.TOOL,
            status=Call.Status.SUCCEEDED,
        )
        return [
            (job, *file)
            for job, tool, result in calls.values_list("job", "name", "response")
            for file in files_in(tool, result, makers)
        ]

    def files_made(self) -> list[tuple[str, str]]:
        return [(name, checksum) for _, name, checksum in self.files_by_job()]

    def cut_off(self, now: datetime) -> None:
        """Close calls whose worker is gone. A write among them may or may not have happened."""
        started = self.filter(status=Call.Status.STARTED)
        started.filter(is_write=True).update(status=Call.Status.UNKNOWN)
        started.update(status=Call.Status.ABANDONED, finished_at=now)

    def spend(self) -> "Spend":
        return Spend.of(self.filter(kind=Call.Kind.MODEL))


class Call(models.Model):
    """One call of a model or a tool. The row is committed before the call is made."""

    class Kind(models.TextChoices):
        MODEL = "model"
        TOOL = "tool"
        # One request of a read in several pages. The tool call that gathers them has the same slot.
        PAGE = "page"
        # What a planner or replanner asked to see. It is no step's, and no result of the run.
        LOOK = "look"

    class Status(models.TextChoices):
        STARTED = "started"
        SUCCEEDED = "succeeded"
        FAILED = "failed"
        # Cut off or hit by a passing fault, and harmless to make again.
        ABANDONED = "abandoned"
        UNKNOWN = "unknown", "Outcome unknown"

    class Resolution(models.TextChoices):
        DONE = "done"
        RETRY = "retry"
        SKIP = "skip"

    # A write with one of these did nothing. It is abandoned only if its service put it off.
    NOT_MADE = (Status.FAILED, Status.ABANDONED)

    run = models.ForeignKey(Run, models.CASCADE, related_name="calls")
    job = models.ForeignKey(Job, models.CASCADE, related_name="calls")
    step_run = models.ForeignKey(StepRun, models.CASCADE, null=True, related_name="calls")
    # Its place in the job's conversation. A call that is made again has the same one.
    slot = models.PositiveIntegerField(default=0)
    kind = models.CharField(max_length=10, choices=Kind)
    # The model's or the tool's name.
    name = models.CharField(max_length=200)
    role = models.CharField(max_length=20, blank=True)
    # The queue that it went through: its model's provider, or the key of its tool's gate.
    provider = models.CharField(max_length=80, blank=True)
    is_write = models.BooleanField(default=False)
    status = models.CharField(max_length=10, choices=Status, default=Status.STARTED)
    # What a person said of a write whose outcome was unknown.
    resolution = models.CharField(max_length=10, choices=Resolution, blank=True)
    error = ExactJSONField(null=True)
    input_tokens = models.BigIntegerField(null=True)
    cached_tokens = models.BigIntegerField(null=True)
    output_tokens = models.BigIntegerField(null=True)
    # The worst case, until the server says what was used. Money is in billionths of a dollar.
    charged_tokens = models.BigIntegerField(default=0)
    cost_nano = models.BigIntegerField(null=True)
    # What the same tokens would have cost on the planner's model.
    planner_nano = models.BigIntegerField(null=True)
    # For a write: whom or what it was addressed to, for the ledger's search.
    target = models.TextField(blank=True)
    started_at = models.DateTimeField(default=timezone.now)
    finished_at = models.DateTimeField(null=True)
    request = ExactJSONField()
    response = ExactJSONField(null=True)

    objects = CallQuerySet.as_manager()

    class Meta:
        ordering = ["id"]
        indexes = [
            models.Index(
                fields=["-started_at", "-id"], name="writes_by_time", condition=Q(is_write=True)
            ),
            models.Index(fields=["provider", "status"], name="calls_by_provider"),
        ]

    def __str__(self) -> str:
        return f"Call of {self.name}"

    @property
    def step_id(self) -> str:
        return self.step_run.step_id if self.step_run else ""

    @property
    def status_label(self) -> str:
        """A tool's call is abandoned if its service turned it away, or if its worker was lost."""
        if self.status == Call.Status.ABANDONED and self.error and self.kind != Call.Kind.MODEL:
            return "Put off"
        return self.get_status_display()

    @property
    def went_through(self) -> bool:
        return self.status == Call.Status.SUCCEEDED or self.resolution == Call.Resolution.DONE

    @property
    def is_settled(self) -> bool:
        """Whether the call has an answer that its job goes on from, and so is never made again."""
        if self.went_through or self.resolution == Call.Resolution.SKIP:
            return True
        has_failed = self.status == Call.Status.FAILED and not self.resolution
        return has_failed and self.kind in (Call.Kind.TOOL, Call.Kind.LOOK)


class Event(models.Model):
    """Append-only, and numbered from 1 within a run, without gaps."""

    # Every index is paid for at every step. `event_numbered_once` finds a run's events.
    run = models.ForeignKey(Run, models.CASCADE, related_name="events", db_index=False)
    number = models.PositiveIntegerField()
    kind = models.CharField(max_length=40)
    step_id = models.CharField(max_length=64, blank=True)
    actor = models.ForeignKey(User, models.PROTECT, null=True, related_name="+", db_index=False)
    data = ExactJSONField(default=dict)
    # Digests of the payloads that it is about, and then of itself with the event before it.
    seals = ExactJSONField(default=dict)
    digest = models.CharField(max_length=64, blank=True)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["number"]
        constraints = [models.UniqueConstraint("run", "number", name="event_numbered_once")]

    def __str__(self) -> str:
        return f"{self.number}: {self.kind}"

    def save(self, **options: Any) -> None:
        if not self._state.adding:
            raise TypeError("An event cannot be changed.")
        super().save(**options)


@prepared
def _sums_in_family(root_id: UUID) -> models.QuerySet[Call, Any]:
    calls = Call.objects.filter(run__root=root_id, kind=Call.Kind.MODEL)
    return calls.values_list("run", "role", "status").annotate(**_SUMS).order_by("role")
