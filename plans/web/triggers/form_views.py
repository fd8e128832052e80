"""Setting up a trigger, and editing one."""

from uuid import UUID

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods

from plans.actions import triggers
from plans.actions.lookup import find_playbook, find_trigger
from plans.config.services import known_specs
from plans.errors import Conflict, Invalid
from plans.language import parameters
from plans.language.document import read_document
from plans.models import Access, Trigger
from plans.web.common.requests import PageRequest
from plans.web.triggers.forecast import Forecast
from plans.web.triggers.forms import TriggerForm, first_draft
from plans.web.triggers.views import go_to

_KINDS = {"schedule": "On a schedule", "folder": "When a file arrives", "webhook": "By a webhook"}
_CHANGED = (
    "This trigger was edited after you opened this page. Save again to put your choices in the"
    " place of that edit."
)


@require_http_methods(["GET", "POST"])
def new(request: PageRequest, playbook_id: UUID) -> HttpResponse:
    playbook = find_playbook(request.user, playbook_id, Access.REVIEW)
    kind = request.GET.get("kind", "")
    kind, version = kind if kind in _KINDS else "schedule", playbook.latest()
    draft = first_draft(version, kind, request.user.time_zone)
    form = TriggerForm(_posted(request), draft, version, is_new=True)
    if _is_to_save(request, form):
        definition = form.definition()
        # Going back and sending the form again must not send every report twice.
        own = playbook.triggers.filter(owner=request.user, kind=kind, deleted_at=None)
        for each in own.exclude(kind=Trigger.Kind.WEBHOOK):
            if all(getattr(each, name) == value for name, value in definition.items()):
                messages.info(request, "You have this trigger already, so no other was made.")
                return redirect(each)
        try:
            trigger = triggers.create_trigger(request.user, playbook_id, kind=kind, **definition)
            messages.success(request, "The trigger is set up.")
            return go_to(request, trigger)
        except Invalid as refusal:
            form.refuse(refusal)
    return _page(request, form)


@require_http_methods(["GET", "POST"])
def edit(request: PageRequest, trigger_id: UUID) -> HttpResponse:
    trigger = find_trigger(request.user, trigger_id, Access.OWN)
    # The form shows the playbook's values, which its owner may have stopped sharing.
    version = find_playbook(request.user, trigger.playbook_id, Access.REVIEW).latest()
    form = TriggerForm(_posted(request), trigger, version, is_new=False)
    if _is_to_save(request, form):
        try:
            if request.POST.get("revision") != str(trigger.revision):
                raise Conflict(_CHANGED)
            triggers.change_trigger(request.user, trigger_id, **form.definition())
            messages.success(request, "Saved.")
            return redirect(trigger)
        except (Invalid, Conflict) as refusal:
            form.refuse(refusal)
            return _page(request, form, revision=trigger.revision)
    return _page(request, form)


def _posted(request: PageRequest) -> object:
    return request.POST if request.method == "POST" else None


def _is_to_save(request: PageRequest, form: TriggerForm) -> bool:
    """`show` asks only for the forecast: by itself, or without JavaScript, in its page."""
    return "show" not in request.POST and form.is_valid()


def _page(request: PageRequest, form: TriggerForm, **extra: object) -> HttpResponse:
    context = {"form": form, "trigger": form.trigger, "forecast": Forecast.of_form(form)}
    if request.POST.get("show") == "forecast":
        return render(request, "triggers/forecast.html", context)
    document = form.version.document
    written_in = parameters.candidates(document, known_specs())
    is_refused = form.has_errors() and "show" not in request.POST
    more = {
        "kinds": _KINDS,
        "revision": request.POST.get("revision", form.trigger.revision),
        "fixed_dates": [each.value for each in written_in if each.type == "date"],
        "not_done": read_document(document, max_steps=0)[0].not_done,
        "is_refused": is_refused,
    }
    status = 422 if is_refused else 200
    return render(request, "triggers/form.html", context | more | extra, status=status)
