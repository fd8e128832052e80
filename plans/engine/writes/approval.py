"""Which tool calls wait for a person. The gate is passed as the intent is recorded."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from django.db.models import QuerySet

from plans.config.services import known_tools
from plans.engine.context import private_data
from plans.engine.context.attempt import Attempt
from plans.engine.context.run import RunContext
from plans.engine.core import holds
from plans.engine.core.decisions import open_decision
from plans.engine.core.transitions import Transition
from plans.engine.writes import repeats, standing, unchecked
from plans.language.document import Step
from plans.language.graph import ancestors
from plans.language.templates import is_literal
from plans.language.toolspec import ToolClass, ToolSpec
from plans.language.values import JsonObject
from plans.models import Call, Decision, Job, Plan, StepRun, WriteDigest
from plans.models.decision_kinds import AboutOneCall, BulkItem, CallShown, Unchecked
from plans.models.prepared import prepared
from plans.tools.base import Tool


@dataclass(frozen=True)
class Approval:
    arguments: JsonObject
    # The earlier writes that the person was shown. None stands for those of deleted runs.
    seen: set[int | None]


@dataclass(frozen=True)
class Concerns:
    """What a person is told of a call, and whether they are asked even if it is no repeat."""

    asks: bool
    # The expressions that left a gap in its text.
    empty: Sequence[str] = ()
    # Its arguments can hold private data, and go to the open web.
    private: bool = False
    unchecked: Sequence[Unchecked] = ()


def asks_first(step: Step, tool: Tool, plan: Plan, context: RunContext) -> bool:
    """Whether any call that the step can make with this tool waits for a person."""
    can_leak = tool.spec.reaches_web and private_data.can_leak(context, plan, step)
    is_write = tool.spec.class_in(step) == ToolClass.WRITE
    return _asks(step, tool.spec, plan, context, is_write=is_write, can_leak=can_leak)


def concerns_about(attempt: Attempt, tool: Tool, arguments: JsonObject) -> Concerns:
    """Work out the concerns about one call that no person has approved yet."""
    row, names, context = attempt.row, attempt.names, attempt.context
    step, plan = row.step, row.plan
    empty = tool.spec.empty_values(step.arguments, names) if step.traits.calls_one_tool else []
    private = tool.spec.reaches_web and private_data.can_leak(
        context, plan, step, _tools_called_by(row)
    )
    is_write = tool.spec.class_of(arguments) == ToolClass.WRITE
    # A loop's calls have been checked together, and would have been asked about.
    is_checked = row.is_item and step.traits.calls_one_tool
    [found] = [[]] if is_checked else unchecked.in_mails(attempt, tool.spec, [arguments])
    # A write that a preview showed just so is approved, and does not come here.
    is_unshown = is_write and row.shown_writes is not None
    by_rule = _asks(step, tool.spec, plan, context, is_write=is_write, can_leak=private)
    history = repeats.History(context.run)
    was_left_out = is_write and not is_checked and history.was_left_out(tool, arguments, row)
    asks = by_rule or is_unshown or was_left_out or bool(empty or found)
    return Concerns(asks, empty, private, found)


def _tools_called_by(row: StepRun) -> Collection[str]:
    calls = Call.objects.filter(job__step_run=row, kind=Call.Kind.TOOL)
    return set(calls.values_list("name", flat=True))


def _asks(
    step: Step, tool: ToolSpec, plan: Plan, context: RunContext, *, is_write: bool, can_leak: bool
) -> bool:
    """Approving a plan approves only those calls whose every argument could be read in it."""
    is_risky = is_write or can_leak
    # An evaluation learns of a write from its decision, and then rejects it.
    if is_risky and (context.run.evaluation or plan.stale_texts_behind(step.id)):
        return True
    if is_risky and standing.approval_id(context.run):
        # No waiver counts here. A write that may be covered is held to the bounds by `stops`.
        if is_write:
            return bool(standing.why_not_step(context.run, plan, step))
        return bool(step.confirm) or not _is_fixed_by_plan(step, tool, plan, context)
    if step.confirm is not None:
        return step.confirm
    return is_risky and not _is_fixed_by_plan(step, tool, plan, context)


def _is_fixed_by_plan(step: Step, tool: ToolSpec, plan: Plan, context: RunContext) -> bool:
    if not step.traits.calls_one_tool or step.for_each:
        return False
    if not is_literal(tool.templated(step.arguments)):
        return False
    if not (files := tool.files_named(step.arguments)):
        return True
    # Which file has that name is known in advance only if no step can make one.
    makers = {name for name, each in known_tools().items() if each.spec.makes_file}
    before = ancestors(plan.graph, step.id)
    can_make = any(makers & set(s.tool_names) for s in plan.parsed.steps if s.id in before)
    return files <= context.workspace.files.keys() and not can_make


def approval_of(job: Job, slot: int, is_new: bool = False) -> Approval | None:
    """What a person approved for this call. An item's own decision overrides the bulk one."""
    if not is_new and (own := _approvals(job.pk, slot)):
        shown = own[-1].content_as(CallShown)
        arguments = own[-1].answer.get("arguments", shown.arguments)
        return Approval(arguments, {each.call for each in shown.earlier})
    if job.step_run and job.step_run.approval:
        item = BulkItem.model_validate(job.step_run.approval)
        return Approval(item.arguments, {each.call for each in item.earlier})
    return None


