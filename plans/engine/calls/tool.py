"""Making one tool call, once it has passed the gates in `engine.writes`."""

import logging
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import replace
from functools import partial

from django.conf import settings

from plans.config import services
from plans.engine.calls import provider_queue
from plans.engine.calls.recording import begin, begin_unrecorded, finish
from plans.engine.context import preview_rules
from plans.engine.context.attempt import Attempt
from plans.engine.core import database
from plans.engine.core.dispatch import stepping_aside
from plans.engine.core.leases import Lease
from plans.engine.core.transitions import Transition
from plans.engine.writes import approval, repeats, restores, unchecked
from plans.errors import Fault, Interrupted, Outlook
from plans.language.tables import is_table
from plans.language.toolspec import ToolClass
from plans.language.values import JsonObject, dumps, from_python, size_in_bytes
from plans.language.wording import megabytes, shorten
from plans.models import Call, Preview, WriteDigest
from plans.models.prepared import new_row
from plans.roles.moves import UseTool
from plans.tools import table_store
from plans.tools.base import Tool, Workspace
from plans.tools.gates import Gate

logger = logging.getLogger(__name__)
_ROOM_FOR_A_HEADING = 256 * 1024

# Says whether a call must wait, having parked its job if so.
Stop = Callable[[Transition, Call], bool]


def call_tool(
    attempt: Attempt, tool: Tool, arguments: JsonObject, workspace: Workspace, slot: int
) -> Call:
    """The settled call, which may have failed. Raises what a retry or a person has to settle."""
    lease, row = attempt.lease, attempt.row
    approved = approval.approval_of(lease.job, slot, is_new=lease.is_new)
    if approved:
        arguments, concerns = approved.arguments, approval.Concerns(asks=False)
    else:
        concerns = approval.concerns_about(attempt, tool, arguments)
    if attempt.preview:
        _require_harmless(attempt.preview, tool, arguments, concerns)
    if concerns.asks:
        arguments = approval.as_last_edited(lease.job, tool, arguments)
        left = unchecked.still_in(concerns.unchecked, tool.spec, arguments)
        concerns = replace(concerns, unchecked=left)
    unchecked.note_document(attempt, tool.spec, arguments)
    call = new_row(Call, slot=slot, kind=Call.Kind.TOOL, name=tool.name, request=arguments)
    write = None
    if tool.spec.class_of(arguments) == ToolClass.WRITE:
        call.is_write, call.target = True, tool.target_of(arguments)
        write = repeats.History(lease.job.run).digest_of(row, tool, arguments, workspace)
    needs_person = partial(
        approval.stops, tool=tool, write=write, approval=approved, concerns=concerns
    )
    if tool.paging and tool.paging.argument in arguments:
        _make_in_pages(lease, tool, call, workspace, needs_person)
    elif _is_harmless_step(attempt, tool, arguments) and not concerns.asks:
        begin_unrecorded(lease, call)
        _carry_out(lease, tool, call, workspace)
    else:
        _make(lease, tool, call, workspace, [needs_person, restores.stops], write)
    return call


def _is_harmless_step(attempt: Attempt, tool: Tool, arguments: JsonObject) -> bool:
    """An agent's calls are all recorded first, since its later ones are judged by them."""
    return attempt.step.traits.calls_one_tool and preview_rules.runs_unasked(tool.spec, arguments)


def _require_harmless(
    preview: Preview, tool: Tool, arguments: JsonObject, concerns: approval.Concerns
) -> None:
    """Nobody has approved the plan yet, so each call is checked, however its step was chosen."""
    if concerns.asks or tool.spec.class_of(arguments) == ToolClass.WRITE:
        raise preview_rules.asks_first()
    if not (preview.is_full or preview_rules.runs_unasked(tool.spec, arguments)):
        raise preview_rules.asks_first()


def _make(
    lease: Lease,
    tool: Tool,
    call: Call,
    workspace: Workspace,
    stops: list[Stop],
    write: WriteDigest | None = None,
) -> None:
    if gate := tool.gate(call.request):
        call.provider = provider_queue.key_of(gate)
        stops = [*stops, partial(provider_queue.stops, gate=gate)]
    # A write or a network read must be on record even after a power cut.
    with database.repeatable(when=tool.spec.class_of(call.request) == ToolClass.LOCAL):
        begin(lease, call, *stops, write=write)
    _carry_out(lease, tool, call, workspace, gate)


