"""Taking turns at a model provider or any other outside service, across runs and processes.

A job that waits holds no thread, and is woken only when there is room for it. People share the
room, and each person's jobs go in order.
"""

import math
import os
import sys
import uuid
from collections import Counter, defaultdict, deque
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from django.conf import settings
from django.db.models import Q, QuerySet
from django.utils import timezone

from plans.engine.core import database, steps
from plans.engine.core.dispatch import dispatch
from plans.engine.core.transitions import Transition
from plans.errors import Fault
from plans.language.wording import count
from plans.models import Call, Job, Provider, ProviderGate, StepRun, scope
from plans.models.prepared import prepared
from plans.shares import Limit
from plans.tools.gates import Gate
from plans.tools.services import digest_of

# A job is called when its turn comes. Should that go wrong, it looks for itself after this.
_LOOK_AGAIN_SECONDS = 300
_LONGEST_KEY = 80
_UNLIMITED = sys.maxsize
# Closing a connection takes a moment.
_CLOSING_SECONDS = 1
# Processes on two machines can have one id.
_STARTED_AS = uuid.uuid4().hex


class _Waiting(NamedTuple):
    queued_at: datetime
    job_id: int
    owner_id: int


def key_of(gate: Gate) -> str:
    """What `Call.provider` holds for a call through this gate."""
    if len(gate.key) <= _LONGEST_KEY:
        return gate.key
    return gate.key[: _LONGEST_KEY - 16] + digest_of(gate.key)[:16]


def stops(change: Transition, call: Call, gate: Gate | None = None) -> bool:
    """Queue the call's job, unless there is room for it and for all whose turn is sooner.

    A model call passes no gate, since its provider has one. This must be the last of a call's
    stops, because getting past it uses up a turn.
    """
    job, gate = call.job, gate or _gate_of_model_provider(call.provider)
    row = _locked(call.provider, gate)
    # Read under the lock, so that starts are recorded in the order in which they were allowed.
    now = timezone.now()
    own = _Waiting(job.queued_at or now, job.pk, change.run.owner_id)
    others = [each for each in _queue(row.provider, now) if each.job_id != job.pk]
    if own in _whose_turn(row, [*others, own], now):
        _take_turn(row, now, own.owner_id)
        if job.queued_at:
            job.queued_for, job.queued_at = "", None
            job.save(update_fields=["queued_for", "queued_at"])
        return False
    why = Fault("queued", _reason(gate, row, now))
    if job.step_run:
        steps.move(change, job.step_run, StepRun.Status.PENDING, why)
    change.record("job.delayed", job.step_id, error=why.as_json())
    job.queued_for, job.queued_at = row.provider, job.queued_at or now
    change.enqueue(job, _LOOK_AGAIN_SECONDS)
    return True


def close_for(provider: str, seconds: float) -> None:
    """Delay every call to a service that has answered one with Retry-After."""
    until = timezone.now() + timedelta(seconds=min(seconds, settings.PLANROOM_THROTTLE_SECONDS))
    sooner = Q(closed_until=None) | Q(closed_until__lt=until)
    ProviderGate.objects.filter(sooner, provider=provider).update(closed_until=until)


def note_idle_connection(gate: Gate) -> None:
    """Call this before the call is recorded as finished, so that its connection always counts."""
    with database.atomic():
        row, now = _locked(key_of(gate), gate), timezone.now()
        until = now + timedelta(seconds=gate.idle_seconds + _CLOSING_SECONDS)
        row.idle = [*_idle(row, now), {"process": _this_process(), "until": until.isoformat()}]
        row.save(update_fields=["idle"])


def call_next() -> None:
    """Send the jobs whose turn has come. It takes no run's lock, since each asks again itself."""
    for row in _gates_waited_for():
        now = timezone.now()
        first = _whose_turn(row, _queue(row.provider, now), now)
        owners = {each.job_id: each.owner_id for each in first}
        asleep = Job.objects.filter(pk__in=owners, state=Job.State.READY, run_after__gt=now)
        if owners and asleep.exists():
            for job_id in asleep.update_unlocked(run_after=now):
                dispatch(job_id, owners[job_id])


@prepared
def _gates_waited_for() -> QuerySet[ProviderGate]:
    waited_for = Job.objects.active().filter(queued_at__isnull=False).values("queued_for")
    return ProviderGate.objects.filter(provider__in=waited_for)


def delete_unused_gates() -> None:
    """Each host that was ever fetched has a row. One with no limit and no wait holds nothing."""
    waited_for = Job.objects.active().filter(queued_at__isnull=False).values("queued_for")
    under_way = Call.objects.filter(status=Call.Status.STARTED).values("provider")
    unlimited = ProviderGate.objects.filter(at_once=None, per_minute=None)
    in_use = Q(provider__in=waited_for) | Q(provider__in=under_way)
    unlimited.exclude(in_use).exclude(closed_until__gt=timezone.now()).delete()


def last_progress(job: Job) -> datetime | None:
    """When the service that this job last called last did something for the job's run."""
    provider = job.calls.values_list("provider", flat=True).last()
    if not provider:
        return None
    served = Call.objects.filter(provider=provider, status=Call.Status.SUCCEEDED)
    return served.filter(run__root=job.run.root_id).values_list("finished_at", flat=True).last()


def _gate_of_model_provider(name: str) -> Gate:
    [(own,)] = _own_limit(name) or [(None,)]
    return Gate(name, f"The provider “{name}”", own or settings.PLANROOM_MAX_PROVIDER_CALLS)


