import asyncio
import hashlib
from collections.abc import AsyncIterator, Callable, Iterator
from typing import Any

from django.contrib import messages
from django.contrib.auth.middleware import LoginRequiredMiddleware
from django.core.exceptions import ValidationError
from django.core.handlers.asgi import ASGIRequest
from django.db import DatabaseError, OperationalError
from django.http import FileResponse, HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import redirect
from django.utils import timezone
from django.utils.http import url_has_allowed_host_and_scheme
from django_htmx.http import HttpResponseClientRedirect

from plans.actions.accounts import AUDITORS_ONLY_READ
from plans.engine.core import database
from plans.engine.core.transitions import Actor
from plans.engine.runs.lifecycle import just_made_by
from plans.errors import Conflict, Invalid, NotFound, Refusal, TooMany, Unavailable
from plans.models import Decision, Run, User
from plans.web.errors import error_response, is_api

_OWN_ACCOUNT = ("/profile", "/login", "/logout", "/join/")


class PageMiddleware(LoginRequiredMiddleware):
    """Every page needs a sign-in unless it says otherwise, and every refusal is explained."""

    def process_view(
        self, request: HttpRequest, view: Callable[..., HttpResponseBase], *arguments: Any
    ) -> HttpResponseBase | None:
        if is_api(request):
            return None
        if isinstance(request.user, User):
            actor = Actor(request.user, "page", _digest_of_post(request))
            request.actor = actor  # type: ignore[attr-defined]
            timezone.activate(request.user.zone)
            database.begin_request_of(request.user.pk)
            is_own_account = request.path_info.startswith(_OWN_ACCOUNT)
            if request.user.is_auditor and request.method == "POST" and not is_own_account:
                return error_response(request, 403, AUDITORS_ONLY_READ)
            # Before the view, which would store a form's files a second time.
            if run := just_made_by(actor):
                go_to = HttpResponseClientRedirect if "HX-Request" in request.headers else redirect
                was_asked = run.is_follow_up and not run.forked_from_id
                return go_to(run.thread_url if was_asked else run.get_absolute_url())
        return super().process_view(request, view, *arguments)

    def handle_no_permission(self, request: HttpRequest, view: Any) -> Any:
        if "HX-Request" not in request.headers:
            return super().handle_no_permission(request, view)
        # A redirect would replace the page, and whatever is typed in it.
        message = "You are signed out. Sign in again in another tab, then try again here."
        return error_response(request, 401, message)

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if isinstance(error, OperationalError | OSError):
            error = Unavailable(error)
        elif not isinstance(error, Refusal | DatabaseError) and _is_run_gone(request, error):
            error = NotFound("This run has just been deleted.")
        if isinstance(error, Conflict | Invalid | TooMany) and (page := _page_of_form(request)):
            messages.error(request, str(error))
            return redirect(page)
        if isinstance(error, Refusal):
            return error_response(request, error.status, str(error))
        return None

    def process_response(
        self, request: HttpRequest, response: HttpResponseBase
    ) -> HttpResponseBase:
        timezone.deactivate()
        if response.status_code == 405:
            allowed = response.get("Allow", "")
            response = error_response(request, 405, f"This address takes only {allowed}.")
            response["Allow"] = allowed
        if isinstance(response, FileResponse) and isinstance(request, ASGIRequest):
            # Under ASGI, Django would read all of an ordinary iterator before sending any of it.
            response.streaming_content = _in_threads(iter(response))
            database.release_connection()  # A download may take minutes.
        # Pages hold private data, and a run's page is stale as soon as it is left.
        response.setdefault("Cache-Control", "no-store")
        return response


async def _in_threads(chunks: Iterator[bytes]) -> AsyncIterator[bytes]:
    while chunk := await asyncio.to_thread(next, chunks, b""):
        yield chunk


def _digest_of_post(request: HttpRequest) -> str:
    if request.method != "POST":
        return ""
    fields = [each for each in request.POST.lists() if each[0] != "csrfmiddlewaretoken"]
    digest = hashlib.sha256(repr([request.get_full_path(), fields]).encode())
    for field in request.FILES:
        for file in request.FILES.getlist(field):
            digest.update(repr([field, file.name, file.size]).encode())
            for chunk in file.chunks():
                digest.update(chunk)
            file.seek(0)
    return digest.hexdigest()


def _page_of_form(request: HttpRequest) -> str:
    """The page that a plain form was sent from, where its refusal is best shown."""
    if request.method != "POST" or is_api(request) or "HX-Request" in request.headers:
        return ""
    page = request.headers.get("Referer", "")
    is_ours = url_has_allowed_host_and_scheme(page, {request.get_host()})
    return page if is_ours and request.user.is_authenticated else ""


def _is_run_gone(request: HttpRequest, error: Exception) -> bool:
    """Whether the run was deleted under the request, which can then fail in any way."""
    if isinstance(error, Run.DoesNotExist | Decision.DoesNotExist):
        return True
    run_id = request.resolver_match.kwargs.get("run_id") if request.resolver_match else None
    try:
        return run_id is not None and not Run.objects.filter(pk=run_id).exists()
    except ValidationError:
        return False
