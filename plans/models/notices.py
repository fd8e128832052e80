"""The outbox: what people are to be told, and how far each channel has got with it."""

from django.db import models
from django.urls import reverse

from plans.models.accounts import User
from plans.models.decisions import Decision
from plans.models.fields import ReasonField
from plans.models.runs import Run
from plans.models.triggers import Trigger


class Notice(models.Model):
    """One thing that happened, for one person. `engine/core/outbox.py` queues it."""

    class Cause(models.TextChoices):
        """The most urgent first. The labels are all that mail and chat say of a cause."""

        FAILED = "failed", "A run failed"
        FELL_SHORT = "fell_short", "A run finished, but not all of it was done"
        PAUSED = "paused", "A run was paused"
        HELD = "held", "A run is held for a decision"
        NOT_STARTED = "not_started", "A run could not start"
        MISSED = "missed", "A firing was missed"
        SUPERSEDED = "superseded", "A run that nobody had reviewed was cancelled by the next firing"
        STALE_SOURCE = "stale_source", "A source is stale or unchanged"
        TRIGGER_PAUSED = "trigger_paused", "The trigger was paused"
        LAPSING = "lapsing", "The standing approval is about to lapse"
        LAPSED = "lapsed", "The standing approval has lapsed"
        # These are not about a trigger, and go by mail alone.
        WAITING = "waiting", "A decision is waiting for you"
        REQUEST = "request", "A request to somebody outside"
        OUTSIDE_APPROVED = "outside_approved", "Somebody outside approved your request"
        OUTSIDE_REJECTED = "outside_rejected", "Somebody outside rejected your request"

    # Names the occasion, so that it is told once however many processes notice it.
    key = models.CharField(max_length=255, unique=True)
    cause = models.CharField(max_length=20, choices=Cause)
    # Whom it is for. For a request or its answer, whoever asked.
    user = models.ForeignKey(User, models.CASCADE, related_name="notices")
    trigger = models.ForeignKey(Trigger, models.CASCADE, null=True, related_name="notices")
    run = models.ForeignKey(Run, models.CASCADE, null=True, related_name="notices")
    # It is sent only while this is open.
    decision = models.ForeignKey(Decision, models.CASCADE, null=True, related_name="notices")
    # It may hold data, so only `user`'s inbox shows it.
    detail = ReasonField(blank=True)
    # The time that it is about: when a firing was due, or when an approval lapses.
    at = models.DateTimeField(null=True)
    remind_at = models.DateTimeField(null=True, db_index=True)
    dismissed_by = models.ManyToManyField(User, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True, db_index=True)

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return self.get_cause_display()

    def get_absolute_url(self) -> str:
        if self.run:
            return reverse("run", args=[self.run.root_id])
        return reverse("trigger", args=[self.trigger_id])

    @property
    def is_an_answer(self) -> bool:
        return self.cause in (self.Cause.OUTSIDE_APPROVED, self.Cause.OUTSIDE_REJECTED)


class Delivery(models.Model):
    """A notice on one channel, which is tried until it is sent or given up."""

    class Channel(models.TextChoices):
        MAIL = "mail"
        CHAT = "chat"

    class State(models.TextChoices):
        PENDING = "pending"
        SENT = "sent"
        FAILED = "failed"
        # There was no mail server, address or chat to send it to.
        NOT_SET_UP = "not_set_up"
        # It was no longer true or wanted when its turn came.
        DROPPED = "dropped"

    notice = models.ForeignKey(Notice, models.CASCADE, related_name="deliveries")
    channel = models.CharField(max_length=10, choices=Channel)
    is_reminder = models.BooleanField(default=False)
    # A channel's pending deliveries with the same batch go as one message.
    batch = models.CharField(max_length=255)
    # A message that its sender wrote out, which may hold a secret. It is erased at the end.
    encrypted_letter = models.TextField(blank=True)
    state = models.CharField(max_length=10, choices=State, default=State.PENDING)
    due_at = models.DateTimeField()
    attempts = models.PositiveIntegerField(default=0)
    # The claim of the process that is sending it. If that dies, the claim runs out.
    token = models.UUIDField(null=True)
    claimed_until = models.DateTimeField(null=True)
    # Why the last attempt did not work.
    error = ReasonField(blank=True)
    finished_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["id"]
        indexes = [models.Index(fields=["state", "channel", "due_at"], name="deliveries_due")]

    def __str__(self) -> str:
        return f"Notice {self.notice_id} by {self.channel}"
