"""Writes that a preview showed: working them out, and holding the real ones to what was ticked."""

from collections import defaultdict, deque
from collections.abc import Collection

from plans.engine.context.attempt import Attempt
from plans.engine.context.preview_reading import PreviewedWrite, Reading
from plans.engine.context.preview_rules import WOULD_WRITE
from plans.engine.core import steps
from plans.engine.core.transitions import Transition
from plans.engine.runs.scheduling import advancing_under
from plans.engine.writes import bulk, repeats
from plans.errors import Fault
from plans.language.wording import count
from plans.models import Decision, StepRun
from plans.models.decision_kinds import BulkItem
from plans.tools.base import Tool
from plans.tools.services import digest_of

Status = StepRun.Status


def propose(attempt: Attempt, rows: list[StepRun]) -> None:
    """Record in a preview the calls that `rows` would make: the step's own, or its items'."""
    items = bulk.items_for(attempt, attempt.listed_tool(attempt.step.tool), rows)
    bulk.require_showable(items)
    with advancing_under(attempt.lease) as change:
        attempt.row.output = {"writes": [item.model_dump() for item in items]}
        attempt.row.save(update_fields=["output"])
        why = Fault(WOULD_WRITE, f"It would make {count(len(items), 'call')}.")
        steps.move(change, attempt.row, Status.CANCELLED, why)
        change.release(attempt.job)


def approve(
    change: Transition,
    decision: Decision,
    reading: Reading,
    skipped: Collection[str],
    tools: dict[str, Tool],
) -> None:
    """Tell each step whose writes are known what was shown of them. The plan is adopted by now."""
    assert change.actor
    for step_id, shown in reading.steps_with_known_writes().items():
        own = [each for each in reading.writes if each.step == step_id]
        given = {
            "decision": str(decision.id),
            "by": str(change.actor),
            "row": shown.pk,
            "skipped": [each.call.index for each in own if each.key in skipped],
        }
        change.run.step_runs.steps().filter(step_id=step_id).update(shown_writes=given)
    _record_choices(change, reading.writes, skipped, tools)


def _record_choices(
    change: Transition,
    writes: list[PreviewedWrite],
    skipped: Collection[str],
    tools: dict[str, Tool],
) -> None:
    choices = [
        (each.call, _choice_keys(tools[each.tool], each.call), each.key not in skipped)
        for each in writes
    ]
    bulk.record_choices(repeats.History(change.run), choices)


def _choice_keys(tool: Tool, call: BulkItem) -> set[str]:
    return repeats.choice_keys(tool, call.arguments, call.item_digest)


def apply(attempt: Attempt, rows: list[StepRun]) -> list[StepRun]:
    """Approve or skip each of `rows` whose call was shown, and give the rest, which must ask."""
    step_run, given = attempt.row, attempt.row.shown_writes
    shown = _shown(given["row"])
    # A replan may have made it another kind of step.
    if not (attempt.step.traits.calls_one_tool and (shown or step_run.approval)):
        return rows
    tool = attempt.listed_tool(attempt.step.tool)
    matches = {
        item.index: alike.popleft()
        for item in bulk.items_for(attempt, tool, rows)
        if (alike := shown[_identity(item)])
    }
    with advancing_under(attempt.lease) as change:
        for row in rows:
            match, row.approval = matches.get(row.item_index or 0), None
            if match and match.index in given["skipped"]:
                why = Fault("rejected", f"{given['by']} left it out.")
                steps.abandon(change, row, Status.SKIPPED, why)
            elif match:
                row.approval = {"decision": given["decision"], **match.model_dump()}
        StepRun.objects.bulk_update(rows, ["approval"], batch_size=100)
        if attempt.step.for_each:
            # Each was shown once, so an item that is tried again after a failure asks.
            step_run.shown_writes = given | {"row": None}
            step_run.save(update_fields=["shown_writes"])
    return [row for row in rows if (row.item_index or 0) not in matches]


def _shown(row_id: int | None) -> dict[str, deque[BulkItem]]:
    output = StepRun.objects.filter(pk=row_id or 0).values_list("output", flat=True).first() or {}
    found: dict[str, deque[BulkItem]] = defaultdict(deque)
    for item in map(BulkItem.model_validate, output.get("writes", ())):
        found[_identity(item)].append(item)
    return found


def _identity(item: BulkItem) -> str:
    """The fingerprint names the tool, but passes over small differences in the arguments."""
    return digest_of([item.fingerprint, item.arguments, item.files])
