from typing import Any

from django import forms

from plans.actions.files import files_of
from plans.language.document import read_document
from plans.language.parameters import Candidate
from plans.language.values import Json, JsonObject, from_python, has_type
from plans.language.wording import shorten
from plans.models import PlaybookVersion, Run, Upload, User
from plans.tables.schema import distinct_names
from plans.web.common.file_labels import labelled
from plans.web.common.forms.base import Form
from plans.web.common.forms.values import days_of, input_field, refuse_backwards

_MOST_FILES_OFFERED = 200


class SaveForm(Form):
    name = forms.CharField(
        max_length=120, help_text="A name that you have used gets a new version."
    )
    goal = forms.CharField(label="What it does", widget=forms.Textarea({"rows": 2}))
    fixed = forms.BooleanField(
        label="Turn replanning off: a failure ends the run, and no planner is ever called",
        required=False,
    )

    def __init__(self, data: Any, run: Run, candidates: list[Candidate], taken: list[str]) -> None:
        """`taken` has the names of the inputs that the plan has already."""
        version = run.playbook_version
        name = version.playbook.name if version else ""
        # Saving turns the values in the goal into references.
        goal = run.goal_text
        super().__init__(data, initial={"name": name, "goal": goal, "fixed": not run.replanning})
        self.candidates = candidates
        names = distinct_names([*taken, *(each.name for each in candidates)])[len(taken) :]
        for number, (each, name) in enumerate(zip(candidates, names, strict=True)):
            self.fields[f"use_{number}"] = forms.BooleanField(
                required=False, initial=each.type == "date"
            )
            self.fields[f"name_{number}"] = forms.CharField(
                required=False,
                initial=name,
                max_length=64,
                widget=forms.TextInput({"aria-label": f"Name for {each.value}"}),
            )

    def suggest_name(self, run: Run) -> None:
        """One that is not taken, since saving under that would change another playbook."""
        taken = set(run.owner.playbooks.filter(deleted_at=None).values_list("name", flat=True))
        stem = shorten(" ".join(run.goal_text.split()), 60).removesuffix(".")
        names = [stem, *(f"{stem} ({number})" for number in range(2, len(taken) + 2))]
        self.initial["name"] = self.initial["name"] or next(n for n in names if n not in taken)

    def rows(self) -> list[tuple[Candidate, forms.BoundField, forms.BoundField]]:
        return [(c, self[f"use_{n}"], self[f"name_{n}"]) for n, c in enumerate(self.candidates)]

    def clean(self) -> None:
        ticked = [(name.data or "").strip() for _, use, name in self.rows() if use.data]
        if len(set(ticked)) < len(ticked):
            raise forms.ValidationError("Each value that you tick needs a name of its own.")

    def inputs(self) -> dict[str, Candidate]:
        return {self.cleaned_data[name.name]: each for each, use, name in self.rows() if use.data}


class RunForm(Form):
    """A field for each input, and for each table, a new file or one that was uploaded before."""

    def __init__(self, data: Any, version: PlaybookVersion, user: User) -> None:
        super().__init__(data)
        self.version = version
        self.declared = read_document(version.document)[0].inputs
        self.days = days_of(version)
        for name, spec in self.declared.items():
            self.fields[f"input_{name}"] = input_field(name, spec, self.days)
        offered = files_of(user, with_unread=bool(version.readings))
        uploads = labelled(offered[:_MOST_FILES_OFFERED], user)
        choices = [choice for upload, label in uploads for choice in _choices_in(upload, label)]
        for table in version.tables:
            self.fields[f"table_{table['name']}"] = forms.ChoiceField(
                label=f"Or a file of yours for {table['name']}",
                choices=[("", "None"), *choices],
                required=False,
            )

    def input_fields(self) -> list[forms.BoundField]:
        return [self[f"input_{name}"] for name in self.declared]

    def table_fields(self) -> list[tuple[JsonObject, forms.BoundField]]:
        return [(table, self[f"table_{table['name']}"]) for table in self.version.tables]

    def clean(self) -> None:
        for name, value in self.inputs().items():
            if not has_type(value, kind := self.declared[name].type):
                self.add_error(f"input_{name}", f"Enter a value of type {kind}.")
        refuse_backwards(self, "input_", self.days, self.inputs())

    def inputs(self) -> dict[str, Json]:
        given = (name for name in self.declared if f"input_{name}" in self.cleaned_data)
        return {name: from_python(self.cleaned_data[f"input_{name}"]) for name in given}

    def tables(self) -> dict[str, str]:
        return {table["name"]: field.data for table, field in self.table_fields() if field.data}


def _choices_in(upload: Upload, label: str) -> list[tuple[str, str]]:
    whole = (str(upload.id), label)
    sheets = [(f"{upload.id}/{t['name']}", f"{label} › {t['name']}") for t in upload.tables]
    if len(sheets) > 1:
        return [whole, *sheets]
    return [whole] if sheets or upload.error else []
