"""What a reviewer does: sending a link, and withdrawing it."""

import ipaddress
import secrets
from datetime import timedelta
from urllib.parse import urlsplit
from uuid import UUID

from django.conf import settings
from django.urls import reverse
from django.utils import timezone

from plans.actions.lookup import find_decision, one_of
from plans.actions.outside import addresses, states
from plans.actions.outside.states import State
from plans.actions.outside.subject import KINDS, Subject
from plans.config.services import available_tools
from plans.engine.core import outbox
from plans.engine.core.transitions import Actor, Transition, transition
from plans.engine.review.answering import require_open
from plans.errors import Conflict, Invalid, TooMany
from plans.models import ApiToken, Decision, OutsideRequest, User

LASTS = timedelta(days=3)
# Withdrawn ones count too, since each was a mail.
MOST_FOR_A_DECISION = 10
MOST_IN_A_DAY = 50


def find_subject(user: User, decision_id: UUID | str) -> Subject:
    """What a link from this person would show, if they could send one now."""
    decision = find_decision(user, decision_id)
    addresses.require_on()
    require_open(decision)
    subject = Subject(decision)
    if obstacle := subject.obstacle():
        raise Conflict(obstacle) if decision.kind in KINDS else Invalid(obstacle)
    return subject


def ask(
    actor: Actor, decision_id: UUID | str, email: str, seen: str | None = None
) -> OutsideRequest:
    """`seen` is the digest of the subject as the asker was shown it. The token is not returned."""
    subject = find_subject(actor.user, decision_id)
    decision, address = subject.decision, addresses.checked_address(email)
    addresses.require_askable(address, decision)
    if seen is not None and seen != subject.digest:
        raise Conflict("What the link would show has changed. Look at it again, and then send it.")
    if problem := mail_problem():
        raise Conflict(problem)
    token = secrets.token_urlsafe(32)
    with transition(decision.run_id, actor) as change:
        decision.refresh_from_db()
        require_open(decision)
        _require_room(actor.user, subject, address)
        request = decision.requests.create(
            asked_by=actor.user,
            email=address,
            digest=ApiToken.digest_of(token),
            subject_digest=subject.digest,
            expires_at=change.now + LASTS,
        )
        _record(change, "decision.request_sent", request)
        _mail(request, token)
    return request


def withdraw(actor: Actor, decision_id: UUID | str, request_id: UUID | str) -> None:
    """Anybody who may review the run can, as they could answer the decision themselves."""
    decision = find_decision(actor.user, decision_id)
    request = one_of(decision.requests.all(), request_id, "request")
    with transition(decision.run_id, actor) as change:
        if not states.cancel(request, State.WITHDRAWN):
            request.refresh_from_db()
            raise Conflict(f"This request has ended already ({request.ended_as}).")
        _record(change, "decision.request_withdrawn", request)


def mail_problem() -> str:
    if any(tool.spec.sends_email for tool in available_tools().values()):
        return ""
    return "No mail server is set up, so the link cannot be sent. An admin can add one in Settings."


def address_warning() -> str:
    host = urlsplit(settings.SITE_ADDRESS).hostname or ""
    try:
        address = ipaddress.ip_address(host)
        is_local = address.is_loopback or address.is_unspecified
    except ValueError:
        is_local = host == "localhost" or host.endswith(".localhost")
    if not is_local:
        return ""
    return (
        f"The link leads to {settings.SITE_ADDRESS}, which opens only on the machine that runs"
        " Planroom, so somebody outside cannot open it. An admin can set PLANROOM_URL to an"
        " address that they can reach."
    )


def _require_room(asker: User, subject: Subject, address: str) -> None:
    earlier = subject.decision.requests.all()
    if any(
        states.state_of(each, subject) == State.PENDING for each in earlier.filter(email=address)
    ):
        raise Conflict(f"{address} has been asked already. To send a new link, withdraw that one.")
    if earlier.count() >= MOST_FOR_A_DECISION:
        raise TooMany(f"A decision can be sent out {MOST_FOR_A_DECISION} times at most.")
    since = timezone.now() - timedelta(days=1)
    if OutsideRequest.objects.filter(asked_by=asker, created_at__gt=since).count() >= MOST_IN_A_DAY:
        raise TooMany(f"You can send {MOST_IN_A_DAY} requests in 24 hours. Try again later.")


def _record(change: Transition, kind: str, request: OutsideRequest) -> None:
    change.record(
        kind, decision=str(request.decision_id), request=str(request.pk), email=request.email
    )


def _mail(request: OutsideRequest, token: str) -> None:
    """It names who asks, and holds nothing of the run."""
    asker = request.asked_by
    name = " ".join(str(asker).split())
    what = "an action" if request.decision.kind == Decision.Kind.CALL else "a plan"
    until = request.expires_at.astimezone(asker.zone)
    body = (
        f"{name} asks you to approve or reject {what} in Planroom. You need no account.\n\n"
        f"{settings.SITE_ADDRESS}{reverse('outside', args=[token])}\n\n"
        "Opening the link decides nothing: it shows a page, where you can answer once, until"
        f" {until.day} {until:%B %Y, %H:%M} ({asker.time_zone}).\n\n"
        "Do not forward this mail. Whoever has the link can answer in your place."
    )
    outbox.send_letter(
        request.pk,
        asker,
        request.decision,
        to=request.email,
        subject="Your approval is asked for in Planroom",
        body=body,
    )
