"""Notices that come with waiting: mail to reviewers who asked for it, and reminders."""

from collections import defaultdict
from datetime import timedelta
from uuid import UUID

from django.conf import settings
from django.db.models import Exists, F, OuterRef, Q
from django.utils import timezone

from plans.engine.core import database, outbox
from plans.models import Access, Decision, Notice, Run

_AT_A_TIME = 200


def queue_for_reviewers() -> None:
    """Once one of a run's decisions has waited a while, all of them go in one message."""
    waited = timezone.now() - timedelta(seconds=settings.PLANROOM_NOTIFY_SECONDS)
    untold: dict[tuple[int, UUID], list[Decision]] = defaultdict(list)
    may_review = Q(run__root__shares__access__gte=Access.REVIEW)
    for user_id, decision in (
        *_untold("run__owner", Q()),
        *_untold("run__root__shares__user", may_review),
    ):
        untold[user_id, decision.run.root_id].append(decision)
    for (user_id, _), decisions in untold.items():
        if any(each.created_at <= waited for each in decisions):
            outbox.mail_reviewer(user_id, decisions)


def _untold(person: str, condition: Q) -> list[tuple[int, Decision]]:
    """`person` is the path from a decision to a user. A trigger's owner has a notice already."""
    wanted = {"wants_mail": True, "is_active": True, "is_auditor": False, "email__gt": ""}
    condition &= Q(**{f"{person}__{name}": value for name, value in wanted.items()})
    told = Notice.objects.filter(decision=OuterRef("pk"), user=OuterRef("person"))
    listed = Run.objects.listed().filter(pk=OuterRef("run__root"))
    decisions = (
        Decision.objects.open()
        .filter(condition, Exists(listed))
        .annotate(person=F(person))
        .exclude(Exists(told.exclude(cause=Notice.Cause.REQUEST)))
        .select_related("run")
        .only("created_at", "run__root")
    )
    return [(each.person, each) for each in decisions]


def queue_reminders() -> None:
    """Delivery drops the reminders of what no longer waits."""
    now = timezone.now()
    for notice in Notice.objects.filter(remind_at__lte=now)[:_AT_A_TIME]:
        with database.atomic():
            if Notice.objects.filter(pk=notice.pk, remind_at__lte=now).update(remind_at=None):
                outbox.send_everywhere(notice, is_reminder=True)
