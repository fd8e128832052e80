"""What a link opens. Nothing here needs an account, a cookie or a script."""

from collections.abc import Callable
from functools import wraps

from django.contrib.auth.decorators import login_not_required
from django.http import FileResponse, HttpRequest, HttpResponse, HttpResponseBase
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils import timezone
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_http_methods, require_safe

from plans.actions.outside import links
from plans.errors import Conflict, Forbidden, Invalid, Refusal
from plans.models import User
from plans.web.outside import parts
from plans.web.outside.page import OutsideView
from plans.web.run.mail_views import framed

View = Callable[..., HttpResponseBase]


def _by_link(view: View) -> View:
    """The token is the only credential, so another site has no session to ride on."""

    @wraps(view)
    def wrapped(request: HttpRequest, **arguments: object) -> HttpResponseBase:
        try:
            response = view(request, **arguments)
        except Refusal as refusal:
            is_dead = isinstance(refusal, links.DeadLink)
            title = "There is nothing to answer here" if is_dead else "There is nothing here"
            context = {"title": title, "message": str(refusal), "is_dead": is_dead}
            context["was_posted"] = request.method == "POST"
            response = _page("outside/message.html", context, refusal.status)
        response["Referrer-Policy"] = "no-referrer"
        response["X-Robots-Tag"] = "noindex, nofollow"
        return response

    return csrf_exempt(login_not_required(wrapped))


@_by_link
@require_http_methods(["GET", "HEAD", "POST"])
def page(request: HttpRequest, token: str) -> HttpResponse:
    if request.method != "POST":
        return _decision_page(token)
    action, comment = request.POST.get("action", ""), request.POST.get("comment", "")
    ticked = set(request.POST.getlist("tick"))
    signed_in = request.user if isinstance(request.user, User) else None
    try:
        links.answer(token, action, ticked, comment, signed_in)
    except (Conflict, Forbidden, Invalid) as refusal:
        posted = {"refusal": str(refusal), "ticked": ticked, "comment": comment.replace("\0", "")}
        return _decision_page(token, refusal.status, **posted)
    title = "You approved it" if action == "approve" else "You rejected it"
    message = "Your answer is recorded. You can close this page."
    return _page("outside/message.html", {"title": title, "message": message})


@_by_link
@require_safe
@framed
def mail(request: HttpRequest, token: str, number: int) -> HttpResponse:
    return parts.mail(_view(links.open_link(token), token), number)


@_by_link
@require_safe
def file(request: HttpRequest, token: str, number: int, position: int) -> FileResponse:
    return parts.file(_view(links.open_link(token), token), number, position)


def _view(link: links.OpenLink, token: str) -> OutsideView:
    return OutsideView(link.subject, link.request.asked_by, reverse("outside", args=[token]))


def _decision_page(token: str, status: int = 200, **posted: object) -> HttpResponse:
    link = links.open_link(token)
    context = {"view": _view(link, token), "sent": link.request, **posted}
    with timezone.override(link.request.asked_by.zone):
        return _page("outside/page.html", context, status)


def _page(template: str, context: dict[str, object], status: int = 200) -> HttpResponse:
    # Without the request, so that it is the same page whoever is signed in.
    return HttpResponse(render_to_string(template, context), status=status)
