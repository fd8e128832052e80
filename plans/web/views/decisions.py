from uuid import UUID

from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_http_methods, require_POST

from plans.actions.decisions import Answer, answer_decision
from plans.actions.lookup import find_decision
from plans.errors import Conflict, Invalid, NotFound
from plans.tools.registry import known_tools
from plans.web.forms.json_parts import ArgumentsForm
from plans.web.requests import PageRequest
from plans.web.views.runs import fresh_body


@require_POST
def answer(request: PageRequest, decision_id: UUID) -> HttpResponse:
    given = Answer(request.POST.get("action", ""), comment=request.POST.get("comment"))
    return fresh_body(request, answer_decision(request.actor, decision_id, given).run_id)


@require_http_methods(["GET", "POST"])
def edit_call(request: PageRequest, decision_id: UUID) -> HttpResponse:
    decision = find_decision(request.user, decision_id)
    tool = known_tools().get(decision.shown.get("tool"))
    if tool is None:
        raise NotFound("This decision has no call to edit.")
    posted = request.POST if request.method == "POST" else None
    form = ArgumentsForm(tool, decision.shown["arguments"], posted)
    if form.is_valid():
        try:
            answer_decision(
                request.actor, decision_id, Answer("approve", arguments=form.arguments())
            )
            return fresh_body(request, decision.run_id)
        except (Invalid, Conflict) as refusal:
            form.add_error(None, str(refusal))
    context = {"decision": decision, "form": form}
    return render(request, "editor/call.html", context, status=422 if form.errors else 200)
