"""Recording a call: its intent before it is made, and its result after.

A call's `slot` is its place in its job's conversation. A job that is taken over finds each slot
either settled, and reuses it, or open, and makes the call.
"""

from collections.abc import Callable

from django.db.models import QuerySet
from django.utils import timezone

from plans.engine.core import database, holds
from plans.engine.core.leases import Lease
from plans.engine.core.seals import seal
from plans.engine.core.transitions import Transition
from plans.engine.runs.scheduling import advance, advancing
from plans.engine.writes import approval, outcomes, repeats
from plans.errors import Fault, Interrupted, Outlook
from plans.models import Call, Job, WriteDigest
from plans.models.prepared import insert, prepared, store

_CHARGES = ("charged_tokens", "cost_nano", "planner_nano")
_STATUS_AFTER = {
    Outlook.FINAL: Call.Status.FAILED,
    Outlook.PASSING: Call.Status.ABANDONED,
    Outlook.THROTTLED: Call.Status.ABANDONED,
    Outlook.BLOCKED: Call.Status.ABANDONED,
    Outlook.UNKNOWN: Call.Status.UNKNOWN,
}


def settled_calls(job: Job) -> list[Call]:
    by_slot: dict[int, Call] = {}
    for call in _calls_of(job.pk):
        if call.is_settled and call.kind != Call.Kind.PAGE:
            by_slot.setdefault(call.slot, call)
    return [by_slot[slot] for slot in sorted(by_slot)]


@prepared
def _calls_of(job_id: int) -> QuerySet[Call]:
    return Call.objects.filter(job=job_id)


def begin(
    lease: Lease,
    call: Call,
    *stops: Callable[[Transition, Call], bool],
    write: WriteDigest | None = None,
) -> None:
    """Commit the intent, if this worker still holds the job and nothing holds the run."""
    if lease.stop.is_set():
        raise Interrupted
    job, has_begun = lease.job, False
    with lease.transition() as change:
        call.run, call.job, call.step_run = change.run, job, job.step_run
        if not holds.may_work(change, job):
            holds.park(change, job)
        elif not any(each(change, call) for each in stops):
            call.started_at, call.finished_at = change.now, change.now if call.error else None
            store(call)
            if call.error:
                _record_start(change, call, "call.refused", seal("result", call))
            else:
                _record_start(change, call, "call.started", {})
            approval.note_start(change, call)
            has_begun = True
        # A write that a restore leaves in doubt is on record too, though it has not begun.
        if write and call.pk:
            repeats.remember(write, call)
        if not has_begun:
            advance(change)
    database.release_connection()
    if not has_begun:
        raise holds.Parked


def _record_start(change: Transition, call: Call, event: str, seals: dict[str, str]) -> None:
    seals = seal("request", call) | seals
    change.record(event, call.step_id, seals, call=call.pk, kind=call.kind, name=call.name)


def begin_unrecorded(lease: Lease, call: Call) -> None:
    """For a call that has no effect outside. A crash leaves nothing in doubt, so it needs no
    commit beforehand, and `finish` records all of it."""
    if lease.stop.is_set():
        raise Interrupted
    call.run, call.job, call.step_run = lease.job.run, lease.job, lease.job.step_run
    call.started_at = timezone.now()
    database.release_connection()


def finish(lease: Lease, call: Call, fault: Fault | None = None) -> None:
    """Record a call's result. A write's is kept even if this worker has lost the job."""
    call.status = _STATUS_AFTER[fault.outlook] if fault else Call.Status.SUCCEEDED
    if call.is_write and fault and fault.outlook == Outlook.PASSING:
        # An abandoned write is made again unasked, and a passing fault does not prove that safe.
        call.status = Call.Status.UNKNOWN
    call.error = fault.as_json() if fault else None
    results = ["response", "input_tokens", "cached_tokens", "output_tokens"]
    # A model's reply that was cut off is a fault, but it was paid for and can be read.
    if fault and call.kind != Call.Kind.MODEL:
        results = []
    is_unrecorded = call.pk is None

    def record(change: Transition) -> None:
        call.finished_at = change.now
        if is_unrecorded:
            insert(call)
            _record_start(change, call, "call.started", {})
        else:
            store(call, "status", "error", "finished_at", *_CHARGES, *results)
        if call.is_write:
            # A person may have said meanwhile what became of it.
            call.refresh_from_db(fields=["resolution", "response"])
        seals = seal("result", call)
        change.record("call.finished", call.step_id, seals, call=call.pk, status=call.status)
        if call.is_write:
            outcomes.note_late_result(change, call)
            outcomes.note_write(change, call)

    def commit() -> None:
        with advancing(call.run_id) if call.is_write else lease.transition() as change:
            record(change)

    if call.kind == Call.Kind.TOOL and not (call.is_write or fault or call.provider):
        # Its step's end, or the agent's next call, follows at once, and no queue waits for it.
        lease.postponed.append(record)
    else:
        lease.retry_while_locked(commit)
