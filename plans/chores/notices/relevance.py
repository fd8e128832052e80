"""Whether a notice is still worth sending when its turn comes."""

from datetime import datetime

from plans.actions import second_person
from plans.models import Access, AdminEntry, Decision, Delivery, Notice, Run

Cause = Notice.Cause


def worth_sending(deliveries: list[Delivery]) -> list[Delivery]:
    # What was pending in a backup has most likely been sent since, or has stopped being true.
    restore = AdminEntry.last_restore()
    return [
        each
        for each in deliveries
        if not (restore and _began_at(each.notice) < restore.created_at)
        and _is_still_so(each.notice)
        and not _is_told_already(each)
    ]


def _began_at(notice: Notice) -> datetime:
    if notice.cause == Cause.WAITING and notice.decision:
        return notice.decision.created_at
    return notice.created_at


def _is_still_so(notice: Notice) -> bool:
    if notice.decision and notice.decision.status != Decision.Status.OPEN:
        return False
    if notice.cause == Cause.WAITING:
        return _wants_and_may_answer(notice)
    if notice.cause == Cause.PAUSED:
        return bool(notice.run and notice.run.paused)
    # A run outlives its trigger, and so does news of it.
    return bool(notice.run) or not (notice.trigger and notice.trigger.deleted_at)


def _wants_and_may_answer(notice: Notice) -> bool:
    user, decision = notice.user, notice.decision
    assert decision
    reviewed = Run.objects.visible_to(user, Access.REVIEW).filter(pk=decision.run_id)
    return user.wants_mail and reviewed.exists() and not second_person.bars(user, decision)


def _is_told_already(delivery: Delivery) -> bool:
    """A run that is known to be held is no news for opening one more decision."""
    notice = delivery.notice
    if notice.cause != Cause.HELD or not notice.run:
        return False
    return Delivery.objects.filter(
        notice__cause=Cause.HELD,
        notice__run__root=notice.run.root_id,
        notice__decision__status=Decision.Status.OPEN,
        channel=delivery.channel,
        is_reminder=delivery.is_reminder,
        state=Delivery.State.SENT,
    ).exists()
