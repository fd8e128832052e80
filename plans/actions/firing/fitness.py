"""Whether a trigger can still run its playbook, and pausing one that cannot."""

from collections.abc import Collection
from datetime import date

from django.db.models import Exists, F, OuterRef, Q
from django.utils import timezone

from plans.actions.firing import firings
from plans.actions.lookup import has_access
from plans.config.limits import checked_text
from plans.engine.core import outbox
from plans.errors import Invalid
from plans.language import schedules
from plans.language.document import read_document
from plans.language.expressions import ExpressionError
from plans.language.filling import filled_description
from plans.language.validation import input_objections
from plans.language.values import JsonObject
from plans.language.wording import shorten, suggestion
from plans.models import Access, Firing, Notice, PlaybookVersion, Share, Trigger
from plans.tables.sql import documents


def require_fit(trigger: Trigger, version: PlaybookVersion) -> None:
    """A webhook's caller may bring what its trigger lacks. Any other trigger must have it all."""
    is_whole = trigger.kind != Trigger.Kind.WEBHOOK
    input_values(trigger, version, trigger.today(), {}, is_whole)
    require_tables(version, trigger.sources, is_whole)


def input_values(
    trigger: Trigger, version: PlaybookVersion, day: date, given: JsonObject, is_whole: bool = True
) -> JsonObject:
    """The trigger's inputs on `day`, with those that were `given`, which are never worked out."""
    try:
        values = schedules.inputs_on(trigger.inputs, day) | given
    except ExpressionError as error:
        raise Invalid(str(error), field="inputs") from None
    document = read_document(version.document, max_steps=0)[0]
    for field, objection in input_objections(document, values):
        raise Invalid(objection.strip(), field=field)
    for name, value in (document.input_values() | values).items():
        if value is None and is_whole:
            raise Invalid(f"The input `{name}` needs a value.", field=f"inputs.{name}")
    if is_whole:
        # The run's goal spells out its inputs, and has a limit.
        checked_text(filled_description(version.goal, document.input_values() | values), "goal")
    return values


def require_tables(version: PlaybookVersion, given: Collection[str], is_whole: bool = True) -> None:
    """A file for `documents` stands in for no table. It is attached as it is."""
    tables = [each["name"] for each in version.tables]
    for name in given:
        if name not in (*tables, documents.NAME):
            message = f"The playbook has no table `{shorten(name)}`. {suggestion(name, tables)}"
            raise Invalid(message.strip(), field=f"sources.{shorten(name)}")
    for name in tables:
        if name not in given and is_whole:
            raise Invalid(f"The table `{name}` needs a file.", field=f"sources.{name}")


def lost_access(trigger: Trigger) -> str:
    owner = trigger.owner
    if not owner.is_active:
        return f"Its owner, {owner}, has been deactivated."
    if trigger.playbook.deleted_at:
        return "Its playbook has been deleted."
    if not has_access(owner, trigger.playbook, Access.REVIEW):
        return f"Its owner, {owner}, may no longer run its playbook."
    return ""


def obstacle(trigger: Trigger, version: PlaybookVersion) -> str:
    """Why the trigger cannot run `version`, if it cannot."""
    if reason := lost_access(trigger):
        return reason
    try:
        require_fit(trigger, version)
    except Invalid as refusal:
        return f"It does not fit version {version.number} of its playbook. {refusal}"
    return ""


def pause_unfit() -> None:
    """One query finds those that may have become unfit, by whatever page, route or command."""
    playbook = OuterRef("playbook")
    shared = Share.objects.filter(
        user=OuterRef("owner"), playbook=playbook, access__gte=Access.REVIEW
    )
    newer = PlaybookVersion.objects.filter(
        playbook=playbook, number__gt=OuterRef("checked_version")
    )
    suspects = Trigger.objects.active().filter(
        Q(owner__is_active=False)
        | Q(owner__is_auditor=True)
        | Q(playbook__deleted_at__isnull=False)
        | (~Q(playbook__owner=F("owner")) & ~Exists(shared))
        | Exists(newer)
    )
    for trigger_id in list(suspects.values_list("pk", flat=True)):
        with firings.locked(trigger_id) as trigger:
            check(trigger)


def check(trigger: Trigger) -> str:
    """Under the trigger's lock, pause it if it is unfit, and tell its owner. Gives the reason."""
    version = trigger.playbook.latest()
    reason = obstacle(trigger, version)
    if not reason:
        trigger.checked_version = version.number
        trigger.save(update_fields=["checked_version"])
    elif not trigger.paused:
        pause(trigger, reason)
        outbox.notify(trigger, Notice.Cause.TRIGGER_PAUSED, timezone.now().timestamp(), reason)
    return reason


def pause(trigger: Trigger, reason: str = "") -> None:
    """A schedule's firing is for its own time. Others keep their place until it is resumed."""
    trigger.paused, trigger.pause_reason, trigger.next_due_at = True, reason, None
    trigger.save()
    if trigger.kind == Trigger.Kind.SCHEDULE:
        for firing in trigger.firings.queued().filter(by_hand=False):
            firings.close(firing, Firing.State.MISSED, "The trigger was paused.", tell=False)
