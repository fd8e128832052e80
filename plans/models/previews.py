from django.db import models

from plans.models.accounts import User
from plans.models.fields import ExactJSONField
from plans.models.runs import Plan, Run


class Preview(models.Model):
    """What a harmless step of a draft gave when a reviewer asked. No run ever uses it."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="previews")
    plan = models.ForeignKey(Plan, models.CASCADE, related_name="previews")
    step_id = models.CharField(max_length=64)
    asked_by = models.ForeignKey(User, models.PROTECT, related_name="+")
    # A digest of all that decided its result. It is stale when the plan's is another.
    basis = models.CharField(max_length=64)
    arguments = ExactJSONField(null=True)
    error = ExactJSONField(null=True)
    created_at = models.DateTimeField(auto_now_add=True)
    output = ExactJSONField(null=True)

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return f"Preview of {self.step_id}"
