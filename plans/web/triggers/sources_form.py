"""Where a trigger gets the fresh file for each of its playbook's tables."""

from dataclasses import dataclass
from typing import Any

from django import forms
from django.conf import settings
from django.utils import timezone

from plans.actions.firing import folders
from plans.actions.firing.sources import checked_sources, read_sources
from plans.config.services import all_services
from plans.errors import Fault, Invalid
from plans.language.values import JsonObject, from_python
from plans.models import PlaybookVersion, Trigger
from plans.tables.sql import documents
from plans.tools.services import Kind
from plans.web.common.forms import notations
from plans.web.common.forms.base import Form
from plans.web.common.forms.json_parts import NotatedField

# Each is a key of a stored source, and with a table's name, a field of the form.
_PARTS = {
    "folder": ("folder", "pattern", "max_age_hours", "reference"),
    "connection": ("connection", "path", "query", "reference"),
}
_EVERY_PART = {*_PARTS["folder"], *_PARTS["connection"]}


@dataclass(frozen=True)
class SourceFields:
    table: str
    columns: list[str]
    fields: dict[str, forms.BoundField]


class SourcesForm(Form):
    def __init__(self, data: Any, version: PlaybookVersion, stored: JsonObject, kind: str) -> None:
        super().__init__(data)
        self.stored, self.kind = stored, kind
        self.roots = [str(each) for each in settings.PLANROOM_WATCH_DIRS]
        self.connections = [each.name for each in all_services() if each.kind == Kind.HTTP]
        self.columns = {t["name"]: [c["name"] for c in t["columns"]] for t in version.tables}
        self.needed = set(self.columns)
        self.columns.setdefault(documents.NAME, [])
        for table in self.columns:
            for part, field in self._fields_for(table, stored.get(table, {})).items():
                self.fields[f"{part}_{table}"] = field

    def _fields_for(self, table: str, source: JsonObject) -> dict[str, forms.Field]:
        is_table = table in self.needed
        # One that is gone is still offered, so that its field can say what is wrong.
        connections = filter(None, [*self.connections, source.get("connection")])
        plain = {"spellcheck": "false", "autocomplete": "off"}
        return {
            "from": self._place_field(table, source),
            "folder": forms.CharField(
                label="Folder",
                initial=source.get("folder", next(iter(self.roots), "")),
                help_text=f"{' or '.join(self.roots)}, or a folder in it." if self.roots else "",
                widget=forms.TextInput({"list": "watched-folders", **plain}),
            ),
            "pattern": forms.CharField(
                label="File name",
                max_length=200,
                initial=source.get("pattern", f"{table}*" if is_table and not source else "*"),
                help_text="* stands for anything. The newest file that fits is used.",
                widget=forms.TextInput(plain),
            ),
            "max_age_hours": forms.DecimalField(
                label="Stale after, in hours",
                required=False,
                max_digits=10,
                initial=source.get("max_age_hours"),
                help_text="Optional. A run on an older file waits for a person.",
            ),
            "connection": forms.ChoiceField(
                label="Connection",
                choices={name: name for name in connections},
                initial=source.get("connection"),
            ),
            "path": forms.CharField(
                label="Path",
                initial=source.get("path"),
                help_text="Such as /exports/orders.csv. It can hold {{ today }}.",
                widget=forms.TextInput(plain),
            ),
            "query": NotatedField(
                notations.PAIRS, source.get("query") or None, label="Query, if it needs one"
            ),
            "reference": forms.BooleanField(
                label="It seldom changes, like a price list",
                required=False,
                initial=source.get("reference", False),
            ),
        }

    def _place_field(self, table: str, source: JsonObject) -> forms.Field:
        places = {}
        if self.roots or "folder" in source:
            places["folder"] = "A watched folder"
        if self.connections or "connection" in source:
            places["connection"] = "A connection's download"
        is_required = table in self.needed and self.kind != Trigger.Kind.WEBHOOK
        initial = next((each for each in _PARTS if each in source), "")
        if not initial and (is_required or (self.kind == Trigger.Kind.FOLDER and not self.needed)):
            initial = next(iter(places), "")
        if not (is_required and places):
            is_sent = table in self.needed and self.kind == Trigger.Kind.WEBHOOK
            places = {"": "Each call, which sends it" if is_sent else "Nowhere", **places}
        return forms.ChoiceField(
            label=f"The file for {table} comes from"
            if table in self.needed
            else "A document or an attachment comes from",
            choices=places,
            initial=initial,
            required=is_required,
            error_messages={"required": "Each run needs a file for this table."},
        )

    def source_fields(self) -> list[SourceFields]:
        return [
            SourceFields(table, columns, {p: self[f"{p}_{table}"] for p in ("from", *_EVERY_PART)})
            for table, columns in self.columns.items()
            if table in self.needed or len(self.fields[f"from_{table}"].choices) > 1  # type: ignore[attr-defined]
        ]

    def clean(self) -> None:
        self.sources: JsonObject = {}
        for table in self.columns:
            parts = _PARTS.get(self.cleaned_data.get(f"from_{table}", ""), ())
            # The other place's fields are hidden, where nobody could mend them.
            for part in _EVERY_PART - set(parts):
                self.errors.pop(f"{part}_{table}", None)
            if "folder" in parts:
                self._check_folder(table)
            if parts and not any(f"{part}_{table}" in self.errors for part in parts):
                self._take(table, parts)

    def _check_folder(self, table: str) -> None:
        checks = {"folder": folders.checked_folder, "pattern": folders.require_plain_pattern}
        for part, check in checks.items():
            try:
                if value := self.cleaned_data.get(f"{part}_{table}"):
                    check(value)
            except Fault as fault:
                self.add_error(f"{part}_{table}", fault.message)
        hours = self.cleaned_data.get(f"max_age_hours_{table}")
        if hours is not None and hours <= 0:
            self.add_error(f"max_age_hours_{table}", "Enter a number above 0, or leave it blank.")

    def _take(self, table: str, parts: tuple[str, ...]) -> None:
        typed = {part: from_python(self.cleaned_data[f"{part}_{table}"]) for part in parts}
        source = {table: {part: value for part, value in typed.items() if value}}
        try:
            source = checked_sources(source, timezone.localdate())
        except Invalid as refusal:
            self.add_error(f"{'path' if 'path' in parts else 'from'}_{table}", str(refusal))
            return
        # Another spelling of the same source would count as an edit.
        is_same = read_sources(source)[table] == read_sources(self.stored).get(table)
        self.sources[table] = self.stored[table] if is_same else source[table]
