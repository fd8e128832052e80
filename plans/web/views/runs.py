from uuid import UUID

from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_GET, require_POST
from django_htmx.http import HttpResponseClientRedirect, reswap, retarget

from plans.actions import runs
from plans.actions.lookup import find_run
from plans.models import Run
from plans.web.requests import PageRequest
from plans.web.run_view import render_run

_RUNS_A_PAGE = 30


@require_GET
def run_list(request: PageRequest) -> HttpResponse:
    page = Paginator(Run.objects.visible_to(request.user), _RUNS_A_PAGE).get_page(
        request.GET.get("page")
    )
    return render(request, "run/list.html", {"page": page})


@require_GET
def run_page(request: PageRequest, run_id: UUID) -> HttpResponse:
    if request.htmx:
        return fresh_body(request, run_id)
    context = {"run": find_run(request.user, run_id), "body": render_run(request.user, run_id)[0]}
    return render(request, "run/page.html", context)


@require_POST
def cancel(request: PageRequest, run_id: UUID) -> HttpResponse:
    runs.cancel_run(request.actor, run_id)
    return fresh_body(request, run_id)


@require_POST
def pause(request: PageRequest, run_id: UUID) -> HttpResponse:
    runs.pause_run(request.actor, run_id)
    return fresh_body(request, run_id)


@require_POST
def resume(request: PageRequest, run_id: UUID) -> HttpResponse:
    runs.resume_run(request.actor, run_id)
    return fresh_body(request, run_id)


@require_POST
def replan(request: PageRequest, run_id: UUID) -> HttpResponse:
    comment, goal = request.POST.get("comment", ""), request.POST.get("goal")
    runs.request_replan(request.actor, run_id, comment=comment, goal=goal)
    return fresh_body(request, run_id)


@require_POST
def attach(request: PageRequest, run_id: UUID) -> HttpResponse:
    for file in request.FILES.getlist("file"):
        runs.attach_file(request.actor, run_id, file)
    return fresh_body(request, run_id)


@require_POST
def recheck(request: PageRequest, run_id: UUID) -> HttpResponse:
    runs.recheck_plan(request.actor, run_id)
    return fresh_body(request, run_id)


@require_POST
def try_again(request: PageRequest, run_id: UUID) -> HttpResponse:
    return HttpResponseClientRedirect(runs.try_again(request.actor, run_id).get_absolute_url())


def fresh_body(request: PageRequest, run_id: UUID) -> HttpResponse:
    """What every action on the run page answers with, so the page works without its socket."""
    return reswap(retarget(HttpResponse(render_run(request.user, run_id)[0]), "#run"), "outerHTML")
