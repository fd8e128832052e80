import uuid
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Any

from django.conf import settings
from django.db import models
from django.urls import reverse

from plans.language.document import Document, Step, read_document, read_step
from plans.language.facts import KnownFact, in_force, listed_in
from plans.language.graph import ancestors
from plans.language.problems import Problem, errors
from plans.language.stale_text import StaleText
from plans.language.values import JsonObject
from plans.models import scope
from plans.models.accounts import User
from plans.models.fields import ExactJSONField
from plans.models.files import Upload
from plans.models.sharing import Access, reach


class Goal(models.Model):
    """What a person wants. Until it has a run, it is a draft."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    owner = models.ForeignKey(User, models.PROTECT, related_name="goals")
    text = models.TextField(blank=True)
    files = models.ManyToManyField(Upload, related_name="goals")
    # Null means every tool that is set up.
    tools = ExactJSONField(null=True)
    strategy = models.CharField(max_length=10, default="plan")
    # Whether a planner may look at the data, and whether one has. A run's sub-plans, forks and
    # follow-ups have its goal, so both hold for them too.
    look = models.BooleanField(default=True)
    has_looked = models.BooleanField(default=False)
    # Null means the default. Money is in billionths of a dollar.
    budget_nano = models.BigIntegerField(null=True)
    budget_tokens = models.BigIntegerField(null=True)
    # Names the draft's last save, so that a tab that has not seen it does not write over it.
    version = models.CharField(max_length=32, blank=True)
    # The `restored_at` of a run that was deleted with its writes still in doubt.
    restored_at = models.DateTimeField(null=True)
    created_at = models.DateTimeField(auto_now_add=True)
    updated_at = models.DateTimeField(auto_now=True)

    def __str__(self) -> str:
        return self.text[:80]


class RunQuerySet(models.QuerySet["Run"]):
    def visible_to(self, user: User, access: Access = Access.VIEW) -> "RunQuerySet":
        return self.filter(reach(user, access, "run", key="root"))

    def includes(self, field: str) -> models.Exists:
        """As `field__in=self`, but asked of each row, so that these runs are never all listed."""
        return models.Exists(self.filter(pk=models.OuterRef(field)))

    def family(self, root_id: uuid.UUID) -> "RunQuerySet":
        """Ask each for its jobs or decisions with `Exists`. In a join, SQLite would begin with
        those of every run that are in the state asked for."""
        return self.filter(root=root_id).order_by()

    def roots(self) -> "RunQuerySet":
        return self.filter(parent=None)

    def listed(self) -> "RunQuerySet":
        """The runs that people see in lists and inboxes, and that any worker may take over."""
        # With `rehearsal=None`, PostgreSQL expects few runs to pass, and uses no ordered index.
        return self.filter(evaluation=scope.PEOPLE, rehearsal__run=None)

    def unfinished(self) -> "RunQuerySet":
        return self.filter(finished_at=None)


class Run(models.Model):
    class Status(models.TextChoices):
        PLANNING = "planning"
        REVIEW = "review", "Waiting for your review"
        RUNNING = "running"
        WAITING = "waiting", "Waiting for you"
        PAUSED = "paused"
        SUCCEEDED = "succeeded"
        FAILED = "failed"
        CANCELLED = "cancelled"

    class Strategy(models.TextChoices):
        PLAN = "plan"
        REACT = "react"

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    goal = models.ForeignKey(Goal, models.PROTECT, related_name="runs")
    owner = models.ForeignKey(User, models.PROTECT, related_name="runs")
    # The run whose lock and limits this one shares. A top-level run is its own root.
    root = models.ForeignKey("self", models.CASCADE, related_name="family")
    # For a sub-plan: the run and the step that it works for.
    parent = models.ForeignKey(
        "self", models.CASCADE, null=True, related_name="children", db_index=False
    )
    parent_step = models.OneToOneField("StepRun", models.CASCADE, null=True, related_name="child")
    # Spares the many runs without any a query at each transition.
    has_children = models.BooleanField(default=False)
    forked_from = models.ForeignKey("self", models.SET_NULL, null=True, related_name="forks")
    # The same for all runs that are tied by forks, whichever of them are deleted.
    origin = models.UUIDField(default=uuid.uuid4, db_index=True)
    follows = models.ForeignKey("self", models.SET_NULL, null=True, related_name="follow_ups")
    playbook_version = models.ForeignKey(
        "PlaybookVersion", models.PROTECT, null=True, related_name="runs"
    )
    # On a root whose plan it approved. Its bounds then hold for the whole family, to the end.
    standing = models.ForeignKey("StandingApproval", models.PROTECT, null=True, related_name="runs")
    # Off in a fixed workflow, which calls no planner.
    replanning = models.BooleanField(default=True)
    # What the planner is told of the run that this one follows or is part of, and its results.
    background = models.TextField(blank=True)
    earlier_tables = ExactJSONField(default=list)
    # Its copy of the team's facts and its owner's: see `known_facts`.
    facts = ExactJSONField(default=list)
    # Names the evaluation that it is part of, whose process alone works on it.
    evaluation = models.CharField(max_length=64, blank=True)
    # Of the page's request that made it, by which a second click finds it.
    request_digest = models.CharField(max_length=64, blank=True)
    goal_text = models.TextField()
    strategy = models.CharField(max_length=10, choices=Strategy, default=Strategy.PLAN)
    tools = ExactJSONField(default=list)
    # The values that its first plan is given, and once it has ended, those that it ended with.
    # In between they are in the plan: see `input_values`.
    inputs = ExactJSONField(default=dict)
    # The values of `me` and `today`, fixed at approval.
    constants = ExactJSONField(default=dict)
    # A digest of each tool's schema and class, as they were at the last approval.
    pins = ExactJSONField(default=dict)

    status = models.CharField(max_length=10, choices=Status, default=Status.PLANNING)
    # The approved revision, or the draft while there is none.
    plan = models.ForeignKey("Plan", models.SET_NULL, null=True, related_name="+")
    # A revision offered in place of the approved one.
    proposal = models.ForeignKey("Plan", models.SET_NULL, null=True, related_name="+")
    # Of the revision under review, or of a model's draft that is being tried.
    preview = models.ForeignKey("Preview", models.SET_NULL, null=True, related_name="+")
    # Either of these holds the run: nothing new starts.
    paused = models.BooleanField(default=False)
    replan = models.ForeignKey("Replan", models.SET_NULL, null=True, related_name="+")
    # Set on a root that was unfinished in a backup: any write left may have been made since.
    restored_at = models.DateTimeField(null=True)
    answer = models.TextField(blank=True)
    # It succeeded, but something was refused, skipped, in doubt or left undone.
    fell_short = models.BooleanField(default=False)
    # Those in the answer that a model wrote, and that appear in no result.
    unchecked_figures = ExactJSONField(default=list)
    unchecked_links = ExactJSONField(default=list)
    # False for an answer of the first release, whose data went into its Markdown as it was.
    answer_is_escaped = models.BooleanField(default=False)
    error = ExactJSONField(null=True)

    # Only a root's count. Null means no limit.
    budget_nano = models.BigIntegerField(null=True)
    budget_tokens = models.BigIntegerField(null=True)
    # A `budget` decision may be open. Saves a query at every other run's transitions.
    is_over_budget = models.BooleanField(default=False)
    # The `tokens` and `nano` that the whole run was expected to take, at its last approval.
    estimate = ExactJSONField(null=True)

    # The digest of its last event, which depends on all those before.
    head = models.CharField(max_length=64, blank=True)
    event_count = models.PositiveIntegerField(default=0)
    output_bytes = models.BigIntegerField(default=0)
    created_at = models.DateTimeField(auto_now_add=True)
    started_at = models.DateTimeField(null=True)
    finished_at = models.DateTimeField(null=True)

    objects = RunQuerySet.as_manager()

    class Meta:
        ordering = ["-created_at"]
        indexes = [
            # A page of the history is the start of one of these.
            *(
                models.Index(
                    fields=[*by, "-created_at"], name=name, condition=models.Q(parent=None)
                )
                for name, by in {
                    "runs_by_time": [],
                    "runs_by_status": ["status"],
                    "runs_by_owner": ["owner"],
                    "runs_by_owner_and_status": ["owner", "status"],
                }.items()
            ),
            # Without the roots, or SQLite would take it for a quick way to a few of those.
            models.Index(
                fields=["parent"], name="runs_by_parent", condition=models.Q(parent__isnull=False)
            ),
            models.Index(fields=["paused"], name="runs_paused", condition=models.Q(paused=True)),
            models.Index(fields=["owner", "finished_at"], name="runs_unfinished"),
        ]

    def __str__(self) -> str:
        return self.goal_text[:80]

    def get_absolute_url(self) -> str:
        return reverse("run", args=[self.id])

    @property
    def thread_url(self) -> str:
        return reverse("thread", args=[self.id])

    @property
    def folder(self) -> Path:
        """Where the files that it makes are kept, each under its checksum."""
        return Path(settings.PLANROOM_DATA_DIR, "runs", self.id.hex)

    @property
    def earlier_database(self) -> Path:
        """A sub-plan's copy of the results before it."""
        return self.folder / "earlier.duckdb"

    @property
    def thread_folder(self) -> Path:
        """Where the turns of its thread, which all have one goal, keep results for later ones."""
        return Path(settings.PLANROOM_DATA_DIR, "threads", self.goal_id.hex)

    def database_of(self, earlier_table: JsonObject) -> Path:
        file = earlier_table.get("file")
        return self.thread_folder / file if file else self.earlier_database

    @property
    def is_follow_up(self) -> bool:
        """It still is once the run that it `follows` has been deleted."""
        return bool(self.background) and not self.parent_id

    @property
    def is_discarded(self) -> bool:
        """A follow-up that was ended before any of it was approved."""
        return self.is_follow_up and self.status == self.Status.CANCELLED and not self.started_at

    def earlier_turns(self) -> list["Run"]:
        """The runs that it follows up on, oldest first, back to any that has been deleted."""
        turns = [self]
        while before := turns[0].follows:
            turns.insert(0, before)
        return turns[:-1]

    @property
    def status_label(self) -> str:
        return "Finished, not all done" if self.fell_short else self.get_status_display()

    @property
    def shown_status(self) -> str:
        """What its tag takes its colour from."""
        return "warning" if self.fell_short else self.status

    @property
    def has_ended(self) -> bool:
        return self.finished_at is not None

    @property
    def latest_plan(self) -> "Plan | None":
        """The revision that an edit starts from."""
        return self.proposal or self.plan

    def input_values(self) -> JsonObject:
        return self.plan.input_values() if self.plan else self.inputs

    @property
    def follows_facts(self) -> bool:
        """Whether its facts are still read afresh. A task or a larger plan gives its own."""
        return not (self.started_at or self.has_ended or self.evaluation or self.parent_id)

    def known_facts(self) -> list[KnownFact]:
        return [KnownFact.model_validate(each) for each in self.facts]

    def set_facts(self, facts: Iterable[KnownFact | str]) -> None:
        known = (KnownFact(text=each) if isinstance(each, str) else each for each in facts)
        self.facts = [each.model_dump(exclude_defaults=True) for each in known]

    def facts_under(self, plan: "Plan | None") -> list[str]:
        """What the models that carry `plan` out are told."""
        return in_force(self.known_facts(), listed_in(plan.document) if plan else [])

    def approved_goal(self) -> str:
        """The goal as it stood at the last approval of a plan."""
        approval = self.events.filter(kind="plan.adopted").last()
        since = approval.number if approval else self.event_count
        changed = self.events.filter(kind="run.goal_changed", number__gt=since).first()
        return changed.data["before"] if changed else self.goal_text

    def is_editable(self) -> bool:
        if self.has_ended:
            return False
        return bool(self.paused and self.started_at) or self.decisions.reviews().exists()

    def subtree(self) -> list[uuid.UUID]:
        """Its own id, and those of its sub-plans at any depth."""
        found = [self.id]
        if self.has_children:
            family = Run.objects.filter(root=self.root_id).order_by("created_at")
            for run_id, parent_id in family.values_list("id", "parent"):
                if parent_id in found:
                    found.append(run_id)
        return found

    def progress(self) -> int:
        """A count that grows with every change to the run or its sub-plans."""
        if not self.has_children:
            return self.event_count
        below = Run.objects.filter(pk__in=self.subtree()[1:]).values_list("event_count", flat=True)
        return self.event_count + sum(below)

    def ancestors(self) -> list["Run"]:
        """The runs above this one, from the root down."""
        return [*self.parent.ancestors(), self.parent] if self.parent else []

    def lineage(self) -> list[uuid.UUID]:
        """Its own id first, then those of every run that it is tied to by forks."""
        others = Run.objects.filter(origin=self.origin).exclude(pk=self.id)
        return [self.id, *others.values_list("id", flat=True)]

    def removed_uploads(self) -> list[Upload]:
        removed = self.attachments.exclude(removed_at=None).select_related("upload")
        return [each.upload for each in removed]

    def uploads(self) -> list[Upload]:
        """Every file that its trace has sealed, those taken off it included."""
        return [each.upload for each in self.attachments.select_related("upload")]


