import re
from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls.converters import UUIDConverter
from django.views.decorators.http import require_GET, require_POST
from django_htmx.http import HttpResponseClientRedirect, reswap, retarget

from plans.actions import runs
from plans.actions.lookup import find_run
from plans.models import Access, Rehearsal
from plans.web.common.remembering import remembering
from plans.web.common.requests import PageRequest
from plans.web.run.updates import render_run

_UUID = re.compile(UUIDConverter.regex)


@require_GET
def run_page(request: PageRequest, run_id: UUID) -> HttpResponse:
    if request.htmx:
        return fresh_body(request, run_id)
    run = find_run(request.user, run_id)
    if run.playbook_version_id and (rehearsal := Rehearsal.objects.filter(run=run).first()):
        return redirect("standing", rehearsal.trigger_id)
    context = {"run": run, "body": render_run(request.user, run_id)[0]}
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
    comment, goal = comment_in(request), request.POST.get("goal")
    run = find_run(request.user, run_id, Access.REVIEW)
    with remembering(request, run, request.POST.get("comment", "")):
        runs.request_replan(request.actor, run_id, comment=comment, goal=goal)
    return fresh_body(request, run_id)


@require_POST
def recheck(request: PageRequest, run_id: UUID) -> HttpResponse:
    runs.recheck_plan(request.actor, run_id)
    return fresh_body(request, run_id)


@require_POST
def try_again(request: PageRequest, run_id: UUID) -> HttpResponse:
    actor, step_id = request.actor, request.POST.get("from_step")
    fork = runs.fork_run(actor, run_id, step_id) if step_id else runs.try_again(actor, run_id)
    return HttpResponseClientRedirect(fork.get_absolute_url())


@require_POST
def follow_up(request: PageRequest, run_id: UUID) -> HttpResponse:
    run = runs.follow_up(request.actor, run_id, request.POST.get("goal", ""))
    return HttpResponseClientRedirect(run.thread_url)


@require_POST
def preview(request: PageRequest, run_id: UUID) -> HttpResponse:
    runs.start_preview(request.actor, run_id, is_full="full" in request.POST)
    return fresh_body(request, run_id)


@require_POST
def stop_planning(request: PageRequest, run_id: UUID) -> HttpResponse:
    runs.stop_planning(request.actor, run_id)
    return fresh_body(request, run_id)


def comment_in(request: PageRequest) -> str:
    comment, step_id = request.POST.get("comment", ""), request.POST.get("about")
    return f"Change only the step {step_id}: {comment}" if step_id and comment.strip() else comment


def fresh_body(request: PageRequest, run_id: UUID) -> HttpResponse:
    """What every action on the run page answers with, so the page works without its socket."""
    # A sub-plan's decision may have been answered on the page of a run above it.
    return as_body(render_run(request.user, shown_run(request, run_id))[0])


def shown_run(request: PageRequest, run_id: UUID) -> UUID:
    """The run whose page a post came from. If it does not say, the one that it acts on."""
    page = request.POST.get("shown_run", "")
    return UUID(page) if _UUID.fullmatch(page) else run_id


def as_body(html: str) -> HttpResponse:
    return reswap(retarget(HttpResponse(html), "#run"), "outerHTML")
