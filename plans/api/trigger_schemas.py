"""The bodies and replies of the routes of triggers. Like those in `schemas.py`, they are public."""

from datetime import datetime
from typing import Any, Literal
from uuid import UUID

from pydantic import BaseModel, Field

from plans.api.schemas import Body, ErrorOut, Page
from plans.api.standing_field import DESCRIPTION, StandingOut


class _Definition(Body):
    cron: str | None = Field(None, description="For a schedule: five fields.")
    time_zone: str | None = Field(None, description="Such as Europe/Berlin. Default: your own.")
    inputs: dict[str, Any] | None = Field(None, description="Values, or templates over `today`.")
    sources: dict[str, Any] | None = Field(
        None,
        description="By table: `{folder, pattern, max_age_hours}` or `{connection, path, query}`.",
    )
    paused: bool | None = None
    standing: dict[str, Any] | None = Field(None, description=DESCRIPTION)


class NewTrigger(_Definition):
    kind: Literal["schedule", "webhook", "folder"]


class TriggerChange(_Definition):
    new_secret: bool | None = Field(None, description="Gives a webhook a new `url`.")


class Fire(Body):
    inputs: dict[str, Any] | None = Field(None, description="Values, in place of the trigger's.")


class FiringOut(BaseModel):
    id: int
    state: Literal["queued", "started", "missed", "failed"]
    due_at: datetime
    by_hand: bool
    reason: str | None = Field(description="Why it waits, was missed or could not start.")
    run_id: UUID | None = Field(description="Null until it has started, and once that is deleted.")
    run_status: str | None
    doubts: list[ErrorOut]


class FiringPage(Page):
    items: list[FiringOut]


class TriggerOut(BaseModel):
    id: UUID
    playbook_id: UUID
    owner: str
    kind: str
    cron: str | None
    time_zone: str
    inputs: dict[str, Any]
    sources: dict[str, Any]
    url: str | None = Field(description="A webhook's, only in the reply that gives it its secret.")
    paused: bool
    pause_reason: str | None
    revision: int
    standing: StandingOut | None
    next_due_at: datetime | None
    last_firing: FiringOut | None
    created_at: datetime


class TriggerPage(Page):
    items: list[TriggerOut]


class WebhookReply(BaseModel):
    id: UUID = Field(description="The run's, also while it is queued.")
    status: str
