"""What a trigger will do: when, with which inputs, and on which files."""

from dataclasses import dataclass
from datetime import UTC, date, datetime
from functools import cached_property

from django.utils import timezone

from plans.actions.firing import folders
from plans.actions.firing.sources import FolderSource, Source, read_sources
from plans.errors import Fault
from plans.language import schedules
from plans.language.expressions import ExpressionError
from plans.language.templates import is_literal
from plans.language.values import JsonObject, to_text
from plans.language.wording import shorten
from plans.models import Trigger
from plans.web.triggers.dates import Dates
from plans.web.triggers.forms import TriggerForm

Labelled = list[tuple[str, str]]


@dataclass(frozen=True)
class Match:
    """A table's source, and for a folder, the file that it would give now."""

    table: str
    source: Source
    name: str = ""
    modified: datetime | None = None
    is_stale: bool = False
    trouble: str = ""


@dataclass
class Forecast:
    trigger: Trigger
    dates: list[Dates]
    # What is still to be mended on the form, each with its field's label.
    gaps: Labelled
    has_times: bool = True

    @classmethod
    def of_form(cls, form: TriggerForm) -> "Forecast":
        """From as much of the form as is sound."""
        form = form.as_shown()
        gaps = [(str(f.label), str(f.errors[0])) for part in form.parts for f in part if f.errors]
        draft = Trigger(kind=form.trigger.kind, time_zone=form.trigger.time_zone)
        draft.inputs, draft.sources = form.values.inputs(), form.files.sources
        if form.when.is_valid():
            draft.cron, draft.time_zone = form.when.cron_line(), form.when["time_zone"].value()
        return cls(draft, form.values.dates, gaps, form.when.is_valid())

    def words(self) -> str:
        return self.trigger.in_words() if self.has_times else ""

    @cached_property
    def times(self) -> list[tuple[datetime, Labelled]]:
        trigger = self.trigger
        if trigger.kind != Trigger.Kind.SCHEDULE or not self.has_times:
            return []
        moments = schedules.next_times(trigger.cron, trigger.time_zone, timezone.now())
        days = (schedules.due_day(each, trigger.time_zone) for each in moments)
        return [(moment, self._on(day)) for moment, day in zip(moments, days, strict=True)]

    def today(self) -> Labelled:
        return self._on(self.trigger.today())

    def rules(self) -> Labelled:
        """Each choice such as "Last week", and each value that never changes."""
        inputs = self.trigger.inputs
        chosen = [(each.label, c.label) for each in self.dates if (c := each.chosen_in(inputs))]
        return chosen + self.constants()

    def constants(self) -> Labelled:
        inputs = self.trigger.inputs
        return self._labelled({n: v for n, v in inputs.items() if n not in self._moving})

    @cached_property
    def _moving(self) -> set[str]:
        names = {name for name, value in self.trigger.inputs.items() if not is_literal(value)}
        return names.union(*(each.shifts for each in self.dates if names & each.shifts.keys()))

    def _on(self, day: date) -> Labelled:
        moving = {n: value for n, value in self.trigger.inputs.items() if n in self._moving}
        try:
            return self._labelled(schedules.inputs_on(moving, day))
        except ExpressionError as error:
            return [("It could not start", str(error))]

    def _labelled(self, values: JsonObject) -> Labelled:
        found, rest = [], dict(values)
        for dates in self.dates:
            if words := dates.in_words(values):
                found.append((dates.label, words))
                rest = {name: value for name, value in rest.items() if name not in dates.shifts}
        for name, value in rest.items():
            found.append((name.replace("_", " ").capitalize(), shorten(to_text(value), 200)))
        return found

    @cached_property
    def matches(self) -> list[Match]:
        return [_match(*each) for each in read_sources(self.trigger.sources).items()]


def _match(table: str, source: Source) -> Match:
    if not isinstance(source, FolderSource):
        return Match(table, source)
    try:
        present = folders.files_in(source.folder)
    except Fault as fault:
        return Match(table, source, trouble=fault.message)
    fitting = [each for each in present if each.matches(source.pattern)]
    if not fitting:
        newest = f" The newest there is {present[-1].name}." if present else " The folder is empty."
        return Match(table, source, trouble=f"No file fits now.{newest}")
    modified = datetime.fromtimestamp(fitting[-1].modified_ns / 10**9, UTC)
    hours = (timezone.now() - modified).total_seconds() / 3600
    is_stale = source.max_age_hours is not None and hours > source.max_age_hours
    return Match(table, source, fitting[-1].name, modified, is_stale)
