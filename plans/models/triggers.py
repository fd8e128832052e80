import uuid
from datetime import date
from typing import Any
from zoneinfo import ZoneInfo

from django.db import models
from django.urls import reverse
from django.utils import timezone

from plans.language import schedules
from plans.models.accounts import User
from plans.models.fields import ExactJSONField, ReasonField
from plans.models.playbooks import Playbook
from plans.models.sharing import Access


class TriggerQuerySet(models.QuerySet["Trigger"]):
    def visible_to(self, user: User, access: Access = Access.VIEW) -> "TriggerQuerySet":
        """Whoever may run a playbook may see and review its triggers. Only an owner changes one."""
        kept = self.filter(deleted_at=None)
        if user.is_auditor:
            return kept if access == Access.VIEW else kept.none()
        if access == Access.OWN:
            return kept.filter(owner=user)
        runnable = Playbook.objects.visible_to(user, Access.REVIEW)
        return kept.filter(models.Q(owner=user) | models.Q(playbook__in=runnable))

    def active(self) -> "TriggerQuerySet":
        return self.filter(deleted_at=None, paused=False)


class Trigger(models.Model):
    """What starts the latest version of a playbook with nobody there. Its runs are its owner's."""

    class Kind(models.TextChoices):
        SCHEDULE = "schedule"
        WEBHOOK = "webhook"
        FOLDER = "folder"

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    playbook = models.ForeignKey(Playbook, models.PROTECT, related_name="triggers")
    owner = models.ForeignKey(User, models.PROTECT, related_name="triggers")
    kind = models.CharField(max_length=10, choices=Kind)
    cron = models.CharField(max_length=200, blank=True)
    # Of its schedule, and of the day that is `today` in its runs.
    time_zone = models.CharField(max_length=64)
    # Values, or templates over `today`.
    inputs = ExactJSONField(default=dict)
    # Where each table's file comes from. See `plans/actions/firing/sources.py`.
    sources = ExactJSONField(default=dict)
    # Of a webhook's secret, which is itself stored nowhere.
    secret_digest = models.CharField(max_length=64, blank=True, db_index=True)
    # For each watched folder, the files that are not new: their names, with size and time.
    seen_files = ExactJSONField(default=dict)
    paused = models.BooleanField(default=False)
    # Why Planroom paused it. Blank if its owner did.
    pause_reason = ReasonField(blank=True)
    # A schedule's earliest time that has no firing yet. Null while it is paused.
    next_due_at = models.DateTimeField(null=True, db_index=True)
    # Grows with each edit of what it runs or when, and not with a pause.
    revision = models.PositiveIntegerField(default=1)
    # The number of the playbook's version that its inputs and sources were last found to fit.
    checked_version = models.PositiveIntegerField(default=0)
    created_at = models.DateTimeField(auto_now_add=True)
    # Its runs still say which trigger started them.
    deleted_at = models.DateTimeField(null=True)

    objects = TriggerQuerySet.as_manager()

    # A webhook's address. Only the object that has just been given its secret knows it.
    url = ""

    class Meta:
        ordering = ["created_at"]

    def __str__(self) -> str:
        return f"The {self.kind} trigger of {self.playbook}"

    def get_absolute_url(self) -> str:
        return reverse("trigger", args=[self.id])

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.time_zone)

    def in_words(self) -> str:
        if self.kind == Trigger.Kind.SCHEDULE:
            return schedules.in_words(self.cron, self.time_zone)
        if self.kind == Trigger.Kind.WEBHOOK:
            return "When its webhook is called"
        return "When a new file arrives"

    def today(self) -> date:
        return timezone.localdate(timezone=self.zone)


class FiringQuerySet(models.QuerySet["Firing"]):
    def queued(self) -> "FiringQuerySet":
        return self.filter(state=Firing.State.QUEUED)

    def edge_of_each(self, pick: type[models.Min | models.Max]) -> "models.QuerySet[Firing, Any]":
        """The id of each trigger's first or last among these."""
        return self.order_by().values("trigger").annotate(edge=pick("pk")).values("edge")


class Firing(models.Model):
    """One occasion for a trigger to start a run. Its key lets any number of processes record it."""

    class State(models.TextChoices):
        QUEUED = "queued"
        STARTED = "started"
        MISSED = "missed"
        FAILED = "failed", "Could not start"

    trigger = models.ForeignKey(Trigger, models.CASCADE, related_name="firings")
    # Its due time, or a digest of the webhook's `Idempotency-Key` or of the new file.
    key = models.CharField(max_length=100)
    due_at = models.DateTimeField()
    # Once it has started, the revision that its run was made from.
    trigger_revision = models.PositiveIntegerField()
    # Its owner asked for it, so it starts even while the trigger is paused.
    by_hand = models.BooleanField(default=False)
    state = models.CharField(max_length=10, choices=State, default=State.QUEUED)
    # Why it waits, was missed or could not start.
    reason = ReasonField(blank=True)
    # The id that its run has or will have, which a webhook's caller is given at once.
    reserved_run_id = models.UUIDField(default=uuid.uuid4, unique=True)
    run = models.OneToOneField("Run", models.SET_NULL, null=True, related_name="firing")
    # What a person should see before the run goes ahead, each a `code` and a `message`.
    # The codes are `stale_source`, `unchanged_source`, `file_warning` and `restored`.
    doubts = ExactJSONField(default=list)
    # The values that a webhook brought. They are dropped once it is no longer queued.
    inputs = ExactJSONField(default=dict)
    # By table, the `upload`, `name` and `sha256` of each file: first those that it brought,
    # and once it has started, all of them.
    files = ExactJSONField(default=dict)
    # No process takes it up before then: another is starting it, or it is to be tried again.
    not_before = models.DateTimeField(null=True)
    # How often starting it has met a fault that may pass.
    faults = models.PositiveSmallIntegerField(default=0)
    created_at = models.DateTimeField(auto_now_add=True)

    objects = FiringQuerySet.as_manager()

    class Meta:
        ordering = ["-id"]
        constraints = [models.UniqueConstraint("trigger", "key", name="fired_once")]
        indexes = [models.Index(fields=["state", "trigger"], name="firings_by_state")]

    def __str__(self) -> str:
        return f"Firing {self.key}"
