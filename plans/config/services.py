"""The services that are set up, and their tools. The environment wins over the settings page."""

import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import replace
from datetime import timedelta

from django.db import connection
from django.db.models import QuerySet
from django.utils import timezone

from plans.config.grants import StoredGrant
from plans.errors import Fault
from plans.language.toolspec import ToolSpec
from plans.language.values import JsonObject, dumps, loads_stored
from plans.masking import hide_in_addresses
from plans.models import StoredService
from plans.models.encryption import decrypt, encrypt
from plans.models.prepared import prepared
from plans.tools import registry
from plans.tools.base import Tool
from plans.tools.registry import CHECKS, services_in_environment
from plans.tools.services import Kind, Report, Service

_FRESH_FOR = timedelta(minutes=10)
_TIMEOUT_SECONDS = 10


def all_services() -> list[Service]:
    rows = {(row.kind, row.name): row for row in _stored_services()}
    services = {key: _stored(row) for key, row in rows.items() if row.settings is not None}
    services |= {(each.kind, each.name): each for each in services_in_environment()}
    for key, row in rows.items():
        if key in services:
            services[key] = replace(services[key], catalogue=row.catalogue, classes=row.classes)
    return [_with_grant(each, rows.get(key)) for key, each in services.items()]


def _with_grant(service: Service, row: StoredService | None) -> Service:
    if service.kind != Kind.MCP:
        return service
    store = StoredGrant(service.kind, service.name)
    return replace(service, grant_store=store, has_grant=bool(row and row.encrypted_grant))


@prepared
def _stored_services() -> QuerySet[StoredService]:
    return StoredService.objects.all()


def check(service: Service) -> JsonObject:
    """Try the service, and keep what was found. Slow, so never call it inside a transition."""
    return _keep(service, _try(service))


def check_in_background(
    service: Service, on_failure: Callable[[str], None] = lambda message: None
) -> threading.Thread:
    def work() -> None:
        try:
            report = check(service)
        finally:
            connection.close()
        if not report["passed"]:
            on_failure(report["message"])

    # A daemon, so that a hung service does not keep the process from stopping.
    thread = threading.Thread(target=work, name="check", daemon=True)
    thread.start()
    return thread


def refresh_stale(tools: Iterable[Tool]) -> None:
    """Read again what the tools' services offer, if that is old. A slow one is not waited for."""
    recent = StoredService.objects.filter(checked_at__gt=timezone.now() - _FRESH_FOR)
    fresh = set(recent.values_list("kind", "name"))
    used = (each for tool in tools for each in (tool.server, *tool.connections.values()))
    due = {(s.kind, s.name): s for s in used if s and s.kind in (Kind.POSTGRES, Kind.MCP)}
    stale = [each for key, each in due.items() if key not in fresh]
    pool, tries = ThreadPoolExecutor(len(stale) or 1), {}
    for service in stale:
        row = StoredService.objects.filter(kind=service.kind, name=service.name)
        last = row.values_list("report", flat=True).first()
        if last and not last["passed"]:
            # It may well be hung still, and the plan may not even use it.
            row.update(checked_at=timezone.now())
            check_in_background(service)
        else:
            tries[pool.submit(_try, service)] = service
    done, late = wait(tries, _TIMEOUT_SECONDS)
    pool.shutdown(wait=False)
    for each in done:
        _keep(tries[each], each.result())
    for each in late:
        _keep(tries[each], Fault("unreachable", "It was slow to answer before planning."))


def _try(service: Service) -> Report | Fault:
    try:
        with service.scrubbing_faults():
            return CHECKS[service.kind](service)
    except Fault as fault:
        return fault
    except Exception as error:
        # Only the type: the text of an unforeseen error could hold a secret.
        return Fault("internal_error", f"The test broke off with {type(error).__name__}.")


def _keep(service: Service, found: Report | Fault) -> JsonObject:
    """A server that is down keeps its catalogue, so that plans which use it can still be read."""
    report = {"passed": isinstance(found, Report), "message": found.message, "warnings": []}
    changes: JsonObject = {"report": report, "checked_at": timezone.now()}
    if isinstance(found, Report):
        report["warnings"], changes["catalogue"] = found.warnings, found.catalogue
    else:
        report["code"] = found.code
    if service.variable:
        StoredService.objects.get_or_create(kind=service.kind, name=service.name)
    StoredService.objects.filter(kind=service.kind, name=service.name).update(**changes)
    return report


def _stored(row: StoredService) -> Service:
    secrets = loads_stored(decrypt(row.encrypted_secrets) or "{}")
    whole_address = {"url": secrets.pop("url")} if "url" in secrets else {}
    return Service(Kind(row.kind), row.name, row.settings | whole_address, secrets)


def columns_for(service: Service) -> JsonObject:
    """The settings and secrets to store. A URL that may hold a key is kept with the secrets."""
    settings, secrets, url = service.settings, service.secrets, service.settings.get("url", "")
    if (shown := hide_in_addresses(url)) != url:
        settings, secrets = settings | {"url": shown}, secrets | {"url": url}
    return {"settings": settings, "encrypted_secrets": encrypt(dumps(secrets)) if secrets else ""}


def known_tools() -> dict[str, Tool]:
    return registry.known_tools(all_services())


def known_specs() -> dict[str, ToolSpec]:
    return {name: tool.spec for name, tool in known_tools().items()}


def available_tools() -> dict[str, Tool]:
    """A tool that is not set up is offered to nobody."""
    return {name: tool for name, tool in known_tools().items() if tool.is_set_up}


def not_set_up() -> list[str]:
    return [name for name, tool in known_tools().items() if not tool.is_set_up]


def default_tools() -> dict[str, Tool]:
    return {name: tool for name, tool in available_tools().items() if tool.by_default}
