import uuid

from django.db import models
from django.db.models import Q

from plans.models.accounts import User
from plans.models.fields import ExactJSONField
from plans.models.runs import Plan, Run
from plans.models.steps import StepRun, StepRunQuerySet


class Preview(models.Model):
    """A revision run without its writes. Once it is ready, nothing that it shows changes."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    run = models.ForeignKey(Run, models.CASCADE, related_name="previews")
    plan = models.ForeignKey(Plan, models.CASCADE, related_name="previews")
    # A person asked for it, so it may also fetch, and call models.
    is_full = models.BooleanField(default=False)
    # For each step, a digest of all that decides its result but for other steps. Null at first.
    bases = ExactJSONField(null=True)
    # The tools as they were when it began.
    pins = ExactJSONField(default=dict)
    # The steps that the run has done already, and that the revision would leave as they are.
    kept = ExactJSONField(default=list)
    output_bytes = models.BigIntegerField(default=0)
    answer = models.TextField(blank=True)
    # The answer leaves out what is not yet known, or rests on a sample.
    is_partial = models.BooleanField(default=False)
    created_at = models.DateTimeField(auto_now_add=True)
    finished_at = models.DateTimeField(null=True)

    class Meta:
        # `StepPreview` once had the usual name, and its indexes still do.
        db_table = "plans_planpreview"

    def __str__(self) -> str:
        return f"Preview of {self.plan}"

    def rows(self) -> StepRunQuerySet:
        """Its own steps and items, and the run's for the steps that it builds on."""
        kept = Q(current=True, step_id__in=self.kept)
        return StepRun.objects.filter(Q(preview=self) | kept, run=self.run_id)

    def shown_rows(self) -> dict[str, StepRun]:
        """By step, those that it had when it was ready. They may have moved on since."""
        ready = self.run.events.filter(kind="preview.ready").values_list("data", flat=True)
        shown: dict[str, int] = next(
            (each["steps"] for each in ready if each["preview"] == str(self.id)), {}
        )
        rows = self.run.step_runs.defer("output").in_bulk(shown.values())
        return {each: rows[shown[each]] for each in self.plan.graph if shown.get(each) in rows}


class StepPreview(models.Model):
    """What one step gave in a preview of the first release. Its run's trace holds a seal of it."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="step_previews")
    plan = models.ForeignKey(Plan, models.CASCADE, related_name="step_previews")
    step_id = models.CharField(max_length=64)
    asked_by = models.ForeignKey(User, models.PROTECT, related_name="+")
    arguments = ExactJSONField(null=True)
    error = ExactJSONField(null=True)
    created_at = models.DateTimeField(auto_now_add=True)
    output = ExactJSONField(null=True)

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return f"Preview of {self.step_id}"
