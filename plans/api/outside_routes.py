from datetime import datetime
from uuid import UUID

from ninja import Router, Status
from pydantic import BaseModel, Field

from plans.actions.lookup import find_decision
from plans.actions.outside import asking, states
from plans.api import schemas
from plans.api.base import ApiRequest
from plans.api.conventions import replies
from plans.errors import Conflict
from plans.language.values import JsonObject
from plans.models import Access, Delivery, OutsideRequest

router = Router(tags=["Decisions"])


class NewRequest(schemas.Body):
    email: str
    preview: str | None = Field(None, description="The one you read. 409 if there is a newer.")


class RequestOut(BaseModel):
    """It never holds the link."""

    id: UUID
    email: str
    asked_by: str
    status: OutsideRequest.State
    mail: Delivery.State | None = Field(description="How far its mail has got.")
    warning: str | None = Field(description="Why somebody outside could not open the link.")
    created_at: datetime
    expires_at: datetime


class RequestList(BaseModel):
    items: list[RequestOut]


def _shown(sent: OutsideRequest) -> JsonObject:
    mail = states.mail_of(sent)
    return {
        **{name: getattr(sent, name) for name in ("id", "email", "created_at", "expires_at")},
        "asked_by": sent.asked_by.username,
        "status": states.state_of(sent).value,
        "mail": mail.state if mail else None,
        "warning": asking.address_warning() or None,
    }


@router.post("/decisions/{decision_id}/requests", response=replies(RequestOut, 201))
def ask_outside(request: ApiRequest, decision_id: str, body: NewRequest) -> Status[JsonObject]:
    """Mail somebody with no account a link that answers this `plan`, `replan` or `call`."""
    subject = asking.find_subject(request.auth.user, decision_id)
    if body.preview not in (None, subject.preview_id):
        raise Conflict("That is not the preview that the link would show. Read the run again.")
    return Status(201, _shown(asking.ask(request.auth, decision_id, body.email, subject.digest)))


@router.get("/decisions/{decision_id}/requests", response=replies(RequestList))
def list_requests(request: ApiRequest, decision_id: str) -> JsonObject:
    decision = find_decision(request.auth.user, decision_id, Access.VIEW)
    return {"items": [_shown(each) for each in decision.requests.select_related("asked_by")]}


@router.delete("/decisions/{decision_id}/requests/{request_id}", response=replies(None, 204))
def withdraw_request(request: ApiRequest, decision_id: str, request_id: str) -> Status[None]:
    asking.withdraw(request.auth, decision_id, request_id)
    return Status(204, None)
