"""The three parts of a trigger's form, as one."""

from typing import Any

from django import forms

from plans.errors import Refusal
from plans.language import schedules
from plans.language.document import read_document
from plans.language.values import JsonObject
from plans.models import PlaybookVersion, Trigger
from plans.web.triggers.inputs_form import InputsForm, dates_in
from plans.web.triggers.schedule_form import ScheduleForm
from plans.web.triggers.sources_form import SourcesForm


class TriggerForm:
    def __init__(self, data: Any, trigger: Trigger, version: PlaybookVersion, is_new: bool) -> None:
        is_webhook, is_schedule = (trigger.kind == each for each in ("webhook", "schedule"))
        self.trigger, self.version, self.is_new = trigger, version, is_new
        self.when = ScheduleForm(data, trigger.cron, trigger.time_zone, is_schedule=is_schedule)
        stored = None if is_new else trigger.inputs
        self.values = InputsForm(data, version, stored, optional=is_webhook)
        self.files = SourcesForm(data, version, trigger.sources, trigger.kind)
        self.parts: list[forms.Form] = [self.when, self.values, self.files]

    def is_valid(self) -> bool:
        return all(part.is_valid() for part in self.parts)

    def definition(self) -> JsonObject:
        return {
            "cron": self.when.cron_line(),
            "time_zone": self.when.cleaned_data["time_zone"],
            "inputs": self.values.inputs(),
            "sources": self.files.sources,
        }

    def refuse(self, refusal: Refusal) -> None:
        """Put an action's refusal at the field that it is about."""
        part, _, name = refusal.field.partition(".")
        if part == "inputs" and name in self.values.declared:
            self.values.add_error(self.values.field_of(name), str(refusal))
        elif part == "sources":
            self.files.add_error(
                f"from_{name}" if name in self.files.columns else None, str(refusal)
            )
        else:
            self.when.add_error(None, str(refusal))

    def has_errors(self) -> bool:
        return any(part.errors for part in self.parts)

    def as_shown(self) -> "TriggerForm":
        """The form as it would be sent if nothing more were typed."""
        if self.when.is_bound:
            return self
        data = {field.name: field.value() for part in self.parts for field in part}
        return TriggerForm(data, self.trigger, self.version, self.is_new)


def first_draft(version: PlaybookVersion, kind: str, time_zone: str) -> Trigger:
    """What the form of a new trigger starts from: the schedule that the goal asked for, if any."""
    trigger = Trigger(playbook=version.playbook, kind=kind, time_zone=time_zone)
    if kind != Trigger.Kind.SCHEDULE:
        return trigger
    trigger.cron = _usual_cron(version)
    if asked := read_document(version.document, max_steps=0)[0].schedule:
        trigger.cron = asked.cron
        if asked.time_zone in schedules.time_zones():
            trigger.time_zone = asked.time_zone or time_zone
    return trigger


def _usual_cron(version: PlaybookVersion) -> str:
    """A report on last month is wanted once a month."""
    crons = {"day": "0 8 * * *", "month": "0 8 1 * *", "quarter": "0 8 1 1,4,7,10 *"}
    units = (d.suggested.key.partition(":")[0] for d in dates_in(version) if d.suggested)
    return crons.get(next(units, ""), "0 8 * * 1")
