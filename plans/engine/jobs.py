"""Working on a claimed job, and what follows when that goes wrong."""

import logging
import random
from contextlib import suppress
from typing import Protocol

from django.conf import settings
from django.db import OperationalError

from plans.engine import answer_job, plan_job, step_job, steps
from plans.engine.leases import Lease, cut_off_calls
from plans.engine.transitions import Transition
from plans.engine.writes import Parked
from plans.errors import Fault, Interrupted, Outlook
from plans.language.wording import count
from plans.models import Job, StepRun

logger = logging.getLogger(__name__)

RETRIES = 2
_LONGEST_OWN_WAIT = 30


class Handler(Protocol):
    def work(self, lease: Lease) -> None: ...

    def give_up(self, change: Transition, job: Job, fault: Fault) -> None: ...


HANDLERS: dict[str, Handler] = {
    Job.Kind.PLAN: plan_job,
    Job.Kind.STEP: step_job,
    Job.Kind.FINALIZE: answer_job,
}


def work_on(lease: Lease) -> None:
    """A database error is let through: the lease then runs out, and the job is sent again."""
    with suppress(Parked, Interrupted):
        try:
            HANDLERS[lease.job.kind].work(lease)
        except (Parked, OperationalError):
            raise
        except Interrupted:
            _hand_back(lease)
        except Fault as fault:
            _recover(lease, fault)
        except Exception:
            logger.exception("Job %s of run %s failed", lease.job.pk, lease.job.run_id)
            _recover(lease, Fault("internal_error", "Planroom hit a bug. Its log has the details."))


def _hand_back(lease: Lease) -> None:
    """The process is stopping. The next one can take the job at once, with no loss counted."""
    with lease.transition() as change:
        cut_off_calls(change, lease.job)
        change.enqueue(lease.job, delay=0.001)


def _recover(lease: Lease, fault: Fault) -> None:
    job = lease.job
    with lease.transition() as change:
        cut_off_calls(change, job)
        if fault.outlook == Outlook.THROTTLED:
            _wait_for_provider(change, job, fault)
        elif fault.outlook == Outlook.PASSING and job.retries < RETRIES:
            _retry(change, job, fault)
        else:
            HANDLERS[job.kind].give_up(change, job, fault)


def _retry(change: Transition, job: Job, fault: Fault) -> None:
    if job.step_run:
        limit = settings.PLANROOM_MAX_STEP_RUNS
        if change.run.step_runs.count() >= limit:
            message = f"{fault.message} A retry would pass the limit of {count(limit, 'step run')}."
            step_job.give_up(change, job, Fault("step_run_limit", message))
            return
        steps.move(change, job.step_run, StepRun.Status.FAILED, fault)
        job.step_run = steps.next_attempt(job.step_run)
    delay = settings.PLANROOM_RETRY_SECONDS * 3**job.retries * random.uniform(0.75, 1)
    job.retries += 1
    _send_later(change, job, fault, delay)


def _wait_for_provider(change: Transition, job: Job, fault: Fault) -> None:
    """Being throttled is no fault of the step's, so it uses up no attempt."""
    job.throttled_since = job.throttled_since or change.now
    waited = (change.now - job.throttled_since).total_seconds()
    patience = settings.PLANROOM_THROTTLE_SECONDS
    if waited >= patience:
        message = f"{fault.message} Planroom waited {patience:g} seconds. Try again later."
        HANDLERS[job.kind].give_up(change, job, Fault(fault.code, message))
        return
    own_wait = min(max(settings.PLANROOM_RETRY_SECONDS, waited), _LONGEST_OWN_WAIT)
    if job.step_run:
        steps.move(change, job.step_run, StepRun.Status.PENDING, fault)
    _send_later(change, job, fault, min(max(own_wait, fault.retry_after or 0), patience - waited))


def _send_later(change: Transition, job: Job, fault: Fault, delay: float) -> None:
    change.record("job.delayed", job.step_id, error=fault.as_json(), seconds=round(delay))
    change.enqueue(job, delay)
