"""Error replies: a page for people, and JSON for the API and for scripts on our pages."""

from http import HTTPStatus

from django.conf import settings
from django.core.exceptions import DisallowedHost, RequestDataTooBig
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.template.loader import render_to_string

from plans.language.wording import megabytes


def is_api(request: HttpRequest) -> bool:
    return request.path_info.startswith("/api/")


def error_response(request: HttpRequest, status: int, message: str) -> HttpResponse:
    if is_api(request) or "HX-Request" in request.headers:
        return JsonResponse({"detail": message}, status=status)
    context = {"title": HTTPStatus(status).phrase, "message": message}
    # Without the request: an error page must not depend on the session or the database.
    return HttpResponse(render_to_string("error.html", context), status=status)


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    if isinstance(exception, RequestDataTooBig):
        limit = megabytes(settings.DATA_UPLOAD_MAX_MEMORY_SIZE or 0)
        return error_response(request, 413, f"The request body is over the limit of {limit}.")
    if isinstance(exception, DisallowedHost):
        message = "Planroom does not answer to this host name. Add it to PLANROOM_ALLOWED_HOSTS."
        return error_response(request, 400, message)
    return error_response(request, 400, "The request could not be read.")


def forbidden(request: HttpRequest, exception: Exception) -> HttpResponse:
    return error_response(request, 403, "You are not allowed to do this.")


def csrf_failure(request: HttpRequest, reason: str = "") -> HttpResponse:
    message = f"The form could not be verified ({reason}) Reload the page and try again."
    return error_response(request, 403, message)


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    return error_response(request, 404, "There is nothing at this address.")


def server_error(request: HttpRequest) -> HttpResponse:
    return error_response(request, 500, "Planroom hit an error. The server's log has the details.")


def locked_out(request: HttpRequest, *details: object) -> HttpResponse:
    message = "Too many failed sign-ins. Wait 15 minutes, or ask an admin for a reset link."
    return error_response(request, 429, message)
