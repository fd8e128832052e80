"""What the layers below the models are told about a run: its tools, tables and values."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property
from pathlib import Path
from uuid import UUID

from django.conf import settings
from django.db.models import QuerySet
from django.utils import timezone

from plans.config import stand_ins
from plans.config.limits import plan_limits
from plans.config.providers import brief_tokens, endpoint_for, has_model
from plans.config.services import available_tools, not_set_up
from plans.engine.context import file_names, loop_limits, progress
from plans.engine.context.earlier_looks import looks_before
from plans.engine.context.file_summaries import summarise_files
from plans.errors import Fault
from plans.language.continuity import lock_problems
from plans.language.document import Document, Step, read_document
from plans.language.expressions import ExpressionError
from plans.language.tables import for_expressions
from plans.language.toolspec import ToolSpec
from plans.language.validation import Analysis, Setting, validate
from plans.language.values import JsonObject
from plans.llm.tokens import tokens_in
from plans.models import Attachment, Job, Plan, Policy, Run, StepRun, Upload, User
from plans.models.prepared import prepared
from plans.roles.briefs.facts import describe_facts, number_facts
from plans.roles.briefs.situation import Situation
from plans.roles.briefs.tables import brief_tables
from plans.roles.drafting import Drafting
from plans.roles.looks import Looking
from plans.tables.matching import stand_in_problems
from plans.tables.schema import AttachedTable, Table, distinct_names
from plans.tables.texts import stored_texts
from plans.tools import looks, table_store
from plans.tools.base import Tool, Workspace


def constants_for(user: User) -> JsonObject:
    return {
        "me": {"name": str(user), "email": user.email, "time_zone": user.time_zone},
        "today": timezone.localdate(timezone=user.zone).isoformat(),
    }


def offered_to(run: Run) -> dict[str, Tool]:
    """The tools that the run could be given."""
    return stand_ins.tools_for(run.goal_id) if run.evaluation else available_tools()


def attached_tables(
    uploads: Iterable[Upload], aliases: Mapping[UUID, JsonObject] | None = None
) -> list[AttachedTable]:
    """A table with an alias has that name, whichever other table would have had it."""
    stored = []
    for upload in uploads:
        renamed = (aliases or {}).get(upload.id, {})
        for raw in upload.tables:
            stored.append((renamed.get(raw["name"]), str(upload.database), Table.from_json(raw)))
    stored.sort(key=lambda found: found[0] is None)
    names = distinct_names(alias or table.name for alias, _, table in stored)
    return [AttachedTable(name, each[1], each[2]) for name, each in zip(names, stored, strict=True)]


@prepared
def attachments_of(run_id: UUID) -> QuerySet[Attachment]:
    return Attachment.objects.current().filter(run=run_id)


@dataclass
class RunContext:
    run: Run
    # Given for a run that is not saved yet.
    given_attachments: list[Attachment] | None = None

    @cached_property
    def constants(self) -> JsonObject:
        """A fired run has its `today` from the start. Approval fixes the rest."""
        fixed = self.run.constants
        return fixed if "me" in fixed else constants_for(self.run.owner) | fixed

    @cached_property
    def tools(self) -> dict[str, Tool]:
        return {name: tool for name, tool in offered_to(self.run).items() if name in self.run.tools}

    @cached_property
    def attachments(self) -> dict[str, Attachment]:
        """The run's files, by the name that each has in it."""
        attachments = self.given_attachments
        if attachments is None:
            attachments = attachments_of(self.run.id)
        return file_names.of_attachments(attachments)

    def pinned_attachments(self) -> dict[str, Attachment]:
        """The same, each holding the names that it and its tables now have."""
        file_names.pin(self.attachments, self.workspace.tables)
        return self.attachments

    @cached_property
    def workspace(self) -> Workspace:
        uploads = {name: each.upload for name, each in self.attachments.items()}
        aliases = {each.upload.id: each.aliases for each in self.attachments.values()}
        tables = attached_tables(uploads.values(), aliases)
        earlier = [Table.from_json(each) for each in self.run.earlier_tables]
        all_names = distinct_names([*(t.name for t in tables), *(t.name for t in earlier)])
        names = all_names[len(tables) :]
        databases = [str(self.run.database_of(each)) for each in self.run.earlier_tables]
        tables += map(AttachedTable, names, databases, earlier)
        texts: dict[str, Path] = {}
        for name, upload in uploads.items():
            texts |= stored_texts(name, upload.text)
        return Workspace(
            tables=tables,
            files={name: upload.original for name, upload in uploads.items()},
            checksums={name: upload.sha256 for name, upload in uploads.items()},
            replaced_names={name for name, each in self.attachments.items() if each.is_replacement},
            texts=texts,
            output_folder=self.run.folder,
            output_url=f"/api/v1/runs/{self.run.id}/files",
            stores_tables=True,
            time_zone=self.constants["me"]["time_zone"],
            today=self.constants["today"],
        )

    @cached_property
    def specs(self) -> dict[str, ToolSpec]:
        return {name: tool.spec_in(self.workspace) for name, tool in self.tools.items()}

    @cached_property
    def headings(self) -> dict[str, JsonObject]:
        """The `columns`, `types` and `row_count` of each table that a step can name."""
        return {each.name: each.table.heading() for each in self.workspace.named_tables}

    @cached_property
    def may_look(self) -> bool:
        """Whether its planner and replanner may look at data."""
        return self.run.goal.look and not Policy.in_force().forbid_looks

    def looking(self) -> Looking:
        if not self.may_look:
            return Looking(is_off=True)
        tools = looks.data_tools(self.tools, self.workspace)
        return Looking(list(tools), list(looks.open_connections(self.tools)))

    def situation(self) -> Situation:
        return Situation(
            goal=self.run.goal_text,
            today=date.fromisoformat(self.constants["today"]),
            me=self.constants["me"],
            tools={n: s for n, s in self.specs.items() if self.tools[n].is_useful(self.workspace)},
            tables=self.workspace.named_tables,
            files=summarise_files(self.attachments, self.workspace, may_quote=self.may_look),
            background=self.run.background,
            not_set_up=[] if self.run.evaluation else not_set_up(),
            may_delegate=len(self.run.ancestors()) < settings.PLANROOM_MAX_SUBPLAN_DEPTH,
            # Until approval, a planner may take up a fact's new wording.
            facts=self.run.facts_under(self.run.plan if self.run.started_at else None),
        )

    def analyse(self, document: JsonObject, source: str) -> Analysis:
        """Binds SQL in a child process, so never call it inside a transition."""
        by_model = source != Plan.Source.PERSON
        setting = Setting(
            tools=self.specs,
            constants=self.constants,
            tables=self.headings,
            files=self.workspace.files,
            has_model=has_model(),
            is_fixed=not self.run.replanning,
            max_steps=self.planner_step_limit if by_model else settings.PLANROOM_MAX_STEPS,
            max_depth=settings.PLANROOM_MAX_DEPTH,
            written_by_model=by_model,
        )
        analysis = validate(document, setting)
        revised = read_document(document, setting.max_steps)[0]
        long_loops = loop_limits.long_loops(
            revised, self.tools, self.workspace, lambda: self._known_names(revised)
        )
        analysis = replace(analysis, problems=[*analysis.problems, *long_loops])
        if not (self.run.started_at and self.run.plan):
            version = self.run.playbook_version
            gaps = stand_in_problems(version.tables, self.workspace.tables) if version else []
            return replace(analysis, problems=[*gaps, *analysis.problems])
        locked = progress.locked_steps(self.run)
        # Nothing could be done about a finished step whose tool has since been removed.
        problems = [p for p in analysis.problems if p.step not in locked or p.field == "id"]
        problems += lock_problems(self.run.plan.parsed, revised, locked)
        return replace(analysis, problems=problems)

    def _known_names(self, document: Document) -> JsonObject:
        """What an expression can read already. A fork's results may yet be dropped by an edit."""
        done = (
            progress.results(self.run, [s.id for s in document.steps])
            if self.run.started_at
            else {}
        )
        results = {step_id: self.readable(output) for step_id, output in done.items()}
        return {**results, "inputs": document.input_values(), **self.constants}

    def drafting(self, source: Plan.Source, job: Job) -> Drafting:
        situation = self.situation()
        uncut = tokens_in(number_facts(situation.facts)) + tokens_in(situation.background)
        return Drafting(
            situation=situation,
            earlier_looks=looks_before(job) if self.may_look else [],
            looking=self.looking(),
            validate=lambda document: self.analyse(document, source).problems,
            max_steps=self.planner_step_limit,
            limits=plan_limits(),
            max_output_tokens=settings.PLANROOM_MAX_REPLY_TOKENS,
            max_depth=settings.PLANROOM_MAX_DEPTH,
            brief_tokens=brief_tokens(endpoint_for("planner"), uncut),
        )

    def can_query(self, step: Step) -> bool:
        """Whether one of the step's tools runs code over the run's tables."""
        return any(t.spec.table_reader for n, t in self.tools.items() if n in step.tool_names)

    def describe_tables(self, step: Step, facts: Sequence[str]) -> str:
        """Describe the run's tables for an agent step, if it can query them."""
        if not self.can_query(step):
            return ""
        tokens = brief_tokens(endpoint_for(step.model), tokens_in(describe_facts(facts)))
        return brief_tables(self.workspace.named_tables, step.instruction, tokens).text

    def workspace_for(self, step_run: StepRun, tool: Tool) -> Workspace:
        """A tool that takes files can also name those that earlier steps have made."""
        if not tool.spec.takes_files:
            return self.workspace
        files, checksums = dict(self.workspace.files), dict(self.workspace.checksums)
        ambiguous = set()
        for name, checksum in self.not_replaced(progress.files_in_reach(step_run)):
            if checksums.setdefault(name, checksum) != checksum:
                ambiguous.add(name)
            files[name] = self.run.folder / checksum
        files = {name: path for name, path in files.items() if name not in ambiguous}
        return replace(self.workspace, files=files, checksums=checksums, ambiguous_names=ambiguous)

    def not_replaced(self, made: list[tuple[str, str]]) -> list[tuple[str, str]]:
        """Those of the made files, as names and checksums, that no person has since corrected."""
        replaced = self.workspace.replaced_names
        return [(name, checksum) for name, checksum in made if name not in replaced]

    def pins(self) -> JsonObject:
        return {name: pin for tool in self.tools.values() for name, pin in tool.pins().items()}

    @cached_property
    def planner_step_limit(self) -> int:
        """A planner that revises a person's long plan need not shorten it."""
        written = Plan.objects.filter(run=self.run.pk, source=Plan.Source.PERSON).last()
        length = len(written.parsed.steps) if written else 0
        return min(max(length, settings.PLANROOM_MAX_PLANNER_STEPS), settings.PLANROOM_MAX_STEPS)

    def readable(self, output: JsonObject) -> JsonObject:
        """A step's output as expressions see it, in which a stored table's rows can be read."""
        return for_expressions(output, self._read_rows)

    def _read_rows(self, table: JsonObject, start: int, count: int) -> list[JsonObject]:
        try:
            return table_store.read_rows(self.run.folder, table, start, count)
        except Fault as fault:
            raise ExpressionError(fault.message) from None

    def names(self, plan: Plan, results: dict[str, JsonObject]) -> JsonObject:
        """Everything that an expression can read."""
        inputs = {
            name: spec.get("default") for name, spec in (plan.document.get("inputs") or {}).items()
        }
        # A step that gave no result reads as null.
        return {
            **dict.fromkeys(plan.graph),
            **{step_id: self.readable(output) for step_id, output in results.items()},
            "inputs": inputs,
            **self.constants,
        }
