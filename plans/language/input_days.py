"""How a plan's queries use its date inputs, so that people can read and type a period inclusively.

An input keeps the meaning that its query gives it. In `day < $until`, it holds 1 November for the
period that people type as ending on 31 October.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field

from plans.language.document import Document
from plans.language.queries import describe, query_of
from plans.language.sql.model import Range, Table, Value, days_later
from plans.language.toolspec import ToolSpec
from plans.language.values import Json, is_date

# An input with no default is read as this, since only its use matters.
_ANY_DAY = "2000-01-01"
_NOTES = {"first": "The first day that is included.", "last": "The last day that is included."}


@dataclass(frozen=True)
class InputDays:
    # For each date input, the places where a query uses it.
    uses: Mapping[str, list[Value]] = field(default_factory=dict)
    # Those whose two ends are both inputs.
    ranges: list[Range] = field(default_factory=list)

    @classmethod
    def of(
        cls,
        document: Document,
        tools: Mapping[str, ToolSpec],
        tables: Mapping[str, Table] | None = None,
    ) -> "InputDays":
        inputs = document.input_values()
        uses: dict[str, list[Value]] = {
            n: [] for n, i in document.inputs.items() if i.type == "date"
        }
        inputs |= {name: _ANY_DAY for name in uses if not is_date(inputs[name])}
        ranges = []
        for step in document.steps if inputs else []:
            if query := query_of(step, tools, {"inputs": inputs}, tables):
                description = describe(query)
                for value in description.values():
                    if _input_of(value) in uses:
                        uses[_input_of(value)].append(value)
                ranges += [
                    r for r in description.ranges if _input_of(r.first) and _input_of(r.last)
                ]
        return cls(uses, ranges)

    def shown(self, name: str, stored: Json) -> Json:
        return days_later(stored, self.shift(name)) if is_date(stored) else stored

    def stored(self, name: str, shown: Json) -> Json:
        return days_later(shown, -self.shift(name)) if is_date(shown) else shown

    def is_shifted(self, name: str) -> bool:
        return self.shift(name) != 0

    def is_last_day(self, name: str) -> bool:
        return self.note(name) == _NOTES["last"]

    def note(self, name: str) -> str:
        """Says whether the day that is shown counts."""
        uses = self.uses.get(name, [])
        if any(each.timed_column for each in uses):
            return "The plan takes this as 00:00. At review, one click makes it the whole day."
        if len({each.shift for each in uses}) > 1:
            is_after = any(each.edge == "last" and each.shift < 0 for each in uses)
            return "Where it ends a period, this day itself is left out." if is_after else ""
        edges = {each.edge for each in uses}
        return _NOTES.get(edges.pop(), "") if len(edges) == 1 else ""

    def backwards(self, stored: Mapping[str, Json]) -> list[tuple[str, str]]:
        """The inputs that start and end each range which, with these values, holds nothing."""
        found = []
        for each in self.ranges:
            names = _input_of(each.first), _input_of(each.last)
            ends = [
                days_later(stored[name], value.shift)
                if is_date(stored.get(name))
                else stored.get(name)
                for name, value in zip(names, (each.first, each.last), strict=True)
            ]
            if each.is_backwards(*ends):
                found.append(names)
        return list(dict.fromkeys(found))

    def periods(self) -> list[dict[str, int]]:
        """For each range of two date inputs, their names and shifts, the first day's first."""
        pairs = ({_input_of(v): v.shift for v in (each.first, each.last)} for each in self.ranges)
        return [each for each in pairs if len(each) == 2 and each.keys() <= self.uses.keys()]

    def shift(self, name: str) -> int:
        """Zero if its uses disagree, since no one day would then be true of them all."""
        shifts = {each.shift for each in self.uses.get(name, [])}
        return shifts.pop() if len(shifts) == 1 else 0


def _input_of(value: Value) -> str:
    return value.parameter.input if value.parameter else ""
