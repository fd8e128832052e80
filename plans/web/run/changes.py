"""What approving a revision would change, as its preview found, for `run/changes.html`."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

from django.urls import reverse

from plans.config.services import known_specs, known_tools
from plans.engine.context import preview_rules
from plans.engine.context.preview_reading import Reading
from plans.language.document import Step
from plans.language.wording import count
from plans.models import StepRun
from plans.tools.base import Effect, Tool
from plans.web.common.results import is_formatted_mail
from plans.web.run.call_lists import CallList, attachments_of


@dataclass(frozen=True)
class StepWrites:
    """The writes of one step."""

    reading: Reading
    step: Step
    tool: Tool
    listed: CallList

    @property
    def effect(self) -> Effect:
        service = self.step.arguments.get("connection") or f"“{self.tool.label}”"
        return self.tool.effect(self.step.arguments) or Effect("make", "call", f"to {service}")

    def mail_url(self) -> str:
        """Where its mails can be seen as their recipients will see them, if they are formatted."""
        if not is_formatted_mail(self.tool, self.listed.first.arguments):
            return ""
        row = self.reading.rows[self.step.id]
        return reverse("preview-mail", args=[row.run_id, row.pk])

    def attachments(self) -> list[tuple[str, str, str]]:
        calls = [each.arguments for each in self.listed.calls.values()]
        row = self.reading.rows[self.step.id]
        return attachments_of(self.tool, calls, row, self.reading.context)

    def stale_changes(self) -> list[tuple[str, str | None]]:
        stale = self.reading.preview.plan.stale_texts_behind(self.step.id)
        return list(dict.fromkeys((c.old, c.new) for each in stale for c in each.changes))


@dataclass
class Changes:
    reading: Reading

    @cached_property
    def is_ready(self) -> bool:
        """Only then is the list whole, so only then is it shown and can it be approved."""
        return self.reading.status == "ready"

    @cached_property
    def writing_steps(self) -> list[Step]:
        """The steps that can write, and that the run has yet to do."""
        preview, specs = self.reading.preview, known_specs()
        steps = (step for step in preview.plan.parsed.steps if step.id not in preview.kept)
        return [step for step in steps if preview_rules.writes(step, specs)]

    @property
    def is_awaited(self) -> bool:
        return bool(self.writing_steps) and not self.is_ready

    @cached_property
    def known(self) -> dict[str, StepRun]:
        """The steps whose writes an approval would cover."""
        return self.reading.steps_with_known_writes() if self.is_ready else {}

    @cached_property
    def lists(self) -> list[StepWrites]:
        found, tools = [], known_tools()
        for step in (each for each in self.writing_steps if each.id in self.known):
            calls = {each.key: each.call for each in self.reading.writes if each.step == step.id}
            if calls:
                tool = tools[step.tool]
                listed = CallList(tool, calls, is_loop=bool(step.for_each))
                found.append(StepWrites(self.reading, step, tool, listed))
        return found

    def idle(self) -> list[tuple[Step, StepRun]]:
        """The steps that are known to write nothing: their condition is false, or list empty."""
        idle = self.known.keys() - {each.step.id for each in self.lists}
        return [(step, self.known[step.id]) for step in self.writing_steps if step.id in idle]

    @cached_property
    def unknown(self) -> list[tuple[Step, str]]:
        """The steps whose writes only the run can tell, each with the reason."""
        steps = (step for step in self.writing_steps if step.id not in self.known)
        return [(step, self._why_unknown(step)) for step in steps] if self.is_ready else []

    def _why_unknown(self, step: Step) -> str:
        row = self.reading.rows.get(step.id)
        if row and row.status == StepRun.Status.FAILED:
            return "It fails on the real data."
        return str(row.error["message"]) if row and row.error else "It was not previewed."

    @cached_property
    def failures(self) -> list[StepRun]:
        rows = self.reading.rows.values() if self.is_ready else ()
        return [row for row in rows if row.status == StepRun.Status.FAILED]

    def _ticked(self) -> Counter[Effect]:
        ticked: Counter[Effect] = Counter()
        for each in self.lists:
            ticked[each.effect] += sum(call.starts_ticked() for call in each.listed.calls.values())
        return +ticked

    # `bulk.js` words these two again as the ticks change.

    def headline(self) -> str:
        text = _in_words(self._ticked(), ending="s")
        return text[:1].upper() + text[1:] or self.headline_if_none()

    def button(self) -> str:
        text = _in_words(self._ticked())
        return f"Approve and {text}" if text else self.button_if_none()

    def headline_of_all(self) -> str:
        """For a page on which nothing is ticked."""
        every: Counter[Effect] = Counter()
        for each in self.lists:
            every[each.effect] += len(each.listed.calls)
        text = _in_words(every, ending="s")
        return text[:1].upper() + text[1:] or self.headline_if_none()

    def headline_if_none(self) -> str:
        if self.lists:
            return "Nothing is ticked"
        return "Not yet known" if self.unknown else "Nothing will change"

    def button_if_none(self) -> str:
        return "Approve without these changes" if self.lists else ""


def _in_words(ticked: Counter[Effect], ending: str = "") -> str:
    parts = [
        f"{effect.verb}{ending} {count(number, effect.noun)} {effect.place}".strip()
        for effect, number in ticked.items()
    ]
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))
