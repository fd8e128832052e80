"""The requests to people outside, for `run/outside.html` and the buttons that lead to one."""

from dataclasses import dataclass
from functools import cached_property
from uuid import UUID

from django.db.models import QuerySet

from plans.actions.outside import addresses, states
from plans.models import Delivery, OutsideRequest, Run
from plans.models.prepared import prepared


@dataclass(frozen=True)
class RequestCard:
    request: OutsideRequest
    state: OutsideRequest.State

    def mail(self) -> Delivery | None:
        return states.mail_of(self.request)


@dataclass
class Outside:
    run: Run

    @cached_property
    def is_on(self) -> bool:
        return bool(addresses.listed())

    def cards(self) -> list[RequestCard]:
        subtree = self.run.subtree()
        found = [r for r in _requests_in_family(self.run.root_id) if r.decision.run_id in subtree]
        return [RequestCard(each, states.state_of(each)) for each in found]


@prepared
def _requests_in_family(root_id: UUID) -> QuerySet[OutsideRequest]:
    return OutsideRequest.objects.filter(decision__run__root=root_id)
