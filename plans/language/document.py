"""The plan document's schema, and a reader that keeps whatever is sound in a broken one."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from plans.language.filling import filled_description
from plans.language.kinds import KINDS, NO_KIND, StepKind
from plans.language.problems import Problem
from plans.language.values import Json, JsonObject
from plans.language.wording import shorten, suggestion

FORMAT = 1
ValueType = Literal["text", "number", "boolean", "date", "list", "object"]
Need = Literal["email", "search", "connection", "file"]
# What a part of the goal that a plan cannot do may be waiting for, in words.
NEEDS = {
    "email": "a mail server",
    "search": "web search",
    "connection": "a connection to a database or a service",
    "file": "a file with that data",
}
# The fields of a step that only describe it, and show the values of inputs.
DESCRIBING = ("title", "expect", "method")
if TYPE_CHECKING:
    KindName = str
else:
    KindName = Literal[tuple(KINDS)]


class _Part(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, frozen=True)


class _Declared(_Part):
    type: ValueType = "text"
    description: str = ""


class Output(_Declared):
    # The only texts that it may hold. Left out if empty, as in the digests of stored loop items.
    choices: list[str] = Field(default=[], exclude_if=lambda choices: not choices)


class Input(_Declared):
    default: Any = None


class Step(_Part):
    """Required fields have empty defaults, so that a step which lacks them can still be shown."""

    id: str = ""
    title: str = ""
    kind: KindName | None = None
    tool: str = ""
    arguments: JsonObject = {}
    # A sentence on what its code does. It decides nothing, so no dump or digest holds it.
    method: str = Field(default="", exclude=True)
    # An earlier step's table, by id or path, or else an attached one, by name.
    table: str = ""
    # Those of its table that a model is shown. Empty means all.
    columns: list[str] = []
    instruction: str = ""
    tools: list[str] = []
    outputs: dict[str, Output] = {}
    model: Literal["executor", "planner"] = "executor"
    choices: list[str] | str | None = None
    needs: list[str] = []
    when: str = ""
    join: Literal["all", "any"] = "all"
    for_each: str = ""
    check: str = ""
    expect: str = ""
    on_failure: Literal["replan", "continue", "stop"] = "replan"
    confirm: bool | None = None

    @property
    def label(self) -> str:
        return self.title or self.id or "Untitled step"

    @property
    def is_correction(self) -> bool:
        """It puts its `table` to a person."""
        return bool(self.table) and "table" in self.traits.fields and not self.traits.calls_model

    @property
    def traits(self) -> StepKind:
        """The entry for its kind."""
        return KINDS[self.kind] if self.kind else NO_KIND

    def can_go_without(self, lost: int, needed: int) -> bool:
        """Whether it runs although so many of the steps that it needs failed or were skipped."""
        return not lost or (self.join == "any" and lost < needed)

    @property
    def tool_names(self) -> list[str]:
        """Every tool that approving this step lets it call."""
        return [self.tool] if self.traits.calls_one_tool else self.tools

    @property
    def result_fields(self) -> list[str]:
        """What its check can name without the step's id. A tool step has its tool's."""
        if self.traits.adds_columns:
            return ["columns", "types", "row_count", "rows", "failed", "note"]
        return [*self.traits.result, *self.outputs]

    def declared_outputs(self) -> list[tuple[str, Output]]:
        """For a template, in which `outputs.items` could find an output of that name."""
        return list(self.outputs.items())

    def formulas(self) -> Iterator[tuple[str, str]]:
        """The bare expressions that are worked out before the step runs, each with its field."""
        for name in ("when", "for_each", "choices"):
            if (source := getattr(self, name)) and isinstance(source, str):
                yield name, source

    def as_written(self) -> JsonObject:
        """The fields that it sets, with its arguments among them."""
        fields = self.model_dump(exclude_defaults=True, exclude={"title", "arguments"})
        if self.method:
            fields["method"] = self.method
        return fields | {f"› {name}": value for name, value in self.arguments.items()}

    def filled_in(self, inputs: JsonObject) -> "Step":
        if not inputs:
            return self
        texts = {n: filled_description(getattr(self, n), inputs) for n in DESCRIBING}
        return self.model_copy(update=texts)

    def sets(self, field: str) -> bool:
        return bool(getattr(self, field) != Step.model_fields[field].default)


class NotDone(_Part):
    """A part of the goal that the plan leaves undone. Plain text stands for its `what`."""

    what: str
    needs: Need | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, given: Json) -> Json:
        return {"what": given} if isinstance(given, str) else given

    def __str__(self) -> str:
        return f"{self.what} (needs {NEEDS[self.needs]})" if self.needs else self.what


class AskedSchedule(_Part):
    """When the goal asks to be repeated. It starts nothing, and only fills in a trigger's form."""

    cron: str
    time_zone: str | None = None


