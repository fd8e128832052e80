import uuid

from django.db import models
from django.db.models import Q

from plans.models.accounts import User
from plans.models.fields import ExactJSONField, ReasonField
from plans.models.playbooks import PlaybookVersion
from plans.models.runs import Run
from plans.models.triggers import Trigger


class StandingApprovalQuerySet(models.QuerySet["StandingApproval"]):
    def not_ended(self) -> "StandingApprovalQuerySet":
        """One of these may have lapsed a moment ago. `engine.writes.lapses` can tell."""
        return self.filter(ended_at=None)


class StandingApproval(models.Model):
    """A person's decision on one playbook version, for one trigger. It can end, but not change."""

    class Ending(models.TextChoices):
        WITHDRAWN = "withdrawn"
        REPLACED = "replaced"
        LAPSED = "lapsed"

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    trigger = models.ForeignKey(Trigger, models.CASCADE, related_name="standing_approvals")
    giver = models.ForeignKey(User, models.PROTECT, related_name="+")
    given_via = models.CharField(max_length=10)
    created_at = models.DateTimeField(auto_now_add=True)

    # Its bounds: see `engine.writes.bounds`.
    max_writes = models.PositiveIntegerField()
    until = models.DateField()
    recipients = ExactJSONField(default=list)
    tools = ExactJSONField(default=list)
    budget_nano = models.BigIntegerField(null=True)

    # What it was given for. It lapses when any of these is no longer so.
    version = models.ForeignKey(PlaybookVersion, models.PROTECT, related_name="+")
    trigger_revision = models.PositiveIntegerField()
    pins = ExactJSONField(default=dict)
    # Those of the facts that the playbook lists which still had that wording.
    facts = ExactJSONField(default=list)
    # Whether the second-person rule would have let its giver give it, had that been on.
    is_second_person = models.BooleanField()

    ended_at = models.DateTimeField(null=True)
    ending = models.CharField(max_length=10, choices=Ending, blank=True)
    # A sentence on why it ended.
    end_reason = ReasonField(blank=True)
    # Its trigger's owner has been told that it is about to lapse.
    has_warned = models.BooleanField(default=False)

    objects = StandingApprovalQuerySet.as_manager()

    # Only on rows from `lapses.with_grounds`.
    has_later_version: bool
    is_shared_with_giver: bool

    class Meta:
        ordering = ["created_at"]
        constraints = [
            models.UniqueConstraint(
                "trigger", condition=Q(ended_at=None), name="one_standing_approval"
            )
        ]

    def __str__(self) -> str:
        return f"the standing approval of {self.giver.username}"


class Rehearsal(models.Model):
    """A run that shows what a firing would do now. It is in no list, and cannot be approved."""

    # It belongs to whoever asked to see it.
    run = models.OneToOneField(Run, models.CASCADE, related_name="rehearsal")
    trigger = models.ForeignKey(Trigger, models.CASCADE, related_name="rehearsals")
    # A digest of what an approval would have been given for when it was made.
    terms = models.CharField(max_length=64)
    # As a firing's.
    doubts = ExactJSONField(default=list)

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return f"Rehearsal of {self.trigger_id}"
