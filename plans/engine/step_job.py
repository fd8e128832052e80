"""Running one step."""

from dataclasses import replace

from django.conf import settings

from plans.engine import calls, lifecycle, replans, steps
from plans.engine.context import RunContext
from plans.engine.leases import Lease
from plans.engine.scheduling import advance
from plans.engine.transitions import Transition
from plans.errors import Fault
from plans.language.evaluator import evaluate
from plans.language.expressions import ExpressionError
from plans.language.templates import parse_condition
from plans.language.values import JsonObject, to_text
from plans.language.wording import megabytes, shorten
from plans.models import Call, Job, Replan, Run, StepRun
from plans.roles.executor import Executor
from plans.roles.moves import UseTool
from plans.tools.base import Tool, Workspace

_SURPRISES = ("check_failed", "expression_error", "surprise")


def work(lease: Lease) -> None:
    attempt = _Attempt(lease)
    try:
        output = attempt.call_tool() if attempt.step.kind == "tool" else attempt.run_agent()
    except ExpressionError as error:
        raise Fault("expression_error", str(error)) from None
    size = calls.require_within_limit(output)
    surprise = attempt.check(output)
    with lease.transition() as change:
        change.run.output_bytes += size
        if change.run.output_bytes > (limit := settings.PLANROOM_MAX_RUN_OUTPUT_BYTES):
            message = f"The run's results together are over the limit of {megabytes(limit)}."
            raise Fault("output_too_large", message)
        steps.keep_output(attempt.step_run, output)
        if surprise:
            give_up(change, lease.job, surprise)
        else:
            steps.move(change, attempt.step_run, StepRun.Status.SUCCEEDED)
            change.release(lease.job)
        advance(change)


def give_up(change: Transition, job: Job, fault: Fault) -> None:
    assert job.step_run
    steps.move(change, job.step_run, StepRun.Status.FAILED, fault)
    change.release(job)
    step, run = job.step_run.plan.step(job.step_id), change.run
    if run.has_ended or step.on_failure == "continue":
        return
    facts = {"step": step.id, "title": step.title, "code": fault.code}
    if step.on_failure == "stop":
        message = f"“{step.title}” failed. {fault.message}"
        lifecycle.end(change, Run.Status.FAILED, {**facts, "message": message})
        return
    kind = Replan.Trigger.SURPRISE if fault.code in _SURPRISES else Replan.Trigger.FAILURE
    # A person who is already reviewing their own proposal is shown the failure, not overruled.
    reviewing = run.decisions.reviews().exists()
    replans.add_trigger(change, kind, fault.message, wants_model=not reviewing, **facts)
    if reviewing:
        replans.ask(change)


class _Attempt:
    def __init__(self, lease: Lease) -> None:
        assert lease.job.step_run
        self.lease, self.job, self.step_run = lease, lease.job, lease.job.step_run
        self.context = RunContext(self.job.run)
        plan = self.step_run.plan
        self.step = plan.step(self.step_run.step_id)
        self.results = self.context.results(plan.graph[self.step.id])
        self.names = self.context.names(plan, self.results)

    def workspace_for(self, tool: Tool) -> Workspace:
        """Made for each call, since an agent may attach a file that it has just made."""
        workspace = self.context.workspace_for(self.step_run, tool)
        return replace(workspace, results=self.results, stop=self.lease.stop)

    def call_tool(self) -> JsonObject:
        call = next(iter(calls.settled_calls(self.job)), None)
        if call is None:
            tool = self._listed_tool(self.step.tool)
            arguments = tool.spec.resolve(self.step.arguments, self.names)
            self._require_valid(tool, arguments)
            call = calls.call_tool(
                self.lease, self.step, tool, arguments, self.workspace_for(tool), slot=0
            )
        if not call.went_through:
            raise Fault(**call.error)
        return call.response

    def run_agent(self) -> JsonObject:
        executor = Executor(
            goal=self.job.run.goal_text,
            step=self.step,
            names=self.names,
            results=self.results,
            tools={name: self._listed_tool(name).spec for name in self.step.tools},
            tables=self.context.workspace.tables,
            max_turns=settings.PLANROOM_MAX_AGENT_TURNS,
            max_output_tokens=settings.PLANROOM_MAX_REPLY_TOKENS,
        )
        return calls.play(self.lease, "executor", executor, self._use_tool)

    def check(self, output: JsonObject) -> Fault | None:
        if not self.step.check:
            return None
        names = {**self.names, self.step.id: output, **output}
        try:
            verdict = evaluate(parse_condition(self.step.check), names)
        except ExpressionError as error:
            return Fault("expression_error", str(error))
        # Text would hold whatever it said, even "false".
        if isinstance(verdict, str):
            gave = shorten(to_text(verdict))
            return Fault("expression_error", f"Its check must be true or false, but gave {gave}.")
        expected = self.step.expect or f"`{self.step.check}`"
        return None if verdict else Fault("check_failed", f"This did not hold: {expected}")

    def _use_tool(self, move: UseTool, slot: int) -> Call:
        """An agent's mistakes go back to it as errors, so that it can try another way."""
        try:
            tool = self._listed_tool(move.name)
            self._require_valid(tool, move.arguments)
        except Fault as refusal:
            return calls.record_refusal(self.lease, move, refusal, slot)
        return calls.call_tool(
            self.lease, self.step, tool, move.arguments, self.workspace_for(tool), slot
        )

    def _listed_tool(self, name: str) -> Tool:
        """The only way to a tool, so a step can call nothing that its approved revision omits."""
        if name not in self.step.tool_names:
            allowed = ", ".join(self.step.tool_names) or "none"
            message = f"This step is not allowed to call {shorten(name)}. Its tools: {allowed}."
            raise Fault("tool_not_allowed", message)
        if name not in self.context.tools:
            raise Fault("tool_unavailable", f"The tool {name} is no longer set up.")
        self._require_pinned(self.context.tools[name], {})
        return self.context.tools[name]

    def _require_pinned(self, tool: Tool, arguments: JsonObject) -> None:
        for name, pin in tool.pins(arguments).items():
            if pin != self.job.run.pins.get(name):
                what = (
                    f"The arguments, class or server of {name} have"
                    if name == tool.name
                    else f"Where {name} leads has"
                )
                raise Fault("tool_changed", f"{what} changed since the plan was approved.")

    def _require_valid(self, tool: Tool, arguments: JsonObject) -> None:
        if objections := tool.object_to(arguments, self.workspace_for(tool)):
            raise Fault("bad_arguments", " ".join(message for _, message in objections))
        self._require_pinned(tool, arguments)
