"""What a firing does about the earlier runs of its trigger."""

from django.conf import settings

from plans.engine.core import outbox
from plans.engine.runs import lifecycle
from plans.engine.runs.scheduling import advancing
from plans.models import Notice, Run, Trigger
from plans.models.runs import RunQuerySet

_EDITS = ("run.goal_changed", "run.file_attached", "run.file_removed", "run.tools_added")


class InTheWay(Exception):
    """The firing has to wait for `run`."""

    def __init__(self, run: Run, reason: str) -> None:
        super().__init__(reason)
        self.run = run


def require_turn(trigger: Trigger) -> None:
    """A schedule has one run at a time. Other firings pass a run only if it waits for a person."""
    unfinished = _unfinished_runs(trigger)
    if trigger.kind == Trigger.Kind.SCHEDULE:
        for run in unfinished:
            _require_unedited(run)
    elif at_work := unfinished.filter(status__in=(Run.Status.RUNNING, Run.Status.PLANNING)).first():
        raise InTheWay(at_work, "It waits for the run before it.")
    elif unfinished.count() >= (limit := settings.PLANROOM_MAX_OPEN_RUNS):
        reason = f"The trigger has {limit} runs waiting, which is the limit. Finish or cancel one."
        raise InTheWay(unfinished[0], reason)


def take_turn(trigger: Trigger) -> None:
    """In the transaction that saves the new run, cancel the one that it replaces."""
    require_turn(trigger)
    if trigger.kind != Trigger.Kind.SCHEDULE:
        return
    for run in _unfinished_runs(trigger):
        with advancing(run.id) as change:
            if change.run.has_ended:
                continue
            # Asked again under the run's lock, since a person may just have approved it.
            _require_unedited(change.run)
            message = "Nobody had reviewed it when its trigger next fired."
            lifecycle.end(change, Run.Status.CANCELLED, {"code": "superseded", "message": message})
            outbox.notify(trigger, Notice.Cause.SUPERSEDED, run.id, message, run=run)


def _unfinished_runs(trigger: Trigger) -> RunQuerySet:
    return Run.objects.filter(owner=trigger.owner_id, firing__trigger=trigger).unfinished()


def _require_unedited(run: Run) -> None:
    if run.started_at or run.status != Run.Status.REVIEW:
        raise InTheWay(run, "The run before it is still under way.")
    if run.revisions.count() > 1 or run.events.filter(kind__in=_EDITS).exists():
        raise InTheWay(run, "The run before it is still in review, and somebody has edited it.")
