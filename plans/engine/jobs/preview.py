"""A preview's jobs: one to begin it, one for each step and item, and one to finish it."""

from contextlib import suppress

from plans.engine.context import progress
from plans.engine.context.preview_rules import NOT_PREVIEWED
from plans.engine.context.run import RunContext
from plans.engine.context.step_bases import bases_of
from plans.engine.core.leases import Lease
from plans.engine.core.transitions import Transition
from plans.engine.jobs import step
from plans.engine.runs import adoption, previewing
from plans.engine.runs.scheduling import advancing_under
from plans.errors import Fault
from plans.language.expressions import ExpressionError
from plans.language.markdown_templates import prose_steps_of, render_markdown
from plans.language.templates import expressions_in, split
from plans.models import Job, Preview, StepRun

_NOT_KNOWN = "…"


def work(lease: Lease) -> None:
    preview = lease.job.run.preview
    assert preview
    if lease.job.step_run:
        step.work(lease)
    elif preview.bases is None:
        _begin(lease, preview)
    else:
        _finish(lease, preview)


def give_up(change: Transition, job: Job, fault: Fault) -> None:
    if job.step_run:
        step.give_up(change, job, fault)
    else:
        previewing.stop(change)


def _begin(lease: Lease, preview: Preview) -> None:
    context, plan = RunContext(lease.job.run), preview.plan
    preview.bases, preview.pins = bases_of(plan, context), context.pins()
    with advancing_under(lease) as change:
        change.release(lease.job)
        standing = adoption.rows_that_stand(change.run, plan)
        # A loop that failed keeps its job, to try its items again.
        begun = change.run.jobs.exclude(state=Job.State.DONE).values_list("step_run", flat=True)
        over = [row for row in standing if row.status not in StepRun.UNFINISHED]
        preview.kept = [row.step_id for row in over if row.pk not in begun]
        preview.save()
        reasons = {each.step: "It has an error." for each in plan.errors()}
        reasons |= {row.step_id: "It is under way." for row in standing}
        for step_id in previewing.soundly_named(plan):
            if step_id in reasons and step_id not in preview.kept:
                previewing.pass_over(
                    change, preview, step_id, Fault(NOT_PREVIEWED, reasons[step_id])
                )


def _finish(lease: Lease, preview: Preview) -> None:
    rows = {row.step_id: row for row in preview.rows().filter(item_index=None).defer("output")}
    with suppress(ExpressionError):
        _draft_answer(preview, rows)
    with advancing_under(lease) as change:
        change.release(lease.job)
        preview.finished_at = change.now
        preview.save(update_fields=["answer", "is_partial", "finished_at"])
        # Rows move on to later previews, so the trace says which ones this one showed.
        shown = {step_id: row.pk for step_id, row in rows.items()}
        change.record("preview.ready", preview=str(preview.id), steps=shown)


def _draft_answer(preview: Preview, rows: dict[str, StepRun]) -> None:
    plan = preview.plan
    template = plan.parsed.answer
    read = {name for each in expressions_in(template) for name in each.names} & plan.graph.keys()
    unknown = {name for name in read if name not in rows or not rows[name].is_known}
    parts = []
    for part in split(template):
        if isinstance(part, str):
            parts.append(part)
        elif part.names & unknown:
            parts.append(_NOT_KNOWN)
        else:
            parts.append(f"{{{{ {part.source} }}}}")
    results = progress.results_among(preview.rows(), read - unknown)
    names = RunContext(preview.run).names(plan, results)
    answer = render_markdown("".join(parts), names, prose_steps_of(plan.parsed))
    preview.answer = answer.replace("\0", "\ufffd")
    preview.is_partial = bool(unknown) or any(rows[name].is_sample for name in read)
