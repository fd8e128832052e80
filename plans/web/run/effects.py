"""How a revision's preview differs from that of the revision before it, in words."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal

from plans.config.services import known_tools
from plans.engine.context.preview_reading import Reading
from plans.engine.context.preview_rules import WOULD_WRITE
from plans.language import tables
from plans.language.document import Step
from plans.language.values import Json, JsonObject, dumps, is_extreme, is_number
from plans.language.wording import count
from plans.models import Plan, Preview, StepRun
from plans.tools.base import Tool
from plans.web.common.results import with_list_as_table

_MOST_FIGURES, _MOST_NAMES = 3, 5
# Columns of numbers whose sum means nothing.
_NO_QUANTITY = re.compile(r"(?:^|[_ ])(?:id|no|number|year|month|day|rank|zip|code)$", re.I)


@dataclass(frozen=True)
class Effects:
    since: Plan
    # Each step whose result or writes differ, and how.
    lines: list[tuple[Step, str]]

    @classmethod
    def of(cls, reading: Reading) -> "Effects | None":
        preview, run = reading.preview, reading.preview.run
        earlier = _earlier_preview(preview) if reading.status == "ready" else None
        # Nothing may be shown of a file that has been taken off the run.
        if earlier is None or run.attachments.filter(removed_at__gt=earlier.created_at).exists():
            return None
        before = earlier.shown_rows()
        # What these have still to write is no change of plan.
        written = run.calls.possible_writes().values_list("step_run__step_id", flat=True)
        left_out = {*preview.kept, *written}
        steps = {step.id: step for step in (*earlier.plan.parsed.steps, *preview.plan.parsed.steps)}
        lines = []
        for step in (each for each in steps.values() if each.id not in left_out):
            old, new = before.get(step.id), reading.rows.get(step.id)
            if found := list(_differences(step, old, new)):
                lines.append((step, "; ".join(found)))
        return cls(earlier.plan, lines) if lines else None


def _earlier_preview(preview: Preview) -> Preview | None:
    """The last that was whole of a revision that a person saw. For a replan, of the approved."""
    run = preview.run
    last = run.plan.revision if run.started_at and run.plan else preview.plan.revision - 1
    seen = run.previews.filter(plan__revision__lte=last, plan__in=run.decisions.values("plan"))
    whole = seen.exclude(finished_at=None).exclude(plan=preview.plan_id)
    return whole.order_by("created_at").last()


def _differences(step: Step, old: StepRun | None, new: StepRun | None) -> Iterator[str]:
    if old == new or any(row and row.is_sample for row in (old, new)):
        return
    before, after = _calls_of(old), _calls_of(new)
    tool = known_tools().get(step.tool)
    if tool and before is not None and after is not None:
        yield from _of_writes(tool, before, after)
    elif old and new and old.is_known and new.is_known and old.status != new.status:
        yield "it no longer runs" if new.status == StepRun.Status.SKIPPED else "it now runs"
    elif old and new and old.digest and new.digest and old.digest != new.digest:
        yield from _of_results(_as_table(old.output), _as_table(new.output))


def _calls_of(row: StepRun | None) -> list[JsonObject] | None:
    """The writes that a step was known to make. One that is absent or skipped makes none."""
    if row is None or row.status == StepRun.Status.SKIPPED:
        return []
    if row.error and row.error["code"] == WOULD_WRITE:
        return [each["arguments"] for each in row.output["writes"]]
    return None


def _of_writes(tool: Tool, before: list[JsonObject], after: list[JsonObject]) -> Iterator[str]:
    old, new = (
        dict.fromkeys(name for call in calls for name in tool.addressees(call))
        for calls in (before, after)
    )
    added, dropped = [n for n in new if n not in old], [n for n in old if n not in new]
    if added:
        yield f"{count(len(added), 'more recipient')} ({_some_of(added)})"
    if dropped:
        yield f"{count(len(dropped), 'recipient')} fewer ({_some_of(dropped)})"
    noun = "email" if tool.spec.sends_email else "call"
    if len(after) != len(before) and not (added or dropped):
        yield f"{count(len(after), noun)} in place of {len(before):,}"
    staying_before, staying = (
        Counter(dumps(c) for c in calls if {*added, *dropped}.isdisjoint(tool.addressees(c)))
        for calls in (before, after)
    )
    if changed := min((staying - staying_before).total(), (staying_before - staying).total()):
        yield f"{count(changed, noun)} changed"


def _some_of(names: list[str]) -> str:
    return ", ".join(names[:_MOST_NAMES]) + (", …" if len(names) > _MOST_NAMES else "")


def _as_table(output: JsonObject) -> JsonObject:
    """A list of objects is compared as its card shows it. A table needs a type for each column."""
    shown = with_list_as_table(output)
    return output if shown is output else {**shown, "types": ["JSON"] * len(shown["columns"])}


def _of_results(before: JsonObject, after: JsonObject) -> Iterator[str]:
    said = []
    if tables.is_table(before) and tables.is_table(after):
        old_rows, new_rows = tables.row_count(before), tables.row_count(after)
        if old_rows != new_rows:
            said.append(f"{count(new_rows, 'row')} in place of {old_rows:,}")
    are_single = all(len(each.get("rows") or ()) == 1 for each in (before, after))
    old, new = _figures(before, are_single), _figures(after, are_single)
    moved = [name for name in new if name in old and old[name] != new[name]]
    for name in moved[:_MOST_FIGURES]:
        said.append(f"{name} goes from {_grouped(old[name])} to {_grouped(new[name])}")
    yield from said or ["its result differs"]


def _figures(output: JsonObject, is_single_row: bool) -> JsonObject:
    """A result's own numbers, or the total of each of its table's columns of quantities."""
    if tables.is_stored(output):
        return {}
    if not tables.is_table(output) or is_single_row:
        values = output["rows"][0] if tables.is_table(output) else output
        return {f"the {name}": value for name, value in values.items() if _is_plain(value)}
    totals = {}
    for name in output["columns"]:
        cells = [row[name] for row in output["rows"] if row.get(name) is not None]
        if all(map(_is_plain, cells)) and not _NO_QUANTITY.search(name):
            totals[f"the total of {name}"] = sum(cells)
    return totals


def _is_plain(value: Json) -> bool:
    return is_number(value) and not (isinstance(value, Decimal) and is_extreme(value))


def _grouped(number: int | Decimal) -> str:
    return f"{Decimal(number):,f}"
