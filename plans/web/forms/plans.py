"""The plan editor's forms. They refuse only what cannot be read; validation says the rest."""

from collections.abc import Mapping
from typing import Any

from django import forms
from django.conf import settings
from django.http import QueryDict

from plans.language import editing
from plans.language.document import Document, Step, read_document, read_step
from plans.language.validation import KIND_FIELDS, OWN_FIELDS
from plans.language.values import BadJson, JsonObject, dumps, loads
from plans.tools.base import Tool
from plans.web.forms import notations
from plans.web.forms.base import Form
from plans.web.forms.json_parts import ArgumentsForm, NotatedField, merged

# The kinds of step that have no tool, by their value in a list that also holds tools' names.
_KINDS = {
    "agent": "A model thinks or writes (agent)",
    ":ask": "Asks you a question (ask)",
    ":subplan": "Is planned when it is reached (subplan)",
}
_COMMON = ("id", "title", "needs", "when", "join", "check", "expect", "on_failure", "confirm")
_CONFIRMS = {"always": True, "never": False}


class PlanForm(Form):
    """A form that edits part of `document`."""

    template = "editor/fields.html"
    heading = ""

    def __init__(self, document: JsonObject, data: Any = None) -> None:
        super().__init__(data)
        self.document = document

    def edited(self) -> JsonObject:
        raise NotImplementedError

    def reason(self) -> str:
        raise NotImplementedError

    def dropped(self) -> list[str]:
        """What saving will remove, because the form has no field for it."""
        return []

    def every_field(self) -> list[forms.BoundField]:
        return list(self)

    def typed_over(self, fresh: "PlanForm") -> QueryDict:
        """What the unbound form `fresh` would post, with only the fields changed here changed."""
        data = QueryDict(mutable=True)
        touched = [
            field
            for field in self.every_field()
            if field.field.has_changed(field.initial, field.data)
        ]
        for field in [*fresh.every_field(), *touched]:
            value = field.value()
            data.setlist(field.html_name, value if isinstance(value, list) else [value or ""])
        return data


class DetailsForm(PlanForm):
    heading = "Edit the plan's details"

    def __init__(self, document: JsonObject, data: Any = None) -> None:
        super().__init__(document, data)
        answer_help = (
            "The final reply, with references such as {{ top.rows[0].product }}."
            " Leave it blank to have a model write one."
        )
        self.fields |= {
            "summary": NotatedField(notations.LINE, document.get("summary")),
            "assumptions": NotatedField(notations.LINES, document.get("assumptions")),
            "inputs": NotatedField(notations.INPUTS, document.get("inputs")),
            "answer": NotatedField(
                notations.PARAGRAPHS, document.get("answer"), help_text=answer_help
            ),
        }

    def dropped(self) -> list[str]:
        return [name for name in self.document if name not in Document.model_fields]

    def edited(self) -> JsonObject:
        return merged(self.document, self.cleaned_data | dict.fromkeys(self.dropped()))

    def reason(self) -> str:
        return "Edited the plan's details"


class JsonForm(PlanForm):
    heading = "Edit the plan as JSON"
    text = forms.CharField(
        label="Plan document",
        widget=forms.Textarea({"class": "code", "rows": 24, "spellcheck": "false"}),
    )

    def __init__(self, document: JsonObject, data: Any = None) -> None:
        super().__init__(document, data)
        self.initial["text"] = dumps(document, indent=2)

    def clean_text(self) -> JsonObject:
        try:
            document = loads(self.cleaned_data["text"], settings.PLANROOM_MAX_DEPTH)
        except BadJson as error:
            raise forms.ValidationError(f"This is not valid JSON: {error}.") from None
        if not isinstance(document, dict):
            raise forms.ValidationError('A plan is a JSON object, such as {"steps": []}.')
        return document

    def edited(self) -> JsonObject:
        return self.cleaned_data["text"]

    def reason(self) -> str:
        return "Edited the plan as JSON"


