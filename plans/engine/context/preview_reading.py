"""What a preview shows: its results, the writes that it worked out, and what is not yet known."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal
from uuid import UUID

from django.db.models import QuerySet

from plans.config.services import known_specs
from plans.engine.context import preview_rules
from plans.engine.context.preview_rules import WOULD_WRITE
from plans.engine.context.run import RunContext
from plans.engine.context.step_bases import bases_of
from plans.language.document import Step
from plans.language.graph import with_dependents
from plans.models import Plan, Preview, Run, StepRun
from plans.models.decision_kinds import BulkItem
from plans.models.prepared import prepared


@dataclass(frozen=True)
class PreviewedWrite:
    # It names the write within its preview.
    key: str
    step: str
    tool: str
    call: BulkItem


@dataclass
class Reading:
    preview: Preview
    context: RunContext

    @classmethod
    def of(cls, run: Run, context: RunContext | None = None) -> "Reading | None":
        """Of the revision under review. A draft that is still being tried is not shown."""
        is_shown = run.preview and run.latest_plan and run.preview.plan_id == run.latest_plan.pk
        return cls(run.preview, context or RunContext(run)) if run.preview and is_shown else None

    @cached_property
    def stale_steps(self) -> set[str]:
        """Those whose own files, tools or constants have changed since it began."""
        before = self.preview.bases
        now = bases_of(self.preview.plan, self.context) if before else {}
        return {step_id for step_id, basis in now.items() if before.get(step_id) != basis}

    @property
    def status(self) -> Literal["running", "ready", "stale"]:
        if self.stale_steps:
            return "stale"
        return "ready" if self.preview.finished_at else "running"

    @cached_property
    def rows(self) -> dict[str, StepRun]:
        """By step, in the plan's order. A step that it has not reached yet has none."""
        found = {row.step_id: row for row in _step_rows(self.preview.id)}
        return {step_id: found[step_id] for step_id in self.preview.plan.graph if step_id in found}

    def results(self) -> list[StepRun]:
        """The steps that it ran, or found that their condition is false."""
        ended = (StepRun.Status.SUCCEEDED, StepRun.Status.FAILED, StepRun.Status.SKIPPED)
        return [row for row in self.rows.values() if row.status in ended]

    @cached_property
    def writes(self) -> list[PreviewedWrite]:
        return writes_among(self.rows, self.preview.plan)

    def steps_with_known_writes(self) -> dict[str, StepRun]:
        """Each step that writes, if all of its calls are listed. A false condition gives none."""
        return {
            step.id: row
            for step in self._steps_left()
            if preview_rules.writes(step, known_specs()) and (row := self.rows.get(step.id))
            if _is_told(row)
        }

    def unknown(self) -> list[Step]:
        """The steps whose result or writes only the run itself can tell."""
        told = {step_id for step_id, row in self.rows.items() if _is_told(row)}
        return [step for step in self._steps_left() if step.id not in told]

    @cached_property
    def outdated(self) -> set[str]:
        """The stale steps, and all that follow from them."""
        if not self.stale_steps:
            return set()
        return with_dependents(self.preview.plan.graph, self.stale_steps)

    def settled(self) -> set[str]:
        """The steps that approval would not run, as it has their results or they are skipped."""
        whole = (step_id for step_id, row in self.rows.items() if _is_whole(row))
        return {step_id for step_id in whole if step_id not in self.outdated}

    def _steps_left(self) -> list[Step]:
        return [step for step in self.preview.plan.parsed.steps if step.id not in self.preview.kept]


@prepared
def _step_rows(preview_id: UUID) -> QuerySet[StepRun]:
    return StepRun.objects.filter(preview=preview_id, item_index=None).defer("output")


def writes_among(rows: dict[str, StepRun], plan: Plan) -> list[PreviewedWrite]:
    found, fingerprints = [], set()
    for step_id, row in rows.items():
        if not _would_write(row):
            continue
        step = plan.step(step_id)
        for call in map(BulkItem.model_validate, row.output["writes"]):
            call.duplicate = bool(call.fingerprint) and call.fingerprint in fingerprints
            fingerprints.add(call.fingerprint)
            key = f"{step_id}:{call.index}" if step.for_each else step_id
            found.append(PreviewedWrite(key, step_id, step.tool, call))
    return found


def _is_told(row: StepRun) -> bool:
    return _is_whole(row) or _would_write(row)


def _is_whole(row: StepRun) -> bool:
    return row.is_known and not row.is_sample


def _would_write(row: StepRun) -> bool:
    return bool(row.error) and row.error["code"] == WOULD_WRITE
