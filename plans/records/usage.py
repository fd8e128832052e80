"""What models were used for over a period, by day, person and model."""

from dataclasses import dataclass
from datetime import date, datetime, time, timedelta

from django.db.models.functions import TruncDate
from django.utils import timezone

from plans.models import Call, User
from plans.models.trace import Spend


@dataclass(frozen=True)
class Usage:
    total: Spend
    # Every day of the period, with None for one on which nothing was used.
    days: dict[date, Spend | None]
    tables: dict[str, list[tuple[str, Spend]]]

    def busy_days(self) -> list[tuple[date, Spend]]:
        return [(day, spend) for day, spend in self.days.items() if spend]


def usage_of(user: User, days: int) -> Usage:
    """Admins and auditors see everybody's figures, which say nothing of what was done."""
    first = timezone.localdate(timezone=user.zone) - timedelta(days=days - 1)
    calls = Call.objects.filter(started_at__gte=datetime.combine(first, time(), user.zone))
    calls = calls.exclude(status=Call.Status.STARTED)
    if not (user.is_admin or user.is_auditor):
        calls = calls.filter(run__owner=user)
    by_day = calls.annotate(day=TruncDate("started_at", tzinfo=user.zone)).spend_by("day")
    keys = {"Person": "run__owner__username", "Model": "name", "Role": "role"}
    return Usage(
        total=calls.spend(),
        days={(day := first + timedelta(days=n)): by_day.get((day,)) for n in range(days)},
        tables={
            label: [(name, spend) for (name,), spend in calls.spend_by(key).items()]
            for label, key in keys.items()
        },
    )
