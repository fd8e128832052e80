"""A decision, arranged for `outside/content.html`. The asker and the link get the same."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from plans.actions.outside.subject import Subject
from plans.config.services import known_tools
from plans.engine.context.estimates import Cost
from plans.engine.context.run import RunContext
from plans.language.document import Step
from plans.language.values import Json
from plans.models import Firing, StepRun, User
from plans.models.decision_kinds import BulkCallShown, BulkItem, CallShown
from plans.tools.base import Tool
from plans.web.common.comparison import Comparison
from plans.web.common.results import Argument, arguments_of, is_formatted_mail
from plans.web.run.call_lists import CallRow
from plans.web.run.changes import Changes, StepWrites
from plans.web.run.decision_cards import DecisionCard
from plans.web.run.page import RunView
from plans.web.run.step_cards import StepCard

# Without scripts a browser loads every frame at once. Later mails each open on a page of their own.
_MOST_FRAMES = 10
# By a firing's codes. Its own messages name folders and files.
_DOUBTS = {
    "stale_source": "The data behind this is older than it should be.",
    "unchanged_source": "The data behind this is the same as it was last time.",
    "restored": "Planroom was restored from a backup, so this may have been done before.",
}


@dataclass(frozen=True)
class ShownCall:
    context: RunContext
    # Its place on the page, by which its mail and its files are fetched.
    number: int
    tool: Tool | None
    row: StepRun
    call: BulkItem
    # What its tick posts. Blank for a decision on one call, which has none.
    tick: str

    def arguments(self) -> list[Argument]:
        return arguments_of(self.tool, self.call.arguments)

    @property
    def is_formatted(self) -> bool:
        return is_formatted_mail(self.tool, self.call.arguments)

    @property
    def has_frame(self) -> bool:
        return self.is_formatted and self.number < _MOST_FRAMES

    def file_names(self) -> list[str]:
        return sorted(self.tool.spec.files_named(self.call.arguments)) if self.tool else []

    def file(self, position: int) -> tuple[str, Path] | None:
        """The very file that the call would send."""
        names = self.file_names()
        if not self.tool or position >= len(names):
            return None
        path = self.context.workspace_for(self.row, self.tool).files.get(names[position])
        return (names[position], path) if path else None

    def source(self) -> list[tuple[str, str]]:
        return CallRow(self.call, self.tick, "", []).source()


@dataclass(frozen=True)
class Group:
    """The calls of one step."""

    title: str
    card: StepWrites | DecisionCard
    calls: list[ShownCall]


@dataclass
class OutsideView:
    subject: Subject
    asker: User
    # The address of the page, below which its mails and files are.
    address: str

    @cached_property
    def _review(self) -> RunView:
        """Templates never get this, since it leads to everything that the run has."""
        return RunView(self.subject.decision.run, self.asker)

    @cached_property
    def changes(self) -> Changes | None:
        return Changes(self.subject.reading) if self.subject.reading else None

    @cached_property
    def groups(self) -> list[Group]:
        if not self.subject.verdict:
            return [self._group_of_decision()]
        groups, count = [], 0
        for card in self.changes.lists if self.changes else ():
            row = card.reading.rows[card.step.id]
            calls = self._shown(card.tool, row, card.listed.calls, first=count)
            groups.append(Group(card.step.label, card, calls))
            count += len(calls)
        return groups

    def _group_of_decision(self) -> Group:
        decision = self.subject.decision
        card, shown = DecisionCard(decision), decision.content
        assert decision.job and decision.job.step_run
        assert isinstance(shown, CallShown | BulkCallShown)
        if isinstance(shown, BulkCallShown):
            calls = card.listed.calls
        else:
            marks = shown.model_dump(
                include={"arguments", "repeat", "earlier", "empty", "unchecked"}
            )
            calls = {"": BulkItem(index=0, **marks)}
        tool = known_tools().get(shown.tool)
        return Group(shown.title, card, self._shown(tool, decision.job.step_run, calls))

    def _shown(
        self, tool: Tool | None, row: StepRun, calls: dict[str, BulkItem], first: int = 0
    ) -> list[ShownCall]:
        return [
            ShownCall(self.subject.context, number, tool, row, call, tick)
            for number, (tick, call) in enumerate(calls.items(), first)
        ]

    @cached_property
    def calls(self) -> list[ShownCall]:
        return [call for group in self.groups for call in group.calls]

    def has_ticks(self) -> bool:
        return any(call.tick for call in self.calls)

    @cached_property
    def cards(self) -> list[StepCard]:
        return [replace(card, editable=False) for card in self._review.cards]

    @cached_property
    def titles(self) -> dict[str, str]:
        """In a plan `me` is its owner, which the review calls "You"."""
        return self._review.titles | {"me": str(self.subject.decision.run.owner)}

    def unknown_writes(self) -> list[tuple[Step, bool]]:
        """The steps whose writes only the run can tell, and whether each asks first."""
        unknown = {step.id for step, _ in self.changes.unknown} if self.changes else set()
        return [(card.step, card.asks_first) for card in self.cards if card.step.id in unknown]

    def inputs(self) -> list[tuple[str, Json]]:
        return self._review.inputs()

    def comparison(self) -> Comparison | None:
        return self._review.comparison

    def estimate(self) -> Cost | None:
        return self._review.costs.expected

    def doubts(self) -> list[str]:
        firing = Firing.objects.filter(run=self.subject.decision.run.root_id).first()
        codes = {each["code"] for each in firing.doubts} if firing else set()
        return [text for code, text in _DOUBTS.items() if code in codes]

    def has_file_warnings(self) -> bool:
        return any(each.warnings or each.questions() for each in self._review.file_list.files)
