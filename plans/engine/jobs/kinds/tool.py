"""A `tool` step: one call, with the arguments that the plan gives."""

from plans.engine.calls.recording import settled_calls
from plans.engine.calls.tool import call_tool
from plans.engine.context.attempt import Attempt
from plans.engine.core import holds
from plans.engine.writes import previewed
from plans.errors import Fault
from plans.language.values import JsonObject
from plans.models import StepRun
from plans.tools.base import Tool, Workspace


def work(attempt: Attempt) -> JsonObject:
    call = None if attempt.lease.is_new else next(iter(settled_calls(attempt.job)), None)
    if call is None:
        tool, arguments, workspace = prepared_call(attempt)
        if attempt.row.shown_writes:
            previewed.apply(attempt, [attempt.row])
            if attempt.row.status == StepRun.Status.SKIPPED:
                raise holds.Parked
        call = call_tool(attempt, tool, arguments, workspace, slot=0)
    if not call.went_through:
        raise Fault(**call.error)
    return call.response


def prepared_call(attempt: Attempt) -> tuple[Tool, JsonObject, Workspace]:
    tool = attempt.listed_tool(attempt.step.tool)
    arguments = tool.spec.resolve(attempt.step.arguments, attempt.names, attempt.prose_steps)
    workspace = attempt.workspace_for(tool)
    attempt.require_valid(tool, arguments, workspace)
    return tool, arguments, workspace
