"""Composing the answer once every step has finished."""

from django.conf import settings

from plans.engine import calls, lifecycle
from plans.engine.context import RunContext
from plans.engine.endpoints import has_model
from plans.engine.leases import Lease
from plans.engine.transitions import Transition
from plans.errors import Fault
from plans.models import Job, Run, StepRun
from plans.roles.finalizer import Finalizer, Outcome
from plans.roles.moves import Finish


def work(lease: Lease) -> None:
    answer = calls.play(lease, "finalizer", _finalizer(lease.job.run, has_model()))
    with lease.transition() as change:
        _succeed(change, answer)


def give_up(change: Transition, job: Job, fault: Fault) -> None:
    """The work is done, so a model that cannot word the answer does not fail the run."""
    plain = _finalizer(change.run, use_model=False)([])
    assert isinstance(plain, Finish)
    _succeed(change, f"{plain.result}\n\nThese are the plain results. {fault.message}")


def _succeed(change: Transition, answer: str) -> None:
    # PostgreSQL's text columns cannot hold NUL.
    change.run.answer = answer.replace("\0", "\ufffd")
    lifecycle.end(change, Run.Status.SUCCEEDED)


def _finalizer(run: Run, use_model: bool) -> Finalizer:
    plan = run.plan
    assert plan
    rows = {row.step_id: row for row in run.step_runs.filter(current=True)}
    results = {
        name: row.output for name, row in rows.items() if row.status == StepRun.Status.SUCCEEDED
    }
    built_on = {needed for step_id in results for needed in plan.graph[step_id]}
    outcomes = [
        Outcome(
            step=step,
            status=rows[step.id].status,
            output=results.get(step.id),
            reason=(rows[step.id].error or {}).get("message", ""),
            is_last=step.id not in built_on,
        )
        for step in plan.parsed.steps
    ]
    return Finalizer(
        goal=run.goal_text,
        template=plan.parsed.answer,
        names=RunContext(run).names(plan, results),
        outcomes=outcomes,
        has_model=use_model,
        max_output_tokens=settings.PLANROOM_MAX_REPLY_TOKENS,
    )
