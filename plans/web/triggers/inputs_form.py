"""The values that a trigger gives a playbook's inputs, with its dates counted from each due day."""

import re
from dataclasses import dataclass
from datetime import date
from typing import Any

from django import forms
from django.utils import timezone

from plans.language.document import Input, read_document
from plans.language.expressions import ExpressionError
from plans.language.input_days import InputDays
from plans.language.schedules import inputs_on
from plans.language.sql.model import days_later
from plans.language.templates import is_literal
from plans.language.values import Json, JsonObject, from_python, has_type, to_text
from plans.models import PlaybookVersion
from plans.web.common.forms.base import Form
from plans.web.common.forms.values import days_of, input_field
from plans.web.triggers.dates import Dates, dates_of

_OWN_WAYS = {"fixed": "The same every time", "expression": "By an expression"}
_NAMES_A_MONTH = re.compile(r"\d{4}-\d\d\b")
_HOW_TO_MOVE = (
    "This is text, so it stays as it is. For each last month, write"
    " {{ date(today, '%Y-%m', months=-1) }}."
)


@dataclass(frozen=True)
class DateFields:
    choice: forms.BoundField
    fixed: list[forms.BoundField]
    expressions: list[forms.BoundField]


def dates_in(version: PlaybookVersion) -> list[Dates]:
    document = read_document(version.document)[0]
    return dates_of(document, days_of(version), timezone.localdate(version.created_at))


class InputsForm(Form):
    def __init__(
        self, data: Any, version: PlaybookVersion, stored: JsonObject | None, *, optional: bool
    ) -> None:
        """`stored` is None for a new trigger. Inputs are `optional` if a call can bring them."""
        super().__init__(data)
        document = read_document(version.document)[0]
        self.declared, self.defaults = document.inputs, document.input_values()
        self.stored, self.optional = stored, optional
        self.dates = dates_in(version)
        self.others = [name for name, spec in self.declared.items() if spec.type != "date"]
        values = self.defaults | (stored or {})
        for dates in self.dates:
            self._add_dates(dates, values)
        for name in self.others:
            field = _value_field(name, self.declared[name], values[name])
            field.required = field.required and not optional
            self.fields[f"input_{name}"] = field

    def _add_dates(self, dates: Dates, values: JsonObject) -> None:
        blank = "As each call says" if self.optional else "Choose…"
        offered = {key: each.label for key, each in dates.choices.items()}
        self.fields[f"dates_{dates.name}"] = forms.ChoiceField(
            label=dates.label,
            choices={"": blank, **offered, **_OWN_WAYS},
            initial=self._first_choice(dates, values),
            required=not self.optional,
            error_messages={"required": "Choose what each run is to get."},
        )
        days = dates.days_in(values) or dates.days_in(self.defaults)
        labels = ["First day", "Last day, which is included"] if dates.is_period else ["Day"]
        for place, name in enumerate(dates.shifts):
            self.fields[f"input_{name}"] = forms.DateField(
                label=labels[place],
                initial=days[place] if days else None,
                widget=forms.DateInput({"type": "date"}),
            )
            value = values[name] if dates.suggested is None else dates.suggested.inputs[name]
            self.fields[f"expression_{name}"] = forms.CharField(
                label=f"Expression for {name}",
                initial=to_text((self.stored or {}).get(name, value) or ""),
                help_text="As the plan takes it, such as {{ date(today, days=-7) }}.",
                widget=forms.TextInput({"spellcheck": "false"}),
            )

    def _first_choice(self, dates: Dates, values: JsonObject) -> str:
        if self.stored is None:
            return dates.suggested.key if dates.suggested else ""
        if self.optional and not self.stored.keys() & dates.shifts.keys():
            return ""
        if chosen := dates.chosen_in(values):
            return chosen.key
        if all(values[name] is None for name in dates.shifts):
            return ""
        return "fixed" if dates.days_in(values) else "expression"

    def date_fields(self) -> list[DateFields]:
        return [
            DateFields(
                self[f"dates_{dates.name}"],
                [self[f"input_{name}"] for name in dates.shifts],
                [self[f"expression_{name}"] for name in dates.shifts],
            )
            for dates in self.dates
        ]

    def other_fields(self) -> list[forms.BoundField]:
        return [self[f"input_{name}"] for name in self.others]

    def clean(self) -> None:
        for dates in self.dates:
            # The fields of the ways that were not chosen are hidden, where nobody could mend them.
            for name in dates.shifts:
                for field in {f"input_{name}", f"expression_{name}"} - {self.field_of(name)}:
                    self.errors.pop(field, None)
        values: JsonObject = {}
        for name, given in self._given().items():
            try:
                values |= inputs_on({name: given}, timezone.localdate())
            except ExpressionError as error:
                self.add_error(self.field_of(name), str(error))
                continue
            if not has_type(values[name], kind := self.declared[name].type):
                self.add_error(self.field_of(name), f"This must give a value of type {kind}.")
        for dates in self.dates:
            if (days := dates.days_in(values)) and days[0] > days[-1]:
                last = self.field_of(list(dates.shifts)[-1])
                self.add_error(last, "The period would end before it begins.")

    def field_of(self, name: str) -> str:
        """The field that gives this input its value, as the form is filled in."""
        dates = next((each for each in self.dates if name in each.shifts), None)
        if dates is None:
            return f"input_{name}"
        choice = f"dates_{dates.name}"
        own = {"fixed": f"input_{name}", "expression": f"expression_{name}"}
        return own.get(self[choice].value(), choice)

    def inputs(self) -> JsonObject:
        given = self._given()
        if self.stored is None:
            return given
        # What the trigger left to the playbook stays so, or saving would count as an edit.
        return {n: v for n, v in given.items() if n in self.stored or v != self.defaults[n]}

    def _given(self) -> JsonObject:
        given: JsonObject = {}
        for dates in self.dates:
            for name, shift in dates.shifts.items():
                value = self.cleaned_data.get(self.field_of(name))
                if isinstance(value, date):
                    given[name] = days_later(value.isoformat(), -shift)
                elif value and self.field_of(name).startswith("dates_"):
                    given[name] = dates.choices[value].inputs[name]
                elif value:
                    given[name] = value
        for name in self.others:
            value = from_python(self.cleaned_data.get(f"input_{name}"))
            if value is not None and not (value == "" and self.optional):
                given[name] = value
        return given


def _value_field(name: str, spec: Input, value: Json) -> forms.Field:
    changes = {"default": value}
    if isinstance(value, str) and not is_literal(value):
        # A program gave it an expression, which a field for a number or a list could not hold.
        changes["type"] = "text"
    elif spec.type == "text" and _NAMES_A_MONTH.match(to_text(value)):
        changes["description"] = f"{spec.description} {_HOW_TO_MOVE}".strip()
    return input_field(name, spec.model_copy(update=changes), InputDays())
