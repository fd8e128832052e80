"""Model settings. All of it is for admins."""

import time

from django.db import transaction
from django.forms import model_to_dict

from plans.actions.accounts import require_admin
from plans.actions.changes import changed_secrets, changed_settings
from plans.actions.lookup import one_of
from plans.actions.refusals import invalid_on_fault
from plans.config import model_checks
from plans.config.providers import (
    ENVIRONMENT,
    environment_provider,
    require_endpoint,
    stored_endpoint,
)
from plans.errors import Fault, Invalid
from plans.language.values import JsonObject
from plans.llm import gateway
from plans.llm.limits import forget_limits, learn_limits
from plans.llm.types import Message, Request
from plans.models import AdminEntry, Provider, RoleModel, User
from plans.models.encryption import encrypt

# Long enough for a local server to load its model.
_TEST_SECONDS = 120


def find_provider(user: User, provider_id: int) -> Provider:
    require_admin(user)
    return one_of(Provider.objects.all(), provider_id, "provider")


def save_provider(user: User, provider: Provider, api_key: str | None) -> None:
    """`api_key` None keeps the stored key, which never follows a provider to a new address."""
    require_admin(user)
    before = Provider.objects.filter(pk=provider.pk).first() or Provider()
    if api_key is not None:
        provider.encrypted_key = encrypt(api_key)
    elif provider.encrypted_key and provider.base_url != before.base_url:
        raise Invalid("The URL has changed. Enter the key again, or remove it.")
    changes = changed_settings(_settings_of(before), _settings_of(provider))
    changes += changed_secrets({"key": before.encrypted_key}, {"key": provider.encrypted_key})
    with transaction.atomic():
        provider.save()
        if changes:
            what = f"Changed the provider {before}" if before.pk else "Added a provider"
            AdminEntry.add(user, "provider.saved", f"{what}: {'; '.join(changes)}.")


def delete_provider(user: User, provider_id: int) -> None:
    provider = find_provider(user, provider_id)
    with transaction.atomic():
        for row in provider.roles.all():
            choose_model(user, row.role, None, "")
        AdminEntry.add(user, "provider.removed", f"Removed the provider {provider}.")
        provider.delete()


def choose_model(
    user: User, role: str, provider: Provider | None, model: str, effort: str = ""
) -> None:
    require_admin(user)
    with transaction.atomic():
        before = _chosen_for(role)
        if model or effort:
            chosen = {"provider": provider if model else None, "model": model, "effort": effort}
            RoleModel.objects.update_or_create(role=role, defaults=chosen)
        else:
            RoleModel.objects.filter(role=role).delete()
        for change in changed_settings(before, _chosen_for(role)):
            AdminEntry.add(user, "model.chosen", f"The {role}'s {change}.")


def _settings_of(provider: Provider) -> JsonObject:
    return model_to_dict(provider, exclude=["id", "encrypted_key"])


def _chosen_for(role: str) -> JsonObject:
    row = RoleModel.objects.filter(role=role).first() or RoleModel()
    model = f"{row.model} at {row.provider or ENVIRONMENT}" if row.model else ""
    return {"model": model, "reasoning effort": row.effort}


def check_connection(user: User, role: str) -> str:
    """Make one tiny call and say how long it took, or raise `Invalid` with advice."""
    require_admin(user)
    request = Request(messages=[Message(role="user", text="Reply with OK.")], max_output_tokens=64)
    started = time.monotonic()
    with invalid_on_fault():
        endpoint = require_endpoint(role)
        gateway.complete(endpoint, request, wait_seconds=_TEST_SECONDS)
    news = f"Connected: {endpoint.model} answered in {time.monotonic() - started:.1f} seconds."
    forget_limits()
    context = learn_limits(endpoint).context_tokens
    return f"{news} Its context is {context:,} tokens." if context else news


def try_abilities(user: User, role: str) -> list[tuple[bool, str]]:
    """Whether it can plan, if that is its role, and whether it can call tools, each in words."""
    require_admin(user)
    forget_limits()
    findings = []
    checks = [model_checks.try_tool_calling]
    if role == "planner":
        checks.insert(0, model_checks.try_planning)
    for check in checks:
        try:
            findings.append((True, check(require_endpoint(role))))
        except Fault as fault:
            findings.append((False, fault.message))
    return list(dict.fromkeys(findings))


def models_of(user: User, provider: Provider | None) -> list[str]:
    """The models that a provider offers. None stands for the environment's provider."""
    require_admin(user)
    endpoint = stored_endpoint(provider, "") if provider else environment_provider()
    with invalid_on_fault():
        return sorted(gateway.list_models(endpoint)) if endpoint else []
