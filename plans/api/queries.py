"""The query strings that narrow a list."""

from datetime import date
from typing import Annotated
from uuid import UUID

from ninja import Field, Schema

from plans.records import search

Name = Annotated[str, Field(pattern=r"^[^\x00]*$")]


class WriteQuery(Schema):
    q: Name = ""
    person: Name = Field("", description="The owner's username.")
    tool: Name = ""
    since: date | None = None
    until: date | None = None
    offset: int = Field(0, ge=0, lt=2**31)
    limit: int = Field(50, ge=1, le=1000)

    def filters(self) -> search.Filters:
        return search.Filters(**self.model_dump(exclude={"offset", "limit"}))


class RunQuery(WriteQuery):
    status: Name = ""
    playbook: UUID | None = None
    wrote: bool = False
