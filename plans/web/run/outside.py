"""The requests to people outside, for `run/outside.html` and the buttons that lead to one."""

from dataclasses import dataclass
from functools import cached_property

from plans.actions.outside import addresses, states
from plans.models import Delivery, OutsideRequest, Run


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
        found = OutsideRequest.objects.filter(decision__run__in=self.run.subtree())
        found = found.select_related("asked_by", "decision__run")
        return [RequestCard(each, states.state_of(each)) for each in found]
