"""The looks that a run's planner has made, for when its plan is revised or replanned."""

from django.db.models import Max, QuerySet

from plans.language.values import dumps
from plans.models import Call, Job, Run
from plans.roles.briefs.earlier_looks import EarlierLook


def standing_looks(run: Run) -> QuerySet[Call]:
    """All but those that may have read a file which has since been removed or corrected."""
    calls = run.calls.filter(kind=Call.Kind.LOOK).order_by("pk")
    if removed_at := run.attachments.aggregate(last=Max("removed_at"))["last"]:
        return calls.filter(started_at__gt=removed_at)
    return calls


def looks_before(job: Job) -> list[EarlierLook]:
    """Those that the run's earlier jobs made, oldest first. Of two alike, the later is given."""
    calls = standing_looks(job.run).filter(status=Call.Status.SUCCEEDED, job__lt=job.pk)
    latest = {
        (call.name, dumps(call.request)): EarlierLook(call.name, call.request, call.response)
        for call in calls
    }
    return list(latest.values())