class Plan(models.Model):
    """One revision of a run's plan. Its document never changes; an edit makes the next one."""

    class Source(models.TextChoices):
        PERSON = "person"
        PLANNER = "planner"
        REPLANNER = "replanner"

    run = models.ForeignKey(Run, models.CASCADE, related_name="revisions")
    revision = models.PositiveIntegerField()
    parent = models.ForeignKey("self", models.CASCADE, null=True, related_name="+")
    source = models.CharField(max_length=10, choices=Source)
    author = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    reason = models.TextField(blank=True)
    # The failures and comments that the replanner was answering.
    causes = ExactJSONField(default=list)
    document = ExactJSONField()
    # The document's `inputs` as they were sealed, if an upgrade has since written the run's own
    # values into them.
    sealed_inputs = ExactJSONField(null=True)
    # What validation last made of the document. Tools and models come and go, so it is redone.
    graph = ExactJSONField(default=dict)
    problems = ExactJSONField(default=list)
    # The texts that still spell a value which an earlier revision had.
    stale_text = ExactJSONField(default=list)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["revision"]
        constraints = [models.UniqueConstraint("run", "revision", name="revision_numbered_once")]

    def __str__(self) -> str:
        return f"Revision {self.revision}"

    def save(self, **options: Any) -> None:
        changed = set(options.get("update_fields") or ["document"])
        if not self._state.adding and not changed <= {"graph", "problems"}:
            raise TypeError("A plan revision cannot be changed. Add a new one.")
        super().save(**options)

    @cached_property
    def parsed(self) -> Document:
        # A few steps past the limit stay visible, so that they can be removed.
        return read_document(self.document, settings.PLANROOM_MAX_STEPS + 20)[0]

    def step(self, step_id: str) -> Step:
        """One step, without the cost of reading the others, which in a draft may be anything."""
        if "parsed" in vars(self) and not self._steps_read:
            # The first of an id wins, as it does below.
            self._steps_read.update((step.id, step) for step in reversed(self.parsed.steps))
        if step_id not in self._steps_read:
            self._steps_read[step_id] = self._read_step(step_id)
        return self._steps_read[step_id]

    @cached_property
    def _steps_read(self) -> dict[str, Step]:
        return {}

    def _read_step(self, step_id: str) -> Step:
        written = (raw for raw in self.document["steps"] if isinstance(raw, dict))
        step = read_step(next(raw for raw in written if raw.get("id") == step_id))[0]
        if not self.document.get("inputs"):
            return step
        return step.filled_in(self.input_values())

    def input_values(self) -> JsonObject:
        return self._heading.input_values()

    @cached_property
    def _heading(self) -> Document:
        """The document without its steps."""
        return read_document(self.document, max_steps=0)[0]

    def stale_texts(self) -> list[StaleText]:
        return [StaleText.model_validate(each) for each in self.stale_text]

    def stale_texts_behind(self, step_id: str) -> list[StaleText]:
        """Those that a call of the step can hold: its own, and those of the steps before it."""
        if not self.stale_text:
            return []
        reach = {step_id, *ancestors(self.graph, step_id)}
        return [
            each
            for each in self.stale_texts()
            if any(place.is_acted_on and place.step in reach for place in each.places)
        ]

    @property
    def sealed_document(self) -> JsonObject:
        if self.sealed_inputs is None:
            return self.document
        return {**self.document, "inputs": self.sealed_inputs}

    def all_problems(self) -> list[Problem]:
        return [Problem(**each) for each in self.problems]

    def errors(self) -> list[Problem]:
        return errors(self.all_problems())
