from django.db import models, transaction
from django.utils import timezone

from plans.models.fields import ExactJSONField
from plans.models.runs import Run
from plans.models.steps import StepRun


class JobQuerySet(models.QuerySet["Job"]):
    def active(self) -> "JobQuerySet":
        return self.filter(state__in=(Job.State.READY, Job.State.RUNNING))

    def in_scope(self, name: str) -> "JobQuerySet":
        """The jobs that a process in that scope works on."""
        return self.filter(run__evaluation=name)

    def update_unlocked(self, **values: object) -> list[int]:
        """Update the rows that are not locked, and return their ids. Waiting could deadlock."""
        with transaction.atomic():
            free = self.select_for_update(skip_locked=True).order_by("run_after")
            job_ids = list(free.values_list("pk", flat=True))
            Job.objects.filter(pk__in=job_ids).update(**values)
        return job_ids


class Job(models.Model):
    """Work for a worker, held under a lease. Its calls are its memory across workers."""

    class Kind(models.TextChoices):
        PLAN = "plan"
        STEP = "step"
        REPLAN = "replan"
        FINALIZE = "finalize"
        PREVIEW = "preview"

    class State(models.TextChoices):
        READY = "ready"
        RUNNING = "running"
        PARKED = "parked"  # Held or waiting for a person, and holding no thread.
        DONE = "done"

    run = models.ForeignKey(Run, models.CASCADE, related_name="jobs", db_index=False)
    kind = models.CharField(max_length=10, choices=Kind)
    step_run = models.OneToOneField(StepRun, models.CASCADE, null=True, related_name="job")
    payload = ExactJSONField(default=dict)
    state = models.CharField(max_length=10, choices=State, default=State.READY)
    token = models.UUIDField(null=True)
    lease_expires_at = models.DateTimeField(null=True)
    run_after = models.DateTimeField(default=timezone.now)
    retries = models.PositiveSmallIntegerField(default=0)
    lost_workers = models.PositiveSmallIntegerField(default=0)
    # While it is parked for want of budget: the `tokens` and `nano` that its next call may take.
    awaits = ExactJSONField(null=True)
    throttled_since = models.DateTimeField(null=True)
    # While it waits for its turn at a provider: which one, and since when.
    queued_for = models.CharField(max_length=80, blank=True)
    queued_at = models.DateTimeField(null=True)

    objects = JobQuerySet.as_manager()

    class Meta:
        indexes = [
            models.Index(fields=["state", "run_after"], name="jobs_due"),
            models.Index(fields=["run", "state"], name="jobs_by_run"),
        ]

    def __str__(self) -> str:
        return f"{self.kind} job {self.pk}"

    @property
    def step_id(self) -> str:
        return self.step_run.step_id if self.step_run else ""
