"""Having the planner write a plan, or rewrite one as a person asks before approval."""

from functools import partial

from plans.config import services
from plans.engine.calls import play
from plans.engine.calls.look import call_look
from plans.engine.context.run import RunContext
from plans.engine.core import holds
from plans.engine.core.leases import Lease
from plans.engine.core.transitions import Transition
from plans.engine.jobs import drafts
from plans.engine.runs import facts, lifecycle, revisions
from plans.engine.runs.scheduling import advancing_under
from plans.errors import Fault
from plans.language.inputs import with_input_values
from plans.language.validation import Setting, validate
from plans.models import Job, Plan, Run
from plans.roles.planner import DATA_MISSING, Planner

SOURCE = Plan.Source.PLANNER


def start(change: Transition, comment: str) -> None:
    holds.drop_jobs(change, Job.Kind.PLAN)
    change.run.paused, change.run.error = False, None
    change.record("plan.requested", comment=comment)
    facts.read_afresh(change, change.run.plan.document if change.run.plan else None)
    change.enqueue(Job(run=change.run, kind=Job.Kind.PLAN, payload={"comment": comment}))


def work(lease: Lease) -> None:
    if drafts.is_on_trial(lease.job):
        with advancing_under(lease) as change:
            if tried := drafts.end_trial(change, lease):
                change.release(lease.job)
                revisions.put_up_for_review(change, tried)
        return
    services.refresh_stale(RunContext(lease.job.run).tools.values())
    run = lease.job.run
    context = RunContext(run)
    payloads = run.jobs.filter(kind=Job.Kind.PLAN).order_by("pk").values_list("payload", flat=True)
    planner = Planner(
        drafting=drafts.with_errors_found(context.drafting(SOURCE, lease.job), lease.job),
        inputs={name: value for name, value in run.input_values().items() if name in run.inputs},
        current=run.plan.document if run.plan else None,
        comments=[payload["comment"] for payload in payloads if "comment" in payload],
    )
    written = play.play(lease, "planner", planner, partial(call_look, lease))
    draft = revisions.prepare(context, written, SOURCE)
    with advancing_under(lease) as change:
        plan = revisions.add(change, draft, lease.job.payload.get("comment", ""))
        if not drafts.begin_trial(change, lease.job, plan, written):
            change.release(lease.job)
            revisions.put_up_for_review(change, plan)


def give_up(change: Transition, job: Job, fault: Fault) -> None:
    change.release(job)
    if (tried := drafts.last_draft(job)) and fault.code not in (DATA_MISSING, "stopped"):
        # A draft with an error in it is better than none.
        revisions.put_up_for_review(change, tried)
    elif change.run.plan_id is not None:
        # The person's plan and comment outlive a planner that could not revise it.
        change.run.error = {**fault.as_json(), "comment": job.payload["comment"]}
        change.record("plan.revision_failed", error=fault.as_json())
        revisions.ask_for_review(change)
    elif fault.code == DATA_MISSING:
        # The planner may be wrong, so the person can still reply to it, or write the steps.
        empty = with_input_values({"steps": []}, change.run.inputs)
        draft = revisions.Draft(empty, SOURCE, validate(empty, Setting(tools={})))
        revisions.put_up_for_review(change, revisions.add(change, draft, fault.message))
        change.run.error = fault.as_json()
    else:
        lifecycle.end(change, Run.Status.FAILED, fault.as_json())
