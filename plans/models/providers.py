from django.db import models

from plans.models.fields import ExactJSONField


class Provider(models.Model):
    """A model server that an admin has added. The OPENAI_* variables define one more."""

    class Protocol(models.TextChoices):
        AUTOMATIC = "", "Automatic"
        RESPONSES = "responses", "Responses"
        CHAT = "chat", "Chat Completions"

    class CapField(models.TextChoices):
        AUTOMATIC = "", "Automatic"
        MAX_TOKENS = "max_tokens", "max_tokens"
        MAX_COMPLETION_TOKENS = "max_completion_tokens", "max_completion_tokens"

    name = models.CharField(max_length=80, unique=True)
    base_url = models.CharField(max_length=500)
    encrypted_key = models.TextField(blank=True)
    # The name of one in `plans/llm/profiles.py`. Blank means the one that its host has.
    profile = models.CharField(max_length=30, blank=True)
    protocol = models.CharField(max_length=20, choices=Protocol, blank=True)
    token_cap_field = models.CharField(max_length=30, choices=CapField, blank=True)
    context_tokens = models.PositiveIntegerField(null=True, blank=True)
    temperature = models.FloatField(null=True, blank=True)
    max_calls = models.PositiveIntegerField(null=True, blank=True)

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name


class ProviderGate(models.Model):
    """The row that is locked to take a turn at a model provider or another outside service."""

    # A provider's name, or the key of a tool's gate.
    provider = models.CharField(max_length=80, primary_key=True)
    # What its last Retry-After asked for.
    closed_until = models.DateTimeField(null=True)
    # Its limits, as the latest call gave them.
    at_once = models.PositiveIntegerField(null=True)
    per_minute = models.PositiveIntegerField(null=True)
    # When the latest calls began, as far back as `per_minute` needs.
    starts = ExactJSONField(default=list)
    # For each connection that is kept open between calls: its process, and when it is closed.
    idle = ExactJSONField(default=list)
    # The id of the person whose call began last. The next turn is another's.
    last_served = models.BigIntegerField(default=0)

    def __str__(self) -> str:
        return self.provider


class RoleModel(models.Model):
    """Which model plays a role."""

    class Role(models.TextChoices):
        PLANNER = "planner"
        EXECUTOR = "executor"

    role = models.CharField(max_length=20, choices=Role, primary_key=True)
    # Null means the provider that the environment defines.
    provider = models.ForeignKey(Provider, models.CASCADE, null=True, related_name="roles")
    # Blank if only the effort is chosen.
    model = models.CharField(max_length=200)
    effort = models.CharField(max_length=10, blank=True)

    def __str__(self) -> str:
        return f"{self.role}: {self.model}"
