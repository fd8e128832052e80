"""The looks that a run's planner has made, for when its plan is revised or replanned."""

from django.db.models import Max

from plans.language.values import dumps
from plans.models import Call, Job
from plans.roles.briefs.earlier_looks import EarlierLook


def looks_before(job: Job) -> list[EarlierLook]:
    """Those that the run's earlier jobs made, oldest first. Of two alike, the later is given."""
    run = job.run
    calls = run.calls.filter(kind=Call.Kind.LOOK, status=Call.Status.SUCCEEDED, job__lt=job.pk)
    # A look may have read a file that has since been taken off the run, or corrected.
    if removed_at := run.attachments.aggregate(last=Max("removed_at"))["last"]:
        calls = calls.filter(started_at__gt=removed_at)
    latest = {
        (call.name, dumps(call.request)): EarlierLook(call.name, call.request, call.response)
        for call in calls.order_by("pk")
    }
    return list(latest.values())
