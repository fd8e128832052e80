import uuid
from functools import cached_property
from typing import TypeVar

from django.db import models

from plans.models.accounts import User
from plans.models.decision_kinds import Kind, Shown, parse
from plans.models.fields import ExactJSONField
from plans.models.jobs import Job
from plans.models.prepared import prepared
from plans.models.runs import Plan, Run

ShownT = TypeVar("ShownT", bound=Shown)


class DecisionQuerySet(models.QuerySet["Decision"]):
    def open(self) -> "DecisionQuerySet":
        return self.filter(status=Decision.Status.OPEN)

    def under(self, run: Run) -> "DecisionQuerySet":
        """A sub-plan's decisions show on the runs above it."""
        return self.filter(run__in=run.subtree())

    def reviews(self) -> "DecisionQuerySet":
        return self.open().filter(kind__in=(Decision.Kind.PLAN, Decision.Kind.REPLAN))


class Decision(models.Model):
    """The one way in which a run waits for a person. It is answered at most once."""

    Kind = Kind

    class Status(models.TextChoices):
        OPEN = "open"
        ANSWERED = "answered"
        WITHDRAWN = "withdrawn"

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    run = models.ForeignKey(Run, models.CASCADE, related_name="decisions")
    kind = models.CharField(max_length=10)
    # Null for a budget that runs out before there is a plan.
    plan = models.ForeignKey(Plan, models.CASCADE, null=True, related_name="decisions")
    job = models.ForeignKey(Job, models.CASCADE, null=True, related_name="decisions")
    # Which of the job's calls it is about.
    slot = models.PositiveIntegerField(null=True)
    # Exactly what the person is asked about, as it is sealed. Read it through `content`.
    shown = ExactJSONField(default=dict)
    status = models.CharField(max_length=10, choices=Status, default=Status.OPEN)
    action = models.CharField(max_length=10, blank=True)
    answer = ExactJSONField(default=dict)
    answered_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    answered_via = models.CharField(max_length=10, blank=True)
    created_at = models.DateTimeField(auto_now_add=True)
    closed_at = models.DateTimeField(null=True)

    objects = DecisionQuerySet.as_manager()

    class Meta:
        ordering = ["created_at"]
        indexes = [
            models.Index(fields=["status"], name="decisions_by_status"),
            models.Index(fields=["run", "status"], name="decisions_by_run"),
        ]

    def __str__(self) -> str:
        return f"{self.kind} decision {self.id}"

    @cached_property
    def content(self) -> Shown:
        return parse(self.kind, self.shown)

    def content_as(self, model: type[ShownT]) -> ShownT:
        assert isinstance(self.content, model)
        return self.content

    @property
    def answerer(self) -> str:
        """What follows "by": a username, or "a link sent to ADDRESS". Blank until answered."""
        if self.answered_via == "link":
            return str(self.answer["by"])
        name = self.answered_by.username if self.answered_by else ""
        return f"the standing approval of {name}" if self.answered_via == "standing" else name

    @property
    def reviewed_plan(self) -> Plan:
        assert self.plan
        return self.plan


def open_decisions_under(run: Run) -> list[Decision]:
    """Those of the run and its sub-plans, oldest first."""
    asking = {run_id for (run_id,) in _runs_that_ask(run.root_id)}.intersection(run.subtree())
    found = [decision for run_id in asking for decision in open_decisions_of(run_id)]
    for each in found:
        if each.run_id == run.id:
            each.run = run
    return sorted(found, key=lambda each: each.created_at)


@prepared
def _runs_that_ask(root_id: uuid.UUID) -> models.QuerySet[Run, tuple[uuid.UUID]]:
    asked = Decision.objects.filter(run=models.OuterRef("pk")).open()
    return Run.objects.family(root_id).filter(models.Exists(asked)).values_list("pk")


@prepared
def open_decisions_of(run_id: uuid.UUID) -> DecisionQuerySet:
    return Decision.objects.filter(run=run_id).open()
