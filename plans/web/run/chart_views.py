"""The rows that a chart's file carries, and a picture of a result for its "Chart" link."""

from pathlib import PurePath
from uuid import UUID

from django.conf import settings
from django.http import HttpResponse
from django.views.decorators.http import require_GET

from plans.actions import files
from plans.errors import Fault, Invalid, NotFound
from plans.rendering.charts import captions
from plans.sandbox.shared import children
from plans.tables.writers import delimited
from plans.tools import chart, run_folder
from plans.web.common.requests import PageRequest, download
from plans.web.common.results import Result


@require_GET
def rows(request: PageRequest, run_id: UUID, digest: str, name: str) -> HttpResponse:
    caption = captions.read(files.made_file(request.user, run_id, digest, name))
    if caption is None:
        # Any other file has no rows to give.
        raise Invalid("That file is no chart.")
    content = delimited.encode([caption.columns, *caption.rows])
    return download(content, "text/csv", f"{PurePath(name).stem}.csv")


def objection(result: Result) -> str:
    """Why its charts cannot be drawn, if they cannot. An image that fails can say nothing."""
    request = {"charts": result.charts, "rows": result.in_order() if result.charts else []}
    try:
        children().call("check_charts", request, settings.PLANROOM_FILE_SECONDS)
    except Fault as fault:
        return fault.message
    return ""


def picture(result: Result, number: str) -> HttpResponse:
    """`number` says which of its charts, from 1."""
    arguments = {str(n): each for n, each in enumerate(result.charts, start=1)}.get(number)
    if arguments is None:
        raise NotFound("That result has no such chart.")
    with run_folder.scratch() as scratch:
        draft = scratch / "chart.png"
        try:
            chart.draw(draft, arguments | {"rows": result.in_order()})
        except Fault as fault:
            raise Invalid(f"The chart cannot be drawn. {fault.message}") from None
        return HttpResponse(draft.read_bytes(), "image/png")
