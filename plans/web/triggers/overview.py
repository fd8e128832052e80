"""Triggers with their last runs and what needs attention, in a constant number of queries."""

from dataclasses import dataclass, field
from datetime import datetime
from uuid import UUID

from django.db.models import Count, Exists, Max, OuterRef, Q, QuerySet
from django.utils import dateformat, timezone

from plans.actions.standing import standings_of
from plans.language.values import JsonObject
from plans.language.wording import count
from plans.models import Firing, Notice, Run, Trigger, User
from plans.models.triggers import TriggerQuerySet

_HELD = (Run.Status.REVIEW, Run.Status.WAITING, Run.Status.PAUSED)
_NO_RUN = (Firing.State.MISSED, Firing.State.FAILED)


@dataclass
class Row:
    trigger: Trigger
    # The latest firing that has a run.
    last: Firing | None
    attention: list[str] = field(default_factory=list)


def with_runs(firings: QuerySet[Firing], user: User) -> QuerySet[Firing]:
    """Not everybody who sees a trigger may open its runs, which are its owner's."""
    visible = Run.objects.visible_to(user).filter(pk=OuterRef("run"))
    own = ("trigger_id", "due_at", "by_hand", "state", "reason", "doubts", "files")
    lean = firings.select_related("run").only(*own, "run__status", "run__fell_short")
    return lean.annotate(may_open=Exists(visible))


def rows_of(triggers: TriggerQuerySet, user: User) -> list[Row]:
    """Those that need attention come first."""
    tallies = (
        Firing.objects.filter(trigger__in=triggers)
        .order_by()
        .values("trigger")
        .annotate(
            latest=Max("pk"),
            latest_run=Max("pk", filter=Q(run__isnull=False)),
            held=Count("pk", filter=Q(run__status__in=_HELD)),
        )
    )
    by_trigger: dict[UUID, JsonObject] = {each["trigger"]: dict(each) for each in tallies}
    wanted = {each[key] for each in by_trigger.values() for key in ("latest", "latest_run")}
    firings = {each.pk: each for each in with_runs(Firing.objects.filter(pk__in=wanted), user)}
    rows, standings = [], standings_of(triggers)
    gaps = _unacknowledged_gaps(triggers)
    for trigger in triggers.select_related("playbook", "owner").defer("seen_files"):
        tally = by_trigger.get(trigger.pk, {})
        row = Row(trigger, firings.get(tally.get("latest_run", 0)))
        latest = firings.get(tally.get("latest", 0))
        row.attention = _attention(row, latest, tally.get("held", 0))
        gap = gaps.get(trigger.pk)
        if gap and latest and latest.state not in _NO_RUN:
            due = dateformat.format(timezone.localtime(gap), "D j M Y, H:i")
            row.attention.append(
                f"The firing of {due} had no run. Dismissing its notice in the inbox clears this."
            )
        if (standing := standings.get(trigger.pk)) and standing.lapse_reason:
            row.attention.append("Its standing approval has lapsed.")
        rows.append(row)
    return sorted(rows, key=lambda row: (not row.attention, row.trigger.playbook.name.casefold()))


def _unacknowledged_gaps(triggers: TriggerQuerySet) -> dict[UUID, datetime]:
    """For each trigger, its last firing with no run whose notice its owner has not dismissed."""
    no_run = Firing.objects.filter(
        trigger=OuterRef("trigger"), due_at=OuterRef("at"), state__in=_NO_RUN
    )
    dismissals = Notice.dismissed_by.through.objects.filter(
        notice=OuterRef("pk"), user=OuterRef("user")
    )
    notices = Notice.objects.filter(
        Exists(no_run),
        ~Exists(dismissals),
        trigger__in=triggers,
        cause__in=(Notice.Cause.MISSED, Notice.Cause.NOT_STARTED),
    )
    latest = notices.order_by().values("trigger").annotate(due_at=Max("at"))
    return {each["trigger"]: each["due_at"] for each in latest}


def _attention(row: Row, latest: Firing | None, held: int) -> list[str]:
    notes = []
    if row.trigger.pause_reason:
        notes.append(f"Planroom paused it. {row.trigger.pause_reason}")
    if latest and latest.reason and not row.trigger.paused:
        fates = {Firing.State.QUEUED: "waits", Firing.State.MISSED: "was missed"}
        fate = fates.get(Firing.State(latest.state), "could not start")
        notes.append(f"Its last firing {fate}. {latest.reason}")
    if held:
        notes.append(f"{count(held, 'run')} {'waits' if held == 1 else 'wait'} for a person.")
    if row.last and (run := row.last.run):
        if run.status in _HELD:
            notes += [each["message"] for each in row.last.doubts]
        elif run.status == Run.Status.FAILED:
            notes.append("Its last run failed.")
        elif run.fell_short:
            notes.append("Its last run did not do everything.")
    return notes
