"""The finalizer: the answer, from the plan's template if it can, and from a model if it must."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

from plans.language.document import Step
from plans.language.expressions import ExpressionError
from plans.language.functions import table
from plans.language.templates import render_text
from plans.language.values import Json, JsonObject, to_text
from plans.llm.types import Reply, Request
from plans.roles.briefing import excerpt
from plans.roles.moves import AskModel, Finish, History, Move, opening, prompt

_RESULT_CHARACTERS = 12_000
_MOST_ROWS = 50


@dataclass(frozen=True)
class Outcome:
    step: Step
    status: str
    output: JsonObject | None
    reason: str
    # No other step that succeeded builds on it.
    is_last: bool


@dataclass(frozen=True)
class Finalizer:
    goal: str
    template: str
    names: Mapping[str, Json]
    outcomes: Sequence[Outcome]
    has_model: bool
    max_output_tokens: int

    def __call__(self, history: History) -> Move:
        with suppress(ExpressionError):
            if self.template:
                return self._finish(render_text(self.template, self.names))
        for reply in history:
            usable = isinstance(reply, Reply) and not reply.truncated and reply.message.text
            return self._finish(usable or self._last_outputs())
        if not self.has_model:
            return self._finish(self._last_outputs())
        messages = opening(prompt("finalizer"), f"Goal: {self.goal}", *self._reports())
        request = Request(messages=messages, max_output_tokens=self.max_output_tokens)
        return AskModel("executor", request)

    def _reports(self) -> list[str]:
        share = max(300, _RESULT_CHARACTERS // max(1, len(self.outcomes)))
        return [
            f"Step [{each.step.id}] {each.step.title}: {each.status}\n"
            + (excerpt(each.output, share) if each.status == "succeeded" else each.reason)
            for each in self.outcomes
        ]

    def _finish(self, answer: str) -> Finish:
        """Code names what did not happen: a template cannot know, and a model may not say."""
        notes = [
            f"- “{each.step.label}” {'failed' if each.status == 'failed' else 'was skipped'}."
            f" {each.reason}".rstrip()
            for each in self.outcomes
            if each.status != "succeeded"
        ]
        return Finish(f"{answer}\n\nNot done:\n\n" + "\n".join(notes) if notes else answer)

    def _last_outputs(self) -> str:
        shown = [each for each in self.outcomes if each.is_last and each.output is not None]
        parts = [f"**{each.step.label}**\n\n{_plain(each.output or {})}" for each in shown]
        return "\n\n".join(parts) or "No step gave a result."


def _plain(output: JsonObject) -> str:
    rows = output.get("rows")
    if isinstance(rows, list) and all(isinstance(row, dict) for row in rows):
        more = (
            f"\n\nThe first {_MOST_ROWS} of {len(rows):,} rows." if len(rows) > _MOST_ROWS else ""
        )
        return table(rows[:_MOST_ROWS]) + more
    if len(output) == 1:
        return to_text(*output.values())
    return "\n".join(f"- {name}: {to_text(value)}" for name, value in output.items())
