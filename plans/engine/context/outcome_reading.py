"""Reading a run's outcome from its calls, decisions and steps. No model or template has a say."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from functools import cached_property
from typing import Any
from uuid import UUID

from django.db.models import Q, QuerySet

from plans.config.services import known_tools
from plans.engine.context import progress, rows_in_doubt
from plans.engine.context.deliveries import State, deliveries_of
from plans.engine.context.outcome import Entry, RunOutcome
from plans.engine.context.run import RunContext
from plans.engine.core.steps import NOT_TAKEN
from plans.language.document import Step
from plans.language.exploring import STOPPED_EARLY
from plans.language.expressions import ExpressionError
from plans.language.toolspec import ToolClass, classes_in
from plans.language.values import JsonObject
from plans.language.wording import shorten
from plans.models import Call, Decision, Plan, Run, StepRun
from plans.models.decision_kinds import CallShown
from plans.models.prepared import prepared
from plans.tools.base import Tool

Status = StepRun.Status
_STATE_BY_CODE = {
    "outcome_unknown": State.IN_DOUBT,
    "finished_early": State.LEFT_UNDONE,
    NOT_TAKEN: State.NOT_NEEDED,
}
_MAIL_PARTS = {"to": "recipients", "cc": "recipients", "bcc": "recipients", "body": "text"}


def outcome_of(run: Run) -> RunOutcome:
    """For a run whose steps are over. One that was never approved has no entries."""
    return RunOutcome(list(_Reader(run, known_tools()).entries()))


class _Reader:
    def __init__(self, run: Run, tools: dict[str, Tool], only_step: str = "") -> None:
        self.run, self.tools, self.only_step = run, tools, only_step
        self._plans: dict[int, Plan] = {run.plan.pk: run.plan} if run.plan else {}

    def entries(self) -> Iterator[Entry]:
        if not (self.run.started_at and self.run.plan):
            return
        if not self.only_step:
            for part in self.run.plan.parsed.not_done:
                why = "The plan could not do this."
                yield self._own(State.LEFT_UNDONE, part.what, detail=why, needs=part.needs or "")
        for call in self.calls:
            yield from self._of_call(call)
        for row in self.rows:
            yield from self._of_row(row)
        if not self.only_step:
            yield from self._of_rows_in_doubt()
        yield from self._of_sub_plans()

    @cached_property
    def rows(self) -> list[StepRun]:
        if self.only_step:
            return _current_rows_of_step(self.run.id, self.only_step)
        return _current_rows(self.run.id)

    @cached_property
    def calls(self) -> list[Call]:
        """Each write that was made or may have been, and each failure that was the last word."""
        if not _has_a_write_or_failure(self.run.id):
            return []
        calls = _writes_and_failures(self.run.id)
        if self.only_step:
            calls = calls.filter(step_run__step_id=self.only_step)
        calls = calls.select_related("step_run").defer("step_run__output", "step_run__approval")
        kept, tried_later = [], set()
        for call in filter(self._is_write, calls.reverse()):
            row, tool = call.step_run, self.tools.get(call.name)
            assert row
            # An agent's calls in one step can go to different people.
            aim = tool.target_of(call.request) if tool else ""
            key = (row.pk, call.name, aim if self._step(row).traits.chooses_calls else "")
            came_to_nothing = deliveries_of(call, None)[0].state in (State.FAILED, State.SKIPPED)
            if not came_to_nothing or (row.current and key not in tried_later):
                kept.append(call)
            tried_later.add(key)
        return kept[::-1]

    def _is_write(self, call: Call) -> bool:
        """An agent's call that was turned down was never begun, and is not marked as a write."""
        tool = self.tools.get(call.name)
        return call.is_write or bool(tool and tool.spec.class_of(call.request) == ToolClass.WRITE)

    def _of_call(self, call: Call) -> Iterator[Entry]:
        row, tool = call.step_run, self.tools.get(call.name)
        assert row
        planned, changes = self._changes_to(call, tool)
        before = tool.addressees(planned) if tool else []
        after = tool.addressees(call.request) if tool else []
        dropped = [each for each in before if each not in after]
        added = [each for each in after if each not in before]
        base = self._entry(row, State.SENT, is_write=True, is_mail=bool(after))
        for each in deliveries_of(call, tool):
            entry = replace(base, state=each.state, recipient=each.recipient, detail=each.detail)
            if each.state == State.SENT and changes:
                instead_of = "; ".join(dropped) if each.recipient in added else ""
                detail = f"{changes} {each.detail}".strip()
                entry = replace(entry, state=State.EDITED, detail=detail, instead_of=instead_of)
            if call.went_through and self._is_stray(row):
                why = f"Its step did not stand, but its call of {call.name} had gone through."
                entry = replace(entry, is_stray=True, detail=f"{entry.detail} {why}".strip())
            yield entry
        if not added:
            for address in dropped:
                why = "A person took this address off."
                yield replace(base, state=State.SKIPPED, recipient=address, detail=why)

    def _is_stray(self, row: StepRun) -> bool:
        if row.current:
            return row.status == Status.FAILED
        return (row.step_id, row.work_digest) not in self._kept_items

    @cached_property
    def _kept_items(self) -> set[tuple[str, str]]:
        """A replan gives a finished item a new row, and its call stays with the old one."""
        return {(row.step_id, row.work_digest) for row in self.rows if row.is_item and row.reused}

    def _changes_to(self, call: Call, tool: Tool | None) -> tuple[JsonObject, str]:
        """The arguments that the plan gave, and in words what people changed of them."""
        assert call.step_run
        planned, editors = call.request, set()
        for edit in self._edits.get(call.step_id, ()):
            shown = edit.content_as(CallShown)
            is_same_work = edit.job_id == call.job_id or shown.index == call.step_run.item_index
            if is_same_work and edit.answer["arguments"] == planned and edit.answered_by:
                planned = shown.arguments
                editors.add(edit.answered_by.username)
        names = [n for n in planned | call.request if planned.get(n) != call.request.get(n)]
        if tool and tool.spec.sends_email:
            names = list(dict.fromkeys(_MAIL_PARTS.get(name, name) for name in names))
        said = []
        if names:
            said.append(f"{' and '.join(sorted(editors))} changed its {', '.join(names)}.")
        for name in sorted(tool.spec.files_named(call.request)) if tool else ():
            if name in self._replaced and self._replaced[name] <= call.started_at:
                said.append(f"A person attached another {name}, which went in its place.")
        return planned, " ".join(said)

    @cached_property
    def _edits(self) -> dict[str, list[Decision]]:
        """By step, the latest first."""
        answered = self.run.decisions.filter(
            kind=Decision.Kind.CALL, action__in=("approve", "edit"), slot__isnull=False
        )
        found: dict[str, list[Decision]] = {}
        for decision in answered.select_related("answered_by").reverse():
            if "arguments" in decision.answer:
                found.setdefault(decision.content_as(CallShown).step, []).append(decision)
        return found

    @cached_property
    def _replaced(self) -> dict[str, datetime]:
        """Since when a person's file has stood in place of each one that a step made."""
        attached = list(self.run.attachments.used().filter(is_replacement=True))
        if not attached:
            return {}
        made = dict(progress.files_made(self.run))
        events = self.run.events.filter(kind="run.file_attached").reverse()
        since = {event.data["file"]: event.created_at for event in events}
        # A fork has its files from the start, and no such event.
        return {
            each.name: since.get(str(each.upload_id), self.run.created_at)
            for each in reversed(attached)
            if each.name in made
        }

    def _of_row(self, row: StepRun) -> Iterator[Entry]:
        step = self._step(row)
        if row.reused and row.reused["run"] != str(self.run.id):
            yield from self._of_earlier_run(row)
        elif step.traits.adds_columns:
            yield from self._of_enriched_rows(row)
        elif not row.is_item and row.step_id in self._loops_that_speak_for_themselves:
            return
        elif row.status == Status.SUCCEEDED:
            yield from self._notes_on(row)
        elif row.reused and row.error["code"] == "outcome_unknown":
            # Its call is on the row that this one took over.
            return
        elif not (step.traits.calls_one_tool and row.pk in self._explained_by_a_call):
            yield from self._unfinished(row)

    def _of_enriched_rows(self, row: StepRun) -> Iterator[Entry]:
        """The step speaks for its parts."""
        if row.is_item:
            return
        if row.status != Status.SUCCEEDED:
            yield from self._unfinished(row)
        elif row.output["failed"]:
            yield self._entry(row, State.FAILED, detail=row.output["note"])

    @cached_property
    def _loops_that_speak_for_themselves(self) -> set[str]:
        """Where an item went wrong, the loop's own status adds nothing."""
        return {row.step_id for row in self.rows if row.is_item and row.status != Status.SUCCEEDED}

    @cached_property
    def _explained_by_a_call(self) -> set[int | None]:
        return {call.step_run_id for call in self.calls if not call.went_through}

    @cached_property
    def _rows_that_wrote(self) -> set[int | None]:
        return {call.step_run_id for call in self.calls}

    def _notes_on(self, row: StepRun) -> Iterator[Entry]:
        step = self._step(row)
        if step.for_each and not row.is_item:
            if not row.output["items"] and self._can_write(step):
                yield self._entry(row, State.NOT_NEEDED, detail="Its list was empty.")
            return
        tool = self.tools.get(step.tool)
        # A refusal has an entry of its own.
        if tool and not tool.refusals(row.output) and (note := progress.caveat_of(row, tool)):
            yield self._entry(row, State.NOTE, recipient=_item_of(row), detail=note)
        if step.traits.chooses_calls and not step.outputs and row.output.get(STOPPED_EARLY):
            why = "It was stopped before it had finished."
            yield self._entry(row, State.LEFT_UNDONE, recipient=_item_of(row), detail=why)
        is_idle = not (row.reused or row.pk in self._rows_that_wrote)
        is_planned = self.run.strategy == Run.Strategy.PLAN
        if is_planned and step.traits.chooses_calls and is_idle and self._can_write(step):
            why = "The agent sent and changed nothing."
            yield self._entry(row, State.NOT_NEEDED, recipient=_item_of(row), detail=why)

    def _of_rows_in_doubt(self) -> Iterator[Entry]:
        done = {row.step_id: row for row in self.rows if row.status == Status.SUCCEEDED}
        for step_id, caveat in rows_in_doubt.caveats(self.run, list(done)):
            yield self._entry(done[step_id], State.NOTE, detail=caveat)

    def _unfinished(self, row: StepRun) -> Iterator[Entry]:
        step, detail = self._step(row), row.error["message"] if row.error else ""
        if row.status == Status.FAILED:
            state = State.FAILED
        elif row.status == Status.SKIPPED:
            state = _STATE_BY_CODE.get(row.error["code"], State.SKIPPED)
        else:
            state, detail = State.LEFT_UNDONE, "The run ended first."
        is_write = self._can_write(step)
        if state == State.NOT_NEEDED and not is_write:
            return
        # The call's own entries say whom it reached. This one is about what followed.
        has_written = row.pk in self._rows_that_wrote or row.step_id in self._loops_that_wrote(row)
        addressees = self._addressees_of(row) if is_write and not has_written else []
        base = self._entry(row, state, detail=detail, is_write=is_write, is_mail=bool(addressees))
        for recipient in addressees or [_item_of(row)]:
            yield replace(base, recipient=recipient)

    def _loops_that_wrote(self, row: StepRun) -> set[str]:
        is_loop = self._step(row).for_each and not row.is_item
        return {call.step_id for call in self.calls} if is_loop else set()

    def _addressees_of(self, row: StepRun) -> list[str]:
        """Whom a write that was never made was meant for, as far as that can be worked out."""
        step = self._step(row)
        tool = self.tools.get(step.tool)
        if not (tool and tool.spec.sends_email):
            return []
        names = {**self._names, "item": row.item} if row.is_item else self._names
        arguments: JsonObject = {}
        for name in step.arguments.keys() - tool.spec.prose_arguments:
            with suppress(ExpressionError):
                arguments |= tool.spec.resolve({name: step.arguments[name]}, names)
        return tool.addressees(arguments)

    @cached_property
    def _names(self) -> JsonObject:
        plan = self.run.plan
        assert plan
        return RunContext(self.run).names(plan, progress.results(self.run, plan.graph))

    def _of_earlier_run(self, row: StepRun) -> Iterator[Entry]:
        """A fork's answer rests on what the steps that it took over did."""
        if source := Run.objects.filter(pk=row.reused["run"]).first():
            found = list(_Reader(source, self.tools, row.step_id).entries())
        else:
            found = list(self._of_deleted_run(row))
        for each in found:
            detail = f"{each.detail} That was in the earlier run.".strip()
            yield replace(each, run_id=str(self.run.id), step=row.step_id, detail=detail)

    def _of_deleted_run(self, row: StepRun) -> Iterator[Entry]:
        """Only the step's output is left, which does not tell whether anybody edited a write."""
        step = self._step(row)
        if row.status != Status.SUCCEEDED:
            yield from self._unfinished(row)
            return
        if step.traits.adds_columns:
            yield from self._of_enriched_rows(row)
        is_write, outputs = self._can_write(step), [row.output]
        if step.for_each:
            outputs = [each["output"] for each in row.output["items"]]
            for key, usual in (("failed", State.FAILED), ("skipped", State.SKIPPED)):
                for each in row.output[key]:
                    state = _STATE_BY_CODE.get(each["error"]["code"], usual)
                    item, why = progress.name_of(each["item"]), each["error"]["message"]
                    yield self._entry(row, state, recipient=item, detail=why, is_write=is_write)
        if tool := self.tools.get(step.tool):
            for output in outputs:
                if note := tool.caveat(output):
                    state = State.REFUSED if tool.refusals(output) else State.NOTE
                    yield self._entry(row, state, detail=note, is_write=is_write)
        if is_write:
            why = "The record of what it wrote has been deleted."
            yield self._entry(row, State.NOTE, detail=why, is_write=True, is_stray=True)

    def _of_sub_plans(self) -> Iterator[Entry]:
        if not self.run.has_children:
            return
        for child in self.run.children.select_related("parent_step").order_by("created_at"):
            row = child.parent_step
            assert row
            if self.only_step and row.step_id != self.only_step:
                continue
            stands = row.current or (row.step_id, row.work_digest) in self._kept_items
            for each in _Reader(child, self.tools).entries():
                # Of a sub-plan that another has replaced, only what it may have done still counts.
                if stands or each.state in (State.SENT, State.EDITED, State.IN_DOUBT):
                    yield replace(each, title=f"{self._step(row).label} › {each.title}")

    def _can_write(self, step: Step) -> bool:
        specs = {name: self.tools[name].spec for name in step.tool_names if name in self.tools}
        return ToolClass.WRITE in classes_in(step, specs)

    def _step(self, row: StepRun) -> Step:
        """Each revision is read once, for all of its rows."""
        if row.plan_id not in self._plans:
            self._plans[row.plan_id] = row.plan
        return self._plans[row.plan_id].step(row.step_id)

    def _entry(self, row: StepRun, state: State, **fields: Any) -> Entry:
        return self._own(state, self._step(row).label, step=row.step_id, **fields)

    def _own(self, state: State, title: str, **fields: Any) -> Entry:
        return Entry(state, shorten(title, 300), run_id=str(self.run.id), **fields)


@prepared
def _current_rows(run_id: UUID) -> QuerySet[StepRun]:
    return StepRun.objects.filter(run=run_id, current=True).defer("approval")


@prepared
def _current_rows_of_step(run_id: UUID, step_id: str) -> QuerySet[StepRun]:
    return StepRun.objects.filter(run=run_id, current=True, step_id=step_id).defer("approval")


@prepared
def _has_a_write_or_failure(run_id: UUID) -> QuerySet[Call, tuple[int]]:
    return _writes_and_failures(run_id).order_by().values_list("pk")[:1]


def _writes_and_failures(run_id: UUID) -> QuerySet[Call]:
    calls = Call.objects.filter(run=run_id, kind=Call.Kind.TOOL)
    return calls.filter(Q(is_write=True) | Q(status=Call.Status.FAILED))


def _item_of(row: StepRun) -> str:
    return progress.name_of(row.item) if row.is_item else ""
