from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_GET

from plans.actions.lookup import find_run, one_of
from plans.web.requests import PageRequest


@require_GET
def trace(request: PageRequest, run_id: UUID) -> HttpResponse:
    run = find_run(request.user, run_id)
    calls = run.calls.select_related("step_run").defer("request", "response", "step_run__output")
    context = {
        "run": run,
        "revisions": run.revisions.select_related("author"),
        "decisions": run.decisions.select_related("answered_by"),
        "calls": calls,
        "events": run.events.select_related("actor"),
    }
    return render(request, "trace/page.html", context)


@require_GET
def call(request: PageRequest, run_id: UUID, call_id: int) -> HttpResponse:
    """Payloads can be large, so each is loaded when it is asked for."""
    run = find_run(request.user, run_id)
    template = "trace/call.html" if request.htmx else "trace/call_page.html"
    return render(request, template, {"run": run, "call": one_of(run.calls.all(), call_id, "call")})
