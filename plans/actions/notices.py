"""The notices in a person's inbox: their own, and for an admin, any that did not get through."""

from collections.abc import Iterable
from dataclasses import dataclass

from django.db.models import Exists, OuterRef, Q, QuerySet

from plans.actions.inbox import Item
from plans.engine.core import push
from plans.models import Decision, Delivery, Notice, User

Cause, State = Notice.Cause, Delivery.State
_MOST_SHOWN = 500


@dataclass(frozen=True)
class Entry:
    """One line of the inbox: a trigger's notices with one cause, newest first."""

    notices: list[Notice]
    is_own: bool

    @property
    def latest(self) -> Notice:
        return self.notices[0]

    @property
    def detail(self) -> str:
        """It may hold data, and an admin has no access to other people's."""
        return self.latest.detail if self.is_own else ""

    def troubles(self) -> list[str]:
        deliveries = (each for notice in self.notices for each in notice.deliveries.all())
        return list(dict.fromkeys(filter(None, map(_trouble_with, deliveries))))


def unread_by(user: User, waiting: Iterable[Item] = ()) -> list[Entry]:
    """A run that is among `waiting` needs no notice to say so, unless that failed to go out."""
    is_listed = Q(cause__in=(Cause.HELD, Cause.PAUSED), run__in={each.run.pk for each in waiting})
    shown = _shown_to(user).exclude(is_listed & Q(has_failed=False))
    newest_first = shown.order_by("-id").select_related("user", "trigger__playbook", "run")
    grouped: dict[object, list[Notice]] = {}
    for notice in newest_first.prefetch_related("deliveries")[:_MOST_SHOWN]:
        # Each answer from outside has its own line, since it has its own comment.
        about = notice.pk if notice.is_an_answer else notice.trigger_id
        grouped.setdefault((notice.user_id, about, notice.cause), []).append(notice)
    return [Entry(each, each[0].user_id == user.pk) for each in grouped.values()]


def dismiss_notices(user: User, notice_ids: Iterable[int]) -> None:
    """Take each out of this person's inbox, with the earlier ones of its line."""
    shown, through = _shown_to(user), Notice.dismissed_by.through
    for latest in shown.filter(pk__in=notice_ids):
        line = shown.filter(user=latest.user_id, trigger=latest.trigger_id, cause=latest.cause)
        if latest.is_an_answer:
            line = line.filter(pk=latest.pk)
        ids = line.filter(pk__lte=latest.pk).values_list("pk", flat=True)
        rows = [through(notice_id=each, user_id=user.pk) for each in ids]
        through.objects.bulk_create(rows, ignore_conflicts=True)
    push.inbox_changed(user.pk)


def _shown_to(user: User) -> QuerySet[Notice]:
    deliveries = Delivery.objects.filter(notice=OuterRef("pk"))
    failed = deliveries.filter(state__in=(State.PENDING, State.FAILED)).exclude(error="")
    unmailed = deliveries.filter(state=State.NOT_SET_UP, channel=Delivery.Channel.MAIL)
    notices = Notice.objects.annotate(has_failed=Exists(failed), is_unmailed=Exists(unmailed))
    # Without a mail server, the inbox's own list is all that a reviewer would expect.
    is_undelivered = Q(has_failed=True) | (Q(is_unmailed=True) & ~Q(cause=Cause.WAITING))
    is_news = ~Q(cause__in=(Cause.WAITING, Cause.REQUEST))
    shown = Q(user=user) & (is_news | is_undelivered)
    if user.is_admin:
        shown |= is_undelivered
    is_open = Q(decision=None) | Q(decision__status=Decision.Status.OPEN)
    has_resumed = Q(cause=Cause.PAUSED, run__paused=False)
    return notices.filter(shown, is_open).exclude(has_resumed).exclude(dismissed_by=user)


def _trouble_with(delivery: Delivery) -> str:
    how = "by mail" if delivery.channel == Delivery.Channel.MAIL else "to the chat"
    if delivery.state == State.PENDING and delivery.error:
        return f"Not yet delivered {how}, and being tried again. {delivery.error}"
    # Many teams want no chat, so the lack of one is no trouble.
    has_no_mail = delivery.state == State.NOT_SET_UP and delivery.channel == Delivery.Channel.MAIL
    if delivery.state == State.FAILED or has_no_mail:
        return f"Not delivered {how}. {delivery.error}"
    return ""
