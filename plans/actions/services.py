"""Settings of mail, search, connections and MCP servers. All of it is for admins."""

import shlex
from dataclasses import replace

from django.db import transaction

from plans.actions.accounts import require_admin
from plans.actions.changes import changed_secrets, changed_settings
from plans.actions.refusals import invalid_on_fault
from plans.config import services
from plans.config.grants import StoredGrant
from plans.errors import Conflict, Invalid, NotFound
from plans.language.toolspec import ToolClass
from plans.language.values import JsonObject
from plans.models import AdminEntry, StoredService, User
from plans.tools import chat, send_email
from plans.tools.base import Workspace
from plans.tools.mcp import tools as mcp_tools
from plans.tools.services import Kind, Service

_CONNECTIONS = (Kind.POSTGRES, Kind.HTTP)


def list_services(user: User) -> list[Service]:
    require_admin(user)
    return services.all_services()


def find_service(user: User, kind: str, name: str) -> Service:
    for service in list_services(user):
        if (service.kind, service.name) == (kind, name):
            return service
    raise NotFound("That is not set up.")


def save_service(user: User, service: Service, before: Service | None, kept: JsonObject) -> None:
    """`kept` are the stored secrets to carry over. They never follow a service to a new place."""
    rivals = _CONNECTIONS if service.kind in _CONNECTIONS else (service.kind,)
    taken = {each.name for each in list_services(user) if each.kind in rivals}
    if before is None and service.name in taken:
        raise Invalid(f"The name {service.name} is taken.")
    if before:
        _require_editable(before)
        if kept and service.place != before.place:
            raise Invalid("Where it leads has changed. Enter its secrets again, or remove them.")
        secrets = kept | service.secrets
        for name in kept.keys() & service.secrets.keys():
            secrets[name] = kept[name] | service.secrets[name]
        service = replace(service, secrets=secrets)
    columns = services.columns_for(service) | {"report": None}
    if before is None or service.place != before.place:
        columns["catalogue"], columns["encrypted_grant"] = [], ""
        if before:
            end_grant(before)
    with transaction.atomic():
        StoredService.objects.update_or_create(
            kind=service.kind, name=service.name, defaults=columns
        )
        if changes := _changes(before or Service(service.kind, service.name), service):
            what = f"{'Changed' if before else 'Added'} the {service.kind} settings {service.name}"
            AdminEntry.add(user, "service.saved", f"{what}: {'; '.join(changes)}.")
    check_service(user, service.kind, service.name)


def delete_service(user: User, kind: str, name: str) -> None:
    service = find_service(user, kind, name)
    _require_editable(service)
    end_grant(service)
    StoredService.objects.filter(kind=kind, name=name).delete()
    AdminEntry.add(user, "service.removed", f"Removed the {kind} settings {name}.")
    if kind == Kind.MCP:
        mcp_tools.stop(name)


def end_grant(service: Service) -> bool:
    """Delete its OAuth tokens, if it has any, and say whether they were revoked as well."""
    if not service.has_grant:
        return False
    from plans.tools.mcp import oauth

    is_revoked = oauth.revoke(service)
    StoredGrant(service.kind, service.name).clear()
    mcp_tools.stop(service.name)
    return is_revoked


def check_service(user: User, kind: str, name: str) -> None:
    services.check(find_service(user, kind, name))


def send_test_email(user: User) -> str:
    """Email the admin and say that it was accepted, or raise `Invalid` with the cause."""
    server = find_service(user, Kind.MAIL, Kind.MAIL)
    if not user.email:
        raise Invalid("Your profile has no email address to send it to.")
    letter = {"to": user.email, "subject": "Planroom can send mail", "body": "This is a test."}
    with invalid_on_fault():
        send_email.run(server, letter, Workspace())
    return f"The server accepted a message for {user.email}."


def send_test_post(user: User) -> str:
    """Post to the chat and say that it was accepted, or raise `Invalid` with the cause."""
    service = find_service(user, Kind.CHAT, Kind.CHAT)
    with invalid_on_fault():
        chat.send(service, "Planroom can post here", "This is a test.")
    return "The chat accepted a test message."


def classify_tools(user: User, name: str, classes: dict[str, str]) -> None:
    """`classes` is by each definition's digest, so a tool that changes is a write again."""
    offered = {e["digest"]: e["own_name"] for e in find_service(user, Kind.MCP, name).catalogue}
    if classes.keys() != offered.keys():
        raise Conflict("The server's tools have changed since this page was loaded. Reload it.")
    if not set(classes.values()) <= set(ToolClass):
        raise Invalid(f"A tool's class is one of {', '.join(ToolClass)}.")
    StoredService.objects.filter(kind=Kind.MCP, name=name).update(classes=classes)
    reading = ", ".join(own for key, own in offered.items() if classes[key] != ToolClass.WRITE)
    text = f"Tools of {name} that only read: {reading or 'none'}."
    AdminEntry.add(user, "service.classified", text)


def _changes(before: Service, after: Service) -> list[str]:
    (old, old_secrets), (new, new_secrets) = _for_the_log(before), _for_the_log(after)
    return changed_settings(old, new) + changed_secrets(old_secrets, new_secrets)


def _for_the_log(service: Service) -> tuple[JsonObject, JsonObject]:
    """Its settings, and what is only named. Auditors read the log, and cannot see settings."""
    settings = dict(service.settings)
    if command := settings.get("command"):
        settings["command"] = service.scrub(shlex.join([command, *settings.pop("args")]))
    secrets: JsonObject = {}
    for name, value in (service.secrets | {"env": settings.pop("env", {})}).items():
        if isinstance(value, dict):
            secrets |= {f"{key} in {name}": each for key, each in value.items()}
        else:
            secrets[name] = value
    return settings, secrets


def _require_editable(service: Service) -> None:
    if service.variable:
        raise Conflict(f"This is set by {service.variable}, so it cannot be changed here.")
