"""Changing a trigger's firings. Each of these is called under the trigger's lock."""

from collections.abc import Iterator
from contextlib import contextmanager
from uuid import UUID

from django.utils import timezone

from plans.engine.core import database, outbox
from plans.language.values import JsonObject
from plans.models import Firing, Notice, Trigger

_CAUSES = {Firing.State.MISSED: Notice.Cause.MISSED, Firing.State.FAILED: Notice.Cause.NOT_STARTED}


@contextmanager
def locked(trigger_id: UUID) -> Iterator[Trigger]:
    """A short transaction. It may go on to lock a run, and so is never begun under a run's lock."""
    with database.atomic():
        yield lock(trigger_id)


def lock(trigger_id: UUID) -> Trigger:
    return Trigger.objects.select_for_update(no_key=True).get(pk=trigger_id)


def standing_for(trigger: Trigger, key: str) -> Firing | None:
    """The firing that has used the key. One that could not start leaves it free for another try."""
    return trigger.firings.filter(key=key).exclude(state=Firing.State.FAILED).first()


def queue(
    trigger: Trigger,
    key: str,
    inputs: JsonObject | None = None,
    files: JsonObject | None = None,
    by_hand: bool = False,
) -> Firing:
    """Record a firing that is due now. A second try keeps the run's id that the first was given."""
    fields = {
        "due_at": timezone.now(),
        "trigger_revision": trigger.revision,
        "by_hand": by_hand,
        "inputs": inputs or {},
        "files": files or {},
        "state": Firing.State.QUEUED,
        "reason": "",
        "faults": 0,
    }
    return trigger.firings.update_or_create(key=key, defaults=fields)[0]


def close(firing: Firing, state: Firing.State, reason: str, tell: bool = True) -> None:
    """End a firing that will have no run."""
    firing.state, firing.reason, firing.inputs, firing.not_before = state, reason, {}, None
    firing.save()
    if tell:
        occasion = f"{firing.pk}:{firing.due_at.timestamp()}"
        outbox.notify(firing.trigger, _CAUSES[state], occasion, reason, at=firing.due_at)
