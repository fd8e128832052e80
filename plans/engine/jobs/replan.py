"""Having the replanner propose what to do."""

from functools import partial

from plans.config import services
from plans.engine.calls import play
from plans.engine.calls.look import call_look
from plans.engine.context import progress
from plans.engine.context.call_edits import latest_edits
from plans.engine.context.run import RunContext
from plans.engine.core.leases import Lease
from plans.engine.core.transitions import Transition
from plans.engine.jobs import drafts
from plans.engine.runs import replans, revisions
from plans.engine.runs.scheduling import advancing_under
from plans.errors import Fault
from plans.language.values import JsonObject
from plans.models import Decision, Job, Plan, Run
from plans.models.decision_kinds import ReplanShown
from plans.roles.replanner import Proposal, Replanner

SOURCE = Plan.Source.REPLANNER
_MOST_TURNED_DOWN = 3


def work(lease: Lease) -> None:
    if drafts.is_on_trial(lease.job):
        with advancing_under(lease) as change:
            if tried := drafts.end_trial(change, lease):
                _propose(change, lease.job, tried)
        return
    services.refresh_stale(RunContext(lease.job.run).tools.values())
    context = RunContext(lease.job.run)
    proposal: Proposal = play.play(
        lease, "replanner", _replanner(context, lease.job), partial(call_look, lease)
    )
    draft = proposal.document and revisions.prepare(context, proposal.document, SOURCE)
    with advancing_under(lease) as change:
        run, replan = change.run, change.run.replan
        assert replan and run.plan
        replan.verdict, replan.reason = proposal.verdict, proposal.reason
        replan.save()
        if not (proposal.document and draft) or draft.is_same_as(run.plan):
            _propose(change, lease.job, run.plan)
            return
        plan = revisions.add(change, draft, proposal.reason, replan.causes())
        if not drafts.begin_trial(change, lease.job, plan, proposal.document):
            _propose(change, lease.job, plan)


def _propose(change: Transition, job: Job, plan: Plan) -> None:
    change.release(job)
    change.run.proposal = plan
    replans.ask(change)


def give_up(change: Transition, job: Job, fault: Fault) -> None:
    replan = change.run.replan
    assert replan
    if tried := drafts.last_draft(job):
        # A draft with an error in it is better than none.
        _propose(change, job, tried)
        return
    change.release(job)
    if replan.verdict != "revise":
        replan.verdict, replan.reason = "revise", ""
        change.run.proposal = revisions.basis(change.run)
    replan.note = f"The replanner failed, so the plan is yours to edit. {fault.message}"
    replan.save()
    replans.ask(change)


def _replanner(context: RunContext, job: Job) -> Replanner:
    run = context.run
    basis = revisions.basis(run)
    assert basis and run.replan
    writes = run.calls.possible_writes().select_related("step_run").defer("step_run__output")
    return Replanner(
        drafting=drafts.with_errors_found(context.drafting(SOURCE, job), job),
        current=basis.document,
        outcomes=progress.outcomes(run, context.tools),
        locked=progress.locked_steps(run),
        writes=[
            {
                "step": call.step_id,
                "tool": call.name,
                "status": call.status,
                "arguments": call.request,
            }
            for call in writes
        ],
        causes=run.replan.causes(),
        turned_down=_turned_down(run, basis),
        edits={step: edit.changed for step, edit in latest_edits(run).items()},
    )


def _turned_down(run: Run, basis: Plan) -> list[JsonObject]:
    assert run.replan
    earlier = run.decisions.filter(kind=Decision.Kind.REPLAN, created_at__gte=run.replan.created_at)
    proposals = {}
    for decision in earlier.select_related("plan"):
        shown = decision.content_as(ReplanShown)
        proposal: JsonObject = {"verdict": shown.verdict}
        if shown.unchanged:
            was_turned_down = bool(shown.reason)
        else:
            was_turned_down = decision.plan_id != basis.pk
            proposal["plan"] = decision.reviewed_plan.document
        if was_turned_down:
            proposals[decision.plan_id, shown.verdict] = proposal | decision.answer
    return list(proposals.values())[-_MOST_TURNED_DOWN:]
