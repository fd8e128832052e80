"""Recording the firings of schedules whose time has come."""

from datetime import datetime

from django.utils import timezone

from plans.actions.firing import firings
from plans.engine.core import outbox
from plans.language import schedules
from plans.language.wording import count
from plans.models import Firing, Notice, Trigger

# Of one gap, so that a schedule of every minute does not fill the table after a long one.
MOST_MISSED = 100


def record_all() -> None:
    due = Trigger.objects.filter(next_due_at__lte=timezone.now()).order_by("next_due_at")
    for trigger_id in list(due.values_list("pk", flat=True)):
        with firings.locked(trigger_id) as trigger:
            record(trigger, timezone.now())


def record(trigger: Trigger, now: datetime) -> None:
    """Queue the latest time that has passed, and list those before it as missed.

    It is called under the trigger's lock, also before an edit, which so cannot skip a due time.
    """
    first = trigger.next_due_at
    if first is None or first > now:
        return
    cron, zone = trigger.cron, trigger.time_zone
    *missed, latest = schedules.last_times(cron, zone, first, now, MOST_MISSED + 1) or [first]
    rows = [_firing(trigger, moment) for moment in missed]
    for row in rows:
        row.state, row.reason = Firing.State.MISSED, "Planroom was not running at that time."
    if missed and missed[0] > first:
        day = schedules.due_day(first, zone)
        rows[0].reason += f" Earlier times, back to {day}, were missed too."
    # Earlier firings that wait give way to this one when they are next looked at, which is now.
    trigger.firings.queued().exclude(reason="").update(not_before=None)
    Firing.objects.bulk_create([*rows, _firing(trigger, latest)], ignore_conflicts=True)
    if missed:
        lost = f"{'at least ' if missed[0] > first else ''}{count(len(missed), 'firing')}"
        detail = f"Planroom was not running, and missed {lost}. Only the latest time is run."
        outbox.notify(trigger, Notice.Cause.MISSED, rows[-1].key, detail, at=missed[-1])
    set_next_time(trigger, now)
    trigger.save(update_fields=["next_due_at"])


def set_next_time(trigger: Trigger, now: datetime) -> None:
    trigger.next_due_at = None
    if trigger.kind == Trigger.Kind.SCHEDULE and not (trigger.paused or trigger.deleted_at):
        times = schedules.times_after(trigger.cron, trigger.time_zone, now)
        trigger.next_due_at = next(times, None)


def _firing(trigger: Trigger, moment: datetime) -> Firing:
    key = moment.isoformat()
    return Firing(trigger=trigger, key=key, due_at=moment, trigger_revision=trigger.revision)