def _carry_out(
    lease: Lease, tool: Tool, call: Call, workspace: Workspace, gate: Gate | None = None
) -> None:
    try:
        with stepping_aside() if gate and gate.at_once else nullcontext():
            call.response = run_tool(tool, call.request, workspace, is_write=call.is_write)
    except Fault as fault:
        if gate and fault.outlook == Outlook.THROTTLED and fault.retry_after:
            close = partial(provider_queue.close_for, call.provider, fault.retry_after)
            lease.retry_while_locked(close)
        finish(lease, call, fault)
        if tool.server and (fault.code == "tool_changed" or fault.outlook == Outlook.BLOCKED):
            # So that a replan is made against what the server offers now, and Settings says so.
            services.check(tool.server)
        if not call.is_settled:
            raise
    else:
        if gate and gate.idle_seconds:
            # The write is made, so its result must not be lost to a locked database here.
            lease.retry_while_locked(partial(provider_queue.note_idle_connection, gate))
        finish(lease, call)
    if gate:
        provider_queue.call_next()
    # The service has answered, so a later wait is counted afresh.
    lease.job.throttled_since = None


def _make_in_pages(
    lease: Lease, tool: Tool, call: Call, workspace: Workspace, needs_person: Stop
) -> None:
    """Fetch the pages that are not on record, and then record `call` with what they come to."""
    assert tool.paging
    assert not call.is_write
    job = lease.job
    call.run, call.job, call.step_run = job.run, job, job.step_run
    earlier = job.calls.filter(slot=call.slot, kind=Call.Kind.PAGE, status=Call.Status.SUCCEEDED)
    on_record = {dumps(page.request): page.response for page in earlier}

    def fetch(arguments: JsonObject) -> JsonObject:
        if dumps(arguments) in on_record:
            return on_record[dumps(arguments)]
        page = Call(slot=call.slot, kind=Call.Kind.PAGE, name=call.name, request=arguments)
        # A person is shown the whole read, and approves it once.
        _make(lease, tool, page, workspace, [lambda change, _: needs_person(change, call)])
        # Each page has its own retries, or a long read would use them up.
        job.retries = 0
        return page.response

    try:
        result = tool.paging.gather(call.request, fetch)
        require_within_limit(result)
    except Fault as fault:
        if fault.outlook != Outlook.FINAL:
            raise
        begin(lease, call)
        finish(lease, call, fault)
    else:
        begin(lease, call)
        call.response = result
        finish(lease, call)


def record_refusal(lease: Lease, move: UseTool, why: Fault, slot: int) -> Call:
    """An agent asked for a call that was not made. The trace shows that it asked."""
    name = move.name.replace("\0", "")[:200]
    call = Call(slot=slot, kind=Call.Kind.TOOL, name=name, request=move.arguments)
    call.status, call.error = Call.Status.FAILED, why.as_json()
    begin(lease, call)
    return call


def require_within_limit(output: JsonObject) -> int:
    size, limit = size_in_bytes(output), settings.PLANROOM_MAX_OUTPUT_BYTES
    # A table was stored if its rows passed the limit, which its heading must not tip over now.
    if size > limit and not (is_table(output) and size <= limit + _ROOM_FOR_A_HEADING):
        message = f"The result is over the limit of {megabytes(limit)}. Ask for less at a time."
        raise Fault("output_too_large", message)
    return size


def run_tool(
    tool: Tool, arguments: JsonObject, workspace: Workspace, *, is_write: bool
) -> JsonObject:
    try:
        result = from_python(tool.run(arguments, workspace))
    except Interrupted:
        raise
    except Fault as fault:
        # A write is made again without a person only if its own service put it off. A team's
        # function has no gate, and its fault may come from something that it called after writing.
        must_wait = fault.outlook in (Outlook.THROTTLED, Outlook.BLOCKED)
        is_put_off = must_wait and tool.gate(arguments) is not None
        if is_write and fault.outlook != Outlook.FINAL and not is_put_off:
            fault.outlook = Outlook.UNKNOWN
        raise
    except Exception as error:
        logger.exception("The tool %s raised", tool.name)
        is_passing = isinstance(error, ConnectionError | TimeoutError)
        outlook = Outlook.PASSING if is_passing else Outlook.FINAL
        message = f"{tool.name} raised {type(error).__name__}: {shorten(str(error), 300)}"
        raise Fault("tool_error", message, Outlook.UNKNOWN if is_write else outlook) from None
    if table_store.names_a_missing_file(result, workspace.output_folder):
        # Such as another installation's table, which must not be taken for one of this run's.
        result = {"value": result}
    if not is_write:
        require_within_limit(result)
        return result
    # A write has happened, however long its reply. Failing the step would invite a repeat.
    room = settings.PLANROOM_MAX_OUTPUT_BYTES
    if size_in_bytes(result) <= room:
        return result
    too_long = "[The call succeeded, but this part of its reply was too large to keep.]"
    share = room // (2 * len(result))
    return {name: v if size_in_bytes(v) < share else too_long for name, v in result.items()}
