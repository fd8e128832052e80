"""A reviewer sees what a link would reveal, and sends it."""

from uuid import UUID

from django.contrib import messages
from django.http import FileResponse, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_GET, require_http_methods, require_POST

from plans.actions.lookup import find_decision
from plans.actions.outside import addresses, asking
from plans.errors import Conflict, Forbidden, Invalid, TooMany
from plans.web.common.requests import PageRequest
from plans.web.outside import parts
from plans.web.outside.page import OutsideView
from plans.web.run.mail_views import framed
from plans.web.run.views import fresh_body


@require_http_methods(["GET", "POST"])
def ask(request: PageRequest, decision_id: UUID) -> HttpResponse:
    decision = find_decision(request.user, decision_id)
    # A sub-plan is reviewed on its own page. Its calls stand on its root's.
    run = decision.run.root if decision.job_id else decision.run
    email, refusal = request.POST.get("email", ""), None
    if request.method == "POST":
        try:
            sent = asking.ask(request.actor, decision_id, email, request.POST.get("seen", ""))
            messages.success(request, f"The link is on its way to {sent.email}.")
            return redirect(run)
        except (Conflict, Forbidden, Invalid, TooMany) as error:
            refusal = error
    try:
        view = _view(request, decision_id)
    except (Conflict, Invalid) as obstacle:
        messages.error(request, str(obstacle))
        return redirect(run)
    context = {
        "view": view,
        "back": run.get_absolute_url(),
        "askable": addresses.askable(decision),
        "listed": addresses.listed(),
        "mail_problem": asking.mail_problem(),
        "address_warning": asking.address_warning(),
        "email": email,
        "not_sent": refusal,
    }
    return render(request, "outside/ask.html", context, status=refusal.status if refusal else 200)


@require_GET
@framed
def mail(request: PageRequest, decision_id: UUID, number: int) -> HttpResponse:
    return parts.mail(_view(request, decision_id), number)


@require_GET
def file(request: PageRequest, decision_id: UUID, number: int, position: int) -> FileResponse:
    return parts.file(_view(request, decision_id), number, position)


@require_POST
def withdraw(request: PageRequest, decision_id: UUID, request_id: UUID) -> HttpResponse:
    asking.withdraw(request.actor, decision_id, request_id)
    return fresh_body(request, find_decision(request.user, decision_id).run_id)


def _view(request: PageRequest, decision_id: UUID) -> OutsideView:
    subject = asking.find_subject(request.user, decision_id)
    return OutsideView(subject, request.user, reverse("outside-ask", args=[decision_id]))