@prepared
def _approvals(job_id: int, slot: int) -> QuerySet[Decision]:
    return Decision.objects.filter(job=job_id, kind=Decision.Kind.CALL, slot=slot, action="approve")


def as_last_edited(job: Job, tool: Tool, arguments: JsonObject) -> JsonObject:
    """The arguments, with any edit that a person made to this call when last asked."""
    earlier = job.run.decisions.filter(
        kind=Decision.Kind.CALL, action__in=("approve", "edit"), job__step_run__step_id=job.step_id
    )
    for decision in earlier.exclude(job=job, action="approve"):
        shown = decision.content
        if isinstance(shown, CallShown) and (shown.tool, shown.arguments) == (tool.name, arguments):
            arguments = decision.answer.get("arguments", arguments)
    return arguments


def stops(
    change: Transition,
    call: Call,
    tool: Tool,
    write: WriteDigest | None,
    approval: Approval | None,
    concerns: Concerns,
) -> bool:
    """Open a decision and park the job, unless a person or the bounds let this very call go."""
    assert call.step_run
    earlier = []
    if write:
        history = repeats.History(call.run)
        history.wait_for_other_runs()
        earlier = [history.describe(e, write) for e in history.repeated_by(write, call.step_run)]
    seen = approval.seen if approval else set()
    asks = concerns.asks or any(each.call not in seen for each in earlier)
    needs_cover = write and not approval and change.root.run.standing_id
    if not (asks or needs_cover):
        return False
    shown = CallShown(
        **fields_of(call),
        repeat=bool(earlier),
        earlier=earlier,
        empty=list(concerns.empty),
        private=concerns.private,
        unchecked=list(concerns.unchecked),
    )
    reason = standing.why_not_call(change, call, tool, shown) if needs_cover else ""
    if not (asks or reason):
        return False
    if reason and standing.sends_back_to_loop(change, call.job):
        return True
    decision = ask_about(change, call, shown)
    if reason:
        standing.record_reason(change, decision, reason)
    return True


def note_start(change: Transition, call: Call) -> None:
    """Name the standing approval in the trace, if that is what lets this write go."""
    if call.is_write and change.root.run.standing_id and not approval_of(call.job, call.slot):
        standing.record_use(change, call)


def fields_of(call: Call) -> JsonObject:
    """The fields of `AboutOneCall`."""
    row = call.job.step_run
    assert row
    title = row.plan.step(row.step_id).title
    fields = {"step": row.step_id, "title": title, "tool": call.name, "arguments": call.request}
    return {**fields, "index": row.item_index} if row.is_item else fields


def ask_about(change: Transition, call: Call, shown: AboutOneCall) -> Decision:
    assert call.job.step_run
    decision = open_decision(change, shown, call.job.step_run.plan, call.job, call.slot)
    holds.park(change, call.job, StepRun.Status.WAITING)
    return decision
