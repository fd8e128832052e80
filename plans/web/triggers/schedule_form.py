"""A schedule as plain choices, written as a cron line and read back from one."""

import calendar
import re
from datetime import time
from typing import Any

from django import forms

from plans.language.schedules import cron_objection, time_zones
from plans.web.common.forms.base import Form

_REPEATS = {
    "daily": "Every day",
    "weekdays": "Weekdays",
    "weekly": "On chosen days of the week",
    "monthly": "Once a month",
    "hourly": "Every hour",
    "cron": "By a cron line",
}
_WEEKDAYS = {str(number): name for number, name in enumerate(calendar.day_name, 1)}
_DAY_NUMBERS = {name[:3].upper(): number for number, name in _WEEKDAYS.items()}
_MONTH_DAYS = {
    **{str(day): str(day) for day in range(1, 29)},
    **{str(day): f"{day}, in the months that have it" for day in (29, 30, 31)},
    "L": "The last day",
}
# The fields that each way to repeat reads.
_NEEDS = {
    "daily": ["time"],
    "weekdays": ["time"],
    "weekly": ["days", "time"],
    "monthly": ["month_day", "time"],
    "hourly": ["minute"],
    "cron": ["cron"],
}
_FIRST_SHOWN = {"days": ["1"], "month_day": "1", "time": time(8), "minute": 0}


def _zones() -> list[tuple[str, str]]:
    return [(name, name.replace("_", " ")) for name in sorted(time_zones())]


class ScheduleForm(Form):
    repeat = forms.ChoiceField(choices=_REPEATS)
    days = forms.MultipleChoiceField(
        label="On",
        choices=_WEEKDAYS,
        widget=forms.CheckboxSelectMultiple,
        error_messages={"required": "Tick at least one day."},
    )
    month_day = forms.ChoiceField(label="Day of the month", choices=_MONTH_DAYS)
    time = forms.TimeField(label="At", widget=forms.TimeInput({"type": "time"}, "%H:%M"))
    minute = forms.IntegerField(label="Minutes past the hour", min_value=0, max_value=59)
    cron = forms.CharField(
        label="Cron line",
        help_text="Minute, hour, day of the month, month and day of the week, as in 0 8 * * 1.",
        widget=forms.TextInput({"spellcheck": "false"}),
    )
    time_zone = forms.ChoiceField(choices=_zones)

    def __init__(self, data: Any, cron: str, time_zone: str, *, is_schedule: bool) -> None:
        """Another kind of trigger has only a time zone."""
        initial = _FIRST_SHOWN | {"cron": cron, "time_zone": time_zone} | choices_of(cron)
        super().__init__(data, initial=initial)
        self.needed = ["repeat", *_NEEDS.get(self["repeat"].value(), [])] if is_schedule else []

    def clean_cron(self) -> str:
        cron = " ".join(self.cleaned_data["cron"].split())
        if objection := cron_objection(cron):
            raise forms.ValidationError(objection)
        return cron

    def clean(self) -> None:
        # The other fields are hidden, where nobody could mend them.
        for name in self.fields.keys() - {*self.needed, "time_zone"}:
            self.errors.pop(name, None)

    def cron_line(self) -> str:
        if not self.needed:
            return ""
        if self.cleaned_data["repeat"] == "cron":
            return self.cleaned_data["cron"]
        # Another spelling of the same times would count as an edit, and end a standing approval.
        before, line = self.initial["cron"], self._chosen_line()
        return before if choices_of(before) == choices_of(line) else line

    def _chosen_line(self) -> str:
        values = self.cleaned_data
        if values["repeat"] == "hourly":
            return f"{values['minute']} * * * *"
        days = {
            "daily": "* * *",
            "weekdays": "* * 1-5",
            "weekly": f"* * {','.join(sorted(set(values.get('days', []))))}",
            "monthly": f"{values.get('month_day')} * *",
        }
        return f"{values['time'].minute} {values['time'].hour} {days[values['repeat']]}"


def choices_of(cron: str) -> dict[str, Any]:
    """The fields' values that give this schedule. What they cannot say stays a cron line."""
    parts = re.fullmatch(r"(\d\d?) (\d\d?|\*) (\S+) \* (\S+)", " ".join(cron.upper().split()))
    if not parts or cron_objection(cron):
        return {"repeat": "cron"}
    minute, hour, day, weekday = parts.groups()
    if hour == "*":
        is_hourly = day == weekday == "*"
        return {"repeat": "hourly", "minute": int(minute)} if is_hourly else {"repeat": "cron"}
    at = {"time": time(int(hour), int(minute))}
    if day == weekday == "*":
        return at | {"repeat": "daily"}
    if weekday == "*" and day in _MONTH_DAYS:
        return at | {"repeat": "monthly", "month_day": day}
    if day == "*" and weekday in ("1-5", "MON-FRI"):
        return at | {"repeat": "weekdays"}
    days = ["7" if each == "0" else _DAY_NUMBERS.get(each, each) for each in weekday.split(",")]
    if day == "*" and set(days) <= _WEEKDAYS.keys():
        return at | {"repeat": "weekly", "days": sorted(set(days))}
    return {"repeat": "cron"}
