"""Making a queued firing's run.

A claim only spares other processes the work. What makes it happen once is the last transaction,
which saves the run only if the firing is still queued, and marks it as started.
"""

import logging
import threading
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.conf import settings
from django.db import OperationalError
from django.db.models import Min, Q
from django.utils import timezone

from plans.actions import playbooks, runs
from plans.actions.firing import doubts, firings, fitness, intake, overlaps
from plans.actions.firing.folders import StillWritten
from plans.actions.firing.sources import read_sources
from plans.engine.context.run import RunContext
from plans.engine.core import database, outbox
from plans.engine.core.transitions import Actor, transition
from plans.engine.review import standing
from plans.errors import Fault, Interrupted, Outlook, Refusal
from plans.language import schedules
from plans.language.values import JsonObject, dumps
from plans.models import Firing, Notice, Run, Trigger
from plans.models.triggers import FiringQuerySet

logger = logging.getLogger(__name__)

# After each fault that may pass, in units of `PLANROOM_RETRY_SECONDS`.
_PAUSES = (15, 60, 240, 960)
_LONGEST_LOOK_AGAIN_SECONDS = 10
# A firing that has waited so long is worth a notice.
_OVERDUE = timedelta(minutes=15)
# The firings that this process is starting.
_held: set[int] = set()


def next_up() -> FiringQuerySet:
    """The first in each trigger's queue, unless it is claimed or put off."""
    return _unclaimed().filter(pk__in=_may_start().edge_of_each(Min))


def start(firing_id: int, stop: threading.Event | None = None) -> None:
    """Start the firing if it is its turn. If that cannot be done, its row says why."""
    firing = Firing.objects.select_related("trigger").filter(pk=firing_id).first()
    if not firing or not _claim(firing):
        return
    _held.add(firing_id)
    try:
        _start(firing_id, stop or threading.Event())
    except Interrupted:
        _put_off(firing, "", 0)
    except overlaps.InTheWay as obstacle:
        _wait_for_run(firing, obstacle)
    except StillWritten:
        _put_off(firing, "Its file is still being written.", settings.PLANROOM_SETTLE_SECONDS / 5)
    except Refusal as refusal:
        _fail(firing, refusal.for_programs)
    except Fault as fault:
        _retry_or_fail(firing, fault)
    except OperationalError:
        raise  # Its claim runs out, and it is taken again.
    except Exception:
        logger.exception("A firing of trigger %s could not be started", firing.trigger_id)
        message = "Planroom hit an error. The server's log has the details."
        _retry_or_fail(firing, Fault("internal_error", message, Outlook.PASSING))
    finally:
        _held.discard(firing_id)


def renew_claims() -> None:
    if held := _held.copy():
        with database.atomic():
            # One that has just been put off has a reason, and keeps its own time.
            Firing.objects.queued().filter(pk__in=held, reason="").update(not_before=_lease_end())


def _may_start() -> FiringQuerySet:
    return Firing.objects.queued().filter(Q(trigger__paused=False) | Q(by_hand=True))


def _unclaimed() -> FiringQuerySet:
    return Firing.objects.queued().filter(Q(not_before=None) | Q(not_before__lte=timezone.now()))


def _lease_end() -> datetime:
    return timezone.now() + timedelta(seconds=settings.PLANROOM_LEASE_SECONDS)


def _claim(firing: Firing) -> bool:
    with firings.locked(firing.trigger_id) as trigger:
        queue = list(_may_start().filter(trigger=trigger).order_by("pk")[:2])
        if not queue or queue[0] != firing or not _unclaimed().filter(pk=firing.pk).exists():
            return False
        if trigger.kind == Trigger.Kind.SCHEDULE and len(queue) > 1:
            reason = f"The next firing came before it could start. {queue[0].reason}".strip()
            firings.close(queue[0], Firing.State.MISSED, reason)
            return False
        if unfit := fitness.check(trigger):
            if firing.by_hand:
                firings.close(queue[0], Firing.State.FAILED, unfit, tell=False)
            return False
        Firing.objects.filter(pk=firing.pk).update(not_before=_lease_end())
    return True


