"""Emailing people about decisions that have waited a while. A link only opens the page."""

import logging
from datetime import timedelta

from django.conf import settings
from django.db.models import Q
from django.utils import timezone

from plans.engine.toolbox import available_tools
from plans.errors import Fault
from plans.language.wording import shorten
from plans.models import Access, Decision, Run, User
from plans.tools.base import Tool, Workspace

logger = logging.getLogger(__name__)


def send_due() -> None:
    """One message a run and person. It is marked before it is sent, so none goes twice."""
    now = timezone.now()
    waited = now - timedelta(seconds=settings.PLANROOM_NOTIFY_SECONDS)
    unsent = Decision.objects.open().filter(notified_at=None)
    for root in Run.objects.filter(
        pk__in=unsent.filter(created_at__lte=waited).values("run__root")
    ):
        if unsent.filter(run__root=root).update(notified_at=now):
            _tell_reviewers(root, available_tools().get("send_email"))


def _tell_reviewers(root: Run, mail: Tool | None) -> None:
    reviewing = Q(pk=root.owner_id) | Q(shares__run=root, shares__access=Access.REVIEW)
    people = User.objects.filter(reviewing, wants_mail=True, is_active=True, is_auditor=False)
    goal = shorten(" ".join(root.goal_text.split()), 80)
    for address in set(people.exclude(email="").values_list("email", flat=True)):
        letter = {
            "to": address,
            "subject": f"Waiting for you: {goal}",
            "body": f"A run of {root.owner}'s is waiting for a decision.\n\n"
            f"{settings.SITE_ADDRESS}{root.get_absolute_url()}\n\n"
            "Nothing is approved until you do so there. You can turn these off in your profile.",
        }
        try:
            if mail:
                mail.run(letter, Workspace())
        except Fault as fault:
            logger.warning("A notice about run %s was not sent: %s", root.id, fault.message)
