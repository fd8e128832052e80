"""A formatted mail as its recipient sees it, for a frame. Its styles are all inline."""

from collections.abc import Callable
from uuid import UUID

from csp.constants import NONE, SELF, UNSAFE_INLINE
from csp.decorators import csp
from django.http import HttpResponse, HttpResponseBase
from django.utils.html import format_html
from django.views.decorators.clickjacking import xframe_options_sameorigin
from django.views.decorators.http import require_GET

from plans.actions.lookup import find_decision, find_run, one_of
from plans.config.services import known_tools
from plans.engine.context.preview_reading import writes_among
from plans.engine.context.run import RunContext
from plans.errors import Fault, NotFound
from plans.language.values import JsonObject
from plans.models import Access, Job
from plans.models.decision_kinds import AboutOneCall, BulkCallShown
from plans.tools import formatted_mail
from plans.web.common.requests import PageRequest
from plans.web.common.results import is_formatted_mail

_POLICY = {
    "default-src": [NONE],
    "style-src": [UNSAFE_INLINE],
    "img-src": ["data:"],
    "form-action": [NONE],
    "frame-ancestors": [SELF],
    # No script runs. It keeps its origin so that the page can measure its height.
    "sandbox": ["allow-same-origin", "allow-popups", "allow-popups-to-escape-sandbox"],
}


def framed(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponseBase]:
    return xframe_options_sameorigin(csp(_POLICY)(view))


@require_GET
@framed
def of_decision(request: PageRequest, decision_id: UUID) -> HttpResponse:
    decision = find_decision(request.user, decision_id, Access.VIEW)
    shown = decision.content
    if isinstance(shown, AboutOneCall):
        return mail_page(decision.job, shown.tool, shown.arguments)
    if isinstance(shown, BulkCallShown):
        for item in shown.items:
            if request.GET.get("item") in (None, str(item.index)):
                return mail_page(decision.job, shown.tool, item.arguments)
    raise NotFound("This decision has no such mail.")


@require_GET
@framed
def of_call(request: PageRequest, run_id: UUID, mail_call_id: int) -> HttpResponse:
    call = one_of(find_run(request.user, run_id).calls.all(), mail_call_id, "call")
    return mail_page(call.job, call.name, call.request)


@require_GET
@framed
def of_preview(request: PageRequest, run_id: UUID, mail_row_id: int) -> HttpResponse:
    row = one_of(find_run(request.user, run_id).step_runs.all(), mail_row_id, "step")
    for each in writes_among({row.step_id: row}, row.plan):
        if request.GET.get("item") in (None, str(each.call.index)):
            return mail_page(row.job, each.tool, each.call.arguments)
    raise NotFound("This preview has no such mail.")


def mail_page(job: Job | None, name: str, arguments: JsonObject) -> HttpResponse:
    tool = known_tools().get(name)
    if not (tool and job and job.step_run and is_formatted_mail(tool, arguments)):
        raise NotFound("That is no formatted mail.")
    workspace = RunContext(job.run).workspace_for(job.step_run, tool)
    try:
        return HttpResponse(formatted_mail.as_page(arguments, workspace))
    except Fault as fault:
        return HttpResponse(format_html("<p>It cannot be shown. {}</p>", fault.message))
