"""Taking over what a preview has worked out, into a later preview or into the run itself.

A row's `work_key` is a digest of its step's basis and of its dependencies' results. So a result
is taken only for the very same work, and a step runs again only if what it is given has changed.
"""

from collections.abc import Mapping
from datetime import timedelta
from uuid import UUID

from django.db.models import QuerySet, Sum
from django.db.models.functions import Length

from plans.config.services import known_specs
from plans.engine.context import preview_rules
from plans.engine.core import steps
from plans.engine.core.transitions import Transition
from plans.language.document import Step
from plans.language.graph import ancestors
from plans.language.toolspec import ToolSpec
from plans.models import Job, Plan, Preview, StepRun
from plans.models.prepared import prepared, reload, row_with_id, store
from plans.models.steps import StepRunQuerySet
from plans.tools.services import digest_of

Status = StepRun.Status
FRESH_FOR = timedelta(minutes=15)


def work_key(
    basis: str, plan: Plan, step: Step, rows: StepRunQuerySet, specs: Mapping[str, ToolSpec]
) -> str:
    needed = rows.filter(item_index=None, step_id__in=plan.graph[step.id]).order_by("step_id")
    given = {
        # A row of the run's own that has no digest can only be the same as itself.
        step_id: (digest or pk) if status == Status.SUCCEEDED else None
        for step_id, status, digest, pk in needed.values_list("step_id", "status", "digest", "pk")
    }
    files = []
    if any(specs[name].takes_files for name in step.tool_names if name in specs):
        # It can name a file that any step before it made, whatever the steps between gave.
        before = rows.filter(step_id__in=ancestors(plan.graph, step.id))
        files = sorted(map(list, steps.files_made_by(before.only("reused"))))
    return digest_of([basis, given, files])


def _on_offer(run_id: UUID) -> QuerySet[StepRun]:
    rows = StepRun.objects.filter(run=run_id, origin=StepRun.Origin.PREVIEW, item_index=None)
    return rows.filter(digest__gt="").exclude(work_key="").defer("output")


@prepared
def is_any_on_offer(run_id: UUID) -> QuerySet[StepRun, tuple[int]]:
    return _on_offer(run_id).values_list("pk")[:1]


@prepared
def _offered_for(run_id: UUID, step_id: str, key: str) -> QuerySet[StepRun]:
    """The latest row that did this very work, if any."""
    return _on_offer(run_id).filter(step_id=step_id, work_key=key).reverse()[:1]


def forget_old_reads(change: Transition) -> None:
    specs = known_specs()
    old = _on_offer(change.run.id).filter(started_at__lt=change.now - FRESH_FOR)
    outdated = [row.pk for row in old if preview_rules.reads_outside(row.step, specs)]
    StepRun.objects.filter(pk__in=outdated).update(work_key="")


def take_into_preview(change: Transition, preview: Preview, step_id: str, key: str) -> bool:
    """A result whose check was false comes along too, since the same work would give it again."""
    [row] = _offered_for(change.run.id, step_id, key) or [None]
    if row:
        _with_items(row).update(preview=preview, plan=preview.plan_id)
        change.record("preview.step.reused", step_id)
    return row is not None


def take_into_run(change: Transition, pending_id: int, specs: Mapping[str, ToolSpec]) -> StepRun:
    """Put a previewed result in the place of a step that has not begun. Gives the step's row.

    A result whose check was false is pending again. Its job goes through its recorded calls, which
    costs nothing, and then fails as any step does.
    """
    run, plan = change.run, change.run.plan
    assert plan
    pending = row_with_id(StepRun, pending_id)
    key = work_key(pending.basis, plan, plan.step(pending.step_id), pending.peers(), specs)
    [row] = _offered_for(run.id, pending.step_id, key) or [None]
    if row is None:
        # Without its basis, it is not looked for again.
        pending.basis, pending.work_key = "", key
        store(pending, "basis", "work_key")
        return pending
    taken = _with_items(row)
    if row.status == Status.SUCCEEDED:
        counted = taken.exclude(pk=row.pk) if row.step.for_each else taken
        size = counted.aggregate(size=Sum(Length("output"), default=0))["size"]
        change.root.run.output_bytes += size
    taken.update(preview=None, current=True, origin=StepRun.Origin.TAKEN_OVER, plan=plan)
    reload(row)
    row.attempt = pending.attempt
    store(row, "attempt")
    pending.delete()
    if row.status == Status.SUCCEEDED:
        seals = steps.seals_of([row])
        change.record("step.succeeded", row.step_id, seals, attempt=row.attempt, previewed=True)
    else:
        Job.objects.filter(step_run=row).update(kind=Job.Kind.STEP)
        steps.move(change, row, Status.PENDING)
    return row


def _with_items(row: StepRun) -> QuerySet[StepRun]:
    return StepRun.objects.filter(run=row.run_id, preview=row.preview_id, step_id=row.step_id)
