"""Approving a fired run by its trigger's standing approval."""

from plans.engine.context.run import RunContext
from plans.engine.core.decisions import record_event
from plans.engine.core.transitions import Transition
from plans.engine.runs import adoption
from plans.engine.runs.scheduling import advancing
from plans.engine.writes import lapses, standing
from plans.engine.writes.bounds import Bounds
from plans.language.values import JsonObject
from plans.models import Decision, Firing, Run, StandingApproval, Trigger


def approve_if_covered(firing: Firing, run: Run) -> None:
    """Call it in the transaction that makes the run, so that a kill leaves both or neither.

    A run that is not covered stays in review, with the reason in its trace.
    """
    approvals = StandingApproval.objects.filter(trigger=firing.trigger_id)
    approval = lapses.checked(approvals)
    if approval is None or approval.ending == StandingApproval.Ending.WITHDRAWN:
        return
    with advancing(run.id) as change:
        decision, context = change.run.decisions.reviews().get(), RunContext(change.run)
        if reason := _why_not(approval, firing, change.run, context.pins()):
            standing.record_reason(change, decision, reason)
        else:
            _approve(change, decision, approval, context)


def _why_not(approval: StandingApproval, firing: Firing, run: Run, pins: JsonObject) -> str:
    assert run.plan
    if approval.ended_at:
        return standing.why_ended(approval)
    # The run was prepared before this transaction, and the approval may be newer than that.
    is_same = (
        run.playbook_version_id == approval.version_id
        and firing.trigger_revision == approval.trigger_revision
        and all(pins.get(name, pin) == pin for name, pin in approval.pins.items())
    )
    if not is_same:
        return "The playbook, the trigger or a tool changed while this run was being started."
    if _brings_inputs_unseen_by_giver(approval, firing):
        return f"It was fired with inputs that {approval.giver}, who gave it, has not seen."
    if firing.doubts:
        return " ".join(each["message"] for each in firing.doubts)
    if run.plan.errors():
        return "The plan has an error."
    return ""


def _brings_inputs_unseen_by_giver(approval: StandingApproval, firing: Firing) -> bool:
    """An edit of the inputs would end the approval. A webhook's is given for any caller's."""
    trigger = firing.trigger
    is_anothers = trigger.owner_id != approval.giver_id
    return bool(firing.inputs) and is_anothers and trigger.kind != Trigger.Kind.WEBHOOK


def _approve(
    change: Transition, decision: Decision, approval: StandingApproval, context: RunContext
) -> None:
    """The decision names its giver. The events name no actor, since nobody is there."""
    run, names = change.run, standing.named(approval)
    decision.status, decision.closed_at = Decision.Status.ANSWERED, change.now
    decision.action = "approve"
    bounds = Bounds.of(approval)
    # The sentence names only the first few of a long list.
    whole = {name: value for name, value in bounds.as_json().items() if value not in (None, [])}
    decision.answer = {"standing": names["standing"], "bounds": bounds.sentence(), **whole}
    decision.answered_by, decision.answered_via = approval.giver, "standing"
    decision.save()
    record_event(change, "decision.answered", decision, action="approve", via="standing", **names)
    run.standing, run.constants = approval, context.constants
    budgets = [each for each in (run.budget_nano, approval.budget_nano) if each is not None]
    run.budget_nano = min(budgets, default=None)
    adoption.adopt(change, decision.reviewed_plan, context.pins())
