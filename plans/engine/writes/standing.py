"""Which writes a standing approval covers, in a run that it approved. All under the run's lock.

A reason is a sentence on why it does not cover something, and is blank if it does.
"""

from collections.abc import Sequence
from uuid import UUID

from plans.config.services import known_specs
from plans.engine.context import checks, preview_rules
from plans.engine.core import holds, steps
from plans.engine.core.transitions import Transition
from plans.engine.writes import lapses, repeats
from plans.engine.writes.bounds import Bounds
from plans.language.document import Step
from plans.language.values import JsonObject
from plans.models import Call, Decision, Job, Plan, Policy, Replan, Run, StandingApproval, StepRun
from plans.models.decision_kinds import BulkItem, CallShown
from plans.tools.base import Tool

Status = StepRun.Status
_DECLINED = "standing.declined"
_LEFT_OUT = "A person left this out of an earlier run."
_NEVER_ANSWERED = {
    Decision.Kind.PLAN: "It covers the playbook's own plan, and no sub-plan.",
    Decision.Kind.REPLAN: "It covers no change of plan, and no way past a false check or failure.",
    Decision.Kind.QUESTION: "It answers no question.",
    Decision.Kind.OUTCOME: "It never repeats a write that may have happened.",
    Decision.Kind.BUDGET: "It raises no budget.",
}


def approval_id(run: Run) -> UUID | None:
    """Of the standing approval that approved the run, or the run that it is a sub-plan of."""
    return (run.root if run.parent_id else run).standing_id


def why_not_step(run: Run, plan: Plan, step: Step) -> str:
    """Why no write of this step is covered, whatever its arguments and the bounds."""
    if run.parent_id:
        return "It covers no write of a sub-plan."
    if not step.traits.calls_one_tool:
        return "It covers no write that a model chooses."
    if step.confirm:
        return "This step is set to ask first."
    if plan.revision != 1 or Replan.objects.filter(run__root=run.root_id).exists():
        return (
            "The run was stopped for a check, a failure or a change of plan, which ends its cover."
        )
    if plan.stale_texts_behind(step.id):
        return "The text still names an old value."
    return ""


def why_not_call(change: Transition, call: Call, tool: Tool, shown: CallShown) -> str:
    """The gate for one write that no person has approved. `shown` holds the concerns about it."""
    assert call.step_run
    if reason := _why_not(change, call.step_run, tool, [call.request]) or _concern_in(shown):
        return reason
    if repeats.History(call.run).was_left_out(tool, call.request, call.step_run):
        return _LEFT_OUT
    return ""


def why_not_loop(change: Transition, row: StepRun, tool: Tool, items: Sequence[BulkItem]) -> str:
    """Either all of a loop's writes are covered, or none is begun."""
    return _why_not(change, row, tool, [each.arguments for each in items]) or concern_among(items)


def concern_among(items: Sequence[BulkItem]) -> str:
    """What no bounds cover."""
    if any(each.duplicate for each in items):
        return "Two of these writes are the same."
    if any(each.left_out_before for each in items):
        return _LEFT_OUT
    return next(filter(None, map(_concern_in, items)), "")


def sends_back_to_loop(change: Transition, job: Job) -> bool:
    """Once an approval has ended, a loop asks about all that it has left in one decision."""
    row = job.step_run
    assert row
    if not (row.is_item and row.step.traits.calls_one_tool and _checked(change).ended_at):
        return False
    # A loop lists only the items that have not begun.
    if job.calls.exists() or job.decisions.exists():
        return False
    holds.park(change, job)
    waiting = change.run.step_runs.steps().filter(status=Status.RUNNING, job__state="parked")
    if loop := waiting.filter(step_id=row.step_id).first():
        steps.move(change, loop, Status.PENDING)
    return True


def named(approval: StandingApproval) -> JsonObject:
    """How the trace names it."""
    return {"standing": str(approval.id), "giver": approval.giver.username}


