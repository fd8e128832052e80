"""What a transition of a fired run means for its trigger's owner, who is not watching."""

from collections.abc import Iterator, Sequence

from django.db.models import Q

from plans.engine.core import outbox
from plans.models import Decision, Event, Firing, Notice, Run

Cause = Notice.Cause


def queue_for(events: Sequence[Event]) -> None:
    """Call it at the end of a transition, with all its events."""
    for event in events:
        if event.kind == "decision.answered" and event.data.get("via") == "standing":
            # It was opened in this same transaction, so it never waited for anybody.
            Notice.objects.filter(decision=event.data["decision"]).delete()
    opened = [each.data["decision"] for each in events if each.kind == "decision.opened"]
    stops = list(_stops_among(events))
    if not (opened or stops):
        return
    # A firing is given its run only once that has been made.
    root_id = events[0].run.root_id
    firings = Firing.objects.filter(Q(run=root_id) | Q(reserved_run_id=root_id))
    firing = firings.select_related("trigger").first()
    if firing is None:
        return
    for decision in Decision.objects.open().filter(pk__in=opened).select_related("run"):
        outbox.notify(firing.trigger, Cause.HELD, decision.pk, run=decision.run, decision=decision)
    for cause, event in stops:
        run = event.run
        if cause == Cause.PAUSED:
            run.notices.filter(cause=cause).update(remind_at=None)
        detail = (run.error or {}).get("message", "")
        outbox.notify(firing.trigger, cause, f"{run.pk}:{event.number}", detail, run=run)


def _stops_among(events: Sequence[Event]) -> Iterator[tuple[Cause, Event]]:
    """Without what the owner did themselves, and without a restore, which pauses every run."""
    for event in events:
        run = event.run
        if event.kind != "run.status" or event.actor_id == run.owner_id:
            continue
        status = event.data["status"]
        if status == Run.Status.PAUSED and run.paused:
            if (run.error or {}).get("code") != "restored":
                yield Cause.PAUSED, event
        elif run.parent_id:
            # A sub-plan's end is a step's result in the run above it.
            continue
        elif status == Run.Status.FAILED:
            yield Cause.FAILED, event
        elif status == Run.Status.SUCCEEDED and run.fell_short:
            yield Cause.FELL_SHORT, event
