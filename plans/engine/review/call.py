"""A `call` decision: a person approves, edits or rejects a tool call."""

from plans.engine.context.run import RunContext
from plans.engine.core import decisions, holds, steps
from plans.engine.core.decisions import job_of
from plans.engine.core.seals import seal
from plans.engine.core.transitions import Actor, Transition
from plans.engine.review.answering import Action, Answer, answering, any_call_writes
from plans.engine.writes import unchecked
from plans.errors import Conflict, Fault, Invalid
from plans.language.values import JsonObject
from plans.models import Call, Decision, Job, StepRun
from plans.models.decision_kinds import CallShown


def approve(decision: Decision, actor: Actor, answer: Answer) -> None:
    if answer.skip_items:
        raise Invalid("`skip_items` is for a decision on many calls, and this is about one.")
    edit = {}
    if (arguments := edit_in(decision, answer)) is not None:
        _check_edit(decision, arguments)
        edit = {"arguments": arguments}
    with answering(decision, actor, "approve", **edit) as change:
        holds.park(change, job_of(decision))


def edit_in(decision: Decision, answer: Answer) -> JsonObject | None:
    """The answer's arguments, if the decision is about one call and they differ from its own."""
    shown = decision.content
    is_edit = isinstance(shown, CallShown) and answer.arguments != shown.arguments
    return answer.arguments if is_edit else None


def propose(decision: Decision, actor: Actor, arguments: JsonObject) -> None:
    """Ask again about the call as edited, since the edit's author may not approve it."""
    _check_edit(decision, arguments)
    before = decision.content_as(CallShown)
    tool = RunContext(decision.run).tools[before.tool]
    left = unchecked.still_in(before.unchecked, tool.spec, arguments)
    with answering(decision, actor, "edit", arguments=arguments) as change:
        shown = before.model_copy(update={"arguments": arguments, "empty": [], "unchecked": left})
        decisions.open_decision(change, shown, decision.plan, decision.job, decision.slot)


def reject(decision: Decision, actor: Actor, answer: Answer) -> None:
    comment = answer.optional_comment()
    shown, why = decision.content_as(CallShown), rejection(actor, comment)
    with answering(decision, actor, "reject", comment=comment) as change:
        job = job_of(decision)
        if _model_chose_it(job):
            # On record as the call's answer, which is how the agent hears of it.
            call = Call.objects.create(
                run=change.run,
                job=job,
                step_run=job.step_run,
                slot=decision.slot or 0,
                kind=Call.Kind.TOOL,
                name=shown.tool,
                request=shown.arguments,
                status=Call.Status.FAILED,
                error=why.as_json(),
                finished_at=change.now,
            )
            seals = seal("request", call) | seal("result", call)
            change.record("call.refused", job.step_id, seals, call=call.pk, name=call.name)
        go_without(change, job, why)


def rejection(actor: Actor, comment: str) -> Fault:
    ending = f": {comment}" if comment else "."
    return Fault("rejected", f"{actor} rejected it{ending}")


def go_without(change: Transition, job: Job, why: Fault) -> None:
    """Go on without the call. An agent is told, and a tool step is skipped."""
    assert job.step_run
    if _model_chose_it(job):
        holds.park(change, job)
        return
    steps.move(change, job.step_run, StepRun.Status.SKIPPED, why)
    change.release(job)


def _model_chose_it(job: Job) -> bool:
    assert job.step_run
    return job.step_run.step.traits.chooses_calls


def _check_edit(decision: Decision, arguments: JsonObject) -> None:
    context, name = RunContext(decision.run), decision.content_as(CallShown).tool
    tool = context.tools.get(name)
    if tool is None:
        raise Conflict(f"The tool {name} is no longer set up.")
    step_run = job_of(decision).step_run
    assert step_run
    if objections := tool.object_to(arguments, context.workspace_for(step_run, tool)):
        raise Invalid(" ".join(message for _, message in objections))
    if tool.changed_since(decision.run.pins, arguments):
        raise Conflict("That connection or tool has changed since the plan was approved.")


ACTIONS = {
    "approve": Action(approve, takes=("arguments", "skip_items"), lets_write=any_call_writes),
    "reject": Action(reject, takes=("comment",)),
}
