"""The beginning and the end of a run."""

from django.conf import settings
from django.db import transaction

from plans.engine import decisions, revisions, steps
from plans.engine.context import RunContext
from plans.engine.transitions import Actor, Transition, transition
from plans.errors import Conflict, TooMany
from plans.language.values import JsonObject
from plans.models import Attachment, Call, Job, Plan, Run, StepRun, Upload, User


def create_run(run: Run, uploads: list[Upload], document: JsonObject | None, actor: Actor) -> None:
    """Save `run`, in review if there is a `document`, or else with the planner at work on one."""
    context = RunContext(run, uploads)
    analysis = None if document is None else context.analyse(document, Plan.Source.PERSON)
    with transaction.atomic():
        _require_room(run.owner)
        if run.goal._state.adding:
            run.goal.save()
            run.goal.files.set(uploads)
        run.root_id = run.id
        run.save()
        Attachment.objects.bulk_create(Attachment(run=run, upload=upload) for upload in uploads)
        with transition(run.id, actor) as change:
            change.record("run.created", via=actor.via)
            if document is None or analysis is None:
                change.enqueue(Job(run=run, kind=Job.Kind.PLAN))
            else:
                revisions.put_up_for_review(change, document, analysis, Plan.Source.PERSON)


def cancel(run: Run, actor: Actor) -> None:
    with transition(run.id, actor) as change:
        if change.run.has_ended:
            raise Conflict(f"This run has already ended ({change.run.status}).")
        end(change, Run.Status.CANCELLED)


def end(change: Transition, status: Run.Status, error: JsonObject | None = None) -> None:
    """End the run and stop its work. A write in flight is left to report how it went."""
    run = change.run
    if run.has_ended:
        return
    run.status, run.error, run.finished_at = status, error, change.now
    decisions.withdraw(change, run.decisions.open())
    in_flight = run.calls.filter(status=Call.Status.STARTED)
    writing = in_flight.filter(is_write=True, job__state=Job.State.RUNNING)
    in_flight.filter(is_write=False).update(status=Call.Status.ABANDONED, finished_at=change.now)
    run.jobs.exclude(pk__in=writing.values("job")).update(
        state=Job.State.DONE, token=None, lease_expires_at=None
    )
    unfinished = run.step_runs.filter(status__in=StepRun.UNFINISHED)
    for step_run in unfinished.exclude(job__state=Job.State.RUNNING):
        steps.move(change, step_run, StepRun.Status.CANCELLED)
    change.record("run.status", status=status, error=error)


def _require_room(owner: User) -> None:
    limit = settings.PLANROOM_MAX_OPEN_RUNS
    if owner.runs.filter(finished_at=None).count() >= limit:
        raise TooMany(f"You have {limit} runs under way, which is the limit. Finish or cancel one.")
