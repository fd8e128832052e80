"""What the layers below the models are told about a run: its tools, tables and values."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property

from django.conf import settings
from django.utils import timezone

from plans.engine import steps
from plans.engine.endpoints import has_model
from plans.engine.toolbox import available_tools
from plans.language.continuity import lock_problems
from plans.language.document import read_document
from plans.language.graph import ancestors
from plans.language.toolspec import ToolSpec
from plans.language.validation import Analysis, Setting, validate
from plans.language.values import JsonObject
from plans.models import Call, Decision, Plan, Run, StepRun, Upload, User
from plans.roles.briefing import Outcome, Situation
from plans.roles.drafting import Drafting
from plans.tables.schema import AttachedTable, Table, distinct_names
from plans.tools.base import Tool, Workspace

_LOCKS: dict[str, str] = {
    StepRun.Status.SUCCEEDED: "has already succeeded",
    StepRun.Status.RUNNING: "is still running",
}


def constants_for(user: User) -> JsonObject:
    return {
        "me": {"name": str(user), "email": user.email, "time_zone": user.time_zone},
        "today": timezone.localdate(timezone=user.zone).isoformat(),
    }


def attached_tables(uploads: Iterable[Upload]) -> list[AttachedTable]:
    stored = [(str(each.database), Table.from_json(t)) for each in uploads for t in each.tables]
    names = distinct_names(table.name for _, table in stored)
    return [AttachedTable(name, *where) for name, where in zip(names, stored, strict=True)]


def _even_so(write: Call | None) -> str:
    return f" Even so, its call of {write.name} had gone through." if write else ""


@dataclass
class RunContext:
    run: Run
    # Given for a run that is not saved yet.
    given_uploads: list[Upload] | None = None

    @cached_property
    def constants(self) -> JsonObject:
        return self.run.constants or constants_for(self.run.owner)

    @cached_property
    def tools(self) -> dict[str, Tool]:
        return {name: tool for name, tool in available_tools().items() if name in self.run.tools}

    @cached_property
    def workspace(self) -> Workspace:
        uploads = self.run.uploads() if self.given_uploads is None else self.given_uploads
        return Workspace(
            tables=attached_tables(uploads),
            files={upload.name: upload.original for upload in reversed(uploads)},
            texts={each.name: each.text for each in reversed(uploads) if each.text.exists()},
            output_folder=self.run.folder,
            output_url=f"/api/v1/runs/{self.run.id}/files",
            time_zone=self.constants["me"]["time_zone"],
        )

    @cached_property
    def specs(self) -> dict[str, ToolSpec]:
        return {name: tool.spec_in(self.workspace) for name, tool in self.tools.items()}

    def situation(self) -> Situation:
        return Situation(
            goal=self.run.goal_text,
            today=date.fromisoformat(self.constants["today"]),
            me=self.constants["me"],
            tools={n: s for n, s in self.specs.items() if self.tools[n].is_useful(self.workspace)},
            tables=self.workspace.tables,
            file_names=list(self.workspace.files),
        )

    def analyse(self, document: JsonObject, source: str) -> Analysis:
        """Binds SQL in a child process, so never call it inside a transition."""
        by_model = source != Plan.Source.PERSON
        setting = Setting(
            tools=self.specs,
            inputs=self.run.inputs,
            constants=self.constants,
            has_model=has_model(),
            max_steps=self.planner_step_limit if by_model else settings.PLANROOM_MAX_STEPS,
            max_depth=settings.PLANROOM_MAX_DEPTH,
            written_by_model=by_model,
        )
        analysis = validate(document, setting)
        if not (self.run.started_at and self.run.plan):
            return analysis
        locked, revised = self.locked_steps(), read_document(document, setting.max_steps)[0]
        # Nothing could be done about a finished step whose tool has since been removed.
        problems = [p for p in analysis.problems if p.step not in locked or p.field == "id"]
        problems += lock_problems(self.run.plan.parsed, revised, self.run.inputs, locked)
        return replace(analysis, problems=problems)

    def drafting(self, source: Plan.Source) -> Drafting:
        return Drafting(
            situation=self.situation(),
            validate=lambda document: self.analyse(document, source).problems,
            max_steps=self.planner_step_limit,
            max_output_tokens=settings.PLANROOM_MAX_REPLY_TOKENS,
            max_depth=settings.PLANROOM_MAX_DEPTH,
        )

    def basis(self) -> Plan | None:
        """What a model builds on: the person's own edit, unless they rejected it, or the plan."""
        run = self.run
        if run.replan is None:
            return run.plan
        edits = run.revisions.filter(
            source=Plan.Source.PERSON, created_at__gte=run.replan.created_at
        )
        latest = edits.last()
        return (
            latest if latest and not latest.decisions.filter(action="reject").exists() else run.plan
        )

    def workspace_for(self, step_run: StepRun, tool: Tool) -> Workspace:
        made = self.files_in_reach(step_run) if tool.spec.file_arguments else {}
        paths = {name: self.run.folder / digest for name, digest in made.items()}
        return replace(self.workspace, files={**self.workspace.files, **paths})

    def files_in_reach(self, step_run: StepRun) -> dict[str, str]:
        """Checksums of the files made by this step and its ancestors. Of one name, the latest."""
        reach = {step_run.step_id, *ancestors(step_run.plan.graph, step_run.step_id)}
        made = self.run.calls.filter(job__step_run__current=True, step_run__step_id__in=reach)
        return dict(made.files_made())

    def locked_steps(self) -> dict[str, str]:
        """The steps that a new revision may not change, each with the reason."""
        rows = self.run.step_runs.filter(current=True, status__in=_LOCKS)
        locked = {
            step_id: _LOCKS[status] for step_id, status in rows.values_list("step_id", "status")
        }
        held = self.run.step_runs.filter(
            current=True, status=StepRun.Status.PENDING, calls__is_write=True
        )
        locked |= {row.step_id: "has made its write" for row in held if steps.write_made_by(row)}
        in_doubt = self.run.decisions.open().filter(kind=Decision.Kind.OUTCOME)
        return locked | {each.shown["step"]: "has a write in doubt" for each in in_doubt}

    def pins(self) -> JsonObject:
        return {name: pin for tool in self.tools.values() for name, pin in tool.pins().items()}

    def outcomes(self) -> list[Outcome]:
        assert self.run.plan
        rows = {row.step_id: row for row in self.run.step_runs.filter(current=True)}
        written = {c.step_id: c for c in self.run.calls.possible_writes() if c.went_through}
        outcomes = []
        for step in self.run.plan.parsed.steps:
            row, tool = rows[step.id], self.tools.get(step.tool)
            if row.status == StepRun.Status.SUCCEEDED:
                reason = tool.caveat(row.output) if tool else ""
            else:
                reason = row.error["message"] if row.error else ""
                reason += _even_so(written.get(step.id))
            outcomes.append(Outcome(step, row.status, row.output, reason.strip()))
        for step_id, call in written.items():
            if step_id not in rows and call.step_run:
                step = call.step_run.plan.step(step_id)
                outcomes.append(Outcome(step, "removed", None, _even_so(call).strip()))
        return outcomes

    @cached_property
    def planner_step_limit(self) -> int:
        """A planner that revises a person's long plan need not shorten it."""
        written = Plan.objects.filter(run=self.run.pk, source=Plan.Source.PERSON).last()
        longest = max(
            settings.PLANROOM_MAX_PLANNER_STEPS, len(written.parsed.steps) if written else 0
        )
        return min(longest, settings.PLANROOM_MAX_STEPS)

    def results(self, step_ids: Iterable[str]) -> dict[str, JsonObject]:
        rows = self.run.step_runs.filter(
            current=True, status=StepRun.Status.SUCCEEDED, step_id__in=step_ids
        )
        return dict(rows.values_list("step_id", "output"))

    def names(self, plan: Plan, results: dict[str, JsonObject]) -> JsonObject:
        """Everything that an expression can read."""
        defaults = {
            name: spec.get("default") for name, spec in (plan.document.get("inputs") or {}).items()
        }
        return {**results, "inputs": defaults | self.run.inputs, **self.constants}
