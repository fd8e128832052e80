"""Steps, arranged for the templates."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from django.db.models import Case, QuerySet, When
from django.urls import reverse

from plans.engine.context import enriched_rows, preview_rules, private_data, progress
from plans.engine.context.call_edits import CallEdit
from plans.engine.context.estimates import Cost
from plans.engine.context.run import RunContext
from plans.engine.context.trial_errors import describe_error
from plans.engine.core import steps
from plans.engine.writes.approval import asks_first
from plans.language.document import Step
from plans.language.filling import filled
from plans.language.problems import Problem
from plans.language.templates import is_literal
from plans.language.toolspec import ToolClass
from plans.language.values import Json, JsonObject, map_leaves, to_text
from plans.models import Call, Decision, Job, Plan, Run, StepRun, User
from plans.models.prepared import prepared
from plans.tools.base import Tool
from plans.web.common.comparison import StepComparison
from plans.web.common.pictures import Picture, pictures_among
from plans.web.common.results import (
    Argument,
    Result,
    arguments_of,
    is_formatted_mail,
    result_of,
    table_of,
)
from plans.web.run.query_layout import QueryLayout
from plans.web.run.query_words import describe_step

_ITEMS_SHOWN = 20
# The characters that fit the two lines of a box, however wide they are.
_TITLE_IN_GRAPH = 21


@dataclass(frozen=True)
class StepCard:
    context: RunContext
    plan: Plan
    position: int
    step: Step
    tools: Mapping[str, Tool]
    problems: list[Problem]
    needs: list[str]
    row: StepRun | None
    # The file behind each of the run's tables.
    table_files: Mapping[str, str]
    editable: bool
    # How a proposal differs here from the approved plan.
    change: StepComparison | None
    cost: Cost | None
    preview: StepRun | None
    preview_is_stale: bool
    # How many of its writes stand under Changes. None unless an approval would cover them all.
    writes_listed: int | None
    edit: CallEdit | None

    @property
    def number(self) -> int:
        return self.position + 1

    @property
    def tool(self) -> Tool | None:
        return self.tools.get(self.step.tool) if self.step.traits.calls_one_tool else None

    @property
    def callable_tools(self) -> list[Tool]:
        return [self.tools[name] for name in self.step.tool_names if name in self.tools]

    @property
    def is_email(self) -> bool:
        return self.step.tool in self.tools and self.tools[self.step.tool].spec.sends_email

    @property
    def sql_argument(self) -> str:
        return self.tools[self.step.tool].spec.sql_argument if self.step.tool in self.tools else ""

    @property
    def is_write(self) -> bool:
        return any(tool.spec.class_in(self.step) == ToolClass.WRITE for tool in self.callable_tools)

    @cached_property
    def can_leak(self) -> bool:
        """Private data can reach the arguments of its fetches or searches."""
        is_readable = self.step.traits.calls_one_tool and is_literal(self.step.arguments)
        return not is_readable and private_data.can_leak(self.context, self.plan, self.step)

    @cached_property
    def asks_first(self) -> bool:
        return self.step.traits.delegates or any(
            asks_first(self.step, tool, self.plan, self.context) for tool in self.callable_tools
        )

    @property
    def offers_waiver(self) -> bool:
        if self.writes_listed is not None or self.step.traits.delegates:
            return False
        return self.editable and (self.is_write or self.can_leak)

    def reach(self, tool_class: ToolClass) -> list[str]:
        """What the step can get at with calls of that class: connections, or else whole tools."""
        found: list[str] = []
        for tool in self.callable_tools:
            # An agent can also make a tool's milder calls, and those reach the network.
            milder = tool.spec.classify and not self.tool and tool_class == ToolClass.NETWORK
            own_class = tool.spec.class_in(self.step)
            # A write to a connection goes over the network, as a read does.
            writes_out = bool(tool.connections) and own_class == ToolClass.WRITE
            if (
                milder
                or own_class == tool_class
                or (writes_out and tool_class == ToolClass.NETWORK)
            ):
                named = self.step.arguments.get("connection")
                found += [name for name in tool.connections if not self.tool or name == named]
                is_own = tool_class == ToolClass.LOCAL and not tool.server
                if not (tool.connections or is_own):
                    found.append(tool.label)
        return found

    @property
    def has_error(self) -> bool:
        return any(problem.severity == "error" for problem in self.problems)

    @property
    def label(self) -> str:
        kind, tools = self.step.traits, self.step.tools
        if "tools" in kind.fields:
            listed = ", ".join(tools) if len(tools) <= 3 else f"{len(tools)} tools"
            return f"{kind.label} with {listed}" if tools else f"{kind.label}, no tools"
        if self.tool is None:
            return kind.label or self.step.tool or kind.name or "Incomplete"
        connection = self.step.arguments.get("connection")
        if connection and self.tool.connections:
            preposition = "on" if self.tool.spec.code_arguments else "at"
            return f"{self.tool.label} {preposition} {connection}"
        code = " ".join(to_text(each.value) for each in self.arguments() if each.is_code)
        words = set(re.findall(r"\w+", code.lower())) if self.tool.spec.step_arguments else set()
        files = dict.fromkeys(file for table, file in self.table_files.items() if table in words)
        return f"{self.tool.label} on {', '.join(files)}" if files else self.tool.label

    @property
    def tone(self) -> str:
        """The colour of the card's edge and of its box in the graph."""
        if self.has_error:
            return "bad"
        if self.change:
            return "accent" if self.change.change == "added" else "warn"
        if self.row:
            tones = {"succeeded": "good", "failed": "bad", "running": "accent", "waiting": "warn"}
            return tones.get(self.row.status, "")
        return "warn" if self.is_write else ""

    @property
    def mark(self) -> str:
        """Says in the graph what the colour says, for those who cannot see it."""
        if self.change:
            return "+" if self.change.change == "added" else "±"
        marks = {"succeeded": "✓", "failed": "✕", "running": "▸", "waiting": "?", "skipped": "–"}
        return marks.get(self.row.status if self.row else "", str(self.number))

    @property
    def short_title(self) -> str:
        """The title for its box in the graph. Steps that begin alike often differ at their end."""
        title = self.step.label
        if len(title) <= _TITLE_IN_GRAPH:
            return title
        half = _TITLE_IN_GRAPH // 2
        start, end = title[:half].rsplit(" ", 1)[0], title[-half:].split(" ", 1)[-1]
        return f"{start}…{end}"

    def arguments(self) -> list[Argument]:
        templated = self.tool.spec.templated(self.step.arguments) if self.tool else {}
        return arguments_of(self.tool, self.step.arguments | self._filled(templated))

    def instruction(self) -> str:
        return self._filled(self.step.instruction)

    def _filled(self, value: Json) -> Json:
        """A reviewer is shown the values of inputs, and not the expressions that give them."""
        inputs = self.plan.parsed.input_values()
        return map_leaves(lambda v: filled(v, inputs) if isinstance(v, str) else v, value)

    def choices(self) -> Json:
        given = self.step.choices
        return f"{{{{ {given} }}}}" if isinstance(given, str) and "{{" not in given else given

    def plain_arguments(self) -> list[Argument]:
        """Those worth showing outside the fold. A query's values are shown in its words."""
        return [] if self.sql_argument else [a for a in self.arguments() if not a.is_code]

    def folded_arguments(self) -> list[Argument]:
        return [each for each in self.arguments() if each not in self.plain_arguments()]

    def edited_arguments(self) -> list[Argument]:
        return arguments_of(self.tool, self.edit.changed if self.edit else {})

    def is_approved(self) -> bool:
        """Its call was approved while the run was held, and needs no further answer."""
        if not self.row or self.change or self.row.status != StepRun.Status.PENDING:
            return False
        last = Decision.objects.filter(job__step_run=self.row).last()
        return last is not None and last.action in ("approve", "retry")

    def vouched_by(self) -> User | None:
        if not (self.row and self.is_write):
            return None
        done = Decision.objects.filter(job__step_run=self.row, action="done").last()
        return done.answered_by if done else None

    def files_made(self) -> list[tuple[str, str]]:
        can_make = any(t.spec.makes_file or t.spec.lists_files for t in self.callable_tools)
        if not (self.row and can_make):
            return []
        return steps.files_made_by([self.row, *self.row.item_rows().only("reused")])

    def pictures(self) -> list[Picture]:
        return pictures_among(self.files_made(), self.context.run.folder)

    def unchecked(self) -> list[JsonObject]:
        if not (self.row and any(tool.spec.makes_file for tool in self.callable_tools)):
            return []
        items = self.row.item_rows().exclude(unchecked=None) if self.step.for_each else []
        return steps.unchecked_in([self.row, *items])

    def formatted_mail(self) -> Call | None:
        """The first mail that it has sent, if that was formatted."""
        mail = next((tool for tool in self.callable_tools if tool.spec.sends_email), None)
        if not (self.row and mail):
            return None
        rows = StepRun.objects.filter(run=self.row.run_id, step_id=self.step.id, current=True)
        sent = Call.objects.filter(step_run__in=rows, name=mail.name, status=Call.Status.SUCCEEDED)
        call = sent.first()
        return call if call and is_formatted_mail(mail, call.request) else None

    def caveat(self) -> str:
        if not (self.tool and self.row) or self.step.for_each:
            return ""
        row = _with_output(self.row)
        return progress.caveat_of(row, self.tool) if row.output else ""

    def result(self) -> Result | None:
        if (self.tool and self.tool.spec.makes_file) or self.tally:
            return None
        result = result_of(_with_output(self.row)) if self.row else None
        if result and self.step.traits.calls_model:
            return replace(result, is_by_model=True)
        if result and self.tool and self.tool.spec.lists_files:
            # Its files are shown as files.
            return replace(result, output=result.output | {self.tool.spec.lists_files: []})
        return result

    def as_previewed(self) -> "StepCard | None":
        return replace(self, row=self.preview, change=None) if self.preview else None

    def repair_request(self) -> str:
        assert self.row
        error = describe_error(self.row.error, may_look=self.context.may_look)
        return f"Repair the step {self.step.id}. {error}"

    def sent_outside(self) -> list[Argument]:
        """The address or the search of a call that leaves Planroom, as the plan spells it out."""
        specs = {tool.name: tool.spec for tool in self.callable_tools}
        return self.plain_arguments() if preview_rules.reads_outside(self.step, specs) else []

    def method_is_planners(self) -> bool:
        """A person may have written it, or the plan may have come from elsewhere."""
        written = self._revisions_so_far().exclude(source=Plan.Source.PERSON)
        return any(self.step.method in (s.method for s in each.parsed.steps) for each in written)

    def had_method(self) -> bool:
        steps = (step for each in self._revisions_so_far() for step in each.parsed.steps)
        return any(step.id == self.step.id and step.method for step in steps)

    def _revisions_so_far(self) -> QuerySet[Plan]:
        return Plan.objects.filter(run=self.plan.run_id, revision__lte=self.plan.revision)

    @cached_property
    def query(self) -> QueryLayout | None:
        if not self.sql_argument:
            return None
        description = describe_step(self.context, self.plan.parsed, self.step)
        if description is None:
            return None
        url = reverse("edit-values", args=[self.plan.run_id, self.position])
        return QueryLayout(description, url if self.editable else "", self.position)

    def removal_warning(self) -> str:
        graph = self.plan.graph
        users = [step for step in self.plan.parsed.steps if self.step.id in graph.get(step.id, ())]
        losing = ", ".join(f"“{step.label}”" for step in users)
        question = f"Remove “{self.step.label}”?"
        return f"{question} {losing} will lose an input." if users else question

    @cached_property
    def tally(self) -> dict[str, int]:
        """How many of its items have each status, with their `total` and those `finished`."""
        counts = self.row.item_rows().tally() if self.row and self.step.for_each else {}
        finished = sum(n for status, n in counts.items() if status not in StepRun.UNFINISHED)
        if self.row and counts.get("skipped"):
            # A write that was skipped while in doubt may well have been made.
            skipped = self.row.item_rows().filter(status="skipped").values_list("error", flat=True)
            counts["in_doubt"] = sum(error["code"] == "outcome_unknown" for error in skipped)
            counts["skipped"] -= counts["in_doubt"]
        return {**counts, "total": sum(counts.values()), "finished": finished} if counts else {}

    @cached_property
    def row_count(self) -> enriched_rows.RowCount | None:
        return (
            enriched_rows.row_count(self.row)
            if self.row and self.step.traits.adds_columns
            else None
        )

    def items(self) -> list[StepRun]:
        """The first few, with those that went wrong before the rest."""
        assert self.row
        urgency = Case(When(status__in=("failed", "waiting"), then=0), default=1)
        rows = self.row.item_rows().defer("approval").order_by(urgency, "item_index")
        return list(rows[:_ITEMS_SHOWN])

    def item_delay(self) -> JsonObject | None:
        """What its items are waiting for. A service's own words say more than the queue's."""
        assert self.row
        asleep = self.row.item_rows().filter(status="pending", job__state=Job.State.READY)
        errors = [each for each in asleep.values_list("error", flat=True) if each]
        return min(errors, key=lambda error: error["code"] == "queued", default=None)

    def turns(self) -> list[tuple[Call, list[str], Result | None]]:
        """An agent's calls of tools so far, each with its code and the table that it gave."""
        if not (self.row and self.step.traits.chooses_calls and self.step.tools):
            return []
        calls = Call.objects.filter(job__step_run=self.row, kind=Call.Kind.TOOL)
        return [(call, self._long_code_of(call), table_of(call)) for call in calls]

    def _long_code_of(self, call: Call) -> list[str]:
        """Code of several lines, whose meaning a one-line summary would lose."""
        tool = next((each for each in self.callable_tools if each.spec.name == call.name), None)
        given = call.request if isinstance(call.request, dict) else {}
        code = [each.value for each in arguments_of(tool, given) if each.is_code]
        return [text for text in code if isinstance(text, str) and "\n" in text.strip()]

    def sub_plan(self) -> "Outline | None":
        return Outline.of(self.row) if self.row and self.step.traits.delegates else None


def _with_output(row: StepRun) -> StepRun:
    """Django would fetch a deferred output by itself, at several times the cost."""
    if "output" in row.get_deferred_fields():
        [(row.output,)] = _output_of(row.pk)
    return row


@prepared
def _output_of(row_id: int) -> QuerySet[StepRun, tuple[Json]]:
    return StepRun.objects.filter(pk=row_id).values_list("output")


@dataclass(frozen=True)
class Outline:
    """A sub-plan, in brief, inside the step that it works for."""

    run: Run

    @classmethod
    def of(cls, row: StepRun) -> "Outline | None":
        child = Run.objects.filter(parent_step=row).select_related("plan").first()
        return cls(child) if child else None

    def lines(self) -> list[tuple[Step, StepRun | None, "Outline | None"]]:
        if not self.run.plan:
            return []
        rows = {row.step_id: row for row in self.run.step_runs.steps().defer("output")}
        lines = []
        for step in self.run.plan.parsed.steps:
            row = rows.get(step.id)
            lines.append((step, row, Outline.of(row) if row and step.traits.delegates else None))
        return lines
