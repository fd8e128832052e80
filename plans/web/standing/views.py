from uuid import UUID

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods, require_POST
from django_htmx.http import HttpResponseClientRefresh

from plans.actions import rehearsals, standing
from plans.actions.lookup import find_trigger
from plans.errors import Conflict, Invalid, TooMany
from plans.language.values import JsonObject
from plans.models import Access
from plans.web.common.requests import PageRequest
from plans.web.standing.forms import BoundsForm
from plans.web.standing.page import StandingPage


@require_http_methods(["GET", "POST"])
def page(request: PageRequest, trigger_id: UUID) -> HttpResponse:
    shown = _page_for(request, trigger_id)
    if request.htmx and request.method == "GET":
        # The page waits for its preview.
        is_running = shown.changes and shown.changes.reading.status == "running"
        return HttpResponse(status=204) if is_running else HttpResponseClientRefresh()
    form = shown.form(request.POST if request.method == "POST" else None)
    status = 200
    if form.is_bound:
        try:
            if _give(request, shown, form):
                return redirect(shown.terms.trigger)
            status = 422
        except Conflict as refusal:
            messages.error(request, str(refusal))
            status = 409
    return render(request, "standing/page.html", _context(shown, form), status=status)


def _give(request: PageRequest, shown: StandingPage, form: BoundsForm) -> bool:
    mark = shown.mark()
    if not shown.is_ready or request.POST.get("mark") != mark:
        raise Conflict(standing.STALE_PAGE)
    if not (form.is_valid() and form.bounds):
        return False
    trigger = shown.terms.trigger
    standing.give(request.actor, trigger.pk, form.bounds.as_json(), page_mark=mark.split()[0])
    rehearsals.close(request.user, trigger)
    messages.success(request, "The standing approval is given.")
    return True


@require_POST
def fit(request: PageRequest, trigger_id: UUID) -> HttpResponse:
    """The bounds in words as they are typed. It changes nothing."""
    shown = _page_for(request, trigger_id)
    form = shown.form(request.POST)
    form.is_valid()
    return render(request, "standing/fit.html", _context(shown, form))


@require_POST
def preview(request: PageRequest, trigger_id: UUID) -> HttpResponse:
    try:
        rehearsals.rehearse(request.actor, trigger_id, is_full="full" in request.POST)
    except (Conflict, Invalid, TooMany) as refusal:
        messages.error(request, f"No preview could be made. {refusal}")
    return HttpResponseClientRefresh() if request.htmx else redirect("standing", trigger_id)


@require_POST
def withdraw(request: PageRequest, trigger_id: UUID) -> HttpResponse:
    standing.withdraw(request.user, trigger_id)
    messages.success(request, "The standing approval is withdrawn. Each run now waits for review.")
    return redirect("trigger", trigger_id)


def _page_for(request: PageRequest, trigger_id: UUID) -> StandingPage:
    trigger = find_trigger(request.user, trigger_id, Access.REVIEW)
    return StandingPage(standing.Terms(trigger), request.user)


def _context(shown: StandingPage, form: BoundsForm) -> JsonObject:
    return {
        "page": shown,
        "trigger": shown.terms.trigger,
        "view": shown.view,
        "run": shown.rehearsal and shown.rehearsal.run,
        "form": form,
        "sentence": form.bounds and form.bounds.sentence(shown.today),
        "misfits": form.bounds and shown.misfits(form.bounds),
    }
