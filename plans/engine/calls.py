"""Making model and tool calls. Each is recorded before it is made, and its result after."""

import logging
from collections.abc import Callable
from functools import partial

from django.conf import settings

from plans.engine import push
from plans.engine.endpoints import require_endpoint
from plans.engine.leases import Lease
from plans.engine.transitions import transition
from plans.errors import Fault, Interrupted, Outlook
from plans.language.toolspec import ToolClass
from plans.language.values import Json, JsonObject, from_python, size_in_bytes
from plans.language.wording import megabytes, shorten
from plans.llm import gateway
from plans.llm.types import Reply
from plans.models import Call
from plans.roles.moves import AskModel, Finish, Role, ToolAnswer, UseTool
from plans.tools.base import Tool, Workspace

logger = logging.getLogger(__name__)

_STATUS_AFTER = {
    Outlook.FINAL: Call.Status.FAILED,
    Outlook.PASSING: Call.Status.ABANDONED,
    Outlook.THROTTLED: Call.Status.ABANDONED,
    Outlook.UNKNOWN: Call.Status.UNKNOWN,
}


def play(
    lease: Lease, name: str, role: Role, use_tool: Callable[[UseTool], ToolAnswer] | None = None
) -> Json:
    """Make the calls that `role` asks for, starting after the last one on record."""
    history = _history(lease)
    while True:
        match move := role(history):
            case Finish(result):
                return result
            case AskModel():
                history.append(call_model(lease, name, move))
            case UseTool():
                assert use_tool
                history.append(use_tool(move))


def call_model(lease: Lease, role: str, move: AskModel) -> Reply:
    endpoint, job = require_endpoint(move.model), lease.job
    call = Call(
        kind=Call.Kind.MODEL,
        name=endpoint.model[:200],
        role=role,
        provider=endpoint.provider,
        request=move.request.model_dump(exclude_defaults=True),
    )
    _begin(lease, call)
    on_text = partial(push.text_so_far, job.run_id, job.step_id)
    try:
        reply = gateway.complete(endpoint, move.request, on_text, lease.stop)
    except Fault as fault:
        _finish(lease, call, fault)
        raise
    if usage := reply.usage:
        call.input_tokens, call.output_tokens = usage.input_tokens, usage.output_tokens
        call.cached_tokens = usage.cached_tokens
    call.response = reply.model_dump(exclude_defaults=True)
    _finish(lease, call)
    # The provider is answering again, so a later fault starts a fresh count.
    job.retries, job.throttled_since = 0, None
    return reply


def call_tool(lease: Lease, tool: Tool, arguments: JsonObject, workspace: Workspace) -> JsonObject:
    is_write = tool.spec.tool_class == ToolClass.WRITE
    call = Call(kind=Call.Kind.TOOL, name=tool.name, is_write=is_write, request=arguments)
    _begin(lease, call)
    try:
        call.response = _run(tool, arguments, workspace, is_write)
    except Fault as fault:
        _finish(lease, call, fault)
        raise
    _finish(lease, call)
    return call.response


def record_refusal(lease: Lease, move: UseTool, why: Fault) -> None:
    """An agent asked for a call that was not made. The trace shows that it asked."""
    name = move.name.replace("\0", "")[:200]
    call = Call(kind=Call.Kind.TOOL, name=name, request=move.arguments)
    call.status, call.error = Call.Status.FAILED, why.as_json()
    _begin(lease, call)


def require_within_limit(output: JsonObject) -> int:
    size, limit = size_in_bytes(output), settings.PLANROOM_MAX_OUTPUT_BYTES
    if size > limit:
        message = f"The result is over the limit of {megabytes(limit)}. Ask for less at a time."
        raise Fault("output_too_large", message)
    return size


def _run(tool: Tool, arguments: JsonObject, workspace: Workspace, is_write: bool) -> JsonObject:
    try:
        result = from_python(tool.run(arguments, workspace))
    except (Fault, Interrupted):
        raise
    except Exception as error:
        logger.exception("The tool %s raised", tool.name)
        message = f"{tool.name} raised {type(error).__name__}: {shorten(str(error), 300)}"
        raise Fault("tool_error", message, Outlook.UNKNOWN if is_write else Outlook.FINAL) from None
    if not is_write:
        require_within_limit(result)
    return result


def _history(lease: Lease) -> list[Reply | ToolAnswer]:
    history: list[Reply | ToolAnswer] = []
    settled = (Call.Status.SUCCEEDED, Call.Status.FAILED)
    for call in lease.job.calls.filter(status__in=settled).defer("request"):
        if call.kind == Call.Kind.TOOL:
            history.append(
                ToolAnswer({"error": call.error["message"]} if call.error else call.response)
            )
        elif call.status == Call.Status.SUCCEEDED:
            history.append(Reply.model_validate(call.response))
    return history


def _begin(lease: Lease, call: Call) -> None:
    if lease.stop.is_set():
        raise Interrupted
    job = lease.job
    with lease.transition() as change:
        call.run, call.job, call.step_run = change.run, job, job.step_run
        call.finished_at = change.now if call.error else None
        call.save()
        event = "call.refused" if call.error else "call.started"
        change.record(event, job.step_id, call=call.pk, kind=call.kind, name=call.name)


def _finish(lease: Lease, call: Call, fault: Fault | None = None) -> None:
    """A write's result is kept even if it comes late: it is a fact, whoever holds the job now."""
    with transition(call.run_id) if call.is_write else lease.transition() as change:
        call.status = _STATUS_AFTER[fault.outlook] if fault else Call.Status.SUCCEEDED
        call.error, call.finished_at = fault.as_json() if fault else None, change.now
        call.save()
        change.record("call.finished", lease.job.step_id, call=call.pk, status=call.status)
