"""Default budgets, prices, the second-person rule and retention. All of it is for admins."""

from decimal import Decimal
from uuid import UUID

from django.db import transaction

from plans.actions import retention
from plans.actions.accounts import require_admin
from plans.actions.lookup import one_of
from plans.actions.outside.states import revoke_disallowed
from plans.actions.refusals import invalid_on_fault
from plans.config.providers import require_endpoint
from plans.engine.core import decisions
from plans.engine.core.transitions import Actor
from plans.engine.runs import lifecycle
from plans.engine.runs.scheduling import advancing
from plans.errors import Conflict
from plans.language.values import Json, JsonObject, to_text
from plans.language.wording import count
from plans.models import AdminEntry, Call, Decision, ModelPrice, Policy, Run, User


def change_policy(admin: User, **values: Json) -> None:
    require_admin(admin)
    with transaction.atomic():
        policy = Policy.objects.select_for_update().first() or Policy()
        for name, value in values.items():
            if name not in Policy.in_environment() and value != (before := getattr(policy, name)):
                setattr(policy, name, value)
                text = f"Changed {name} from {to_text(before)} to {to_text(value)}."
                AdminEntry.add(admin, "policy.changed", text)
        policy.save()
        revoke_disallowed()


def set_price(admin: User, role: str, **rates: Decimal | None) -> None:
    """Set the price of the model chosen for `role`. No rates means the list price."""
    require_admin(admin)
    with invalid_on_fault():
        endpoint = require_endpoint(role)
    which: JsonObject = {"provider": endpoint.provider, "model": endpoint.model}
    if rates["input"] is None:
        ModelPrice.objects.filter(**which).delete()
    else:
        ModelPrice.objects.update_or_create(**which, defaults=rates)
    AdminEntry.add(admin, "price.changed", f"Set the price of {endpoint.model}: {to_text(rates)}")


def delete_run(admin: User, run_id: UUID | str, why: str = "") -> None:
    """An admin can delete a run that they cannot read."""
    require_admin(admin)
    root = one_of(Run.objects.roots(), run_id, "run")
    why = why.replace("\0", "")[:500]
    if not root.owner.is_active:
        why = f"{why} {_abandon(root, admin)}"
    retention.delete_run(root, admin, why)


def _abandon(root: Run, admin: User) -> str:
    """End a run whose owner can no longer settle it. Returns what the log must say of that."""
    with advancing(root.id, Actor(admin, "page")) as change:
        if Call.objects.filter(run__root=root, is_write=True, status=Call.Status.STARTED).exists():
            raise Conflict("This run is making a write. Try again in a moment.")
        lifecycle.end(change, Run.Status.CANCELLED)
        doubts = list(Decision.objects.open().filter(run__root=root))
        for doubt in doubts:
            decisions.withdraw(change.on(doubt.run_id), [doubt])
    root.refresh_from_db()
    return f"Its owner is deactivated, and it had {count(len(doubts), 'write')} in doubt."
