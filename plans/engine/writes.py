"""The gate in front of every write, and a person's answers to it."""

from plans.engine import steps
from plans.engine.context import RunContext
from plans.engine.decisions import answering, open_decision
from plans.engine.leases import Lease
from plans.engine.scheduling import advance
from plans.engine.transitions import Actor
from plans.errors import Conflict, Fault, Invalid, Outlook
from plans.language.document import Step
from plans.language.templates import is_literal
from plans.language.toolspec import ToolClass, ToolSpec
from plans.language.values import JsonObject
from plans.models import Call, Decision, Job, StepRun


class Parked(Exception):
    """The job now waits for a person, and its worker is free."""


def asks_first(step: Step, tool: ToolSpec) -> bool:
    """Approving a plan approves only those writes whose every argument could be read in it."""
    return tool.tool_class == ToolClass.WRITE and not is_literal(tool.templated(step.arguments))


def refuse_to_repeat(job: Job) -> None:
    earlier = job.calls.filter(is_write=True).last()
    if earlier and earlier.error:
        raise Fault(**earlier.error)
    if earlier and earlier.status != Call.Status.SUCCEEDED:
        raise Fault(
            "outcome_unknown",
            f"Planroom was cut off during {earlier.name}, which may or may not have gone through."
            " It was not tried again. Check before you repeat it.",
            Outlook.UNKNOWN,
        )


def approved_arguments(job: Job) -> JsonObject | None:
    decision = job.decisions.filter(kind=Decision.Kind.CALL, action="approve").last()
    return decision.answer.get("arguments", decision.shown["arguments"]) if decision else None


def ask(lease: Lease, step: Step, arguments: JsonObject) -> Parked:
    job = lease.job
    assert job.step_run
    with lease.transition() as change:
        shown = {"step": step.id, "title": step.title, "tool": step.tool, "arguments": arguments}
        open_decision(change, Decision.Kind.CALL, job.step_run.plan, job, **shown)
        steps.move(change, job.step_run, StepRun.Status.WAITING)
        change.release(job, Job.State.PARKED)
        advance(change)
    return Parked()


def approve(decision: Decision, actor: Actor, arguments: JsonObject | None) -> None:
    edit = {}
    if arguments is not None and arguments != decision.shown["arguments"]:
        _check_edit(decision, arguments)
        edit = {"arguments": arguments}
    with answering(decision, actor, "approve", **edit) as change:
        assert decision.job and decision.job.step_run
        steps.move(change, decision.job.step_run, StepRun.Status.PENDING)
        advance(change)


def reject(decision: Decision, actor: Actor, comment: str) -> None:
    with answering(decision, actor, "reject", comment=comment) as change:
        assert decision.job and decision.job.step_run
        why = Fault("rejected", f"{actor.user} rejected it{f': {comment}' if comment else '.'}")
        steps.move(change, decision.job.step_run, StepRun.Status.SKIPPED, why)
        change.release(decision.job)
        advance(change)


def _check_edit(decision: Decision, arguments: JsonObject) -> None:
    context = RunContext(decision.run)
    tool = context.tools.get(decision.shown["tool"])
    if tool is None:
        raise Conflict(f"The tool {decision.shown['tool']} is no longer set up.")
    if objections := tool.object_to(arguments, context.workspace):
        raise Invalid(" ".join(message for _, message in objections))