def record_use(change: Transition, call: Call) -> None:
    approval = change.root.run.standing
    assert approval
    change.record("standing.used", call.step_id, call=call.pk, **named(approval))


def record_reason(change: Transition, decision: Decision, reason: str) -> None:
    step_id = decision.job.step_id if decision.job else ""
    change.record(_DECLINED, step_id, decision=str(decision.id), reason=reason)


def reason_for(decision: Decision) -> str:
    """Why a decision was put to a person though its trigger has a standing approval."""
    recorded = decision.run.events.filter(kind=_DECLINED).values_list("data", flat=True)
    for each in recorded:
        if each["decision"] == str(decision.id):
            return str(each["reason"])
    if decision.answered_via == "standing" or not approval_id(decision.run):
        return ""
    if decision.kind != Decision.Kind.CALL:
        return _NEVER_ANSWERED[Decision.Kind(decision.kind)]
    if decision.shown.get("private"):
        return "It sends no private data to the web."
    if decision.shown.get("repeat"):
        return "It covers no repeat."
    return "This call needs a person's own decision."


def _checked(change: Transition) -> StandingApproval:
    own_id = change.root.run.standing_id
    assert own_id
    approval = lapses.checked(StandingApproval.objects.filter(pk=own_id))
    assert approval
    return approval


def why_ended(approval: StandingApproval) -> str:
    has_lapsed = approval.ending == StandingApproval.Ending.LAPSED
    return f"It has lapsed. {approval.end_reason}" if has_lapsed else approval.end_reason


def _why_not(change: Transition, row: StepRun, tool: Tool, calls: Sequence[JsonObject]) -> str:
    approval = _checked(change)
    if approval.ended_at:
        return why_ended(approval)
    if reason := why_not_step(change.run, row.plan, row.step):
        return reason
    if step := _step_left_unchecked(change.run, row.plan):
        return f"The check of “{step.label}” could not be made."
    if _giver_corrected_a_table(change.run, approval):
        return (
            f"{approval.giver} gave it and has corrected a table, so a second person must approve."
        )
    return Bounds.of(approval).objection_to(tool, calls, _writes_besides(change.root.run, row))


def _concern_in(call: CallShown | BulkItem) -> str:
    if call.repeat:
        return "It covers no repeat."
    if call.empty:
        return "It covers no text with an empty value."
    if call.unchecked:
        return "It covers no unchecked figure or link."
    return ""


def _step_left_unchecked(run: Run, plan: Plan) -> Step | None:
    """A run can go on past a failure, and so past a check that was never reached."""
    lost = run.step_runs.steps().filter(
        step_id__in=checks.before_writes(plan), status__in=(Status.FAILED, Status.SKIPPED)
    )
    for step_id, error in lost.values_list("step_id", "error"):
        if error["code"] != steps.NOT_TAKEN:
            return plan.step(step_id)
    return None


def _giver_corrected_a_table(run: Run, approval: StandingApproval) -> bool:
    answers = run.decisions.filter(kind=Decision.Kind.QUESTION, answered_by=approval.giver_id)
    has_corrected = any(each.get("changes") for each in answers.values_list("answer", flat=True))
    return has_corrected and Policy.in_force().second_person


def _writes_besides(root: Run, row: StepRun) -> int:
    """The family's writes so far, and those that its loops under way have been cleared for."""
    made = Call.objects.possible_writes().filter(run__root=root)
    number = made.count()
    loops = StepRun.objects.steps().filter(run__root=root, status=Status.RUNNING)
    for loop in loops.filter(job__state=Job.State.PARKED).select_related("plan").defer("output"):
        if loop.step.traits.calls_one_tool and preview_rules.writes(loop.step, known_specs()):
            left = loop.item_rows().filter(status__in=StepRun.UNFINISHED).exclude(pk=row.pk)
            number += left.exclude(pk__in=made.values("step_run")).count()
    return number
