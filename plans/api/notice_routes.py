from datetime import datetime
from typing import Annotated
from uuid import UUID

from ninja import Router, Status
from pydantic import BaseModel, Field

from plans.actions import notices
from plans.api.base import ApiRequest
from plans.api.conventions import replies
from plans.api.schemas import Body
from plans.language.values import JsonObject

router = Router(tags=["Notices"])


class NoticeOut(BaseModel):
    id: int
    cause: str
    owner: str
    trigger: UUID | None
    run: UUID | None
    detail: str
    count: int
    troubles: list[str]
    created_at: datetime


class NoticeList(BaseModel):
    items: list[NoticeOut]


class Dismissal(Body):
    ids: list[Annotated[int, Field(ge=0, lt=2**63)]] = Field(max_length=1000)


def _shown(entry: notices.Entry) -> JsonObject:
    latest = entry.latest
    return {
        "id": latest.pk,
        "cause": latest.cause,
        "owner": latest.user.username,
        "trigger": latest.trigger_id,
        "run": latest.run_id,
        "detail": entry.detail,
        "count": len(entry.notices),
        "troubles": entry.troubles(),
        "created_at": latest.created_at,
    }


@router.get("/notices", response=replies(NoticeList))
def list_notices(request: ApiRequest) -> JsonObject:
    """Those in your inbox, newest first. One stands for all of its trigger with the same cause."""
    return {"items": [_shown(each) for each in notices.unread_by(request.auth.user)]}


@router.post("/notices/dismiss", response=replies(None, 204))
def dismiss_notices(request: ApiRequest, body: Dismissal) -> Status[None]:
    notices.dismiss_notices(request.auth.user, body.ids)
    return Status(204, None)
