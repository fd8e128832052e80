"""Whether a request's link still works, and ending those that must never work again."""

from django.utils import timezone

from plans.actions.lookup import has_access
from plans.actions.outside import addresses
from plans.actions.outside.subject import Subject
from plans.errors import Forbidden
from plans.models import Access, Decision, Delivery, Notice, OutsideRequest

State = OutsideRequest.State


def state_of(request: OutsideRequest, subject: Subject | None = None) -> State:
    if request.ended_as:
        return State(request.ended_as)
    if request.decision.status != Decision.Status.OPEN:
        return State.CLOSED
    if request.expires_at <= timezone.now():
        return State.EXPIRED
    if not is_allowed(request):
        return State.REVOKED
    subject = subject or Subject(request.decision)
    if subject.obstacle() or subject.digest != request.subject_digest:
        return State.OUTDATED
    return State.PENDING


def is_allowed(request: OutsideRequest) -> bool:
    """Whether the same person could still ask the same address."""
    asker = request.asked_by
    if not (asker.is_active and has_access(asker, request.decision.run, Access.REVIEW)):
        return False
    try:
        addresses.require_askable(request.email, request.decision)
    except Forbidden:
        return False
    return True


def end(request: OutsideRequest, state: State) -> bool:
    """False if it had ended already. Of two at once, one gets that."""
    return bool(OutsideRequest.objects.filter(pk=request.pk, ended_as="").update(ended_as=state))


def cancel(request: OutsideRequest, state: State) -> bool:
    """End it unanswered, and take its mail back if that has not gone."""
    if not end(request, state):
        return False
    Notice.objects.filter(key=_notice_key(request)).delete()
    return True


def revoke_disallowed() -> None:
    """Call this when access or the rules change, so that changing them back revives no link."""
    for request in OutsideRequest.objects.unended().select_related("asked_by", "decision__run"):
        if not is_allowed(request):
            cancel(request, State.REVOKED)


def mail_of(request: OutsideRequest) -> Delivery | None:
    return Delivery.objects.filter(notice__key=_notice_key(request)).first()


def _notice_key(request: OutsideRequest) -> str:
    return f"{Notice.Cause.REQUEST}:{request.pk}"
