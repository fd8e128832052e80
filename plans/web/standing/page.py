"""What the page of a standing approval shows: a firing's changes, and how they fit the bounds."""

from dataclasses import dataclass, replace
from datetime import date, timedelta
from functools import cached_property
from typing import Any

from plans.actions import rehearsals
from plans.actions.standing import Standing, Terms, standing_of
from plans.engine.writes import bounds, lapses, standing
from plans.engine.writes.bounds import Bounds
from plans.language.document import Step
from plans.language.values import JsonObject
from plans.models import Rehearsal, User
from plans.tools.base import Tool
from plans.web.run.changes import Changes, StepWrites
from plans.web.run.page import RunView
from plans.web.run.step_cards import StepCard
from plans.web.standing.forms import BoundsForm

_PROPOSED_TERM = timedelta(days=90)


@dataclass
class StandingPage:
    terms: Terms
    user: User

    @cached_property
    def today(self) -> date:
        return lapses.today_for(self.terms.trigger)

    @cached_property
    def standing(self) -> Standing | None:
        return standing_of(self.terms.trigger)

    @cached_property
    def rehearsal(self) -> Rehearsal | None:
        return rehearsals.current(self.user, self.terms)

    @cached_property
    def view(self) -> RunView | None:
        return RunView(self.rehearsal.run, self.user) if self.rehearsal else None

    @property
    def changes(self) -> Changes | None:
        return self.view.changes if self.view else None

    def cards(self) -> list[StepCard]:
        """It is the playbook that is approved, so its preview's plan is only to be read."""
        return [replace(card, editable=False) for card in self.view.cards] if self.view else []

    @property
    def is_ready(self) -> bool:
        return bool(self.changes and self.changes.is_ready)

    def mark(self) -> str:
        """Names all that the page shows, its preview included."""
        preview = self.changes.reading.preview.pk if self.changes and self.is_ready else ""
        return f"{self.terms.page_mark()} {preview}"

    def obstacle(self) -> str:
        return self.terms.why_barred(self.user) or self.terms.why_not_ready()

    def form(self, data: Any = None) -> BoundsForm:
        sends_mail = any(tool.spec.sends_email for _, tool in self._tool_writes)
        return BoundsForm(data, self._proposed(), self._kinds, sends_mail, self.today)

    def misfits(self, within: Bounds) -> list[tuple[Step, str]]:
        """The previewed steps that would wait for a person, each with the reason."""
        found, earlier = [], 0
        for each in self._lists:
            items = list(each.listed.calls.values())
            if each.step.for_each:
                items = [item for item in items if not item.left_out_before]
            preview = each.reading.preview
            reason = (
                standing.why_not_step(preview.run, preview.plan, each.step)
                or within.objection_to(each.tool, [item.arguments for item in items], earlier)
                or standing.concern_among(items)
            )
            if reason:
                found.append((each.step, reason))
            earlier += len(items)
        return found

    def has_repeats(self) -> bool:
        return any(item.repeat for each in self._lists for item in each.listed.calls.values())

    def always_asking(self) -> list[Step]:
        covered = {step.id for step, _ in self._tool_writes if not step.confirm}
        writing = self.terms.writing_steps
        return [
            step
            for step in self.terms.steps
            if step.id not in covered and (step in writing or step.confirm or step.traits.delegates)
        ]

    @property
    def _lists(self) -> list[StepWrites]:
        return self.changes.lists if self.changes else []

    @cached_property
    def _tool_writes(self) -> list[tuple[Step, Tool]]:
        tools = self.terms.circumstances.tools
        steps = (step for step in self.terms.writing_steps if step.traits.calls_one_tool)
        return [(step, tools[step.tool]) for step in steps]

    @cached_property
    def _kinds(self) -> list[JsonObject]:
        kinds = []
        for step, tool in self._tool_writes:
            kind = bounds.kind_of(tool, step.arguments)
            if not tool.spec.sends_email and kind not in kinds:
                kinds.append(kind)
        return kinds

    def _proposed(self) -> Bounds:
        """The bounds that it has, or else the tightest that let the previewed writes go."""
        until = self.today + _PROPOSED_TERM
        if self.standing:
            before = self.standing.bounds
            kept = [each for each in before.tools if each in self._kinds]
            return replace(before, until=max(before.until, until), tools=kept)
        previewed = {each.step.id: list(each.listed.calls.values()) for each in self._lists}
        number, recipients = 0, []
        for step, tool in self._tool_writes:
            calls = [
                item.arguments for item in previewed.get(step.id, ()) if not item.left_out_before
            ]
            # Of a step that the preview could not work out, only what the plan spells out is known.
            for arguments in calls or [step.arguments]:
                number += 1
                if tool.spec.sends_email:
                    recipients += bounds.addressees_of(tool, arguments)
        spelled_out = [each for each in dict.fromkeys(recipients) if "{{" not in each]
        return Bounds(number, until, spelled_out, self._kinds)
