"""Asking about all the calls of a `for_each` tool step in one decision."""

from collections.abc import Iterable
from contextlib import suppress

from django.conf import settings

from plans.engine.context import private_data
from plans.engine.context.attempt import Attempt
from plans.engine.core import steps
from plans.engine.core.decisions import open_decision
from plans.engine.core.transitions import Transition
from plans.engine.writes import approval, repeats, standing, unchecked
from plans.errors import Fault
from plans.language.expressions import ExpressionError
from plans.language.toolspec import ToolClass
from plans.language.values import size_in_bytes
from plans.language.wording import megabytes
from plans.models import StepRun
from plans.models.decision_kinds import BulkCallShown, BulkItem
from plans.tools.base import Tool

Status = StepRun.Status


def proposal(attempt: Attempt, rows: list[StepRun]) -> BulkCallShown | None:
    """What to show a person, or None if the items need no decision."""
    step, plan, tool = attempt.step, attempt.row.plan, attempt.listed_tool(attempt.step.tool)
    asks = approval.asks_first(step, tool, plan, attempt.context)
    is_write = tool.spec.class_in(step) == ToolClass.WRITE
    can_leak = private_data.can_leak(attempt.context, plan, step)
    if not (rows and (asks or is_write or can_leak)):
        return None
    items = items_for(attempt, tool, rows)
    # No waiver covers these.
    asks = asks or attempt.row.shown_writes is not None or any(each.unchecked for each in items)
    asks = asks or any(each.repeat or each.left_out_before or each.empty for each in items)
    # Only under the run's lock can `ask` tell whether the bounds have room.
    asks = asks or _needs_cover(attempt)
    if not (items and asks):
        return None
    require_showable(items)
    repeat = any(each.repeat for each in items)
    return BulkCallShown(
        step=step.id, title=step.title, tool=tool.name, items=items, repeat=repeat, private=can_leak
    )


def require_showable(items: list[BulkItem]) -> None:
    limit = 4 * settings.PLANROOM_MAX_OUTPUT_BYTES
    if size_in_bytes([each.model_dump() for each in items]) > limit:
        message = f"Its calls together are over the limit of {megabytes(limit)} for one decision."
        raise Fault("output_too_large", message)


def items_for(attempt: Attempt, tool: Tool, rows: list[StepRun]) -> list[BulkItem]:
    """The call of each row: a loop's item, or a step that is no loop."""
    step, history = attempt.step, repeats.History(attempt.job.run)
    workspace, fingerprints, items = attempt.workspace_for(tool), set(), []
    for row in rows:
        names = {**attempt.names, "item": row.item} if row.is_item else attempt.names
        # An item that cannot be worked out makes no call, and fails by itself.
        with suppress(ExpressionError):
            arguments = tool.spec.resolve(step.arguments, names, attempt.prose_steps)
            if tool.object_to(arguments, workspace):
                continue
            earlier, last_written, is_duplicate, write = [], None, False, None
            if tool.spec.class_of(arguments) == ToolClass.WRITE:
                row.plan = attempt.row.plan
                write = history.digest_of(row, tool, arguments, workspace)
                earlier = [history.describe(e, write) for e in history.repeated_by(write, row)]
                last_written = history.last_written_to(write)
                is_duplicate = write.fingerprint in fingerprints
                fingerprints.add(write.fingerprint)
            item = BulkItem(
                index=row.item_index or 0,
                item=row.item if row.is_item else None,
                item_digest=row.item_digest,
                fingerprint=write.fingerprint if write else "",
                files=write.files if write else "",
                key=", ".join(tool.recipients(arguments)) or row.item_digest,
                arguments=arguments,
                repeat=bool(earlier),
                earlier=earlier,
                duplicate=is_duplicate,
                empty=tool.spec.empty_values(step.arguments, names),
                left_out_before=history.was_left_out(tool, arguments, row),
                last_written_at=last_written,
            )
            items.append(item)
    findings = unchecked.in_mails(attempt, tool.spec, [each.arguments for each in items])
    for item, found in zip(items, findings, strict=True):
        item.unchecked = found
    return items


def record_choices(
    history: repeats.History, choices: Iterable[tuple[BulkItem, set[str], bool]]
) -> None:
    """Each choice is an item, what a person knows it by, and whether it was ticked."""
    left_out, ticked = set(), set()
    for item, keys, is_ticked in choices:
        if is_ticked:
            ticked |= keys
        # Whoever is spared a second copy has not been left out.
        elif not (item.repeat or item.duplicate):
            left_out |= keys
    history.record_choices(left_out, ticked)


def ask(attempt: Attempt, shown: BulkCallShown, change: Transition) -> Status:
    """Open the decision, unless a standing approval covers every write."""
    reason = ""
    if _needs_cover(attempt):
        tool = attempt.context.tools[shown.tool]
        wanted = [each for each in shown.items if not each.left_out_before]
        reason = standing.why_not_loop(change, attempt.row, tool, wanted)
        if not reason:
            _skip_those_left_out(change, attempt.row, shown)
            return Status.RUNNING
    decision = open_decision(change, shown, attempt.row.plan, attempt.job)
    if reason:
        standing.record_reason(change, decision, reason)
    return Status.WAITING


def _needs_cover(attempt: Attempt) -> bool:
    spec = attempt.context.tools[attempt.step.tool].spec
    is_write = spec.class_in(attempt.step) == ToolClass.WRITE
    return is_write and bool(standing.approval_id(attempt.job.run))


def _skip_those_left_out(change: Transition, loop: StepRun, shown: BulkCallShown) -> None:
    """They stay out until a person ticks them, and need not hold up the rest each time."""
    why = Fault("rejected", "A person left it out of an earlier run.")
    indexes = [each.index for each in shown.items if each.left_out_before]
    for row in loop.item_rows().filter(item_index__in=indexes):
        steps.abandon(change, row, Status.SKIPPED, why)
