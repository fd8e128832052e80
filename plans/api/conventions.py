"""What the routes share: their documented refusals, and lists a page at a time."""

from collections.abc import Callable
from typing import Annotated, TypeVar

from django.db.models import Model, QuerySet
from django.http import HttpRequest
from ninja import Query

from plans.api import schemas
from plans.language.values import JsonObject

ModelT = TypeVar("ModelT", bound=Model)
Offset = Annotated[int, Query(ge=0, lt=2**31)]
Limit = Annotated[int, Query(ge=1, le=1000)]


def replies(schema: type | None, status: int = 200) -> dict[object, type | None]:
    return {status: schema, frozenset({401, 403, 404, 409, 422}): schemas.Refused}


def page_of(
    request: HttpRequest,
    rows: QuerySet[ModelT],
    render: Callable[[ModelT], JsonObject],
    offset: int,
    limit: int,
) -> JsonObject:
    count, end, query = rows.count(), offset + limit, request.GET.copy()
    query["offset"], query["limit"] = str(end), str(limit)
    return {
        "items": list(map(render, rows[offset:end])),
        "count": count,
        "next": f"{request.path}?{query.urlencode()}" if end < count else None,
    }
