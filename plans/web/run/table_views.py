"""A step's or a call's table: sorted, a page at a time, as a chart, or as a file."""

import re
from uuid import UUID

from django.http import FileResponse, HttpResponseBase
from django.shortcuts import render
from django.utils.text import slugify
from django.views.decorators.http import require_GET

from plans.actions import tables
from plans.actions.lookup import find_run, one_of
from plans.errors import Fault, Invalid, NotFound
from plans.language.values import JsonObject
from plans.models import Run
from plans.tables.writers.small import encode
from plans.web.common.requests import PageRequest, download
from plans.web.common.results import Result, with_list_as_table
from plans.web.run import chart_views

_FORMATS = {
    "csv": "text/csv",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}


@require_GET
def of_step(request: PageRequest, run_id: UUID, step_run_id: int) -> HttpResponseBase:
    run = find_run(request.user, run_id)
    row = one_of(run.step_runs.all(), step_run_id, "step")
    return _table(request, run, row.output or {}, slugify(row.step.title) or row.step_id)


@require_GET
def of_call(request: PageRequest, run_id: UUID, call_id: int) -> HttpResponseBase:
    call = one_of(find_run(request.user, run_id).calls.all(), call_id, "call")
    return _table(request, call.run, call.response or {}, call.name)


def _table(request: PageRequest, run: Run, output: JsonObject, stem: str) -> HttpResponseBase:
    given = request.GET.get("sort", "")
    sort = int(given) if re.fullmatch(r"-?[0-9]{1,4}", given) else 0
    result = Result(
        with_list_as_table(output), request.path, sort, request.GET.get("page", "1"), run.folder
    )
    if not result.is_table:
        raise NotFound("That step gave no table.")
    if "picture" in request.GET:
        return chart_views.picture(result, request.GET["picture"])
    if (suffix := request.GET.get("format", "")) not in _FORMATS:
        context = {"result": result, "as_chart": "as_chart" in request.GET, "is_asked_for": True}
        if context["as_chart"]:
            context["objection"] = chart_views.objection(result)
        return render(request, "run/table.html", context)
    name = f"{stem}.{suffix}"
    if result.is_stored:
        stored = tables.stored_table(request.user, run.id, output["sha256"])
        file = tables.as_file(stored, f".{suffix}", sort)
        return FileResponse(file, as_attachment=True, filename=name, content_type=_FORMATS[suffix])
    try:
        content = encode(f".{suffix}", {"rows": result.in_order()}, {"rows": result.columns()})
    except Fault as fault:
        raise Invalid(fault.message) from None
    return download(content, _FORMATS[suffix], name)
