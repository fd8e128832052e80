"""A run that was restored from a backup may have gone on after it, and made any write left."""

from datetime import datetime

from django.db.models import Max, QuerySet

from plans.engine import chain, gates
from plans.engine.scheduling import advance
from plans.engine.transitions import Transition, transition
from plans.errors import Fault
from plans.models import Call, Decision, Run

_IN_DOUBT = Fault(
    "restored",
    "This run, or one that it is tied to by a fork, was restored from a backup."
    " The write may have been made after the backup was.",
)


def announce(roots: QuerySet[Run], backed_up_at: str) -> None:
    """The rows came back paused. This brings their status, jobs and trace into line."""
    notice = (
        "It was restored from a backup, and may have gone on after that was made. Once you resume"
        " it, each remaining write asks whether it has happened."
    )
    for run_id in list(roots.values_list("pk", flat=True)):
        with transition(run_id) as change:
            change.run.error = Fault("restored", notice).as_json()
            change.record("run.restored", backed_up_at=backed_up_at)
            advance(change)


def stops(change: Transition, call: Call) -> bool:
    """Record the write as of unknown outcome, unless a person has since said to make it."""
    if not (call.is_write and (restored_at := _in_doubt_since(change.root.run))):
        return False
    asked = call.job.decisions.filter(kind=Decision.Kind.OUTCOME, slot=call.slot)
    if asked.filter(action=Call.Resolution.RETRY, closed_at__gt=restored_at).exists():
        return False
    call.status, call.error = Call.Status.UNKNOWN, _IN_DOUBT.as_json()
    call.started_at = call.finished_at = change.now
    call.save()
    seals = chain.seal("request", call) | chain.seal("result", call)
    change.record("call.doubted", call.step_id, seals, call=call.pk, name=call.name)
    return gates.park_if_in_doubt(change, call.job)


def _in_doubt_since(root: Run) -> datetime | None:
    """Once a restored run has succeeded, its writes are on record, and the usual gates serve."""
    if root.restored_at or not root.forked_from_id:
        return root.restored_at
    relatives = Run.objects.filter(pk__in=root.lineage()).exclude(status=Run.Status.SUCCEEDED)
    return relatives.aggregate(latest=Max("restored_at"))["latest"]
