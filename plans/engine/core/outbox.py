"""Queueing notices. Call these inside the transaction that makes the notice true.

They only write rows, which `plans/chores/notices/` delivers. A key that has been used does nothing.
"""

from datetime import datetime, timedelta

from django.conf import settings
from django.utils import timezone

from plans.engine.core import database
from plans.language.values import dumps
from plans.models import Decision, Delivery, Notice, OutsideRequest, Run, Trigger, User
from plans.models.encryption import encrypt

# How long more of the same goes to the inbox alone, after a message about a firing with no run.
_QUIET_FOR = timedelta(hours=12)
_REMINDED = (Notice.Cause.HELD, Notice.Cause.PAUSED)


def notify(
    trigger: Trigger,
    cause: Notice.Cause,
    key: object,
    detail: str = "",
    *,
    run: Run | None = None,
    decision: Decision | None = None,
    at: datetime | None = None,
) -> None:
    """Tell a trigger's owner, in the inbox, by mail and on the team's chat.

    `key` names the occasion among those of this trigger and cause, such as a firing's id. `detail`
    is for the inbox alone, so it may hold data. `at` is when the firing was due, or when the
    approval lapses. Give the `run` if there is one: its notices then go as one message.
    """
    now = timezone.now()
    fields = {
        "cause": cause,
        "user_id": trigger.owner_id,
        "trigger": trigger,
        "run": run,
        "decision": decision,
        "detail": detail,
        "at": at,
    }
    if cause in _REMINDED:
        fields["remind_at"] = now + timedelta(seconds=settings.PLANROOM_REMIND_SECONDS)
    with database.atomic():
        notice, is_new = Notice.objects.get_or_create(fields, key=f"{cause}:{trigger.pk}:{key}")
        if is_new and not _is_more_of_the_same(notice):
            send_everywhere(notice)


def send_everywhere(notice: Notice, is_reminder: bool = False) -> None:
    # The wait gathers what else has the same cause, and spares a person who is already there.
    due_at = timezone.now() + timedelta(seconds=settings.PLANROOM_NOTIFY_SECONDS)
    batch = f"trigger:{notice.trigger_id}"
    Delivery.objects.bulk_create(
        Delivery(notice=notice, channel=each, batch=batch, due_at=due_at, is_reminder=is_reminder)
        for each in Delivery.Channel
    )


def mail_reviewer(user_id: int, decisions: list[Decision]) -> None:
    """Tell somebody who asked for it that these decisions of one run wait."""
    cause = Notice.Cause.WAITING
    with database.atomic():
        for each in decisions:
            fields = {"cause": cause, "user_id": user_id, "run": each.run, "decision": each}
            notice, is_new = Notice.objects.get_or_create(
                fields, key=f"{cause}:{each.pk}:{user_id}"
            )
            if is_new:
                notice.deliveries.create(
                    channel=Delivery.Channel.MAIL,
                    batch=f"{cause}:{each.run.root_id}:{user_id}",
                    due_at=timezone.now(),
                )


def send_letter(
    key: object, asker: User, decision: Decision, *, to: str, subject: str, body: str
) -> Notice:
    """Mail somebody outside about a decision, unless that closes first.

    The letter is stored encrypted, and erased once it is sent or given up. If it cannot be sent,
    the inbox of `asker` says so. Deleting the notice takes back a letter that has not gone.
    """
    cause = Notice.Cause.REQUEST
    fields = {
        "cause": cause,
        "user": asker,
        "run_id": decision.run_id,
        "decision": decision,
        "detail": f"It is addressed to {to}.",
    }
    with database.atomic():
        notice, is_new = Notice.objects.get_or_create(fields, key=f"{cause}:{key}")
        if is_new:
            notice.deliveries.create(
                channel=Delivery.Channel.MAIL,
                batch=notice.key,
                due_at=timezone.now(),
                encrypted_letter=encrypt(dumps({"to": to, "subject": subject, "body": body})),
            )
    return notice


def tell_asker(request: OutsideRequest, is_approved: bool, detail: str) -> None:
    """Somebody outside has answered. `detail` is for the inbox alone."""
    cause = Notice.Cause.OUTSIDE_APPROVED if is_approved else Notice.Cause.OUTSIDE_REJECTED
    fields = {
        "cause": cause,
        "user_id": request.asked_by_id,
        "run_id": request.decision.run_id,
        "detail": detail,
    }
    with database.atomic():
        notice, is_new = Notice.objects.get_or_create(fields, key=f"{cause}:{request.pk}")
        if is_new:
            notice.deliveries.create(
                channel=Delivery.Channel.MAIL, batch=notice.key, due_at=timezone.now()
            )


def _is_more_of_the_same(notice: Notice) -> bool:
    """A frequent schedule would otherwise tell of one fault all night."""
    told = Delivery.objects.filter(
        notice__trigger=notice.trigger_id,
        notice__cause=notice.cause,
        notice__created_at__gt=notice.created_at - _QUIET_FOR,
    )
    if notice.cause == Notice.Cause.NOT_STARTED:
        return told.filter(notice__detail=notice.detail).exists()
    return notice.cause == Notice.Cause.MISSED and told.exists()
