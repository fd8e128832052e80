"""Authentication, exact JSON, and errors that always come as JSON with a `detail`."""

from datetime import datetime
from typing import Any

from csp.decorators import csp_update
from django.conf import settings
from django.core.exceptions import RequestDataTooBig, SuspiciousOperation
from django.db import OperationalError
from django.http import HttpRequest, HttpResponse
from django.http.multipartparser import MultiPartParserError
from ninja import NinjaAPI
from ninja.errors import AuthenticationError, HttpError, ValidationError
from ninja.parser import Parser
from ninja.renderers import BaseRenderer
from ninja.security import HttpBearer

from plans.actions.accounts import require_not_auditor, user_with_token
from plans.engine.core import database
from plans.engine.core.transitions import Actor
from plans.errors import Refusal, TooLarge, Unavailable
from plans.language.values import BadJson, JsonObject, dumps, loads
from plans.language.wording import megabytes, shorten


class ApiRequest(HttpRequest):
    auth: Actor


class _TokenAuth(HttpBearer):
    def authenticate(self, request: HttpRequest, token: str) -> Actor | None:
        user = user_with_token(token)
        if user and request.method not in ("GET", "HEAD"):
            require_not_auditor(user)
        if user is None:
            return None
        database.begin_request_of(user.pk)
        return Actor(user, "token")


class _ExactParser(Parser):
    def parse_body(self, request: HttpRequest) -> JsonObject:
        try:
            body = loads(request.body, settings.PLANROOM_MAX_DEPTH)
        except BadJson as error:
            raise Refusal(f"The body is not valid JSON: {error}.") from None
        if not isinstance(body, dict):
            raise Refusal("The body must be a JSON object.")
        return body


def _as_text(value: object) -> str:
    return value.isoformat() if isinstance(value, datetime) else str(value)


class _ExactRenderer(BaseRenderer):
    media_type = "application/json"

    def render(self, request: HttpRequest, data: Any, *, response_status: int) -> str:
        return dumps(data, default=_as_text)


api = NinjaAPI(
    title="Planroom",
    version="1",
    description="Get a token with `manage.py create_token USERNAME`.",
    auth=_TokenAuth(),
    parser=_ExactParser(),
    renderer=_ExactRenderer(),
    urls_namespace="api",
    # Swagger UI draws its icons from data: URLs and styles its code samples inline.
    docs_decorator=csp_update({"img-src": ["data:"], "style-src": ["'unsafe-inline'"]}),
)


def error_reply(request: HttpRequest, status: int, detail: str) -> HttpResponse:
    return api.create_response(request, {"detail": detail}, status=status)


@api.exception_handler(Refusal)
def _refused(request: HttpRequest, refusal: Refusal) -> HttpResponse:
    return error_reply(request, refusal.status, refusal.for_programs)


@api.exception_handler(OperationalError)
@api.exception_handler(OSError)
def _storage_failed(request: HttpRequest, error: Exception) -> HttpResponse:
    return _refused(request, Unavailable(error))


@api.exception_handler(RequestDataTooBig)
def _too_big(request: HttpRequest, error: Exception) -> HttpResponse:
    limit = megabytes(settings.DATA_UPLOAD_MAX_MEMORY_SIZE or 0)
    return _refused(request, TooLarge(f"The request body is over the limit of {limit}."))


@api.exception_handler(MultiPartParserError)
@api.exception_handler(SuspiciousOperation)
def _unreadable(request: HttpRequest, error: Exception) -> HttpResponse:
    return error_reply(request, 400, f"The request could not be read: {error}")


@api.exception_handler(HttpError)
def _http_error(request: HttpRequest, error: HttpError) -> HttpResponse:
    # ninja wraps whatever the parser raises in "Cannot parse request body".
    if isinstance(error.__cause__, Refusal | SuspiciousOperation):
        return api.on_exception(request, error.__cause__)
    return error_reply(request, error.status_code, str(error))


@api.exception_handler(AuthenticationError)
def _unauthenticated(request: HttpRequest, error: Exception) -> HttpResponse:
    reply = error_reply(request, 401, "Send a valid token, as `Authorization: Bearer TOKEN`.")
    reply["WWW-Authenticate"] = "Bearer"
    return reply


@api.exception_handler(ValidationError)
def _invalid(request: HttpRequest, error: ValidationError) -> HttpResponse:
    return error_reply(request, 422, " ".join(map(_describe, error.errors[:10])))


def _describe(error: JsonObject) -> str:
    where, *path = error["loc"]
    name = shorten(".".join(map(str, path[1:] if where == "body" else path)))
    if not name:
        return "The request needs a JSON body."
    if error["type"] == "extra_forbidden":
        return f"There is no field `{name}`."
    return f"`{name}` is required." if error["type"] == "missing" else f"`{name}`: {error['msg']}."
