"""What holds for the whole installation, and the record of what admins have done to it."""

from decimal import Decimal
from typing import Any

from django.conf import settings
from django.db import models

from plans.models.accounts import User
from plans.models.fields import ExactJSONField
from plans.models.prepared import prepared


class Policy(models.Model):
    """The default budgets, the admins' rules and retention. It has at most one row."""

    budget_usd = models.DecimalField(max_digits=12, decimal_places=4, default=Decimal(5))
    budget_tokens = models.PositiveBigIntegerField(default=2_000_000)
    second_person = models.BooleanField(default=False)
    forbid_looks = models.BooleanField(default=False)
    retention_days = models.PositiveIntegerField(null=True)
    # Who may be sent a link to a decision: an address or an @domain on each line.
    outside_addresses = models.TextField(blank=True)

    def __str__(self) -> str:
        return "Policy"

    @staticmethod
    def in_environment() -> dict[str, Any]:
        names = ("budget_usd", "budget_tokens", "second_person", "forbid_looks", "retention_days")
        given = {name: getattr(settings, f"PLANROOM_{name.upper()}") for name in names}
        return {name: value for name, value in given.items() if value is not None}

    @classmethod
    def in_force(cls) -> "Policy":
        """The environment wins over the settings page."""
        [policy] = _stored_policy() or [cls()]
        vars(policy).update(cls.in_environment())
        return policy


@prepared
def _stored_policy() -> models.QuerySet[Policy]:
    return Policy.objects.order_by("pk")[:1]


class ModelPrice(models.Model):
    """An admin's price for a model, in dollars a million tokens. It wins over the list price."""

    provider = models.CharField(max_length=80)
    model = models.CharField(max_length=200)
    input = models.DecimalField(max_digits=12, decimal_places=6)
    output = models.DecimalField(max_digits=12, decimal_places=6)
    cached = models.DecimalField(max_digits=12, decimal_places=6, null=True)
    cache_write = models.DecimalField(max_digits=12, decimal_places=6, null=True)

    class Meta:
        constraints = [models.UniqueConstraint("provider", "model", name="model_priced_once")]

    def __str__(self) -> str:
        return f"Price of {self.model}"


class AdminEntry(models.Model):
    """A line of the admin log, which is append-only and outlives what it is about."""

    RESTORED = "backup.restored"

    kind = models.CharField(max_length=40)
    # Null for a command, and for Planroom itself.
    actor = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    text = models.TextField()
    data = ExactJSONField(default=dict)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return self.text

    def save(self, **options: Any) -> None:
        if not self._state.adding:
            raise TypeError("An entry cannot be changed.")
        super().save(**options)

    @classmethod
    def add(cls, actor: User | None, kind: str, text: str, **data: Any) -> None:
        cls.objects.create(actor=actor, kind=kind, text=text, data=data)

    @staticmethod
    def last_restore() -> "AdminEntry | None":
        return AdminEntry.objects.filter(kind=AdminEntry.RESTORED).first()
