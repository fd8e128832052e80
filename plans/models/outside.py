import uuid

from django.db import models
from django.utils import timezone

from plans.models.accounts import User
from plans.models.decisions import Decision


class OutsideRequestQuerySet(models.QuerySet["OutsideRequest"]):
    def unended(self) -> "OutsideRequestQuerySet":
        """Those that may still work. `actions/outside/states.py` has the last word."""
        return self.filter(
            ended_as="", expires_at__gt=timezone.now(), decision__status=Decision.Status.OPEN
        )


class OutsideRequest(models.Model):
    """A link, mailed to somebody with no account, that answers one decision once."""

    class State(models.TextChoices):
        PENDING = "pending", "Waiting"
        ANSWERED = "answered", "Answered"
        WITHDRAWN = "withdrawn", "Withdrawn"
        REVOKED = "revoked", "No longer allowed"
        CLOSED = "closed", "No longer needed"
        EXPIRED = "expired", "Expired"
        OUTDATED = "outdated", "Out of date"

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    decision = models.ForeignKey(Decision, models.CASCADE, related_name="requests")
    asked_by = models.ForeignKey(User, models.PROTECT, related_name="+")
    email = models.EmailField()
    # Of the link's token.
    digest = models.CharField(max_length=64, unique=True)
    # Of all that the link's page was made from when it was sent.
    subject_digest = models.CharField(max_length=64)
    # Answered, withdrawn or revoked. The other states follow from the decision and the time.
    ended_as = models.CharField(max_length=10, choices=State, blank=True)
    created_at = models.DateTimeField(auto_now_add=True)
    expires_at = models.DateTimeField()

    objects = OutsideRequestQuerySet.as_manager()

    class Meta:
        ordering = ["created_at"]

    def __str__(self) -> str:
        return f"a link sent to {self.email}"
