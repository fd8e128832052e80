"""The gate in front of every write. It is passed in the transition that records the intent."""

import hashlib
from dataclasses import dataclass

from django.db.models import Q, QuerySet

from plans.engine import holds
from plans.engine.decisions import open_decision
from plans.engine.toolbox import known_tools
from plans.engine.transitions import Transition
from plans.language.document import Step
from plans.language.graph import ancestors
from plans.language.templates import is_literal
from plans.language.toolspec import ToolClass, ToolSpec
from plans.language.values import Json, JsonObject, dumps, is_number, to_text
from plans.models import Call, Decision, Job, Plan, Run, StepRun
from plans.models.prepared import prepared
from plans.tools.base import Tool


@dataclass(frozen=True)
class Approval:
    arguments: JsonObject
    # The earlier writes that the person was shown.
    seen: set[int]


def asks_first(step: Step, tool: ToolSpec, plan: Plan, arguments: JsonObject | None = None) -> bool:
    """Approving a plan approves only those writes whose every argument could be read in it.

    With `arguments` this is about one call, and without, about any that the step can make.
    """
    if step.confirm is not None:
        return step.confirm
    tool_class = tool.class_in(step) if arguments is None else tool.class_of(arguments)
    return tool_class == ToolClass.WRITE and not _stands_in_the_plan(step, tool, plan)


def _stands_in_the_plan(step: Step, tool: ToolSpec, plan: Plan) -> bool:
    if step.kind != "tool" or step.for_each or not is_literal(tool.templated(step.arguments)):
        return False
    if not (files := tool.files_named(step.arguments)):
        return True
    # Which file has that name is known in advance only if no step can make one.
    makers = {name for name, each in known_tools().items() if each.spec.makes_file}
    before = ancestors(plan.graph, step.id)
    can_make = any(makers & set(s.tool_names) for s in plan.parsed.steps if s.id in before)
    return files <= {upload.name for upload in plan.run.uploads()} and not can_make


def approval_of(job: Job, slot: int) -> Approval | None:
    """An item's own decision, opened for a repeat, comes after its step's bulk one."""
    own = _approvals(job.pk, slot)
    shown = own[-1].shown | own[-1].answer if own else job.step_run and job.step_run.approval
    return Approval(shown["arguments"], {e["call"] for e in shown["earlier"]}) if shown else None


@prepared
def _approvals(job_id: int, slot: int) -> QuerySet[Decision]:
    return Decision.objects.filter(job=job_id, kind=Decision.Kind.CALL, slot=slot, action="approve")


def as_last_edited(job: Job, tool: Tool, arguments: JsonObject) -> JsonObject:
    """A person who corrected this call in an earlier attempt is shown their text, not the old."""
    earlier = job.run.decisions.filter(
        kind=Decision.Kind.CALL, action="approve", job__step_run__step_id=job.step_id
    )
    for decision in earlier.exclude(job=job):
        if (decision.shown["tool"], decision.shown.get("arguments")) == (tool.name, arguments):
            arguments = decision.answer.get("arguments", arguments)
    return arguments


def fingerprint(tool: Tool, arguments: JsonObject) -> str:
    """Equal for two calls that would have the same effect."""
    essence = [tool.name, _canonical(tool.essence(arguments))]
    return hashlib.sha256(dumps(essence, sort_keys=True).encode()).hexdigest()


def stops(change: Transition, call: Call, approval: Approval | None, asks: bool) -> bool:
    """Open a decision and park the job, unless a person has approved this very call."""
    assert call.step_run
    earlier = earlier_writes(call.run, call.step_run, call) if call.is_write else []
    seen = approval.seen if approval else set()
    if all(each.pk in seen for each in earlier) and not asks:
        return False
    _wait_for(
        change,
        Decision.Kind.CALL,
        call,
        repeat=bool(earlier),
        earlier=[earlier_summary(each, call.run, call.fingerprint) for each in earlier],
    )
    return True


def park_if_in_doubt(change: Transition, job: Job) -> bool:
    """A write of unknown outcome goes to a person, even if the run has since ended."""
    job.calls.cut_off(change.now)
    call = job.calls.filter(status=Call.Status.UNKNOWN, resolution="").first()
    if call is None:
        return False
    call.job = job
    cut_off = "Planroom was stopped before the answer came."
    _wait_for(
        change,
        Decision.Kind.OUTCOME,
        call,
        **summary(call),
        reason=call.error["message"] if call.error else cut_off,
    )
    return True


def _wait_for(change: Transition, kind: Decision.Kind, call: Call, /, **facts: Json) -> None:
    job = call.job
    assert job.step_run
    plan = job.step_run.plan
    shown: JsonObject = {
        "step": job.step_id,
        "title": plan.step(job.step_id).title,
        "tool": call.name,
    }
    shown |= {"index": job.step_run.item_index} if job.step_run.is_item else {}
    open_decision(
        change, kind, plan, job, call.slot, **{**shown, "arguments": call.request, **facts}
    )
    holds.park(change, job, StepRun.Status.WAITING)


def earlier_writes(run: Run, row: StepRun, call: Call) -> list[Call]:
    """The same write in any run of this goal, or any by an earlier attempt at this step or item."""
    alike = Q(fingerprint=call.fingerprint, run__goal=run.goal_id)
    same_work = Q(step_run__step_id=row.step_id, step_run__item_digest=row.item_digest)
    alike |= Q(run__in=run.lineage()) & same_work & ~Q(job__step_run=row)
    if run.parent and run.parent_step:
        # The step that this sub-plan works for may have had an earlier one.
        same_work = Q(run__parent_step__step_id=run.parent_step.step_id, name=call.name)
        alike |= Q(run__parent__in=run.parent.lineage()) & same_work & ~Q(run=run)
    return list(Call.objects.possible_writes().filter(alike))


def earlier_summary(earlier: Call, run: Run, fingerprint: str) -> JsonObject:
    """Another run may be private, so what it wrote is shown only if it is this very write."""
    is_known = earlier.fingerprint == fingerprint or earlier.run.root_id == run.root_id
    return summary(earlier) | ({} if is_known else {"arguments": {}})


def summary(call: Call) -> JsonObject:
    return {
        "call": call.pk,
        "run": str(call.run_id),
        "step": call.step_id,
        "status": call.resolution or call.status,
        "started_at": call.started_at.isoformat(),
        "arguments": call.request,
    }


def _canonical(value: Json) -> Json:
    if isinstance(value, dict):
        return {key: _canonical(item) for key, item in value.items() if item is not None}
    if isinstance(value, list):
        return [_canonical(item) for item in value]
    # 12.5 and 12.50 are one amount.
    return (
        {"number": to_text(value).rstrip("0") if value != int(value) else int(value)}
        if is_number(value)
        else value
    )
