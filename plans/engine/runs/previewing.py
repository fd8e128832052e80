"""Moving a preview along: its start, which of its steps run next, and its end.

Its steps are rows and jobs like the run's own, so every kind of step, the budget and recovery work
as they do there. The rows are not `current`, which keeps them out of the run's own scheduling.
"""

from collections.abc import Mapping
from uuid import UUID

from django.conf import settings
from django.db.models import QuerySet

from plans.config.services import known_specs
from plans.engine.context import preview_rules
from plans.engine.context.preview_rules import NOT_PREVIEWED
from plans.engine.core import steps
from plans.engine.core.steps import NOT_TAKEN
from plans.engine.core.transitions import Transition
from plans.engine.runs import previewed_results
from plans.errors import Fault
from plans.language.document import Step
from plans.language.toolspec import ToolSpec
from plans.models import Decision, Job, Plan, Preview, StepRun
from plans.models.prepared import prepared

Status = StepRun.Status
_DRAFTING = (Job.Kind.PLAN, Job.Kind.REPLAN)


def start(change: Transition, plan: Plan, is_full: bool = False) -> Preview:
    """A job does the rest, so that opening a review stays quick."""
    stop(change)
    run = change.run
    run.preview = Preview.objects.create(run=run, plan=plan, is_full=is_full)
    change.record(
        "preview.started", preview=str(run.preview.id), revision=plan.revision, full=is_full
    )
    if is_full:
        previewed_results.forget_old_reads(change)
    change.enqueue(Job(run=run, kind=Job.Kind.PREVIEW))
    return run.preview


def start_for_review(change: Transition, plan: Plan) -> None:
    """Call it before the decision opens. A model's fresh draft has a preview under way already."""
    preview = change.run.preview
    if not (preview and preview.plan_id == plan.pk and not plan.decisions.exists()):
        start(change, plan)


def stop(change: Transition) -> None:
    """What it has finished stays on offer."""
    run = change.run
    if run.preview is None:
        return
    if not run.preview.finished_at:
        _stop_jobs(change)
    change.record("preview.closed", preview=str(run.preview_id))
    run.preview = None


def _stop_jobs(change: Transition) -> None:
    run = change.run
    jobs = run.jobs.filter(kind=Job.Kind.PREVIEW).exclude(state=Job.State.DONE)
    run.calls.filter(job__in=jobs).cut_off(change.now)
    jobs.update(state=Job.State.DONE, token=None, lease_expires_at=None, queued_at=None)
    unfinished = run.step_runs.filter(preview=run.preview_id, status__in=StepRun.UNFINISHED)
    unfinished.update(status=Status.CANCELLED, finished_at=change.now)


def stop_spending(change: Transition) -> None:
    """At a pause, full previews under way go on as automatic ones, with what they have finished."""
    for each in map(change.on, change.run.subtree()):
        preview = each.run.preview
        if preview and preview.is_full and not preview.finished_at:
            start(each, preview.plan)


def advance(change: Transition) -> None:
    run, preview = change.run, change.run.preview
    assert preview
    drafting = _drafting_jobs(run.id)
    author = next((job for job in drafting if job.payload.get("draft") == preview.plan_id), None)
    if not (author or _reviews_of(run.id, preview.plan_id)):
        stop(change)
        return
    if preview.bases is not None and not preview.finished_at:
        _start_steps(change, preview)
    is_waiting = author and author.state == Job.State.READY and author.run_after > change.now
    if author and is_waiting and (preview.finished_at or errors_in(preview)):
        change.enqueue(author)


@prepared
def _drafting_jobs(run_id: UUID) -> QuerySet[Job]:
    return Job.objects.filter(run=run_id, kind__in=_DRAFTING).active()


@prepared
def _reviews_of(run_id: UUID, plan_id: int) -> QuerySet[Decision, tuple[UUID]]:
    return Decision.objects.filter(run=run_id, plan=plan_id).reviews().values_list("pk")


def errors_in(preview: Preview) -> list[StepRun]:
    """The steps that went wrong. A false check is the plan doing its job."""
    failed = preview.step_runs.filter(item_index=None, status=Status.FAILED).defer("output")
    return [row for row in failed if row.error["code"] != "check_failed"]


def soundly_named(plan: Plan) -> list[str]:
    """The steps that can have a row. A draft's id may be any text."""
    unsound = {each.step for each in plan.errors() if each.field == "id"}
    return [step_id for step_id in plan.graph if step_id not in unsound]


