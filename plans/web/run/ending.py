"""How a run ended, for its page and its report: the outcome, the answer and the files."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from uuid import UUID

from django.db.models import QuerySet

from plans.engine.context import progress
from plans.engine.context.outcome import RunOutcome
from plans.engine.context.outcome_reading import outcome_of
from plans.engine.context.run import RunContext
from plans.language.document import Document
from plans.language.expressions import ExpressionError
from plans.language.markdown import images_in
from plans.language.templates import expressions_in
from plans.models import Event, Run
from plans.models.decision_kinds import Unchecked
from plans.models.prepared import prepared
from plans.web.common.pictures import Picture, charts_among
from plans.web.run.step_cards import StepCard

_MOST_FILES_LINKED = 50


@dataclass
class Ending:
    context: RunContext
    document: Document
    cards: list[StepCard]

    @property
    def run(self) -> Run:
        return self.context.run

    @cached_property
    def outcome(self) -> RunOutcome:
        return outcome_of(self.run) if self.run.has_ended else RunOutcome([])

    def answer(self) -> str:
        """The answer without its last lines, if they only repeat the outcome above it."""
        return self.run.answer.removesuffix(self.outcome.postscript())

    def unchecked(self) -> list[Unchecked]:
        run = self.run
        return [Unchecked(file="", figures=run.unchecked_figures, links=run.unchecked_links)]

    def behind_the_answer(self) -> list[StepCard]:
        """The steps that its template reads. A model's answer cites its own."""
        if self.outcome.writes_not_as_planned():
            return []
        with suppress(ExpressionError):
            names = {n for each in expressions_in(self.document.answer) for n in each.names}
            return [card for card in self.cards if card.step.id in names]
        return []

    def overruled(self) -> list[tuple[str, Event]]:
        """Surprises that a person accepted, which the answer rests on."""
        accepted = _acceptances(self.run.id)
        titles = {step.id: step.label for step in self.document.steps}
        return [(titles.get(each.step_id, each.step_id), each) for each in accepted]

    @cached_property
    def _files(self) -> list[tuple[str, str]]:
        return self.context.not_replaced(progress.files_made(self.run))

    def files_made(self) -> list[tuple[str, str]]:
        return self._files[:_MOST_FILES_LINKED]

    def charts(self) -> list[Picture]:
        embedded = images_in(self.run.answer)
        return charts_among(
            [each for each in self._files if each[0] not in embedded], self.run.folder
        )


@prepared
def _acceptances(run_id: UUID) -> QuerySet[Event]:
    return Event.objects.filter(run=run_id, kind="step.accepted")
