"""Working on jobs by hand, so that a test decides exactly what happens when."""

import math
from contextlib import contextmanager, suppress
from datetime import timedelta
from unittest.mock import patch

from django.utils import timezone

from plans.engine.calls import tool
from plans.engine.core import leases
from plans.engine.jobs import drafts, runner
from plans.engine.workers.sweeper import sweep
from plans.models import Job, ProviderGate
from tests.support.model_server import says


def claim_next(step_id=None, stint_seconds=0):
    """Claim the oldest ready job, without waiting out its back-off."""
    ready = Job.objects.filter(state=Job.State.READY).order_by("pk")
    if step_id:
        ready = ready.filter(step_run__step_id=step_id)
    # A planner that waits for its draft's preview is called when that ends.
    job = next((each for each in ready if not drafts.is_on_trial(each)), None) or ready.first()
    return claim(job, stint_seconds) if job else None


def claim(job, stint_seconds=0):
    Job.objects.filter(pk=job.pk).update(run_after=timezone.now())
    ProviderGate.objects.update(closed_until=None, starts=[])
    return leases.claim(job.pk, leases.Stint(stint_seconds))


def work_once(step_id=None):
    runner.work_on(claim_next(step_id))


def work():
    lease = None
    for _ in range(2000):
        if not (lease := lease or claim_next(stint_seconds=math.inf)):
            return
        runner.work_on(lease)
        lease = lease.successor
    raise AssertionError("The jobs never came to an end.")


def expire_leases():
    past = timezone.now() - timedelta(seconds=1)
    Job.objects.filter(state=Job.State.RUNNING).update(lease_expires_at=past)
    sweep()


def settle(api, run):
    work()
    return api.reload(run)


def approve(api, run, **fields):
    answer = api.decide(run, "approve", **fields)
    assert answer.code == 200, answer
    return settle(api, run)


def previewed(api, *steps, **options):
    """A run in review, whose automatic preview is ready."""
    return settle(api, api.start(*steps, **options))


def in_full(api, run):
    answer = api.post(f"/runs/{run['id']}/preview", full=True)
    assert answer.code == 202, answer
    return settle(api, run)


def approve_as_shown(api, run, **fields):
    return approve(api, run, preview=run["preview"]["id"], **fields)


def verdict(name, *steps, reason="It is for the best.", **document):
    plan = {"plan": {"steps": list(steps), **document}} if name == "revise" else {}
    return says({"verdict": name, "reason": reason, **plan})


def looking(*looks):
    return says({"look": list(looks)})


def steer(api, run, verb, **body):
    answer = api.post(f"/runs/{run['id']}/{verb}", **body)
    assert answer.code == 200, answer
    return settle(api, run)


def run_plan(api, *steps, **options):
    return approve(api, api.start(*steps, **options))


class Crash(BaseException):
    """Stands in for the death of a worker: nothing in the engine catches it."""


@contextmanager
def around_tool_calls(before=lambda: None, after=lambda: None):
    """Runs `before` and `after` in the gap between a call's two commits."""
    real = tool.run_tool

    def disturbed(*arguments, **options):
        before()
        result = real(*arguments, **options)
        after()
        return result

    with patch.object(tool, "run_tool", disturbed), suppress(Crash):
        yield


def crash():
    raise Crash
