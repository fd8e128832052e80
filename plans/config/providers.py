"""Which model plays each role, and its price. The environment wins over the settings page."""

from dataclasses import replace

from django.conf import settings
from django.db.models import QuerySet

from plans.errors import Fault
from plans.language.wording import suggestion
from plans.llm.limits import learn_limits
from plans.llm.prices import Price, flat_price, list_price
from plans.llm.profiles import OPENAI_URL
from plans.llm.types import Endpoint
from plans.models import ModelPrice, Provider, RoleModel
from plans.models.encryption import decrypt
from plans.models.prepared import prepared

ENVIRONMENT = "Environment"
_in_this_process: dict[str, Endpoint] = {}

_RULES_AND_PLAN_TOKENS = 2500
_LEAST_BRIEF_TOKENS = 600


def endpoint_for(role: str) -> Endpoint | None:
    """The model that plays `role`. Where only one role has a model, it plays both."""
    if role in _in_this_process:
        return _in_this_process[role]
    other = "executor" if role == "planner" else "planner"
    chosen = {row.role: row for row in _role_models()}
    row = chosen.get(role)
    endpoint = _chosen(role, row) or _chosen(other, chosen.get(other)) or _default(role)
    effort = effort_in_environment(role) or (row.effort if row else "")
    return replace(endpoint, effort=effort) if endpoint else None


@prepared
def _role_models() -> QuerySet[RoleModel]:
    return RoleModel.objects.all()


def use_in_this_process(role: str, provider: str, model: str) -> None:
    """Give `role` another model in this process alone, by default at its usual provider."""
    known = {row.name: stored_endpoint(row, "") for row in Provider.objects.all()}
    if environment := environment_provider():
        known[ENVIRONMENT] = environment
    usual = endpoint_for(role) or next(iter(known.values()), None)
    if not (found := known.get(provider) if provider else usual):
        raise Fault("no_model", f"There is no such provider. {suggestion(provider, known)}")
    _in_this_process[role] = replace(found, model=model)


def require_endpoint(role: str) -> Endpoint:
    if endpoint := endpoint_for(role):
        return endpoint
    raise Fault("no_model", f"No {role} model is set up. An admin can add one under Settings.")


def brief_tokens(endpoint: Endpoint | None, uncut_tokens: int = 0) -> int:
    """The tokens that may describe tools and tables. Rules, results and repairs need room too.

    `uncut_tokens` are those of what the prompt must hold whole, such as the facts.
    """
    limit = settings.PLANROOM_MAX_BRIEF_TOKENS
    if endpoint is None:
        return limit
    endpoint = learn_limits(endpoint)
    context = endpoint.context_tokens or endpoint.profile.usual_context
    # An eighth of the context is kept for the reply.
    spare = max(_LEAST_BRIEF_TOKENS, context * 7 // 8 - _RULES_AND_PLAN_TOKENS - uncut_tokens)
    return min(limit, context * 2 // 5, spare)


def has_model() -> bool:
    return endpoint_for("planner") is not None


def model_in_environment(role: str) -> str:
    return getattr(settings, f"PLANROOM_{role.upper()}_MODEL")


def effort_in_environment(role: str) -> str:
    return getattr(settings, f"PLANROOM_{role.upper()}_EFFORT")


def environment_provider() -> Endpoint | None:
    if not (settings.OPENAI_API_KEY or settings.OPENAI_BASE_URL):
        return None
    return Endpoint(
        provider=ENVIRONMENT,
        base_url=settings.OPENAI_BASE_URL or OPENAI_URL,
        model="",
        api_key=settings.OPENAI_API_KEY,
        profile_name=settings.PLANROOM_MODEL_PROFILE,
        protocol=settings.PLANROOM_MODEL_PROTOCOL,
        context_tokens=settings.PLANROOM_CONTEXT_TOKENS,
        temperature=settings.PLANROOM_TEMPERATURE,
        from_environment=True,
    )


def _chosen(role: str, row: RoleModel | None) -> Endpoint | None:
    fixed, environment = model_in_environment(role), environment_provider()
    if row and row.provider and not (fixed and environment):
        return stored_endpoint(row.provider, fixed or row.model)
    if environment and (model := fixed or (row and row.model)):
        return replace(environment, model=model)
    return None


def _default(role: str) -> Endpoint | None:
    environment = environment_provider()
    if environment and environment.profile.default_models:
        planner, executor = environment.profile.default_models
        return replace(environment, model=planner if role == "planner" else executor)
    return None


def stored_endpoint(provider: Provider, model: str) -> Endpoint:
    return Endpoint(
        provider=provider.name,
        base_url=provider.base_url,
        model=model,
        api_key=decrypt(provider.encrypted_key) or "",
        profile_name=provider.profile,
        protocol=provider.protocol,
        token_cap_field=provider.token_cap_field,
        context_tokens=provider.context_tokens,
        temperature=provider.temperature,
    )


def price_of(endpoint: Endpoint | None) -> Price | None:
    if endpoint is None:
        return None
    if fixed := settings.PLANROOM_PRICES.get(endpoint.model):
        return flat_price(*fixed)
    if own := next(iter(_own_price(endpoint.provider, endpoint.model)), None):
        return flat_price(own.input, own.output, own.cached, own.cache_write)
    return list_price(endpoint.public_url, endpoint.model)


@prepared
def _own_price(provider: str, model: str) -> QuerySet[ModelPrice]:
    return ModelPrice.objects.filter(provider=provider, model=model)


def price_for(role: str) -> Price | None:
    return price_of(endpoint_for(role))
