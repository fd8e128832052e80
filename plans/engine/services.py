"""The services that are set up, and what each offers. The environment wins over the page."""

from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import timedelta

from django.db.models import Q
from django.utils import timezone

from plans.errors import Fault
from plans.language.values import JsonObject, loads_stored
from plans.models import StoredService
from plans.models.fields import decrypt
from plans.tools.registry import CHECKS, services_in_environment
from plans.tools.services import Kind, Report, Service

_FRESH_FOR = timedelta(minutes=10)


def all_services() -> list[Service]:
    rows = {(row.kind, row.name): row for row in StoredService.objects.all()}
    services = {key: _stored(row) for key, row in rows.items() if row.settings is not None}
    services |= {(each.kind, each.name): each for each in services_in_environment()}
    return [
        replace(each, catalogue=row.catalogue, classes=row.classes)
        if (row := rows.get(key))
        else each
        for key, each in services.items()
    ]


def check(service: Service) -> JsonObject:
    """Try the service, and keep what was found. Slow, so never call it inside a transition."""
    return _keep(service, _try(service))


def refresh_catalogues(kinds: Collection[Kind], *, stale_only: bool = False) -> list[JsonObject]:
    recent = Q(checked_at__gt=timezone.now() - _FRESH_FOR)
    fresh = set(StoredService.objects.filter(recent).values_list("kind", "name"))
    due = [
        each
        for each in all_services()
        if each.kind in kinds and not (stale_only and (each.kind, each.name) in fresh)
    ]
    with ThreadPoolExecutor(8) as pool:
        return list(map(_keep, due, pool.map(_try, due)))


def _try(service: Service) -> Report | Fault:
    try:
        with service.scrubbing_faults():
            return CHECKS[service.kind](service)
    except Fault as fault:
        return fault


def _keep(service: Service, found: Report | Fault) -> JsonObject:
    """A server that is down keeps its catalogue, so that plans which use it can still be read."""
    report = {"passed": isinstance(found, Report), "message": found.message, "warnings": []}
    changes: JsonObject = {"report": report, "checked_at": timezone.now()}
    if isinstance(found, Report):
        report["warnings"], changes["catalogue"] = found.warnings, found.catalogue
    if service.variable:
        StoredService.objects.get_or_create(kind=service.kind, name=service.name)
    StoredService.objects.filter(kind=service.kind, name=service.name).update(**changes)
    return report


def _stored(row: StoredService) -> Service:
    secrets = loads_stored(decrypt(row.encrypted_secrets) or "{}")
    return Service(Kind(row.kind), row.name, row.settings, secrets)
