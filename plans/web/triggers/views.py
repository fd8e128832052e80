"""The list of triggers, and one trigger's page with its buttons."""

from uuid import UUID

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_GET, require_POST

from plans.actions import triggers
from plans.actions.lookup import find_trigger, has_access
from plans.models import Access, Trigger
from plans.web.common.requests import PageRequest
from plans.web.triggers.forecast import Forecast
from plans.web.triggers.inputs_form import dates_in
from plans.web.triggers.overview import rows_of, with_runs
from plans.web.triggers.webhook_example import curl_line

_ROWS_A_PAGE = 30
_ADDRESS_COOKIE = "planroom_webhook"
_ADDRESS_SECONDS = 60


@require_GET
def listing(request: PageRequest) -> HttpResponse:
    rows = rows_of(Trigger.objects.visible_to(request.user), request.user)
    context = {
        "page": Paginator(rows, _ROWS_A_PAGE).get_page(request.GET.get("page")),
        "attention_count": sum(bool(row.attention) for row in rows),
    }
    return render(request, "triggers/list.html", context)


@require_GET
def detail(request: PageRequest, trigger_id: UUID) -> HttpResponse:
    trigger = find_trigger(request.user, trigger_id)
    may_see_playbook = has_access(request.user, trigger.playbook, Access.VIEW)
    version = trigger.playbook.latest()
    firings = with_runs(trigger.firings.all(), request.user)
    [row] = rows_of(Trigger.objects.filter(pk=trigger.pk), request.user)
    url = request.get_signed_cookie(_ADDRESS_COOKIE, "", _salt(request, trigger), _ADDRESS_SECONDS)
    context = {
        "trigger": trigger,
        "row": row,
        "forecast": Forecast(trigger, dates_in(version), []),
        "page": Paginator(firings, _ROWS_A_PAGE).get_page(request.GET.get("page")),
        "may_see_playbook": may_see_playbook,
        "is_owner": trigger.owner == request.user and not request.user.is_auditor,
        "has_all_files": all(each["name"] in trigger.sources for each in version.tables),
        "url": url,
    }
    if trigger.kind == Trigger.Kind.WEBHOOK and may_see_playbook:
        context["curl"] = curl_line(trigger, version, url or "ADDRESS")
    response = render(request, "triggers/detail.html", context)
    if url:
        response.delete_cookie(_ADDRESS_COOKIE, trigger.get_absolute_url(), samesite="Strict")
    return response


def go_to(request: PageRequest, trigger: Trigger) -> HttpResponse:
    """A new address travels in a cookie, so no row holds it and a reload makes no other."""
    response = redirect(trigger)
    if trigger.url:
        response.set_signed_cookie(
            _ADDRESS_COOKIE,
            trigger.url,
            _salt(request, trigger),
            max_age=_ADDRESS_SECONDS,
            path=trigger.get_absolute_url(),
            secure=request.is_secure(),
            httponly=True,
            samesite="Strict",
        )
    return response


def _salt(request: PageRequest, trigger: Trigger) -> str:
    return f"{request.user.pk}:{trigger.secret_digest}"


@require_POST
def pause(request: PageRequest, trigger_id: UUID) -> HttpResponse:
    return redirect(triggers.change_trigger(request.user, trigger_id, paused=True))


@require_POST
def resume(request: PageRequest, trigger_id: UUID) -> HttpResponse:
    return redirect(triggers.change_trigger(request.user, trigger_id, paused=False))


@require_POST
def new_secret(request: PageRequest, trigger_id: UUID) -> HttpResponse:
    return go_to(request, triggers.change_trigger(request.user, trigger_id, new_secret=True))


@require_POST
def fire(request: PageRequest, trigger_id: UUID) -> HttpResponse:
    firing = triggers.fire_trigger(request.user, trigger_id)
    if firing.run:
        return redirect(firing.run)
    messages.info(request, f"It is queued. {firing.reason}")
    return redirect(firing.trigger)


@require_POST
def delete(request: PageRequest, trigger_id: UUID) -> HttpResponse:
    triggers.delete_trigger(request.user, trigger_id)
    messages.success(request, "The trigger is deleted. Its runs stay.")
    return redirect("triggers")
