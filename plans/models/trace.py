"""The record of what happened: every call, and every event."""

from datetime import datetime
from typing import Any

from django.db import models
from django.db.models import Count, Q, Sum
from django.utils import timezone

from plans.language.values import JsonObject
from plans.models.accounts import User
from plans.models.fields import ExactJSONField
from plans.models.jobs import Job
from plans.models.runs import Run
from plans.models.steps import StepRun


class CallQuerySet(models.QuerySet["Call"]):
    def possible_writes(self) -> "CallQuerySet":
        """Writes that were made, are being made, or may have been."""
        ruled_out = Q(status=Call.Status.UNKNOWN, resolution=Call.Resolution.RETRY)
        return self.filter(is_write=True).exclude(ruled_out | Q(status=Call.Status.FAILED))

    def files_made(self) -> list[tuple[str, str]]:
        """The name and checksum of each, oldest first."""
        made = self.filter(kind=Call.Kind.TOOL, name="write_file", status=Call.Status.SUCCEEDED)
        return [(each["name"], each["sha256"]) for each in made.values_list("response", flat=True)]

    def cut_off(self, now: datetime) -> None:
        """Their worker is gone. A write that it had begun may or may not have happened."""
        started = self.filter(status=Call.Status.STARTED)
        started.filter(is_write=True).update(status=Call.Status.UNKNOWN)
        started.update(status=Call.Status.ABANDONED, finished_at=now)

    def usage_by_role(self) -> dict[str, JsonObject]:
        """Token counts are null where no server reported any."""
        rows = (
            self.filter(kind=Call.Kind.MODEL)
            .values("role")
            .annotate(
                calls=Count("id"),
                read=Sum("input_tokens"),
                written=Sum("output_tokens"),
                unknown=Count("id", filter=Q(input_tokens=None)),
            )
            .order_by("role")
        )
        return {
            row["role"]: {
                "calls": row["calls"],
                "input_tokens": row["read"],
                "output_tokens": row["written"],
                "calls_without_usage": row["unknown"],
            }
            for row in rows
        }


class Call(models.Model):
    """One call of a model or a tool. The row is committed before the call is made."""

    class Kind(models.TextChoices):
        MODEL = "model"
        TOOL = "tool"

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

    run = models.ForeignKey(Run, models.CASCADE, related_name="calls")
    job = models.ForeignKey(Job, models.CASCADE, related_name="calls")
    step_run = models.ForeignKey(StepRun, models.CASCADE, null=True, related_name="calls")
    # Its place in the job's conversation. A call that is made again has the same one.
    slot = models.PositiveIntegerField(default=0)
    kind = models.CharField(max_length=10, choices=Kind)
    # The model's or the tool's name.
    name = models.CharField(max_length=200)
    role = models.CharField(max_length=20, blank=True)
    provider = models.CharField(max_length=80, blank=True)
    is_write = models.BooleanField(default=False)
    status = models.CharField(max_length=10, choices=Status, default=Status.STARTED)
    # For a write: equal for two that would have the same effect.
    fingerprint = models.CharField(max_length=64, blank=True, db_index=True)
    # What a person said of a write whose outcome was unknown.
    resolution = models.CharField(max_length=10, choices=Resolution, blank=True)
    error = ExactJSONField(null=True)
    input_tokens = models.BigIntegerField(null=True)
    cached_tokens = models.BigIntegerField(null=True)
    output_tokens = models.BigIntegerField(null=True)
    started_at = models.DateTimeField(default=timezone.now)
    finished_at = models.DateTimeField(null=True)
    request = ExactJSONField()
    response = ExactJSONField(null=True)

    objects = CallQuerySet.as_manager()

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return f"Call of {self.name}"

    @property
    def step_id(self) -> str:
        return self.step_run.step_id if self.step_run else ""

    @property
    def went_through(self) -> bool:
        return self.status == Call.Status.SUCCEEDED or self.resolution == Call.Resolution.DONE

    @property
    def is_settled(self) -> bool:
        """It has an answer that its job goes on from, so it is never made again."""
        if self.went_through or self.resolution == Call.Resolution.SKIP:
            return True
        return (
            self.kind == Call.Kind.TOOL
            and self.status == Call.Status.FAILED
            and not self.resolution
        )


class Event(models.Model):
    """Append-only, and numbered from 1 within a run, without gaps."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="events")
    number = models.PositiveIntegerField()
    kind = models.CharField(max_length=40)
    step_id = models.CharField(max_length=64, blank=True)
    actor = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    data = ExactJSONField(default=dict)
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
