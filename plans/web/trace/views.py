from uuid import UUID

from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_GET

from plans.actions.lookup import find_run, one_of
from plans.errors import NotFound
from plans.models import Run, Upload
from plans.web.common.comparison import Comparison
from plans.web.common.requests import PageRequest
from plans.web.trace.details import details_of
from plans.web.trace.nodes import Row
from plans.web.trace.outline import Outline
from plans.web.trace.timeline import Timeline
from plans.web.trace.tree import Tree

_EVENTS_A_PAGE = 200


@require_GET
def trace(request: PageRequest, run_id: UUID) -> HttpResponse:
    return _show(request, find_run(request.user, run_id), None)


@require_GET
def revision(request: PageRequest, run_id: UUID, plan_id: int) -> HttpResponse:
    run = find_run(request.user, run_id)
    return _show(request, run, one_of(run.revisions.all(), plan_id, "revision"))


@require_GET
def step(request: PageRequest, run_id: UUID, step_run_id: int) -> HttpResponse:
    run = find_run(request.user, run_id)
    return _show(request, run, one_of(run.step_runs.all(), step_run_id, "step"))


@require_GET
def call(request: PageRequest, run_id: UUID, call_id: int) -> HttpResponse:
    run = find_run(request.user, run_id)
    return _show(request, run, one_of(run.calls.all(), call_id, "call"))


@require_GET
def decision(request: PageRequest, run_id: UUID, decision_id: UUID) -> HttpResponse:
    run = find_run(request.user, run_id)
    return _show(request, run, one_of(run.decisions.all(), decision_id, "decision"))


@require_GET
def events(request: PageRequest, run_id: UUID) -> HttpResponse:
    run = find_run(request.user, run_id)
    # Events are numbered without gaps, so a page needs neither a count nor an offset.
    page = Paginator(range(run.event_count), _EVENTS_A_PAGE).get_page(request.GET.get("page"))
    shown = run.events.filter(number__range=(page.start_index(), page.end_index()))
    context = {"run": run, "page": page, "events": shown.select_related("actor")}
    return render(request, "trace/events.html", context)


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


def _show(request: PageRequest, run: Run, chosen: Row | None) -> HttpResponse:
    """Payloads can be large, so only the chosen node's are loaded."""
    open_files = Upload.objects.visible_to(request.user).filter(attachments__run=run)
    context: dict[str, object] = {"run": run, "open_files": open_files}
    page_number = request.GET.get("page")
    if request.htmx and page_number:
        branch = Tree(Outline(run), chosen, page_number).branch()
        return render(request, "trace/branch.html", {"node": branch})
    if request.htmx and chosen:
        return render(request, "trace/detail.html", context | details_of(run, chosen))
    outline = Outline(run)
    if not (chosen or page_number):
        chosen = outline.failure()
    context["tree"] = Tree(outline, chosen, page_number).whole()
    context["timeline"] = Timeline(outline, request.GET.get("lanes"))
    return render(request, "trace/page.html", context | details_of(run, chosen))
