"""A trigger's `sources`: where the file for each of its playbook's tables comes from."""

from datetime import date
from decimal import Decimal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from plans.actions.firing import folders
from plans.config.services import all_services
from plans.errors import Fault, Invalid
from plans.language.expressions import ExpressionError
from plans.language.templates import render, render_text
from plans.language.values import Json, JsonObject
from plans.language.wording import shorten, suggestion
from plans.tools import http_request
from plans.tools.base import Workspace
from plans.tools.services import Kind, Service


class _Source(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    # It seldom changes, like a price list. It is not watched, and to be unchanged is no doubt.
    reference: bool = False


class FolderSource(_Source):
    folder: str = Field(min_length=1, max_length=4000)
    pattern: str = Field("*", min_length=1, max_length=200)
    max_age_hours: int | Decimal | None = Field(None, gt=0, le=1_000_000)


class DownloadSource(_Source):
    connection: str
    path: str
    query: JsonObject = {}

    def arguments_on(self, day: date) -> JsonObject:
        """As `http_request` would be given them."""
        names = {"today": day.isoformat()}
        try:
            path, query = render_text(self.path, names), render(self.query, names)
        except ExpressionError as error:
            raise Fault("bad_source", str(error)) from None
        return {"connection": self.connection, "path": path, "query": query}

    def service_for(self, arguments: JsonObject) -> Service:
        """The connection, if its own rules allow this request."""
        known = {each.name: each for each in all_services() if each.kind == Kind.HTTP}
        if self.connection not in known:
            hint = suggestion(self.connection, known)
            raise Fault(
                "bad_source", f"There is no API connection `{shorten(self.connection)}`. {hint}"
            )
        for _, objection in http_request.objections(known, arguments, Workspace()):
            raise Fault("bad_source", objection)
        return known[self.connection]


Source = FolderSource | DownloadSource


def read_sources(stored: JsonObject) -> dict[str, Source]:
    return {table: _read(table, given) for table, given in stored.items()}


def watched(stored: JsonObject) -> dict[str, FolderSource]:
    """Those in which a new file fires a folder trigger."""
    return {
        table: source
        for table, source in read_sources(stored).items()
        if isinstance(source, FolderSource) and not source.reference
    }


def checked_sources(given: JsonObject, day: date) -> JsonObject:
    """The sources as they are stored, each folder by its whole path."""
    checked = {}
    for table, source in read_sources(given).items():
        try:
            if isinstance(source, FolderSource):
                source.folder = folders.checked_folder(source.folder)
                folders.require_plain_pattern(source.pattern)
            else:
                source.service_for(source.arguments_on(day))
        except Fault as fault:
            message = f"The source of `{shorten(table)}`: {fault.message}".strip()
            raise Invalid(message, field=f"sources.{table}") from None
        checked[table] = source.model_dump(exclude_unset=True)
    return checked


def _read(table: str, given: Json) -> Source:
    subject, field = f"The source of `{shorten(table)}`", f"sources.{table}"
    if not isinstance(given, dict) or not given.keys() & {"folder", "connection"}:
        raise Invalid(f"{subject} needs a `folder`, or a `connection` and a `path`.", field=field)
    kind = FolderSource if "folder" in given else DownloadSource
    try:
        return kind.model_validate(given)
    except ValidationError as failure:
        error = failure.errors()[0]
        where = shorten(str(error["loc"][0]))
        raise Invalid(f"{subject}, `{where}`: {error['msg']}.", field=field) from None
