"""Getting one reply from a model, within the budget and the provider's limit on calls at once."""

from functools import partial

from django.db.models import QuerySet

from plans.config import providers
from plans.engine.calls import provider_queue
from plans.engine.calls.recording import begin, finish
from plans.engine.core import push
from plans.engine.core.dispatch import stepping_aside
from plans.engine.core.leases import Lease
from plans.engine.core.transitions import Transition
from plans.engine.runs import budget
from plans.errors import Fault, Outlook
from plans.llm import failures, gateway, room
from plans.llm.limits import forget_limits, learn_limits
from plans.llm.prices import Price
from plans.llm.types import Endpoint, Request, Usage
from plans.models import Call, Job
from plans.models.prepared import prepared
from plans.roles.moves import AskModel

_CUT = "model_reply_cut"


def call_model(lease: Lease, role: str, move: AskModel, slot: int) -> Call:
    """A reply that runs out of room is asked for again with more, in a call of its own."""
    endpoint = learn_limits(providers.require_endpoint(move.model))
    while True:
        call = Call(
            slot=slot,
            kind=Call.Kind.MODEL,
            name=endpoint.model[:200],
            role=role,
            provider=endpoint.provider,
        )
        _make(lease, call, endpoint, move.request)
        if call.is_settled:
            return call


def _make(lease: Lease, call: Call, endpoint: Endpoint, request: Request) -> None:
    job = lease.job
    prices = providers.price_of(endpoint), providers.price_for("planner")
    choices = [room.with_room(request, cap) for cap in _caps(job, call.slot, endpoint, request)]

    def budget_stops(change: Transition, call: Call) -> bool:
        """Only the smallest cap is worth waiting for, or asking a person."""
        for choice in choices:
            _reserve(call, choice, *prices)
            if choice is not choices[-1] and budget.has_room(change, call):
                return False
        return budget.stops(change, call)

    begin(lease, call, budget_stops, provider_queue.stops)
    cap = call.request["max_output_tokens"]
    # Many items write at once, and their step's card has room for one.
    is_item = job.step_run and job.step_run.is_item
    on_text = (lambda text: None) if is_item else partial(push.text_so_far, job.run_id, job.step_id)
    try:
        with stepping_aside():
            reply = gateway.complete(endpoint, room.with_room(request, cap), on_text, lease.stop)
    except Fault as fault:
        if fault.cost_nothing:
            _charge(call, Usage(input_tokens=0, output_tokens=0), *prices)
        if fault.outlook == Outlook.THROTTLED and fault.retry_after:
            provider_queue.close_for(call.provider, fault.retry_after)
        if fault.code == failures.OVERFLOW:
            # Its advice is to start the server with a longer context.
            forget_limits()
        finish(lease, call, fault)
        raise
    if usage := reply.usage:
        _charge(call, usage, *prices)
        call.input_tokens, call.output_tokens = usage.input_tokens, usage.output_tokens
        call.cached_tokens = usage.cached_tokens
    call.response = reply.model_dump(exclude_defaults=True)
    if room.needs_more_room(endpoint, request, cap, reply):
        message = f"The reply was cut off at {cap:,} tokens, so it is asked for with more room."
        finish(lease, call, Fault(_CUT, message, Outlook.PASSING))
    else:
        finish(lease, call)
    provider_queue.call_next()
    # The provider is answering again, so a later fault starts a fresh count.
    job.retries, job.throttled_since = 0, None


def _caps(job: Job, slot: int, endpoint: Endpoint, request: Request) -> list[int]:
    """From the record, so that a job which waited for its budget does not pay to be cut again."""
    cut = [call for call in _abandoned(job.pk) if call.error and call.error["code"] == _CUT]
    caps = room.caps_for(endpoint, request, is_wordy=bool(cut))
    tried = [call.request["max_output_tokens"] for call in cut if call.slot == slot]
    return [cap for cap in caps if cap > max(tried, default=0)] or caps[:1]


@prepared
def _abandoned(job_id: int) -> QuerySet[Call]:
    calls = Call.objects.filter(job=job_id, kind=Call.Kind.MODEL, status=Call.Status.ABANDONED)
    return calls.defer("response")


def _reserve(call: Call, request: Request, own: Price | None, planners: Price | None) -> None:
    call.request = request.model_dump(exclude_defaults=True)
    worst = gateway.worst_case(request)
    # A few providers charge less for a cache write than for plain input.
    uncached = worst.model_copy(update={"cache_write_tokens": 0})
    _charge(call, max(worst, uncached, key=own) if own else worst, own, planners)


def _charge(call: Call, usage: Usage, own: Price | None, planners: Price | None) -> None:
    call.charged_tokens = usage.input_tokens + usage.output_tokens
    call.cost_nano = own(usage) if own else None
    call.planner_nano = planners(usage) if planners else None