class Document(_Part):
    format: int = FORMAT
    summary: str = ""
    assumptions: list[str] = []
    # The wording of each fact that it relies on.
    facts: list[str] = []
    not_done: list[NotDone] = []
    schedule: AskedSchedule | None = None
    inputs: dict[str, Input] = {}
    steps: list[Step] = []
    answer: str = ""

    def step(self, step_id: str) -> Step:
        return next(step for step in self.steps if step.id == step_id)

    def input_values(self) -> JsonObject:
        return {name: spec.default for name, spec in self.inputs.items()}

    def filled_in(self) -> "Document":
        """With the values of its inputs in the texts that describe it."""
        if not (inputs := self.input_values()):
            return self
        described = {
            "summary": filled_description(self.summary, inputs),
            "assumptions": [filled_description(each, inputs) for each in self.assumptions],
            "not_done": [
                each.model_copy(update={"what": filled_description(each.what, inputs)})
                for each in self.not_done
            ],
            "steps": [step.filled_in(inputs) for step in self.steps],
        }
        return self.model_copy(update=described)


def read_document(raw: JsonObject, max_steps: int | None = None) -> tuple[Document, list[Problem]]:
    """Read as much of `raw` as fits the schema, and say what did not. Steps keep their places.

    Its summary, assumptions and titles are filled in, so an edit starts from `raw` instead.
    """
    document, faults = _read_part(Document, {**raw, "steps": None})
    problems = [Problem(message, field) for field, message in faults]
    raw_steps = raw.get("steps", [])
    if not isinstance(raw_steps, list):
        return document, [*problems, Problem("`steps` must be a list.", "steps")]
    steps = []
    for position, raw_step in enumerate(raw_steps[:max_steps]):
        step, faults = read_step(raw_step)
        steps.append(step)
        problems += [Problem(text, field, step.id or None, position) for field, text in faults]
    return document.model_copy(update={"steps": steps}).filled_in(), problems


def read_step(raw: Json) -> tuple[Step, list[tuple[str, str]]]:
    if not isinstance(raw, dict):
        return Step(), [("kind", "A step must be an object with `id`, `title` and `kind`.")]
    return _read_part(Step, raw)


PartT = TypeVar("PartT", bound=_Part)


def _read_part(model: type[PartT], raw: JsonObject) -> tuple[PartT, list[tuple[str, str]]]:
    fields = {name: value for name, value in raw.items() if value is not None}
    try:
        return model.model_validate(fields), []
    except ValidationError as failure:
        faults = {str(error["loc"][0]): _describe(model, error) for error in failure.errors()}
    sound = {name: value for name, value in fields.items() if name not in faults}
    return model.model_validate(sound), list(faults.items())


def _describe(model: type[_Part], error: Any) -> str:
    path = shorten(".".join(str(part) for part in error["loc"]))
    if error["type"] == "extra_forbidden":
        hint = suggestion(path, model.model_fields) if len(error["loc"]) == 1 else ""
        return f"There is no field `{path}`. {hint}".strip()
    if error["type"] == "missing":
        return f"`{path}` is required."
    if error["type"] == "model_type" and error["loc"][0] == "not_done":
        return f'`{path}` should be text, or an object such as {{"what": "Send it every week"}}.'
    if error["type"] == "model_type" and error["loc"][0] == "schedule":
        return '`schedule` should be an object such as {"cron": "0 8 * * 1"}.'
    if error["type"] == "model_type":
        return f'`{path}` should be an object such as {{"type": "number"}}.'
    reason = error["msg"].removeprefix("Input ").replace("a valid dictionary", "an object")
    reason = reason.replace("a valid integer", "a whole number")
    return f"`{path}` {reason.replace('a valid ', 'a ')}."
