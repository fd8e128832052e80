"""Setting up a trigger, changing it, and firing it by hand. Each refusal names its `field`."""

import time
import uuid
from copy import deepcopy
from uuid import UUID

from django.conf import settings
from django.utils import timezone

from plans.actions.firing import due, firings, fitness, overlaps, starting, watching, webhooks
from plans.actions.firing.sources import checked_sources, watched
from plans.actions.lookup import find_playbook, find_trigger
from plans.actions.refusals import invalid_on_fault
from plans.errors import Conflict, Invalid
from plans.language import schedules
from plans.language.values import JsonObject, dumps
from plans.language.wording import shorten, suggestion
from plans.models import Access, Firing, Trigger, User

# What it runs and when. A change to any of these is a new revision.
_DEFINITION = ("cron", "time_zone", "inputs", "sources")
_POLL_SECONDS = 0.1


def create_trigger(
    user: User,
    playbook_id: UUID | str,
    *,
    kind: str,
    cron: str | None = None,
    time_zone: str | None = None,
    inputs: JsonObject | None = None,
    sources: JsonObject | None = None,
    paused: bool | None = None,
) -> Trigger:
    """A new webhook has its `url`, which is never known again."""
    playbook = find_playbook(user, playbook_id, Access.REVIEW)
    if kind not in Trigger.Kind.values:
        raise Invalid(f"Its kind must be one of: {', '.join(Trigger.Kind.values)}.", field="kind")
    trigger = Trigger(playbook=playbook, owner=user, kind=kind, paused=bool(paused))
    trigger.cron, trigger.inputs, trigger.sources = cron or "", inputs or {}, sources or {}
    trigger.time_zone = user.time_zone if time_zone is None else time_zone
    _check(trigger, {})
    if kind == Trigger.Kind.WEBHOOK:
        webhooks.give_secret(trigger)
    due.set_next_time(trigger, timezone.now())
    trigger.save()
    return trigger


def change_trigger(
    user: User,
    trigger_id: UUID | str,
    *,
    cron: str | None = None,
    time_zone: str | None = None,
    inputs: JsonObject | None = None,
    sources: JsonObject | None = None,
    paused: bool | None = None,
    new_secret: bool | None = None,
) -> Trigger:
    """What is None stays. With `new_secret`, a webhook has a new `url`, and the old one ends."""
    before = find_trigger(user, trigger_id, Access.OWN)
    if new_secret and before.kind != Trigger.Kind.WEBHOOK:
        raise Invalid("Only a webhook has a secret.", field="new_secret")
    edited = deepcopy(before)
    for name, value in zip(_DEFINITION, (cron, time_zone, inputs, sources), strict=True):
        if value is not None:
            setattr(edited, name, value)
    if paused is False or _definition(edited) != _definition(before):
        if reason := fitness.lost_access(before):
            raise Conflict(reason)
        # Folders may be slow, so they are read before the lock is taken.
        _check(edited, before.sources)
    with firings.locked(before.pk) as trigger:
        if trigger.revision != before.revision or trigger.deleted_at:
            raise Conflict("The trigger has just been changed. Look at it again.")
        now = timezone.now()
        due.record(trigger, now)
        if _definition(edited) != _definition(trigger):
            _redefine(trigger, edited)
        if new_secret:
            webhooks.give_secret(trigger)
        if paused and not trigger.paused:
            fitness.pause(trigger)
        elif paused is False:
            trigger.paused, trigger.pause_reason = False, ""
        due.set_next_time(trigger, now)
        trigger.save()
    return trigger


def delete_trigger(user: User, trigger_id: UUID | str) -> None:
    """Its runs go on, and still say where they came from."""
    with firings.locked(find_trigger(user, trigger_id, Access.OWN).pk) as trigger:
        trigger.deleted_at, trigger.next_due_at = timezone.now(), None
        trigger.secret_digest, trigger.seen_files = "", {}
        trigger.save()
        for firing in trigger.firings.queued():
            firings.close(firing, Firing.State.MISSED, "The trigger was deleted.", tell=False)


def fire_trigger(user: User, trigger_id: UUID | str, inputs: JsonObject | None = None) -> Firing:
    """Fire it now, even if it is paused. The firing has its `run`, unless it has to queue."""
    with firings.locked(find_trigger(user, trigger_id, Access.OWN).pk) as trigger:
        version = trigger.playbook.latest()
        if reason := fitness.obstacle(trigger, version):
            raise Conflict(reason)
        fitness.input_values(trigger, version, trigger.today(), inputs or {})
        fitness.require_tables(version, trigger.sources)
        if trigger.kind == Trigger.Kind.SCHEDULE:
            _require_free(trigger)
        firing = firings.queue(trigger, f"hand:{uuid.uuid4()}", inputs, by_hand=True)
    _start_soon(firing)
    if firing.state in (Firing.State.FAILED, Firing.State.MISSED):
        raise Invalid(f"The run could not start. {firing.reason}")
    return firing


def _require_free(schedule: Trigger) -> None:
    try:
        overlaps.require_turn(schedule)
    except overlaps.InTheWay as obstacle:
        raise Conflict(f"A schedule's runs never overlap. {obstacle}") from None
    if waiting := schedule.firings.queued().first():
        raise Conflict(f"A firing is about to start already. {waiting.reason}".strip())


def _start_soon(firing: Firing) -> None:
    """A person who has just saved a file is kept waiting for as long as that takes to settle."""
    deadline = time.monotonic() + 1.5 * settings.PLANROOM_SETTLE_SECONDS
    while True:
        starting.start(firing.pk)
        firing.refresh_from_db()
        if firing.state != Firing.State.QUEUED or firing.faults or time.monotonic() > deadline:
            return
        time.sleep(_POLL_SECONDS)


def _definition(trigger: Trigger) -> str:
    return dumps([getattr(trigger, name) for name in _DEFINITION], sort_keys=True)


def _redefine(trigger: Trigger, edited: Trigger) -> None:
    for name in _DEFINITION:
        setattr(trigger, name, getattr(edited, name))
    trigger.revision, trigger.checked_version = trigger.revision + 1, edited.checked_version
    # A file may have been taken since `edited` was read.
    trigger.seen_files = {
        folder: seen | trigger.seen_files.get(folder, {})
        for folder, seen in edited.seen_files.items()
    }


def _check(trigger: Trigger, sources_before: JsonObject) -> None:
    """Refuse what could not run, and bring the rest into the form that is stored."""
    trigger.cron, zone = " ".join(trigger.cron.split()), trigger.time_zone
    if trigger.kind != Trigger.Kind.SCHEDULE and trigger.cron:
        raise Invalid("Only a schedule has a cron expression.", field="cron")
    if trigger.kind == Trigger.Kind.SCHEDULE and (why := schedules.cron_objection(trigger.cron)):
        raise Invalid(f"The cron expression cannot be used. {why}", field="cron")
    if zone not in schedules.time_zones():
        hint = suggestion(zone, sorted(schedules.time_zones()))
        raise Invalid(f"There is no time zone “{shorten(zone)}”. {hint}".strip(), field="time_zone")
    trigger.sources = checked_sources(trigger.sources, trigger.today())
    version = trigger.playbook.latest()
    fitness.require_fit(trigger, version)
    trigger.checked_version = version.number
    if trigger.kind == Trigger.Kind.FOLDER:
        if not watched(trigger.sources):
            raise Invalid(
                "A folder trigger needs a source with a folder to watch.", field="sources"
            )
        with invalid_on_fault():
            watching.note_present_files(trigger, sources_before)
