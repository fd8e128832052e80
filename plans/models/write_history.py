"""What is remembered of writes, as digests, so that it can outlive the runs that made them.

The ids of runs, goals and playbooks here are plain values, since those rows may be gone.
"""

from django.db import models

from plans.models.accounts import User
from plans.models.trace import Call


class WriteDigest(models.Model):
    """Enough of a write to know it again, and none of its content."""

    # Null once its run is deleted. Only the digests of writes that may have happened are kept then.
    call = models.OneToOneField(Call, models.SET_NULL, null=True, related_name="digest")
    owner = models.ForeignKey(User, models.PROTECT, related_name="+")
    run_id = models.UUIDField()
    origin = models.UUIDField(db_index=True)
    goal_id = models.UUIDField(db_index=True)
    playbook_id = models.UUIDField(null=True, db_index=True)
    # Of the trigger that fired its run.
    trigger_id = models.UUIDField(null=True)
    tool = models.CharField(max_length=200)
    # Equal for two calls of the same effect, given that the files which they name are the same.
    fingerprint = models.CharField(max_length=64, db_index=True)
    # Of the contents of those files. Blank if there are none, or they are not known.
    files = models.CharField(max_length=64, blank=True)
    # Of the steps that its sub-plan works for. Blank outside a sub-plan.
    delegation = models.CharField(max_length=64, blank=True)
    step = models.CharField(max_length=64)
    item = models.CharField(max_length=64, blank=True)
    # A digest of each, with spaces between.
    recipients = models.TextField(blank=True)
    made_at = models.DateTimeField()

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return f"Digest of a call of {self.tool}"


class ItemChoice(models.Model):
    """That a person left somebody or something out of a bulk decision, or put them back in."""

    goal_id = models.UUIDField(db_index=True)
    playbook_id = models.UUIDField(null=True, db_index=True)
    # A digest of the recipient, or of the item if the tool has no recipients.
    key = models.CharField(max_length=64)
    is_left_out = models.BooleanField()

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return f"{'Left out' if self.is_left_out else 'Put back'}: {self.key}"