def _start(firing_id: int, stop: threading.Event) -> None:
    firing = Firing.objects.select_related("trigger__owner", "trigger__playbook").get(pk=firing_id)
    trigger = firing.trigger
    overlaps.require_turn(trigger)
    if firing.reason:
        with database.atomic():
            Firing.objects.queued().filter(pk=firing_id).update(reason="")
    version, day = trigger.playbook.latest(), schedules.due_day(firing.due_at, trigger.time_zone)
    inputs = fitness.input_values(trigger, version, day, firing.inputs)
    fitness.require_tables(version, [*trigger.sources, *firing.files])
    files, taken = dict(firing.files), {}
    for table, source in read_sources(trigger.sources).items():
        if table not in files:
            # Two sheets of a workbook come from one copy of it.
            place = dumps(trigger.sources[table], sort_keys=True)
            if place not in taken:
                taken[place] = intake.from_source(trigger, source, day, stop)
            files[table] = taken[place]
    actor, wanted = Actor(trigger.owner, "trigger"), [each["name"] for each in version.tables]
    run, attachments, document = playbooks.prepare_run(
        actor,
        version,
        inputs=inputs,
        file_ids=[each["upload"] for each in files.values()],
        tables={table: files[table]["upload"] for table in wanted},
    )
    run.id, run.owner = firing.reserved_run_id, trigger.owner
    run.constants = {"today": day.isoformat()}
    found = doubts.of_firing(firing, files, RunContext(run, attachments))
    occasion = _Occasion(firing, files, found)
    runs.launch(actor, run, attachments, document, playbooks.REASON, occasion=occasion)


@dataclass(frozen=True)
class _Occasion:
    """The firing's part in the transaction that saves its run."""

    firing: Firing
    files: JsonObject
    doubts: list[JsonObject]

    def admit(self) -> None:
        trigger = firings.lock(self.firing.trigger_id)
        is_as_read = trigger.revision == self.firing.trigger.revision
        if not (is_as_read and _may_start().filter(pk=self.firing.pk).exists()):
            raise Interrupted
        overlaps.take_turn(trigger)

    def record(self, run: Run) -> None:
        firing, trigger = self.firing, self.firing.trigger
        firing.state, firing.run = Firing.State.STARTED, run
        firing.trigger_revision = trigger.revision
        firing.files, firing.doubts = self.files, self.doubts
        firing.reason, firing.not_before = "", None
        firing.save()
        with transition(run.id) as change:
            change.record(
                "run.fired",
                trigger_id=str(trigger.id),
                kind=trigger.kind,
                revision=trigger.revision,
                due_at=firing.due_at.isoformat(),
                by_hand=firing.by_hand,
                today=run.constants["today"],
                doubts=self.doubts,
            )
        standing.approve_if_covered(firing, run)
        # The run has them now, and they must not outlive it.
        if firing.inputs:
            Firing.objects.filter(pk=firing.pk).update(inputs={})
        stale = [e["message"] for e in self.doubts if e["code"] in (doubts.STALE, doubts.UNCHANGED)]
        if stale:
            detail = " ".join(stale)
            outbox.notify(trigger, Notice.Cause.STALE_SOURCE, firing.pk, detail, run=run)


def _wait_for_run(firing: Firing, obstacle: overlaps.InTheWay) -> None:
    """The longer a run has lasted, the less often it is looked at."""
    lasted = (timezone.now() - obstacle.run.created_at).total_seconds()
    is_schedule = firing.trigger.kind == Trigger.Kind.SCHEDULE
    occasion = f"behind:{obstacle.run.id}" if is_schedule else ""
    _put_off(firing, str(obstacle), min(lasted / 10, _LONGEST_LOOK_AGAIN_SECONDS), occasion)


def _retry_or_fail(firing: Firing, fault: Fault) -> None:
    if fault.outlook not in (Outlook.PASSING, Outlook.THROTTLED) or firing.faults >= len(_PAUSES):
        _fail(firing, fault.message)
        return
    seconds = max(_PAUSES[firing.faults] * settings.PLANROOM_RETRY_SECONDS, fault.retry_after or 0)
    firing.faults += 1
    _put_off(firing, f"{fault.message} It will be tried again.", seconds)


def _put_off(firing: Firing, reason: str, seconds: float, occasion: str = "") -> None:
    """With an `occasion`, the owner is told at once. Otherwise, only of a long wait."""
    now = timezone.now()
    if reason and not occasion and now - firing.due_at > _OVERDUE:
        occasion = f"overdue:{now.date()}"
    with firings.locked(firing.trigger_id) as trigger:
        changes = {"reason": reason, "not_before": now + timedelta(seconds=seconds)}
        is_queued = (
            trigger.firings.queued().filter(pk=firing.pk).update(faults=firing.faults, **changes)
        )
        if is_queued and occasion:
            detail = f"A firing waits. {reason}"
            outbox.notify(trigger, Notice.Cause.NOT_STARTED, occasion, detail, at=firing.due_at)


def _fail(firing: Firing, reason: str) -> None:
    with firings.locked(firing.trigger_id) as trigger:
        # Losing access is no fault of this firing's. The trigger pauses, and keeps its queue.
        if fitness.check(trigger) and not firing.by_hand:
            return
        queued = trigger.firings.queued().filter(pk=firing.pk)
        if trigger.revision != firing.trigger.revision:
            queued.update(not_before=None)  # The edit may have mended it.
        elif failed := queued.first():
            firings.close(failed, Firing.State.FAILED, reason)
