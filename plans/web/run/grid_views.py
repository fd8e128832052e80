"""The page on which a person corrects a table, and what its script asks for."""

from uuid import UUID

from django.http import FileResponse, HttpResponse, JsonResponse
from django.shortcuts import render
from django.utils.text import slugify
from django.views.decorators.http import require_GET, require_http_methods, require_POST

from plans.actions import corrections
from plans.actions.decisions import answer_decision
from plans.actions.lookup import find_decision, has_access
from plans.engine.review.answering import Answer
from plans.engine.review.question import BadCells
from plans.errors import Invalid
from plans.language.values import BadJson, Json, JsonObject, in_cell, loads
from plans.models import Access, Decision
from plans.models.decision_kinds import QuestionShown
from plans.web.common.remembering import remembering
from plans.web.common.requests import PageRequest


@require_GET
def page(request: PageRequest, question_id: UUID) -> HttpResponse:
    decision = corrections.find_question(request.user, question_id)
    corrections.table_asked(decision)
    context = {
        "decision": decision,
        "shown": decision.content,
        "run": decision.run.root,
        "closed": _why_closed(decision),
        "may_answer": has_access(request.user, decision.run, Access.REVIEW),
    }
    return render(request, "run/grid.html", context)


@require_GET
def rows(request: PageRequest, question_id: UUID) -> FileResponse:
    file = corrections.export(corrections.find_question(request.user, question_id), "grid")
    return FileResponse(file, content_type="application/json", filename="rows.json")


@require_http_methods(["GET", "POST"])
def workbook(request: PageRequest, question_id: UUID) -> FileResponse:
    """A post gives her edits so far, which the workbook then has."""
    decision = corrections.find_question(request.user, question_id)
    file = corrections.export(decision, "xlsx", _edits(request), _json(request, "order"))
    shown = decision.content_as(QuestionShown)
    name = f"{slugify(shown.title) or shown.step}.xlsx"
    return FileResponse(file, as_attachment=True, filename=name)


@require_POST
def check(request: PageRequest, question_id: UUID) -> JsonResponse:
    """The reply also says if somebody has answered meanwhile, so that she stops typing."""
    decision = find_decision(request.user, question_id)
    verdicts = corrections.check_cells(decision, _json(request, "cells"))
    return JsonResponse({"cells": verdicts, "closed": _why_closed(decision)})


@require_POST
def upload(request: PageRequest, question_id: UUID) -> HttpResponse:
    decision = find_decision(request.user, question_id)
    if "file" not in request.FILES:
        raise Invalid("Choose a file.")
    found = corrections.edits_in_file(decision, request.FILES.getlist("file")[0])
    edits = [_with_texts(edit) for edit in found["edits"]]
    return JsonResponse({"edits": edits, "order": found["order"]})


@require_POST
def answer(request: PageRequest, question_id: UUID) -> JsonResponse:
    decision = find_decision(request.user, question_id)
    if closed := _why_closed(decision):
        return JsonResponse({"detail": closed, "closed": closed}, status=409)
    given = Answer(
        "answer",
        comment=request.POST.get("comment"),
        edits=_edits(request),
        order=_json(request, "order"),
    )
    try:
        with remembering(request, decision.run, given.comment or ""):
            answer_decision(request.actor, question_id, given)
    except BadCells as error:
        return JsonResponse({"detail": str(error), "problems": error.problems}, status=422)
    return JsonResponse({"next": decision.run.root.get_absolute_url()})


def _why_closed(decision: Decision) -> str:
    if decision.status == Decision.Status.ANSWERED:
        return f"{decision.answered_by} has already answered, so nothing more can be sent."
    if decision.status == Decision.Status.WITHDRAWN:
        return "This question was withdrawn, because the plan or the run has changed."
    return ""


def _json(request: PageRequest, name: str) -> Json:
    try:
        return loads(request.POST.get(name, "null"), max_depth=5)
    except BadJson:
        raise Invalid(f"The {name} could not be read.") from None


def _edits(request: PageRequest) -> list[JsonObject]:
    edits = _json(request, "edits") or []
    if not isinstance(edits, list):
        raise Invalid("The edits could not be read.")
    return edits


def _with_texts(edit: JsonObject) -> JsonObject:
    """JavaScript would round a long number."""
    if "values" not in edit:
        return edit
    return edit | {"values": {name: in_cell(value) for name, value in edit["values"].items()}}
