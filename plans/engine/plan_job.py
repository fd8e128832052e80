"""Having the planner write a plan, or rewrite one as a person asks."""

from django.conf import settings

from plans.engine import calls, lifecycle, revisions
from plans.engine.context import RunContext
from plans.engine.leases import Lease
from plans.engine.transitions import Transition
from plans.errors import Fault
from plans.models import Job, Plan, Run
from plans.roles.planner import Planner


def work(lease: Lease) -> None:
    run = lease.job.run
    context = RunContext(run)
    planner = Planner(
        situation=context.situation(),
        validate=lambda document: context.analyse(document, Plan.Source.PLANNER).problems,
        max_steps=context.planner_step_limit,
        max_output_tokens=settings.PLANROOM_MAX_REPLY_TOKENS,
        max_depth=settings.PLANROOM_MAX_DEPTH,
        inputs=run.inputs,
        current=run.plan.document if run.plan else None,
        comments=[each.answer["comment"] for each in run.decisions.filter(action="revise")],
    )
    document = calls.play(lease, "planner", planner)
    analysis = context.analyse(document, Plan.Source.PLANNER)
    with lease.transition() as change:
        change.release(lease.job)
        reason = lease.job.payload.get("comment", "")
        revisions.put_up_for_review(change, document, analysis, Plan.Source.PLANNER, reason)


def give_up(change: Transition, job: Job, fault: Fault) -> None:
    change.release(job)
    if change.run.plan_id is None:
        lifecycle.end(change, Run.Status.FAILED, fault.as_json())
        return
    # The person's plan and comment outlive a planner that could not revise it.
    change.run.error = {**fault.as_json(), "comment": job.payload["comment"]}
    change.record("plan.revision_failed", error=fault.as_json())
    revisions.ask_for_review(change)
