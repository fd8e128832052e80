"""Sending what is due on one channel. Any number of processes may do so at once.

A message is marked as sent after it has gone. So a crash loses none, but one in the moment between
the two sends it again.
"""

import logging
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta

from django.conf import settings
from django.db import DatabaseError, connection
from django.db.models import Exists, Q, QuerySet
from django.utils import timezone

from plans.chores.notices import messages
from plans.chores.notices.relevance import worth_sending
from plans.config.services import all_services
from plans.engine.core import database
from plans.engine.core.transitions import transition
from plans.errors import Fault, Outlook
from plans.models import Delivery, Run
from plans.tools import chat, send_email
from plans.tools.base import Workspace
from plans.tools.services import Kind, Service

logger = logging.getLogger(__name__)

Channel = Delivery.Channel
State = Delivery.State
# A process that is told to stop waits for the round to end.
_ROUND_SECONDS = 5
_LONGEST_PAUSE_SECONDS = 60 * 60
_PATIENCE = timedelta(days=1)


class _NotSetUp(Exception):
    pass


def send_mail() -> None:
    _send_due(Channel.MAIL)


def send_chat() -> None:
    _send_due(Channel.CHAT)


def _send_due(channel: Channel) -> None:
    end = time.monotonic() + _ROUND_SECONDS
    while time.monotonic() < end:
        due = _unclaimed(channel).filter(due_at__lte=timezone.now())
        batch = due.order_by("due_at").values_list("batch", flat=True).first()
        if batch is None:
            return
        # Whatever else is pending in the batch goes along, if it is still due and still free.
        token = uuid.uuid4()
        ours = _unclaimed(channel).filter(Exists(due.filter(batch=batch)), batch=batch)
        if ours.update(token=token, claimed_until=_end_of_claim()):
            claimed = Delivery.objects.filter(state=State.PENDING, channel=channel, token=token)
            with _renewing(claimed):
                _deliver(channel, claimed)


def _unclaimed(channel: Channel) -> QuerySet[Delivery]:
    is_free = Q(claimed_until=None) | Q(claimed_until__lt=timezone.now())
    return Delivery.objects.filter(is_free, state=State.PENDING, channel=channel)


def _end_of_claim() -> datetime:
    return timezone.now() + timedelta(seconds=settings.PLANROOM_LEASE_SECONDS)


@contextmanager
def _renewing(claimed: QuerySet[Delivery]) -> Iterator[None]:
    """Keep the claim however slow the server is, so that only a dead process loses one."""
    done = threading.Event()

    def renew() -> None:
        while not done.wait(settings.PLANROOM_LEASE_SECONDS / 4):
            with suppress(DatabaseError):
                claimed.update(claimed_until=_end_of_claim())
            connection.close()

    thread = threading.Thread(target=renew, name="notice claim", daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def _deliver(channel: Channel, claimed: QuerySet[Delivery]) -> None:
    related = ("user", "trigger__playbook", "trigger__owner", "run", "decision")
    loaded = list(claimed.select_related(*(f"notice__{name}" for name in related)))
    try:
        deliveries = worth_sending(loaded)
        _finish(claimed.exclude(pk__in=[each.pk for each in deliveries]), State.DROPPED)
        if not deliveries:
            return
        (_mail if channel == Channel.MAIL else _post)(deliveries)
    except _NotSetUp as reason:
        _finish(claimed, State.NOT_SET_UP, str(reason))
    except Fault as fault:
        _put_off_or_give_up(claimed, fault)
    except DatabaseError:
        raise
    except Exception as error:
        # It must come to an end in sight of people, like any other that cannot be sent.
        logger.exception("A notice could not be made or sent")
        message = f"Sending broke off with {type(error).__name__}."
        _put_off_or_give_up(claimed, Fault("internal_error", message, Outlook.PASSING))
    else:
        _finish(claimed, State.SENT)
        _record_in_traces(deliveries)


def _mail(deliveries: list[Delivery]) -> None:
    message = messages.mail_for(deliveries)
    if message is None:
        raise Fault("email_not_sent", "It was stored under another secret key.")
    server = _service(Kind.MAIL, "No mail server is set up.")
    if not message.to:
        raise _NotSetUp("The owner has no email address, or no longer has an account.")
    database.release_connection()
    letter = {"to": message.to, "subject": message.subject, "body": message.body}
    if objections := send_email.objections(letter, Workspace()):
        raise Fault("email_not_sent", objections[0][1])
    send_email.run(server, letter, Workspace())


def _post(deliveries: list[Delivery]) -> None:
    service = _service(Kind.CHAT, "No chat is set up.")
    message = messages.chat_for(deliveries)
    database.release_connection()
    chat.send(service, message.subject, message.body)


def _service(kind: Kind, if_missing: str) -> Service:
    for service in all_services():
        if service.kind == kind:
            return service
    raise _NotSetUp(if_missing)


def _put_off_or_give_up(claimed: QuerySet[Delivery], fault: Fault) -> None:
    """A mail that may have been sent is not sent again. The inbox shows it, like a refused one."""
    logger.warning("A notice was not sent: %s", fault.message)
    may_pass = fault.outlook in (Outlook.PASSING, Outlook.THROTTLED, Outlook.BLOCKED)
    now = timezone.now()
    with database.atomic():
        for each in claimed.all():
            row = claimed.filter(pk=each.pk)
            pauses = [_pause_after(attempt) for attempt in range(each.attempts + 1)]
            if not may_pass or sum(pauses, timedelta()) > _PATIENCE:
                _finish(row, State.FAILED, fault.message)
                continue
            row.update(
                attempts=len(pauses),
                due_at=now + pauses[-1],
                error=fault.message,
                token=None,
                claimed_until=None,
            )


def _pause_after(attempt: int) -> timedelta:
    seconds = settings.PLANROOM_RETRY_SECONDS * 4 ** (attempt + 1)
    return timedelta(seconds=min(seconds, _LONGEST_PAUSE_SECONDS))


def _finish(rows: QuerySet[Delivery], state: State, error: str = "") -> None:
    rows.update(
        state=state,
        error=error,
        finished_at=timezone.now(),
        encrypted_letter="",
        token=None,
        claimed_until=None,
    )


def _record_in_traces(deliveries: list[Delivery]) -> None:
    """A fired run's trace says when its owner was told."""
    causes: dict[uuid.UUID, set[str]] = {}
    for each in deliveries:
        if each.notice.trigger and each.notice.run:
            causes.setdefault(each.notice.run.root_id, set()).add(each.notice.cause)
    for run_id, told in causes.items():
        with suppress(Run.DoesNotExist), transition(run_id) as change:
            change.record("notice.sent", channel=deliveries[0].channel, causes=sorted(told))