def pass_over(change: Transition, preview: Preview, step_id: str, why: Fault) -> None:
    steps.move(change, _new_row(preview, step_id), Status.CANCELLED, why)


def _start_steps(change: Transition, preview: Preview) -> None:
    _begin_ready_steps(change, preview)
    jobs = change.run.jobs.filter(kind=Job.Kind.PREVIEW)
    busy = set(jobs.active().values_list("step_run", flat=True))
    room = _most_at_once(preview) - len(busy)
    if room <= 0:
        return
    rows = preview.step_runs.filter(status__in=StepRun.UNFINISHED)
    unfinished = list(rows.values_list("pk", "step_id", "item_index"))
    own_row = {step_id: pk for pk, step_id, index in unfinished if index is None}
    items = [(pk, step_id) for pk, step_id, index in unfinished if index is not None]
    with_items = {step_id for _, step_id in items}
    # A step waits while its items are at work, and they wait until it has stepped aside.
    due = [pk for step_id, pk in own_row.items() if step_id not in with_items]
    due += [pk for pk, step_id in items if own_row[step_id] not in busy]
    for row_id in [pk for pk in due if pk not in busy][:room]:
        job = jobs.filter(step_run=row_id).first()
        change.enqueue(job or Job(run=change.run, kind=Job.Kind.PREVIEW, step_run_id=row_id))
    if not (unfinished or busy):
        change.enqueue(Job(run=change.run, kind=Job.Kind.PREVIEW))


def _most_at_once(preview: Preview) -> int:
    """Work that nobody asked for forms no queue at the child processes for others to wait in."""
    if preview.is_full:
        return settings.PLANROOM_MAX_PARALLEL_STEPS
    return min(settings.PLANROOM_MAX_PARALLEL_STEPS, settings.PLANROOM_MAX_CHILD_PROCESSES)


def _begin_ready_steps(change: Transition, preview: Preview) -> None:
    graph, rows = preview.plan.graph, preview.rows().filter(item_index=None)
    status = dict(rows.values_list("step_id", "status"))
    over = {step_id for step_id, each in status.items() if each not in StepRun.UNFINISHED}
    left = [step_id for step_id in soundly_named(preview.plan) if step_id not in status]
    while ready := [step_id for step_id in left if over.issuperset(graph[step_id])]:
        specs = known_specs()
        for step_id in ready:
            left.remove(step_id)
            needed = list(rows.filter(step_id__in=graph[step_id]).defer("output", "approval"))
            if _begin(change, preview, preview.plan.step(step_id), needed, specs):
                over.add(step_id)


def _begin(
    change: Transition,
    preview: Preview,
    step: Step,
    needed: list[StepRun],
    specs: Mapping[str, ToolSpec],
) -> bool:
    """Give the step its row. Returns whether it is over already, and needs no job."""
    plan = preview.plan
    unknown = [row for row in needed if not row.is_known]
    samples = [row for row in needed if row.is_sample]
    lost = [row for row in needed if row.status != Status.SUCCEEDED]
    if unknown or (samples and preview_rules.writes(step, specs)):
        cause = plan.step((unknown or samples)[0].step_id).label
        pass_over(change, preview, step.id, Fault(NOT_PREVIEWED, f"It depends on “{cause}”."))
        return True
    key = ""
    if not samples:
        key = previewed_results.work_key(preview.bases[step.id], plan, step, preview.rows(), specs)
    if not step.can_go_without(len(lost), len(needed)):
        cause = plan.step(lost[0].step_id).label
        why = Fault(NOT_TAKEN, f"It needs “{cause}”, which does not run.")
        steps.move(change, _new_row(preview, step.id, key), Status.SKIPPED, why)
        return True
    if key and previewed_results.take_into_preview(change, preview, step.id, key):
        return True
    if why_not := preview_rules.why_not(step, specs, preview.is_full):
        pass_over(change, preview, step.id, why_not)
        return True
    _new_row(preview, step.id, key)
    return False


def _new_row(preview: Preview, step_id: str, key: str = "") -> StepRun:
    return StepRun.objects.create(
        run_id=preview.run_id,
        plan=preview.plan,
        step_id=step_id,
        current=False,
        origin=StepRun.Origin.PREVIEW,
        preview=preview,
        work_key=key,
    )
