import shlex
from dataclasses import dataclass

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_GET, require_http_methods, require_POST

from plans.actions import services
from plans.actions.accounts import require_admin
from plans.errors import Invalid, NotFound
from plans.language.values import JsonObject
from plans.models import StoredService
from plans.models.encryption import decrypt
from plans.tools import web_fetch
from plans.tools.analysis import availability
from plans.tools.services import Kind, Service
from plans.tools.web_search import PROVIDERS
from plans.web.common.requests import PageRequest
from plans.web.settings.service_forms import FORMS


@dataclass(frozen=True)
class Listing:
    service: Service
    row: StoredService | None

    @classmethod
    def of(cls, service: Service) -> "Listing":
        rows = StoredService.objects.filter(kind=service.kind, name=service.name)
        return cls(service, rows.first())

    def where(self) -> str:
        stored = self.service.settings
        if self.service.kind == Kind.CHAT:
            return "Notices about triggers are posted there."
        if provider := PROVIDERS.get(stored.get("provider", "")):
            return f"{provider.label}, {self.service.shown(stored['url']) or provider.default_url}"
        if "host" in stored:
            return f"{stored['host']}:{stored['port']}/{stored.get('database', '')}".rstrip("/")
        words = [stored["command"], *stored["args"]] if stored.get("command") else []
        return self.service.shown(stored.get("url") or shlex.join(words))

    def has_lost_secrets(self) -> bool:
        return bool(self.row and decrypt(self.row.encrypted_secrets) is None)

    def sign_in_state(self) -> str:
        if not self.service.uses_grant:
            return "none"
        from plans.tools.mcp import oauth

        state = oauth.state_of(self.service)
        # A token that the server has ended looks sound until it is tried.
        report = (self.row and self.row.report) or {}
        is_refused = state == "connected" and report.get("code") == "sign_in_needed"
        return "expired" if is_refused else state

    def tools(self) -> list[tuple[JsonObject, str]]:
        classes = self.service.classes
        return [(each, classes.get(each["digest"], "write")) for each in self.service.catalogue]


@require_GET
def overview(request: PageRequest) -> HttpResponse:
    listings = list(map(Listing.of, services.list_services(request.user)))
    by_kind = {str(kind): [each for each in listings if each.service.kind == kind] for kind in Kind}
    fetching = web_fetch.rule(next((each.service for each in by_kind[Kind.FETCH]), None))
    availability.start_self_test()
    context = {**by_kind, "fetching": fetching, "self_test": availability.verdict_so_far()}
    return render(request, "settings/tools.html", context)


@require_http_methods(["GET", "POST"])
def edit(request: PageRequest, kind: str, name: str | None = None) -> HttpResponse:
    require_admin(request.user)
    if kind not in FORMS:
        raise NotFound("There is no such kind of service.")
    before = services.find_service(request.user, kind, name) if name else None
    if before and before.variable:
        raise NotFound(f"This is set by {before.variable}, so it has no form.")
    form = FORMS[kind](request.POST if request.method == "POST" else None, before)
    if (preset := request.GET.get("preset", "")) in form.presets:
        form.use_preset(preset)
    if form.is_valid():
        try:
            service = form.described()
            services.save_service(request.user, service, before, form.secrets_to_keep())
            return redirect(f"{reverse('settings-tools')}#{kind}-{service.name}")
        except Invalid as refusal:
            form.add_error(None, str(refusal))
    return render(request, "settings/service_form.html", {"form": form, "service": before})


@require_POST
def delete(request: PageRequest, kind: str, name: str) -> HttpResponse:
    services.delete_service(request.user, kind, name)
    messages.success(request, f"{name} is removed.")
    return redirect("settings-tools")


@require_POST
def check(request: PageRequest, kind: str, name: str) -> HttpResponse:
    if "send" not in request.POST:
        services.check_service(request.user, kind, name)
        return render_listing(request, kind, name)
    send = services.send_test_post if kind == Kind.CHAT else services.send_test_email
    try:
        return render_listing(request, kind, name, news=send(request.user))
    except Invalid as refusal:
        return render_listing(request, kind, name, trouble=str(refusal))


@require_POST
def classify(request: PageRequest, name: str) -> HttpResponse:
    posted = request.POST.dict().items()
    chosen = {key.removeprefix("class-"): v for key, v in posted if key.startswith("class-")}
    services.classify_tools(request.user, name, chosen)
    return render_listing(request, Kind.MCP, name, news="The classes are saved.")


def render_listing(request: PageRequest, kind: str, name: str, **said: str) -> HttpResponse:
    listing = Listing.of(services.find_service(request.user, kind, name))
    return render(request, "settings/service.html", {"listing": listing, **said})
