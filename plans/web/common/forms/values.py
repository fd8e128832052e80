"""Typed fields for a plan's inputs, so that changing one takes neither SQL nor JSON."""

from functools import partial
from typing import Any

from django import forms

from plans.config.services import known_specs
from plans.language.document import Input, read_document
from plans.language.input_days import InputDays
from plans.language.values import JsonObject
from plans.models import PlaybookVersion
from plans.tools.sql_checks import table_of
from plans.web.common.forms import notations
from plans.web.common.forms.json_parts import NotatedField


class DayField(forms.DateField):
    """A date input as people mean it. It gives the value that the plan keeps."""

    def __init__(self, name: str, days: InputDays, **options: Any) -> None:
        self.to_stored = partial(days.stored, name)
        options["initial"] = days.shown(name, options["initial"])
        # Its own description is of the stored value, and may call that exclusive.
        described = "" if days.is_shifted(name) else options["help_text"]
        options["help_text"] = f"{described} {days.note(name)}".strip()
        super().__init__(widget=forms.DateInput({"type": "date"}), **options)

    def clean(self, value: Any) -> str | None:
        day = super().clean(value)
        return self.to_stored(day.isoformat()) if day else None


def days_of(version: PlaybookVersion) -> InputDays:
    tables = {
        table["name"].lower(): table_of((c["name"], c["type"]) for c in table["columns"])
        for table in version.tables
    }
    return InputDays.of(read_document(version.document)[0], known_specs(), tables)


def input_field(name: str, spec: Input, days: InputDays) -> forms.Field:
    options: JsonObject = {
        "label": name.replace("_", " ").capitalize(),
        "help_text": spec.description,
    }
    if spec.type in ("list", "object"):
        notation = notations.PAIRS if spec.type == "object" else notations.VALUE
        is_texts = isinstance(spec.default, list) and all(isinstance(v, str) for v in spec.default)
        notation = notations.LINES if is_texts else notation
        options["help_text"] = f"{spec.description} {notation.help_text}"
        return NotatedField(notation, spec.default, **options)
    options["initial"] = spec.default
    if spec.type == "boolean":
        return forms.BooleanField(required=False, **options)
    if spec.type == "date":
        return DayField(name, days, **options)
    if spec.type == "number":
        return forms.DecimalField(max_digits=38, **options)
    is_long = "\n" in str(spec.default)
    widget = forms.Textarea({"rows": 4}) if is_long else forms.TextInput()
    return forms.CharField(required=spec.default != "", widget=widget, **options)


def refuse_backwards(form: forms.Form, prefix: str, days: InputDays, stored: JsonObject) -> None:
    """Each input's field is named `prefix` and the input's name."""
    for first, last in days.backwards(stored):
        if prefix + last in form.fields and prefix + first in form.fields:
            label = form.fields[prefix + first].label
            form.add_error(prefix + last, f"This is before “{label}”, so nothing would be found.")
