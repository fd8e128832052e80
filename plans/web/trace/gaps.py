"""The stretches of a run in which no call was in flight. The database finds them."""

from datetime import datetime
from typing import Any

from django.db.models import Case, F, FloatField, Func, Max, RowRange, Value, When, Window
from django.db.models.functions import Coalesce, Greatest

from plans.models import Call, Run

_SHORTEST_SECONDS = 2
MOST_GAPS = 20

Span = tuple[datetime, datetime]


class _Seconds(Func):
    """A moment as a number. On SQLite, Django's own arithmetic would call Python for each row."""

    template = "EXTRACT(EPOCH FROM %(expressions)s)"
    output_field = FloatField()

    def as_sqlite(self, compiler: Any, connection: Any, **context: Any) -> Any:
        template = "(julianday(%(expressions)s) * 86400)"
        return self.as_sql(compiler, connection, template=template, **context)


def longest_gaps(run: Run, start: datetime, end: datetime, now: datetime) -> list[Span]:
    """Those between `start` and `end`, in order of time."""
    calls = Call.objects.filter(run__in=run.subtree(), started_at__lte=end)
    # A write that was cut off has no end, and took no known time.
    so_far = Case(When(status=Call.Status.UNKNOWN, then="started_at"), default=Value(now))
    last_end = Max(Coalesce("finished_at", so_far))
    before = Window(last_end, order_by=["started_at", "id"], frame=RowRange(end=-1))
    idle = calls.annotate(since=Greatest(Coalesce(before, Value(start)), Value(start)))
    idle = idle.annotate(seconds=_Seconds("started_at") - _Seconds(F("since")))
    longest = idle.order_by("-seconds").values_list("since", "started_at")[:MOST_GAPS]
    reached = max(start, calls.aggregate(last=last_end)["last"] or start)
    gaps = [(a, b) for a, b in [*longest, (reached, end)] if _length((a, b)) > _SHORTEST_SECONDS]
    return sorted(sorted(gaps, key=_length, reverse=True)[:MOST_GAPS])


def _length(span: Span) -> float:
    return (span[1] - span[0]).total_seconds()
