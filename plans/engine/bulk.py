"""One decision for all the calls of a `for_each` tool step."""

from collections import defaultdict
from collections.abc import Collection
from contextlib import suppress

from django.conf import settings
from django.db.models import Q

from plans.engine import gates, holds, steps
from plans.engine.attempts import Attempt
from plans.engine.decisions import answering, open_decision
from plans.engine.scheduling import advance
from plans.engine.transitions import Actor, Transition
from plans.errors import Fault, Invalid
from plans.language.expressions import ExpressionError
from plans.language.toolspec import ToolClass
from plans.language.values import JsonObject, size_in_bytes
from plans.language.wording import megabytes
from plans.models import Call, Decision, Job, Run, StepRun
from plans.tools.base import Tool

Status = StepRun.Status
# How far back a playbook's writes are searched for each recipient's last.
_MOST_WRITES_SEARCHED = 20_000


def proposal(attempt: Attempt, rows: list[StepRun]) -> JsonObject | None:
    """What to show a person, or None if the items need no decision."""
    step, run, tool = attempt.step, attempt.job.run, attempt.listed_tool(attempt.step.tool)
    is_write = tool.spec.class_in(step) == ToolClass.WRITE
    asks = gates.asks_first(step, tool.spec, attempt.row.plan)
    if not (rows and (asks or is_write)):
        return None
    history, items = _History(run, attempt.row, tool), []
    for row in rows:
        # An item that cannot be worked out makes no call, and fails by itself.
        with suppress(ExpressionError):
            arguments = tool.spec.resolve(step.arguments, {**attempt.names, "item": row.item})
            if not tool.spec.schema_objections(arguments):
                found = history.of(row, arguments) if is_write else {"earlier": []}
                # What a person knows the item by, whatever else changes about it.
                key = ", ".join(tool.recipients(arguments)) or row.item_digest
                shown = {"index": row.item_index, "key": key, "arguments": arguments, **found}
                shown["left_out_before"] = key in history.left_out
                items.append({**shown, "repeat": bool(found["earlier"])})
    repeat = any(each["repeat"] for each in items)
    if size_in_bytes(items) > (limit := 4 * settings.PLANROOM_MAX_OUTPUT_BYTES):
        message = f"Its calls together are over the limit of {megabytes(limit)} for one decision."
        raise Fault("output_too_large", message)
    shown = {"step": step.id, "title": step.title, "tool": tool.name}
    return {**shown, "items": items, "repeat": repeat} if items and (asks or repeat) else None


def ask(attempt: Attempt, shown: JsonObject, change: Transition) -> Status:
    open_decision(change, Decision.Kind.CALL, attempt.row.plan, attempt.job, **shown)
    return Status.WAITING


def approve(decision: Decision, actor: Actor, skip_items: Collection[int]) -> None:
    shown = {each["index"]: each for each in decision.shown["items"]}
    for index in skip_items:
        if index not in shown:
            raise Invalid(f"`skip_items` takes the `index` of items shown, and {index} is not one.")
    answer = {"skip_items": sorted(set(skip_items))} if skip_items else {}
    with answering(decision, actor, "approve", **answer) as change:
        job, rows = _subjects(decision)
        for row in rows:
            item = shown[row.item_index]
            if row.item_index in skip_items:
                steps.abandon(
                    change, row, Status.SKIPPED, Fault("rejected", f"{actor.user} left it out.")
                )
            else:
                row.approval = {"decision": str(decision.id), **item}
        StepRun.objects.bulk_update(rows, ["approval"], batch_size=100)
        holds.park(change, job)
        advance(change)


def reject(decision: Decision, actor: Actor, comment: str, why: Fault) -> None:
    with answering(decision, actor, "reject", comment=comment) as change:
        job, rows = _subjects(decision)
        for row in rows:
            steps.abandon(change, row, Status.SKIPPED, why)
        assert job.step_run
        # Items that were done or approved before still have their results gathered.
        if job.step_run.item_rows().exclude(status__in=(Status.SKIPPED, Status.FAILED)).exists():
            holds.park(change, job)
        else:
            steps.abandon(change, job.step_run, Status.SKIPPED, why)
        advance(change)


def _subjects(decision: Decision) -> tuple[Job, list[StepRun]]:
    job = Job.objects.select_related("step_run").get(decisions=decision)
    assert job.step_run
    indexes = [each["index"] for each in decision.shown["items"]]
    return job, list(job.step_run.item_rows().filter(item_index__in=indexes))


class _History:
    """The writes that bear on a step's items."""

    def __init__(self, run: Run, row: StepRun, tool: Tool) -> None:
        self.run, self.tool = run, tool
        writes = Call.objects.possible_writes().filter(name=tool.name).defer("response")
        # An earlier form of the step may have written to the same people in other words.
        replaced = writes.filter(run__in=run.lineage(), step_run__step_id=row.step_id)
        self.replaced: dict[str, list[Call]] = defaultdict(list)
        for call in replaced.exclude(job__step_run__in=row.item_rows()):
            for recipient in tool.recipients(call.request):
                self.replaced[recipient].append(call)
        asked = run.decisions.filter(job__step_run__step_id=row.step_id, action="approve")
        self.left_out = {
            item["key"]
            for decision in asked
            for item in decision.shown.get("items", ())
            if item["index"] in decision.answer.get("skip_items", ()) and not item["repeat"]
        }
        self.last_written: dict[str, str] = {}
        if version := run.playbook_version:
            sources = version.playbook.versions.values("source")
            of_playbook = Q(run__playbook_version__playbook=version.playbook_id)
            others = writes.filter(of_playbook | Q(run__in=sources))
            for call in others.exclude(run=run).order_by("-id")[:_MOST_WRITES_SEARCHED]:
                for recipient in tool.recipients(call.request):
                    self.last_written.setdefault(recipient, call.started_at.isoformat())

    def of(self, row: StepRun, arguments: JsonObject) -> JsonObject:
        recipients = self.tool.recipients(arguments)
        call = Call(name=self.tool.name, fingerprint=gates.fingerprint(self.tool, arguments))
        earlier = gates.earlier_writes(self.run, row, call)
        earlier += [each for recipient in recipients for each in self.replaced[recipient]]
        times = [self.last_written[each] for each in recipients if each in self.last_written]
        return {
            "earlier": [
                gates.earlier_summary(each, self.run, call.fingerprint)
                for each in dict.fromkeys(earlier)
            ],
            "last_written_at": max(times, default=None),
        }
