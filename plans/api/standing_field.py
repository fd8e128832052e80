"""A trigger's `standing` over the API."""

from typing import Any, Literal
from uuid import UUID

from pydantic import BaseModel, Field

from plans.actions.standing import Standing
from plans.language.values import JsonObject

DESCRIPTION = (
    "A standing approval: `max_writes` and `until`, and optionally `recipients`, `tools` and"
    " `budget_usd`. Null withdraws it."
)


class StandingOut(BaseModel):
    id: UUID
    status: Literal["active", "lapsed"]
    lapse_reason: str | None
    given_by: str
    version: int = Field(description="Of the playbook.")
    sentence: str
    max_writes: int
    until: str
    recipients: list[str]
    tools: list[dict[str, Any]]
    budget_usd: float | None


def shown(standing: Standing | None) -> JsonObject | None:
    if standing is None:
        return None
    return {
        "id": standing.approval.id,
        "status": "lapsed" if standing.lapse_reason else "active",
        "lapse_reason": standing.lapse_reason or None,
        "given_by": standing.approval.giver.username,
        "version": standing.approval.version.number,
        "sentence": standing.bounds.sentence(),
        **standing.bounds.as_json(),
    }
