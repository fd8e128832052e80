"""The beginning and the end of a run."""

import shutil
from collections.abc import Iterable
from datetime import timedelta
from functools import partial
from typing import Protocol
from uuid import UUID

from django.conf import settings
from django.db import transaction
from django.db.models import Exists, Q, QuerySet
from django.utils import timezone

from plans.engine.context.run import RunContext
from plans.engine.core import database, decisions, steps
from plans.engine.core.seals import seal
from plans.engine.core.transitions import Actor, Transition, transition
from plans.engine.runs import facts, forks, previewing, revisions
from plans.engine.runs.scheduling import advancing
from plans.errors import Conflict, TooMany
from plans.language.values import Json, JsonObject
from plans.models import Attachment, Call, Decision, Job, Plan, Run, StepRun, User
from plans.models.decisions import open_decisions_of
from plans.models.prepared import prepared
from plans.tools import run_folder

_SAME_CLICK = timedelta(seconds=30)


class Occasion(Protocol):
    """What starts a run in its owner's place. Both are called in the transaction that saves it."""

    def admit(self) -> None:
        """Raise unless the run is to be made. It stands in for the limit on a person's runs."""

    def record(self, run: Run) -> None: ...


def create_run(
    run: Run,
    attachments: list[Attachment],
    document: JsonObject | None,
    actor: Actor,
    reason: str = "",
    from_step: str = "",
    occasion: Occasion | None = None,
) -> Run:
    """Save `run`, in review if there is a `document`, or else with the planner at work on one.

    A fork's `from_step` is the first that runs again. A second click gets the first one's run.
    """
    try:
        return _create(run, attachments, document, actor, reason, from_step, occasion)
    finally:
        # A fork or a follow-up has files before it has a row. An occasion's run has none, and
        # another process may have made the run of that id.
        if run._state.adding and not occasion:
            shutil.rmtree(run.folder, ignore_errors=True)


def just_made_by(actor: Actor) -> Run | None:
    """The run that the same request made a moment ago, if nobody has acted on it since."""
    if not actor.request_digest:
        return None
    since = timezone.now() - _SAME_CLICK
    same = actor.user.runs.filter(request_digest=actor.request_digest, created_at__gte=since)
    closed = (Decision.Status.ANSWERED, Decision.Status.WITHDRAWN)
    return same.unfinished().exclude(decisions__status__in=closed).first()


def _create(
    run: Run,
    attachments: list[Attachment],
    document: JsonObject | None,
    actor: Actor,
    reason: str,
    from_step: str,
    occasion: Occasion | None,
) -> Run:
    reusable = forks.reusable_results(run.forked_from, from_step) if run.forked_from else []
    if run.forked_from:
        forks.copy_files(run.forked_from, run, reusable)
    context = RunContext(run, attachments)
    draft = None if document is None else revisions.prepare(context, document, Plan.Source.PERSON)
    with database.atomic():
        if occasion:
            occasion.admit()
        else:
            # One person's runs are made one at a time, so each sees those before it.
            User.objects.select_for_update(no_key=True).get(pk=run.owner_id)
            if first := just_made_by(actor):
                return first
            _require_room(run.owner)
        if run.goal._state.adding:
            run.goal.save()
            run.goal.files.set(each.upload for each in attachments)
        run.root_id, run.request_digest = run.id, actor.request_digest
        save_with_files(run, attachments)
        with transition(run.id, actor) as change:
            record_start(change, via=actor.via)
            facts.read_afresh(change, document)
            if draft is None:
                change.enqueue(Job(run=run, kind=Job.Kind.PLAN))
                return run
            change.run.plan = revisions.add(change, draft, reason)
            if run.forked_from and from_step:
                forks.take_over(change, run.forked_from, from_step, reusable)
            revisions.ask_for_review(change)
        if occasion:
            occasion.record(run)
    return run


def save_with_files(run: Run, attachments: Iterable[Attachment]) -> None:
    run.save()
    Attachment.objects.bulk_create(
        Attachment(
            run=run,
            upload=each.upload,
            name=each.name,
            aliases=each.aliases,
            is_replacement=each.is_replacement,
        )
        for each in attachments
    )


def record_start(change: Transition, **data: Json) -> None:
    seals = seal("start", change.run)
    for upload in change.run.uploads():
        seals |= seal("file", upload)
    change.record("run.created", "", seals, goal=change.run.goal_text, **data)


def require_unfinished(run: Run) -> None:
    if run.has_ended:
        raise Conflict(f"This run has already ended ({run.status}).")


def cancel(run: Run, actor: Actor) -> None:
    with advancing(run.id, actor) as change:
        require_unfinished(change.run)
        end(change, Run.Status.CANCELLED)


def end(change: Transition, status: Run.Status, error: JsonObject | None = None) -> None:
    """End the run and stop its work. A write in flight or in doubt is left to be accounted for."""
    run = change.run
    if run.has_ended:
        return
    previewing.stop(change)
    run.status, run.error, run.finished_at = status, error, change.now
    run.paused, run.replan, run.proposal = False, None, None
    run.inputs = run.input_values()
    asked = open_decisions_of(run.id)
    decisions.withdraw(change, (each for each in asked if each.kind != Decision.Kind.OUTCOME))
    if _has_work_left(run.id):
        _stop_work(change)
    change.record("run.status", "", seal("end", run), status=status, error=error)
    transaction.on_commit(partial(run_folder.delete_work_files, run.folder), robust=True)
    for child in change.live_children():
        end(child, Run.Status.CANCELLED)


def _stop_work(change: Transition) -> None:
    run = change.run
    writing = Q(calls__is_write=True, state=Job.State.RUNNING)
    spared = run.jobs.filter(writing | Q(decisions__status=Decision.Status.OPEN))
    spared_ids = list(spared.values_list("pk", flat=True))
    run.calls.filter(is_write=False).cut_off(change.now)
    stopped = run.jobs.exclude(pk__in=spared_ids)
    stopped.update(state=Job.State.DONE, token=None, lease_expires_at=None)
    for step_run in run.step_runs.filter(status__in=StepRun.UNFINISHED).exclude(job__in=spared_ids):
        steps.close_unfinished(change, step_run)


@prepared
def _has_work_left(run_id: UUID) -> QuerySet[Run, tuple[UUID]]:
    """A run that has come to its end by itself has none, which is quickly told."""
    jobs = Job.objects.filter(run=run_id).exclude(state=Job.State.DONE)
    calls = Call.objects.filter(run=run_id, status=Call.Status.STARTED)
    rows = StepRun.objects.filter(run=run_id, status__in=StepRun.UNFINISHED)
    left = Exists(jobs) | Exists(calls) | Exists(rows)
    return Run.objects.filter(left, pk=run_id).order_by().values_list("pk")


def _require_room(owner: User) -> None:
    limit = settings.PLANROOM_MAX_OPEN_RUNS
    if Run.objects.filter(owner=owner, firing=None).roots().unfinished().count() >= limit:
        raise TooMany(f"You have {limit} runs under way, which is the limit. Finish or cancel one.")
