"""One run, arranged for its page. The page, its fragments and its websocket all render this."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from uuid import UUID

from django.conf import settings
from django.db.models import QuerySet

from plans.actions import second_person
from plans.actions.lookup import has_access
from plans.config.providers import has_model
from plans.config.services import known_specs, known_tools
from plans.engine.context import progress
from plans.engine.context.call_edits import latest_edits
from plans.engine.context.preview_reading import Reading
from plans.engine.context.run import RunContext
from plans.engine.jobs import drafts
from plans.engine.runs import revisions
from plans.language.continuity import altered_steps
from plans.language.document import Document
from plans.language.filling import filled
from plans.language.input_days import InputDays
from plans.language.problems import Problem
from plans.language.toolspec import ToolClass
from plans.language.values import Json, JsonObject
from plans.models import Access, Decision, Job, Plan, Replan, Run, StepRun, User
from plans.models.decision_kinds import Kind, PlanShown, ReplanShown
from plans.models.decisions import open_decisions_under
from plans.models.prepared import prepared
from plans.web.common.comparison import Comparison
from plans.web.common.results import Result
from plans.web.run.changes import Changes
from plans.web.run.costs import Costs
from plans.web.run.decision_cards import DecisionCard
from plans.web.run.diagram import Diagram, lay_out
from plans.web.run.effects import Effects
from plans.web.run.ending import Ending
from plans.web.run.facts import RunFacts
from plans.web.run.file_list import FileList
from plans.web.run.full_preview import FullPreview
from plans.web.run.looks import Look, looks_behind_plan
from plans.web.run.outside import Outside
from plans.web.run.stale_text import StaleTextCard, stale_text_cards
from plans.web.run.step_cards import StepCard
from plans.web.run.triggers import RunTriggers

_REVIEWS = (Kind.PLAN, Kind.REPLAN)


@dataclass
class RunView:
    run: Run
    # None for a report, which offers nothing to do.
    user: User | None = None

    @cached_property
    def may_act(self) -> bool:
        return bool(self.user and has_access(self.user, self.run, Access.REVIEW))

    @property
    def is_theirs(self) -> bool:
        return self.user is not None and self.user.pk == self.run.owner_id

    @cached_property
    def is_owner(self) -> bool:
        return self.may_act and self.is_theirs and not self.run.parent_id

    @cached_property
    def follow_ups(self) -> list[Run]:
        """Those that this user can see."""
        if not (self.user and self.run.has_ended):
            return []
        return [run for run in _follow_ups(self.run.id) if has_access(self.user, run, Access.VIEW)]

    def is_barred(self, decision: Decision | None = None) -> bool:
        """Whether the second-person rule bars this user from approving the decision."""
        decision = decision or self.review
        return bool(self.user and decision and second_person.bars(self.user, decision))

    def edit_notice(self) -> str:
        """For a reviewer who could approve, what a change would cost them."""
        if (
            not (self.user and self.review and second_person.applies(self.review))
            or self.is_barred()
        ):
            return ""
        return second_person.edit_notice(self.user, self.run)

    @cached_property
    def facts(self) -> RunFacts:
        return RunFacts(self.run, self.plan, self.user)

    @cached_property
    def triggers(self) -> RunTriggers:
        return RunTriggers(self.run, self.document, self.user)

    @cached_property
    def outside(self) -> Outside:
        return Outside(self.run)

    @cached_property
    def costs(self) -> Costs:
        return Costs(self.run, self.plan if self.review else None)

    @cached_property
    def plan(self) -> Plan | None:
        """The revision on show: the proposal, unless the replanner is at work on another."""
        return self.run.latest_plan if self.editable and self.user else self.run.plan

    @cached_property
    def editable(self) -> bool:
        # A run that is neither paused nor in review needs no further query.
        return bool(self.run.paused or self.review) and self.run.is_editable()

    @cached_property
    def comparison(self) -> Comparison | None:
        run = self.run
        if run.plan and run.proposal and self.editable and self.user:
            return Comparison(run.plan, run.proposal)
        return None

    @cached_property
    def document(self) -> Document:
        return self.plan.parsed if self.plan else Document()

    @cached_property
    def context(self) -> RunContext:
        return RunContext(self.run)

    @cached_property
    def file_list(self) -> FileList:
        return FileList(self.context, self.user)

    def file_ids(self) -> list[int]:
        return [each.pk for each in self.context.attachments.values()]

    def file_names(self) -> list[str]:
        return list(map(str, self.file_list.files))

    @cached_property
    def titles(self) -> dict[str, str]:
        return {step.id: step.label for step in self.document.steps if step.id}

    @cached_property
    def problems(self) -> list[Problem]:
        # Once a plan is approved its warnings have been seen.
        is_draft = self.comparison or not self.run.started_at
        return self.plan.all_problems() if self.plan and is_draft else []

    @cached_property
    def cards(self) -> list[StepCard]:
        if self.plan is None:
            return []
        rows = {row.step_id: row for row in progress.step_rows_without_outputs(self.run.id)}
        for row in rows.values():
            row.run = self.run
        graph = self.plan.graph
        context = self.context
        names = {str(each.upload.database): str(each) for each in self.file_list.files}
        tables = context.workspace.tables
        previewed = self.preview.rows if self.preview else {}
        known_writes = self.changes.known if self.changes else {}
        listed = (
            Counter(each.step for each in self.preview.writes)
            if self.preview and known_writes
            else {}
        )
        table_files = {each.name: names.get(each.database, "earlier results") for each in tables}
        tools = known_tools()
        edits = latest_edits(self.run) if self.run.started_at else {}
        locked = progress.locked_steps(self.run) if self.editable and self.run.started_at else {}
        changes = {each.id: each for each in self.comparison.steps} if self.comparison else {}
        return [
            StepCard(
                context=context,
                plan=self.plan,
                position=position,
                step=step,
                tools=tools,
                problems=[each for each in self.problems if each.position == position],
                needs=[self.titles.get(needed, needed) for needed in graph.get(step.id, ())],
                row=rows.get(step.id),
                table_files=table_files,
                editable=self.editable and (step.id not in locked or step.id in changes),
                change=changes.get(step.id),
                preview=previewed.get(step.id),
                edit=edits.get(step.id) if step.traits.calls_one_tool else None,
                preview_is_stale=bool(self.preview and step.id in self.preview.outdated),
                writes_listed=listed.get(step.id, 0) if step.id in known_writes else None,
                cost=self.costs.estimate.steps.get(step.id) if self.costs.estimate else None,
            )
            for position, step in enumerate(self.document.steps)
        ]

    @cached_property
    def diagram(self) -> Diagram | None:
        graph = self.plan.graph if self.plan else {}
        return lay_out(graph) if len(graph) > 1 else None

    def drawings(self) -> Iterator[tuple[Diagram, list[tuple[StepCard, int, int]]]]:
        """The diagram, then any narrower one, each with where its steps stand."""
        diagram = self.diagram
        while diagram:
            corners = dict(diagram.corners)
            cards = (card for card in self.cards if card.step.id in corners)
            yield diagram, [(card, *corners.pop(card.step.id)) for card in cards]
            diagram = diagram.narrow

    @cached_property
    def open_decisions(self) -> list[Decision]:
        return open_decisions_under(self.run)

    @cached_property
    def review(self) -> Decision | None:
        own = (each for each in self.open_decisions if each.run_id == self.run.id)
        return next((each for each in own if each.kind in _REVIEWS), None)

    def review_card(self) -> DecisionCard | None:
        return DecisionCard(self.review) if self.review else None

    def decision_cards(self) -> list[DecisionCard]:
        """Open decisions other than reviews. The root's budget stops its sub-plans too."""
        decisions: list[Decision] = []
        if self.run.root.is_over_budget:
            decisions += self.run.root.decisions.open().filter(kind=Kind.BUDGET)
        decisions += [d for d in self.open_decisions if d.kind not in (*_REVIEWS, Kind.BUDGET)]
        return [DecisionCard(each, self.is_barred(each)) for each in decisions]

    def reviews_below(self) -> list[Decision]:
        below = (each for each in self.open_decisions if each.run_id != self.run.id)
        return [each for each in below if each.kind in _REVIEWS]

    def writes_again(self) -> list[StepCard]:
        shown = self.review.content if self.review else None
        if not isinstance(shown, PlanShown):
            return []
        return [card for card in self.cards if card.step.id in shown.writes_again]

    def stand_ins(self) -> list[tuple[str, str]]:
        version = self.run.playbook_version
        wanted = {table["name"] for table in version.tables} if version else set()
        return [
            (name, f"{each.upload} › {own}" if len(each.upload.tables) > 1 else str(each.upload))
            for each in self.context.attachments.values()
            for own, name in each.aliases.items()
            if name in wanted
        ]

    @cached_property
    def preview(self) -> Reading | None:
        reading = Reading.of(self.run, self.context) if self.user and self.proposes_steps else None
        if reading is None:
            return None
        # Nothing may be shown of a file that has been taken off the run.
        removed = self.run.attachments.filter(removed_at__gt=reading.preview.created_at)
        return None if removed.exists() else reading

    @cached_property
    def verdict(self) -> str:
        """That of the review. A plan's approval adopts the revision on show, as `revise` does."""
        if self.review is None:
            return ""
        shown = self.review.content
        return shown.verdict if isinstance(shown, ReplanShown) else "revise"

    @property
    def proposes_steps(self) -> bool:
        return self.verdict in ("revise", "continue")

    def lacks_preview(self) -> bool:
        return bool(self.proposes_steps and self.cards and not self.preview)

    def cannot_tick(self) -> bool:
        """Ticks go with an approval, so anybody else's would leave nobody out."""
        return not self.may_act or self.is_barred()

    def cannot_approve(self) -> bool:
        return bool(self.verdict == "revise" and self.error_count()) or self.is_barred()

    @cached_property
    def changes(self) -> Changes | None:
        return Changes(self.preview) if self.preview and self.document.steps else None

    def unknown_writes(self) -> list[tuple[StepCard, str]]:
        reasons = {step.id: why for step, why in self.changes.unknown} if self.changes else {}
        return [(card, reasons[card.step.id]) for card in self.cards if card.step.id in reasons]

    @cached_property
    def effects(self) -> Effects | None:
        return Effects.of(self.preview) if self.preview else None

    @cached_property
    def full_preview(self) -> FullPreview | None:
        return FullPreview.of(self.preview, self.cards) if self.preview else None

    @cached_property
    def looks(self) -> list[Look]:
        return looks_behind_plan(self.run)

    def is_trying_draft(self) -> bool:
        return bool(self.whole_plan_job and drafts.is_on_trial(self.whole_plan_job))

    def can_undo(self) -> bool:
        return self.editable and revisions.undo_target(self.run) is not None

    def requested_change(self) -> Comparison | None:
        """What the planner made of a request, before the run has begun."""
        plan = self.plan
        is_answer = plan and self.review and plan.source == Plan.Source.PLANNER
        if plan and plan.parent and is_answer and not self.run.started_at:
            return Comparison(plan.parent, plan)
        return None

    @cached_property
    def ending(self) -> Ending:
        return Ending(self.context, self.document, self.cards)

    @cached_property
    def goal_as_run(self) -> str:
        """The goal with the approved plan's values, if it still names others."""
        marks = self.run.plan.stale_texts() if self.run.plan and self.run.started_at else []
        for mark in marks:
            if mark.is_goal and mark.text == self.run.goal_text and mark.can_be_mended:
                return mark.mended
        return ""

    def paused_below(self) -> list[Run]:
        if not self.run.has_children:
            return []
        return list(Run.objects.filter(pk__in=self.run.subtree()[1:], paused=True))

    @cached_property
    def groups(self) -> dict[str, list[StepCard]]:
        """In a proposal, what deserves a look stands open and the rest is folded away."""
        groups: dict[str, list[StepCard]] = {"finished": [], "notable": [], "unchanged": []}
        assert self.run.plan and self.plan
        # These include the steps that only read an input which has changed.
        altered = altered_steps(self.run.plan.parsed, self.plan.parsed)
        for card in self.cards:
            status = card.row.status if card.row else ""
            differs = card.change or card.step.id in altered
            fails = card.has_error or (card.preview and card.preview.status == "failed")
            if differs or fails or status not in ("succeeded", "pending", "skipped"):
                groups["notable"].append(card)
            else:
                groups["finished" if status == "succeeded" else "unchanged"].append(card)
        return groups

    def causes(self) -> list[tuple[JsonObject, Result | None]]:
        """Each trigger of the replan, with the output that its step gave, if any."""
        failed = self.run.step_runs.steps().filter(status=StepRun.Status.FAILED)
        results = {row.step_id: Result.of(row) for row in failed.exclude(output=None)}
        triggers = self.run.replan.triggers if self.run.replan else []
        return [(trigger, results.get(trigger.get("step"))) for trigger in triggers]

    def has_failure(self) -> bool:
        """Whether a step's failure or surprise is among the causes of the replan."""
        return bool(self.run.replan and any("step" in each for each in self.run.replan.triggers))

    def replan_count(self) -> str:
        used = Replan.objects.filter(run__root=self.run.root_id, asked_model=True).count()
        return f"{used} of {settings.PLANROOM_MAX_REPLANS}"

    @cached_property
    def stale_texts(self) -> list[StaleTextCard]:
        if not (self.plan and self.editable):
            return []
        return stale_text_cards(self.plan, self.run.goal_text)

    def plan_problems(self) -> list[Problem]:
        return [p for p in self.problems if p.position is None and p.field != "tables"]

    def table_problems(self) -> list[Problem]:
        return [p for p in self.problems if p.position is None and p.field == "tables"]

    def error_count(self) -> int:
        return sum(problem.severity == "error" for problem in self.problems)

    def inputs(self) -> list[tuple[str, Json]]:
        """As people read them: the end of a period is its last day."""
        days, shown = InputDays.of(self.document, known_specs()), []
        for name, value in self.document.input_values().items():
            label = f"{name} (last day included)" if days.is_last_day(name) else name
            shown.append((label, days.shown(name, value)))
        return shown

    def answer_template(self) -> str:
        return filled(self.document.answer, self.document.input_values())

    def open_inputs(self) -> list[str]:
        """The inputs that no finished step has read, and that can so still be changed."""
        done = " ".join(card.step.model_dump_json() for card in self.groups["finished"])
        return [name for name in self.document.inputs if f"inputs.{name}" not in done]

    def writes(self) -> list[StepCard]:
        return [card for card in self.cards if card.is_write and not (card.row and card.row.reused)]

    def leaks(self) -> list[StepCard]:
        return [card for card in self.cards if card.can_leak and not (card.row and card.row.reused)]

    def readable(self) -> list[str]:
        return [*self.file_names(), *self._reach(ToolClass.LOCAL)]

    def network_tools(self) -> list[str]:
        return self._reach(ToolClass.NETWORK)

    def _reach(self, tool_class: ToolClass) -> list[str]:
        return list(dict.fromkeys(name for card in self.cards for name in card.reach(tool_class)))

    def done_count(self) -> int:
        rows = [card.row for card in self.cards if card.row]
        return sum(row.status == StepRun.Status.SUCCEEDED for row in rows)

    @cached_property
    def whole_plan_job(self) -> Job | None:
        """Planning or finalizing, if either is under way."""
        return next(iter(_whole_plan_jobs(self.run.id)), None)

    def delay(self) -> JsonObject | None:
        """Why `whole_plan_job` is waiting, if it is."""
        job = self.whole_plan_job
        if job is None or job.state != Job.State.READY:
            return None
        last = self.run.events.last()
        return last.data["error"] if last and last.kind == "job.delayed" else None

    @cached_property
    def has_model(self) -> bool:
        return has_model()


@prepared
def _whole_plan_jobs(run_id: UUID) -> QuerySet[Job]:
    active = Job.objects.filter(run=run_id).active()
    return active.exclude(kind__in=(Job.Kind.STEP, Job.Kind.PREVIEW)).order_by("pk")


@prepared
def _follow_ups(run_id: UUID) -> QuerySet[Run]:
    return Run.objects.filter(follows=run_id)