class StepForm(PlanForm):
    """Holds the fields of every kind of step, so that changing the kind loses no typing."""

    template = "editor/step.html"

    def __init__(
        self, document: JsonObject, position: int, tools: Mapping[str, Tool], data: Any = None
    ) -> None:
        super().__init__(document, data)
        existing = editing.steps_of(document)[position : position + 1]
        self.position, self.is_new = position, not existing
        self.original: JsonObject = (
            existing[0] if existing and isinstance(existing[0], dict) else {}
        )
        self.step = read_step(self.original)[0]
        self.heading = "Add a step" if self.is_new else f"Edit step {position + 1}"
        self.tool_forms = {
            name: ArgumentsForm(tool, self.step.arguments if name == self.step.tool else {}, data)
            for name, tool in tools.items()
        }
        self.fields |= self._text_fields() | self._choice_fields(tools)

    def every_field(self) -> list[forms.BoundField]:
        return [*self, *(field for form in self.tool_forms.values() for field in form)]

    def is_valid(self) -> bool:
        if not super().is_valid():
            return False
        chosen = self.tool_forms.get(self.cleaned_data["does"])
        return chosen is None or chosen.is_valid()

    def dropped(self) -> list[str]:
        extra = [name for name in self.original if name not in Step.model_fields]
        if own := self.tool_forms.get(self.step.tool):
            return extra + own.unknown
        lost = f"{self.step.tool or 'a tool'} with {dumps(self.step.arguments)}"
        return [*extra, lost] if self.step.tool or self.step.arguments else extra

    def edited(self) -> JsonObject:
        does, values = self.cleaned_data["does"], dict(self.cleaned_data)
        values["id"] = values["id"] or editing.fresh_id(self.document, str(values["title"] or ""))
        for name in ("needs", "tools", "model", "on_failure", "join"):
            values[name] = self._chosen(name)
        values["confirm"] = _CONFIRMS.get(values["confirm"])
        kind = does.lstrip(":") if does in _KINDS else "tool"
        if kind == "tool":
            values |= {"tool": does, "arguments": self.tool_forms[does].arguments()}
        changes = {"id": values["id"], "title": values["title"], "kind": kind}
        changes |= dict.fromkeys(name for name in self.dropped() if name not in Step.model_fields)
        changes |= dict.fromkeys(name for name in KIND_FIELDS if not self._is_default(name))
        changes = {k: v for k, v in changes.items() if k not in OWN_FIELDS[kind]}
        changes |= {name: values[name] for name in OWN_FIELDS[kind]}
        changes |= {name: values[name] for name in _COMMON}
        return editing.with_step(self.document, self.position, merged(self.original, changes))

    def reason(self) -> str:
        return f"{'Added' if self.is_new else 'Edited'} “{self.cleaned_data['title'] or 'a step'}”"

    def _is_default(self, name: str) -> bool:
        field = Step.model_fields.get(name)
        return field is not None and self.original.get(name) == field.default

    def _chosen(self, name: str) -> Any:
        value, before = self.cleaned_data[name], getattr(self.step, name)
        unchanged = sorted(value) == sorted(before) if isinstance(value, list) else value == before
        if unchanged and self.original.get(name) == before:
            return before
        return None if value in ("", Step.model_fields[name].default) else value

    def _text_fields(self) -> dict[str, forms.Field]:
        specs: dict[str, tuple[notations.Notation, JsonObject]] = {
            "title": (notations.LINE, {}),
            "id": (
                notations.LINE,
                {"help_text": "How other steps refer to it. Blank makes one up."},
            ),
            "instruction": (notations.PARAGRAPHS, {}),
            "outputs": (notations.OUTPUTS, {}),
            "check": (
                notations.LINE,
                {"help_text": "Must hold of the result, such as len(rows) > 0"},
            ),
            "choices": (notations.CHOICES, {}),
            "for_each": (
                notations.LINE,
                {
                    "label": "Do it for each of",
                    "help_text": "A list, such as overdue.rows. Refer to each as {{ item.name }}.",
                },
            ),
            "when": (
                notations.LINE,
                {"label": "Only if", "help_text": "Such as total.rows[0].amount > 1000"},
            ),
            "expect": (notations.LINE, {"label": "The same in words"}),
        }
        return {
            name: NotatedField(notation, self.original.get(name), **options)
            for name, (notation, options) in specs.items()
        }

    def _choice_fields(self, tools: Mapping[str, Tool]) -> dict[str, forms.Field]:
        others = read_document(self.document, settings.PLANROOM_MAX_STEPS)[0].steps
        kinds = [(name, f"{tool.label} ({name})") for name, tool in tools.items()]
        boxes: JsonObject = {"required": False, "widget": forms.CheckboxSelectMultiple}
        return {
            "does": forms.ChoiceField(
                label="What it does",
                choices=[*kinds, *_KINDS.items()],
                initial=next(
                    (k for k in _KINDS if k.lstrip(":") == self.step.kind), self.step.tool
                ),
                widget=forms.Select({"data-switches": True}),
            ),
            "tools": forms.MultipleChoiceField(
                label="Tools it may call",
                choices=[(name, name) for name in tools],
                initial=self.step.tools,
                **boxes,
            ),
            "model": forms.ChoiceField(
                choices=[("executor", "Executor (cheap)"), ("planner", "Planner (strong)")],
                initial=self.step.model,
                required=False,
            ),
            "on_failure": forms.ChoiceField(
                label="If it fails",
                choices=[
                    ("replan", "Stop for a new plan"),
                    ("continue", "Go on without it"),
                    ("stop", "End the run"),
                ],
                initial=self.step.on_failure,
                required=False,
            ),
            "join": forms.ChoiceField(
                label="If a step before it is skipped",
                choices=[("all", "Skip this one too"), ("any", "Run, if any of them succeeded")],
                initial=self.step.join,
                required=False,
            ),
            "confirm": forms.ChoiceField(
                label="Ask me first",
                help_text="“Never” lapses when this step, or one before it, is changed later.",
                choices=[
                    ("", "Before a write that cannot be read in the plan"),
                    ("always", "Always"),
                    ("never", "Never"),
                ],
                initial={True: "always", False: "never", None: ""}[self.step.confirm],
                required=False,
            ),
            "needs": forms.MultipleChoiceField(
                label="Also wait for",
                help_text="Steps that it refers to are waited for anyway.",
                choices=[(s.id, s.label) for s in others if s.id and s.id != self.step.id],
                initial=self.step.needs,
                **boxes,
            ),
        }
