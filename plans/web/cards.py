"""Steps and calls, arranged for the templates."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from plans.engine.context import RunContext
from plans.engine.gates import asks_first
from plans.language.document import Step
from plans.language.problems import Problem
from plans.language.toolspec import ToolClass
from plans.language.values import Json, JsonObject, is_number, to_text
from plans.models import Decision, Plan, StepRun, User
from plans.tools.base import Tool
from plans.web.comparison import StepComparison

ROWS_SHOWN = 10


@dataclass(frozen=True)
class Argument:
    label: str
    value: Json
    is_code: bool


def argument_label(name: str, schema: JsonObject) -> str:
    return schema.get("title") or name.replace("_", " ").capitalize()


def arguments_of(tool: Tool | None, arguments: JsonObject) -> list[Argument]:
    """Every argument, known to the tool or not: a reviewer is shown all of them."""
    schemas = tool.spec.properties if tool else {}
    code = tool.spec.code_arguments if tool else frozenset()
    return [
        Argument(argument_label(name, schemas.get(name, {})), value, name in code)
        for name, value in arguments.items()
    ]


@dataclass(frozen=True)
class Result:
    """A step's output: a table, prose, named values, or some of each."""

    output: JsonObject

    @cached_property
    def is_table(self) -> bool:
        rows, columns = self.output.get("rows"), self.output.get("columns")
        is_rows = isinstance(rows, list) and all(isinstance(row, dict) for row in rows[:ROWS_SHOWN])
        return is_rows and isinstance(columns, list)

    def columns(self) -> list[str]:
        return [to_text(name) for name in self.output["columns"]]

    def heading(self) -> list[tuple[str, bool]]:
        """Each column's name, and whether it holds numbers."""
        rows = self.output["rows"][:ROWS_SHOWN]
        return [(name, any(is_number(row.get(name)) for row in rows)) for name in self.columns()]

    def rows(self) -> list[list[Json]]:
        return [
            [row.get(name) for name in self.columns()] for row in self.output["rows"][:ROWS_SHOWN]
        ]

    def row_count(self) -> int:
        return len(self.output["rows"])

    def prose(self) -> str:
        text = self.output.get("text")
        # An agent that was asked for fields often says nothing but their JSON.
        is_echo = len(self.output) > 1 and to_text(text).startswith(("{", "```"))
        return text if isinstance(text, str) and not is_echo else ""

    def values(self) -> list[Argument]:
        shown = {"text", *(("columns", "types", "rows") if self.is_table else ())}
        blank: tuple[Json, ...] = (None, [], "") if len(self.output) > 1 else ()
        rest = {name: v for name, v in self.output.items() if name not in shown and v not in blank}
        return arguments_of(None, rest)


@dataclass(frozen=True)
class StepCard:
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

    @property
    def number(self) -> int:
        return self.position + 1

    @property
    def tool(self) -> Tool | None:
        return self.tools.get(self.step.tool) if self.step.kind == "tool" else None

    @property
    def is_write(self) -> bool:
        named = [self.tools[name] for name in self.step.tool_names if name in self.tools]
        return any(tool.spec.class_in(self.step) == ToolClass.WRITE for tool in named)

    @property
    def asks_first(self) -> bool:
        named = [self.tools[name] for name in self.step.tool_names if name in self.tools]
        return any(asks_first(self.step, tool.spec, self.plan) for tool in named)

    def reach(self, tool_class: ToolClass) -> list[str]:
        """What the step can get at with calls of that class: connections, or else whole tools."""
        found: list[str] = []
        for tool in (self.tools[name] for name in self.step.tool_names if name in self.tools):
            # An agent can also make a tool's milder calls, and those reach the network.
            milder = tool.spec.classify and not self.tool and tool_class == ToolClass.NETWORK
            if milder or tool.spec.class_in(self.step) == tool_class:
                named = self.step.arguments.get("connection")
                found += [name for name in tool.connections if not self.tool or name == named]
                is_own = tool_class == ToolClass.LOCAL and not tool.server
                found += [] if tool.connections or is_own else [tool.label]
        return found

    @property
    def has_error(self) -> bool:
        return any(problem.severity == "error" for problem in self.problems)

    @property
    def label(self) -> str:
        if self.step.kind == "agent":
            return (
                f"Agent with {', '.join(self.step.tools)}" if self.step.tools else "Agent, no tools"
            )
        if self.tool is None:
            return self.step.tool or self.step.kind or "Incomplete"
        if connection := self.step.arguments.get("connection") if self.tool.connections else None:
            return (
                f"{self.tool.label} {'on' if self.tool.spec.code_arguments else 'at'} {connection}"
            )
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

    def arguments(self) -> list[Argument]:
        return arguments_of(self.tool, self.step.arguments)

    def plain_arguments(self) -> list[Argument]:
        return [each for each in self.arguments() if not each.is_code]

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
        can_make = any(
            self.tools[n].spec.makes_file for n in self.step.tool_names if n in self.tools
        )
        return self.row.calls.files_made() if self.row and can_make else []

    def caveat(self) -> str:
        return (
            self.tool.caveat(self.row.output) if self.tool and self.row and self.row.output else ""
        )

    def result(self) -> Result | None:
        if self.tool and self.tool.spec.makes_file:
            return None
        return Result(self.row.output) if self.row and self.row.output is not None else None


@dataclass(frozen=True)
class CallCard:
    decision: Decision
    tool: Tool | None

    def arguments(self) -> list[Argument]:
        return arguments_of(self.tool, self.decision.shown["arguments"])

    @property
    def verb(self) -> str:
        return "send" if self.decision.shown["tool"] == "send_email" else "run"

    def files_made(self) -> list[tuple[str, str]]:
        """The attachments that the run made, so that they can be read before they are approved."""
        job = self.decision.job
        if not (self.tool and job and job.step_run):
            return []
        named = self.tool.spec.files_named(self.decision.shown["arguments"])
        made = RunContext(job.run).files_in_reach(job.step_run) if named else {}
        return [(name, digest) for name, digest in made.items() if name in named]

    def started_at(self) -> datetime:
        return datetime.fromisoformat(self.decision.shown["started_at"])

    def earlier(self) -> list[JsonObject]:
        shown = self.decision.shown
        return [
            {
                **each,
                "started_at": datetime.fromisoformat(each["started_at"]),
                "arguments": arguments_of(self.tool, each["arguments"]),
            }
            for each in shown.get("earlier", ())
        ]
