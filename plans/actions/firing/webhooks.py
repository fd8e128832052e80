"""A call to a webhook, whose address is its only credential."""

import hashlib
import secrets
import uuid
from collections.abc import Mapping
from datetime import timedelta

from django.conf import settings
from django.core.files import File
from django.utils import timezone

from plans.actions.files import require_read
from plans.actions.firing import firings, fitness, intake, starting
from plans.actions.refusals import invalid_on_fault
from plans.errors import Conflict, Invalid, NotFound, TooMany
from plans.language.values import JsonObject
from plans.language.wording import count
from plans.models import Firing, Trigger, Upload

MOST_QUEUED = 1000
_UNKNOWN = "No webhook has this address. Its secret is wrong, or has been replaced."


def give_secret(trigger: Trigger) -> None:
    secret = secrets.token_urlsafe(32)
    trigger.secret_digest = _digest_of(secret)
    trigger.url = f"{settings.SITE_ADDRESS}/api/v1/hooks/{secret}"


def find_webhook(secret: str) -> Trigger:
    kept = Trigger.objects.filter(deleted_at=None).select_related("owner", "playbook")
    if trigger := kept.filter(secret_digest=_digest_of(secret)).first():
        return trigger
    raise NotFound(_UNKNOWN)


def key_for(idempotency_key: str) -> str:
    return f"call:{_digest_of(idempotency_key) if idempotency_key else uuid.uuid4()}"


def admit(trigger: Trigger, key: str) -> Firing | None:
    """The earlier firing, if the call is a replay. It refuses a call without reading its body."""
    if trigger.deleted_at:
        raise NotFound(_UNKNOWN)
    if earlier := firings.standing_for(trigger, key):
        return earlier
    if trigger.paused or fitness.obstacle(trigger, trigger.playbook.latest()):
        raise Conflict("This webhook is paused. Its owner can see why, and resume it.")
    limit, since = settings.PLANROOM_WEBHOOK_CALLS_PER_MINUTE, timezone.now() - timedelta(minutes=1)
    latest = trigger.firings.values_list("due_at", flat=True)[:limit]
    if sum(due_at > since for due_at in latest) >= limit:
        raise TooMany(f"Too many calls: this webhook takes {count(limit, 'call')} a minute.")
    if trigger.firings.queued().count() >= MOST_QUEUED:
        raise TooMany(f"Too many calls: this webhook has {MOST_QUEUED:,} waiting their turn.")
    return None


def call(
    trigger: Trigger, key: str, inputs: JsonObject, files: Mapping[str, "File[bytes]"]
) -> Firing:
    """Record the firing, and start it too unless it has to wait."""
    version = trigger.playbook.latest()
    fitness.input_values(trigger, version, trigger.today(), inputs)
    try:
        fitness.require_tables(version, [*files, *trigger.sources])
    except Invalid as refusal:
        advice = "Send each file as a multipart field named after its table."
        raise Invalid(f"{refusal} {advice}") from None
    with invalid_on_fault():
        taken = {
            name: intake.take(trigger, file.name or name, file) for name, file in files.items()
        }
    if not version.readings:
        for each in taken.values():
            require_read(Upload.objects.get(pk=each["upload"]))
    with firings.locked(trigger.pk) as trigger:
        if earlier := admit(trigger, key):
            return earlier
        firing = firings.queue(trigger, key, inputs, taken)
    starting.start(firing.pk)
    firing.refresh_from_db()
    if firing.state == Firing.State.FAILED:
        # The reason may name folders and connections, which are none of the caller's business.
        raise Conflict("The run could not start. The trigger's owner has been told why.")
    return firing


def _digest_of(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()
