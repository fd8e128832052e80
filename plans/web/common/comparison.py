"""Two revisions side by side, with the changed words marked."""

import re
from collections import Counter
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cached_property

from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString

from plans.config.services import known_tools
from plans.engine.runs.replans import novelties
from plans.language.diff import Diff, FieldChange, compare
from plans.language.values import Json, dumps, to_text
from plans.language.wording import count
from plans.models import Plan

# Matching words takes quadratic time, so longer texts are shown whole, before and after.
_MOST_WORDS = 3000
_LABELS = {"expect": "Expects", "confirm": "Asks first", "when": "Only if"}
_LISTS_OF_SENTENCES = ("assumptions", "facts", "not_done")


@dataclass(frozen=True)
class MarkedField:
    label: str
    html: SafeString
    is_code: bool = False


@dataclass(frozen=True)
class StepComparison:
    id: str
    title: str
    change: str
    fields: list[MarkedField]


@dataclass
class Comparison:
    before: Plan
    after: Plan

    @cached_property
    def diff(self) -> Diff:
        return compare(self.before.parsed, self.after.parsed)

    @cached_property
    def steps(self) -> list[StepComparison]:
        code = {f"arguments.{n}" for t in known_tools().values() for n in t.spec.code_arguments}
        code |= {"check", "when", "for_each"}
        steps = []
        for step in self.diff.steps:
            fields = self._uses(step.id)
            fields += [marked(f, f.name in code) for f in step.fields if f.name != "needs"]
            steps.append(StepComparison(step.id, step.title, step.change, fields))
        return steps

    def removed(self) -> list[StepComparison]:
        return [step for step in self.steps if step.change == "removed"]

    def details(self) -> list[MarkedField]:
        return [marked(_in_brief(field), is_code=False) for field in self.diff.details]

    def tally(self) -> str:
        """What became of the steps, or blank."""
        counts = Counter(step.change for step in self.diff.steps)
        parts = [
            f"{counts[each]} {each}" for each in ("added", "changed", "removed") if counts[each]
        ]
        if self.diff.reordered:
            parts.append("reordered")
        return ", ".join(parts)

    def headline(self) -> str:
        """All that changed, in a few words."""
        inputs = sum(field.name.startswith("inputs.") for field in self.diff.details)
        others = [f.name for f in self.diff.details if not f.name.startswith("inputs.")]
        details = [count(inputs, "input"), *others] if inputs else others
        parts = [self.tally(), f"{', '.join(details)} changed" if details else ""]
        return "; ".join(part for part in parts if part) or "No change"

    def callouts(self) -> list[str]:
        found = novelties(self.before.parsed, self.after.parsed, self.diff)
        callouts = [f"New tool: {name}" for name in found["new_tools"]]
        for step_id in found["new_writes"]:
            change = "New" if step_id in self.diff.ids("added") else "Changed"
            callouts.append(f"{change} write: {self.after.parsed.step(step_id).label}")
        return callouts

    def _uses(self, step_id: str) -> list[MarkedField]:
        """Dependencies by title, whether they come from `needs` or from references."""
        old, new = (plan.graph.get(step_id, []) for plan in (self.before, self.after))
        if set(old) == set(new):
            return []
        titles = {s.id: s.label for plan in (self.before, self.after) for s in plan.parsed.steps}
        tags = dict.fromkeys(old, "del") | {each: "" if each in old else "ins" for each in new}
        marks = [_span(tag, titles.get(each, each)) for each, tag in tags.items()]
        return [MarkedField("Uses", format_html_join(", ", "{}", ([mark] for mark in marks)))]


def marked(change: FieldChange, is_code: bool) -> MarkedField:
    name = change.name.removeprefix("arguments.")
    label = _LABELS.get(change.name) or name.replace("_", " ").replace(".", " › ").capitalize()
    separator = "\n" if change.name in _LISTS_OF_SENTENCES else ", "
    old, new = (
        re.findall(r"\s+|[\w.@$]+|.", _as_text(side, separator))
        for side in (change.before, change.after)
    )
    if max(len(old), len(new)) > _MOST_WORDS:
        old, new = ["".join(old)], ["".join(new)]
    runs: list[tuple[bool, str, str]] = []
    for verb, a, b, c, d in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        gone, come = "".join(old[a:b]), "".join(new[c:d])
        # A lone space that happens to match would chop one change into many.
        same = verb == "equal" and bool(gone.strip() or not runs or (b, d) == (len(old), len(new)))
        if runs and not same and not runs[-1][0]:
            gone, come = runs[-1][1] + gone, runs.pop()[2] + come
        runs.append((same, gone, come))
    spans = (
        [_span("", come), ""] if same else [_span("del", gone), _span("ins", come)]
        for same, gone, come in runs
    )
    return MarkedField(label, format_html_join("", "{}{}", spans), is_code)


def _in_brief(change: FieldChange) -> FieldChange:
    """An input whose value alone has changed is shown as just that."""
    old, new = change.before, change.after
    are_inputs = isinstance(old, dict) and isinstance(new, dict)
    if are_inputs and old | {"default": 0} == new | {"default": 0}:
        return FieldChange(change.name, old.get("default"), new.get("default"))
    return change


def _as_text(value: Json, separator: str) -> str:
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        return separator.join(value)
    if isinstance(value, dict):
        return "\n".join(f"{name} = {dumps(item)}" for name, item in value.items())
    return "" if value is None else to_text(value)


def _span(tag: str, text: str) -> SafeString:
    return format_html("<{0}>{1}</{0}>", tag, text) if tag and text else format_html("{}", text)
