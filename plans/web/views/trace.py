from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_GET

from plans.actions.lookup import find_run, one_of
from plans.errors import NotFound
from plans.web.comparison import Comparison
from plans.web.requests import PageRequest


@require_GET
def trace(request: PageRequest, run_id: UUID) -> HttpResponse:
    run = find_run(request.user, run_id)
    calls = run.calls.select_related("step_run").defer("request", "response", "step_run__output")
    approvals = run.decisions.filter(action="approve", job=None)
    context = {
        "run": run,
        "revisions": run.revisions.select_related("author"),
        "approved": {
            each.plan_id for each in approvals if each.shown.get("verdict", "revise") == "revise"
        },
        "decisions": run.decisions.select_related("answered_by"),
        "calls": calls,
        "events": run.events.select_related("actor"),
    }
    return render(request, "trace/page.html", context)


@require_GET
def compare(request: PageRequest, run_id: UUID) -> HttpResponse:
    """Any two revisions, with what led from one to the other. By default, the last two."""
    run = find_run(request.user, run_id)
    revisions = list(run.revisions.select_related("author"))
    by_number = {str(plan.revision): plan for plan in revisions}
    after = by_number.get(request.GET.get("after", str(len(revisions))))
    before = after and by_number.get(request.GET.get("before", str(max(1, after.revision - 1))))
    if not (before and after):
        raise NotFound("This run has no such revision.")
    first, last = sorted((before.revision, after.revision))
    context = {
        "run": run,
        "revisions": revisions,
        "comparison": Comparison(before, after),
        "between": revisions[first:last],
    }
    return render(request, "trace/compare.html", context)


@require_GET
def call(request: PageRequest, run_id: UUID, call_id: int) -> HttpResponse:
    """Payloads can be large, so each is loaded when it is asked for."""
    run = find_run(request.user, run_id)
    template = "trace/call.html" if request.htmx else "trace/call_page.html"
    return render(request, template, {"run": run, "call": one_of(run.calls.all(), call_id, "call")})
