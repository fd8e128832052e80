"""One run, arranged for its page. The page, its fragments and its websocket all render this."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from uuid import UUID

from django.template.loader import render_to_string
from django.utils import timezone

from plans.actions.lookup import find_run
from plans.engine.context import attached_tables
from plans.engine.endpoints import has_model
from plans.engine.snapshots import consistently
from plans.language.document import Document
from plans.language.problems import Problem
from plans.language.toolspec import ToolClass
from plans.language.values import Json, JsonObject
from plans.models import Decision, Job, Run, StepRun, Upload, User
from plans.tools.registry import known_tools
from plans.web.cards import CallCard, StepCard
from plans.web.diagram import Diagram, lay_out


def render_run(user: User, run_id: UUID, only_steps: Collection[str] | None = None) -> str:
    """The page's body, or with `only_steps`, the parts that change while those steps work."""
    return consistently(
        lambda: find_run(user, run_id), lambda run: render_body(user, run, only_steps)
    )


def render_body(user: User, run: Run, only_steps: Collection[str] | None = None) -> str:
    view = RunView(run)
    context = {"view": view, "run": run, "user": user, "only_steps": only_steps}
    with timezone.override(user.zone):
        return render_to_string(
            "run/body.html" if only_steps is None else "run/update.html", context
        )


@dataclass
class RunView:
    run: Run

    @cached_property
    def document(self) -> Document:
        return self.run.plan.parsed if self.run.plan else Document()

    @cached_property
    def uploads(self) -> list[Upload]:
        return self.run.uploads()

    @cached_property
    def titles(self) -> dict[str, str]:
        return {step.id: step.label for step in self.document.steps if step.id}

    @cached_property
    def problems(self) -> list[Problem]:
        # Once a plan is approved its warnings have been seen.
        return self.run.plan.all_problems() if self.run.plan and not self.run.started_at else []

    @cached_property
    def cards(self) -> list[StepCard]:
        # Outputs can be large, so each is fetched only if its card is drawn.
        rows = {row.step_id: row for row in self.run.step_runs.filter(current=True).defer("output")}
        graph = self.run.plan.graph if self.run.plan else {}
        names = {str(upload.database): upload.name for upload in self.uploads}
        table_files = {each.name: names[each.database] for each in attached_tables(self.uploads)}
        tools = known_tools()
        return [
            StepCard(
                position=position,
                step=step,
                tools=tools,
                problems=[each for each in self.problems if each.position == position],
                needs=[self.titles.get(needed, needed) for needed in graph.get(step.id, ())],
                row=rows.get(step.id),
                table_files=table_files,
            )
            for position, step in enumerate(self.document.steps)
        ]

    @cached_property
    def diagram(self) -> Diagram | None:
        graph = self.run.plan.graph if self.run.plan else {}
        return lay_out(graph) if len(graph) > 1 else None

    def nodes(self) -> list[tuple[StepCard, int, int]]:
        corners = dict(self.diagram.corners) if self.diagram else {}
        return [
            (card, *corners.pop(card.step.id)) for card in self.cards if card.step.id in corners
        ]

    @cached_property
    def open_decisions(self) -> list[Decision]:
        return list(self.run.decisions.open())

    @cached_property
    def review(self) -> Decision | None:
        return next((each for each in self.open_decisions if each.kind == Decision.Kind.PLAN), None)

    def calls_to_approve(self) -> list[CallCard]:
        calls = [each for each in self.open_decisions if each.kind == Decision.Kind.CALL]
        return [CallCard(each, known_tools().get(each.shown["tool"])) for each in calls]

    def plan_problems(self) -> list[Problem]:
        return [problem for problem in self.problems if problem.position is None]

    def error_count(self) -> int:
        return sum(problem.severity == "error" for problem in self.problems)

    def inputs(self) -> list[tuple[str, Json]]:
        return list(self.document.input_values(self.run.inputs).items())

    def writes(self) -> list[StepCard]:
        return [card for card in self.cards if card.is_write]

    def network_tools(self) -> list[str]:
        named = {name for step in self.document.steps for name in step.tool_names}
        reaching = [t for t in known_tools().values() if t.spec.tool_class == ToolClass.NETWORK]
        return [tool.label for tool in reaching if tool.name in named]

    def agent_count(self) -> int:
        return sum(step.kind == "agent" for step in self.document.steps)

    def done_count(self) -> int:
        return sum(
            bool(card.row and card.row.status == StepRun.Status.SUCCEEDED) for card in self.cards
        )

    def usage(self) -> list[tuple[str, JsonObject]]:
        return list(self.run.calls.usage_by_role().items())

    @cached_property
    def whole_plan_job(self) -> Job | None:
        """Planning or finalizing, if either is under way."""
        return self.run.jobs.active().exclude(kind=Job.Kind.STEP).first()

    def delay(self) -> JsonObject | None:
        """Why that job is waiting, if it is."""
        job = self.whole_plan_job
        if job is None or job.state != Job.State.READY:
            return None
        last = self.run.events.last()
        return last.data["error"] if last and last.kind == "job.delayed" else None

    def has_model(self) -> bool:
        return has_model()