def _locked(key: str, gate: Gate) -> ProviderGate:
    """The row keeps the latest limits, for `call_next`, which has no call to learn them from."""
    limits = {"at_once": gate.at_once, "per_minute": gate.per_minute}
    if found := _locked_gate(key):
        row: ProviderGate = found[0]
    else:
        row, _ = ProviderGate.objects.select_for_update().get_or_create(limits, provider=key)
    if (row.at_once, row.per_minute) != (gate.at_once, gate.per_minute):
        row.at_once, row.per_minute = gate.at_once, gate.per_minute
        row.save(update_fields=list(limits))
    return row


@prepared
def _own_limit(provider: str) -> QuerySet[Provider, tuple[int | None]]:
    return Provider.objects.filter(name=provider).values_list("max_calls")


@prepared
def _locked_gate(key: str) -> QuerySet[ProviderGate]:
    return ProviderGate.objects.select_for_update().filter(provider=key)


def _take_turn(row: ProviderGate, now: datetime, owner_id: int) -> None:
    if not (row.per_minute or row.idle) and row.last_served == owner_id:
        return
    row.last_served = owner_id
    if row.per_minute:
        row.starts = [*_recent_starts(row, now), now.isoformat()]
    row.idle = _idle(row, now)
    # The call takes over the connection that this process used last.
    if own := [each for each in row.idle if each["process"] == _this_process()]:
        row.idle.remove(own[-1])
    row.save(update_fields=["starts", "idle", "last_served"])


def _idle(row: ProviderGate, now: datetime) -> list[dict[str, str]]:
    return [each for each in row.idle if datetime.fromisoformat(each["until"]) > now]


def _this_process() -> str:
    return f"{_STARTED_AS}:{os.getpid()}"


def _queue(provider: str, now: datetime) -> list[_Waiting]:
    overdue, queue = now - timedelta(seconds=settings.PLANROOM_LEASE_SECONDS), []
    for *waiting, state, run_after, in_scope in _queued_jobs(provider):
        # Nobody takes over an unlisted run's job, so if its process was killed, it loses its place.
        if not (state == Job.State.READY and run_after < overdue and in_scope != scope.PEOPLE):
            queue.append(_Waiting(*waiting))
    return queue


@prepared
def _queued_jobs(provider: str) -> QuerySet[Job, Any]:
    queued = Job.objects.active().filter(queued_at__isnull=False, queued_for=provider)
    return queued.values_list(
        "queued_at", "pk", "run__owner", "state", "run_after", "run__evaluation"
    )


@prepared
def _callers(provider: str) -> QuerySet[Call, tuple[int]]:
    """The owner of each call that is under way."""
    under_way = Call.objects.filter(status=Call.Status.STARTED, provider=provider)
    return under_way.order_by().values_list("run__owner")


def _whose_turn(row: ProviderGate, queue: list[_Waiting], now: datetime) -> list[_Waiting]:
    """Those that may call now. Whoever has fewest calls under way is next, or else each in turn."""
    if _is_closed(row, now):
        return []
    calls = Counter(owner_id for (owner_id,) in _callers(row.provider))
    room = min(_room_at_once(row, calls.total(), now), _room_in_pace(row, now))
    # A service's limit cannot be passed, so the spare places are a part of it.
    at_once = row.at_once or _UNLIMITED
    limit = Limit(at_once - at_once // 8, spare=at_once // 8)
    by_owner: dict[int, deque[_Waiting]] = defaultdict(deque)
    for each in sorted(queue):
        by_owner[each.owner_id].append(each)
    chosen: list[_Waiting] = []
    while by_owner and len(chosen) < room:
        owner_id = min(by_owner, key=lambda each: (calls[each], each <= row.last_served, each))
        if not limit.allows(calls[owner_id], calls.total()):
            break
        calls[owner_id] += 1
        chosen.append(by_owner[owner_id].popleft())
        if not by_owner[owner_id]:
            del by_owner[owner_id]
    return chosen


def _is_closed(row: ProviderGate, now: datetime) -> bool:
    return row.closed_until is not None and row.closed_until > now


def _room_at_once(row: ProviderGate, under_way: int, now: datetime) -> int:
    if not row.at_once:
        return _UNLIMITED
    kept_by_others = sum(each["process"] != _this_process() for each in _idle(row, now))
    return row.at_once - under_way - kept_by_others


def _room_in_pace(row: ProviderGate, now: datetime) -> int:
    if not row.per_minute:
        return _UNLIMITED
    calls, _ = _pace(row.per_minute)
    return calls - len(_recent_starts(row, now))


def _pace(per_minute: int) -> tuple[int, timedelta]:
    """So many calls in so long, which is a second or more. Services count by the second too."""
    calls = math.ceil(per_minute / 60)
    return calls, timedelta(minutes=1) / (per_minute // calls)


def _recent_starts(row: ProviderGate, now: datetime) -> list[str]:
    assert row.per_minute
    _, period = _pace(row.per_minute)
    return [each for each in row.starts if datetime.fromisoformat(each) > now - period]


def _reason(gate: Gate, row: ProviderGate, now: datetime) -> str:
    if _is_closed(row, now):
        return f"{gate.label} is busy, so calls to it are held back."
    if gate.per_minute and _room_at_once(row, len(_callers(row.provider)), now) > 0:
        limit = f"{count(gate.per_minute, 'call')} a minute"
    elif gate.at_once:
        limit = f"{count(gate.at_once, 'call')} at once"
    else:
        return f"{gate.label} has earlier calls waiting, so this waits its turn."
    return f"{gate.label} is limited to {limit}, so this waits its turn."
