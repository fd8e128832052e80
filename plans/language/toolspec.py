"""What the plan language needs to know of a tool, and how a step's arguments are filled in."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from enum import StrEnum
from functools import cached_property

from jsonschema import Draft202012Validator, ValidationError
from jsonschema.protocols import Validator
from jsonschema.validators import validator_for
from referencing import Registry

from plans.language.document import Step
from plans.language.empties import empty_parts
from plans.language.evaluator import Budget, evaluate
from plans.language.markdown import images_in
from plans.language.markdown_templates import render_markdown
from plans.language.shapes import Shape
from plans.language.table_sources import step_of
from plans.language.tables import is_stored
from plans.language.templates import expressions_in, is_literal, render, sole_expression, strings_in
from plans.language.values import (
    Json,
    JsonObject,
    blank_if_null,
    in_prose,
    in_text,
    is_empty,
    to_text,
    type_of,
)
from plans.language.wording import shorten, suggestion


class ToolClass(StrEnum):
    LOCAL = "local"
    NETWORK = "network"
    WRITE = "write"


class Pending:
    """Stands in for an argument value that an earlier step has yet to give."""


PENDING = Pending()


@dataclass(frozen=True)
class Inspection:
    """What a tool can tell without running: objections by argument, and its result's shape."""

    objections: list[tuple[str, str]] = field(default_factory=list)
    result: Shape | None = None
    doubts: list["Doubt"] = field(default_factory=list)


@dataclass(frozen=True)
class Doubt:
    """Something that would run, but is seldom meant. It is a warning in a person's plan."""

    argument: str
    message: str
    # What a model should write instead. With this, it is an error in a model's plan.
    repair: str = ""


# Takes the arguments, with `PENDING` for values not yet known, and earlier steps' shapes.
Inspector = Callable[[JsonObject, Mapping[str, Shape]], Inspection]


@dataclass(frozen=True)
class ToolSpec:
    name: str
    description: str
    tool_class: ToolClass
    schema: JsonObject
    result: Shape
    # Never templated: values reach code through `params`, so data cannot become code.
    code_arguments: frozenset[str] = frozenset()
    # Objects whose values name earlier steps' tables, by id or path. They count as dependencies.
    step_arguments: frozenset[str] = frozenset()
    # Rows, or an object of several lists of rows. A stored table comes in their place, unread.
    row_arguments: frozenset[str] = frozenset()
    # Arguments that name columns, each with the argument whose rows have them.
    column_arguments: Mapping[str, str] = field(default_factory=dict)
    # Arguments that name files. Naming one that another step makes is a dependency too.
    file_arguments: frozenset[str] = frozenset()
    # The argument that names the file which this tool makes, if it makes one.
    makes_file: str = ""
    inspect: Inspector | None = None
    # Never templated either, so that a reviewer knows where a call goes and what it does.
    literal_arguments: frozenset[str] = frozenset()
    # For a tool some of whose calls are milder than `tool_class`: the class of one call.
    classify: Callable[[JsonObject], ToolClass] | None = None
    # Text that a person will read, such as an email's body.
    prose_arguments: frozenset[str] = frozenset()
    # The argument that can be Markdown, and whether it is, going by the others. If so, `{{ }}` puts
    # data into it as plain text, and its images name files as `file_arguments` do.
    markdown_argument: str = ""
    is_markdown: Callable[[JsonObject], bool] = lambda arguments: True
    # False for a call that only passes its Markdown on, whose images need not be files of the run.
    embeds_pictures: Callable[[JsonObject], bool] = lambda arguments: True
    # Arguments that are no part of the tool's pin, such as options newer than some approvals.
    unpinned_arguments: frozenset[str] = frozenset()
    # Optional lists in which an empty entry means none, such as an email's `cc`.
    optional_lists: frozenset[str] = frozenset()
    # What a model must know beside the schema, such as a database's tables.
    guide: str = ""
    # The argument that holds SQL over the run's tables, if one does. Its values are in `params`.
    sql_argument: str = ""
    # The argument that holds Python in which the run's tables are variables, if one does.
    frames_argument: str = ""
    # The field of its result that lists the files which a call made, if one does.
    lists_files: str = ""
    # Though local, it is left out of the preview of a draft.
    waits_for_approval: bool = False
    # It reads the run's text files by name, so an agent that has it is told their names.
    reads_files: bool = False
    # It is Planroom's own, is quick and reaches nothing, so a preview runs it unasked.
    is_contained: bool = False
    # Planroom cannot put its code into words, so a model that writes some gives a `method`.
    needs_method: bool = False
    # Its arguments are an email, and are shown as one.
    sends_email: bool = False
    # Its arguments go to the open web, where nobody has vouched for who reads them.
    reaches_web: bool = False
    # A sentence on what a call can run into. It is worked out when a model is to be told.
    describe_limits: Callable[[], str] = lambda: ""

    @property
    def for_a_model(self) -> str:
        """Its description, with its limits."""
        return f"{self.description} {self.describe_limits()}".rstrip()

    @property
    def properties(self) -> JsonObject:
        return self.schema.get("properties", {})

    @property
    def table_reader(self) -> str:
        """The argument whose code, in either language, can name the run's tables."""
        return self.sql_argument or self.frames_argument

    def class_of(self, arguments: JsonObject) -> ToolClass:
        return self.classify(arguments) if self.classify else self.tool_class

    def class_in(self, step: Step) -> ToolClass:
        """The most that the step can do with this tool. An agent chooses its own arguments."""
        return self.class_of(step.arguments) if step.traits.calls_one_tool else self.tool_class

    def templated(self, arguments: JsonObject) -> JsonObject:
        fixed = self.code_arguments | self.step_arguments | self.literal_arguments
        return {name: value for name, value in arguments.items() if name not in fixed}

    def steps_named(self, arguments: JsonObject) -> Iterator[tuple[str, str]]:
        """Each argument that names a step, with that step's id."""
        for name in sorted(self.step_arguments):
            if isinstance(mapping := arguments.get(name), dict):
                sources = (each for each in mapping.values() if isinstance(each, str))
                yield from ((name, step_of(source)) for source in sources)

    def with_stored_tables(
        self, arguments: JsonObject, change: Callable[[JsonObject], Json]
    ) -> JsonObject:
        """The arguments, with `change` applied to each stored table that stands for rows."""

        def changed(value: Json) -> Json:
            if is_stored(value):
                return change(value)
            return {k: changed(v) for k, v in value.items()} if isinstance(value, dict) else value

        return arguments | {n: changed(arguments[n]) for n in self.row_arguments & arguments.keys()}

    @property
    def takes_files(self) -> bool:
        return bool(self.file_arguments or self.markdown_argument)

    def markdown_in(self, arguments: JsonObject) -> str:
        """The call's Markdown, if it has any."""
        text = arguments.get(self.markdown_argument) if self.markdown_argument else None
        return text if isinstance(text, str) and self.is_markdown(arguments) else ""

    def files_named(self, arguments: JsonObject) -> set[str]:
        named = {text for name in self.file_arguments for text in strings_in(arguments.get(name))}
        return named | set(images_in(self.markdown_in(arguments)))

    def resolve(
        self, arguments: JsonObject, names: Mapping[str, Json], prose_steps: Collection[str] = ()
    ) -> JsonObject:
        """The final arguments. A value put where the tool wants text becomes text.

        `prose_steps` are the steps whose `text` a model wrote, which Markdown takes as markup.
        """
        is_write = self.class_of(arguments) == ToolClass.WRITE
        as_text = blank_if_null if is_write or self.makes_file else in_text
        resolved, budget = dict(arguments), Budget()
        templates = self.templated(arguments)
        # The other arguments say whether that one is Markdown, so it comes last.
        for name in sorted(templates, key=lambda name: name == self.markdown_argument):
            template, is_prose = templates[name], name in self.prose_arguments
            show, takes_rows = in_prose if is_prose else as_text, name in self.row_arguments
            value: Json = ""
            if name == self.markdown_argument and self.markdown_in(resolved):
                value = render_markdown(template, names, prose_steps, show, budget)
            # Markdown that comes to nothing may be a null, which is not text.
            value = value or render(template, names, budget, show, by_reference=takes_rows)
            if is_prose:
                value = in_prose(value)
            elif value is None and is_write and self._must_be_text(name):
                value = ""
            resolved[name] = _fitted(value, self.properties.get(name, {}))
        return self._without_empty_entries(resolved)

    def empty_values(self, arguments: JsonObject, names: Mapping[str, Json]) -> list[str]:
        """The expressions that leave a gap in the text of a write, whose arguments resolve."""
        if self.class_of(arguments) != ToolClass.WRITE:
            return []
        found, budget = [], Budget()
        for name, template in self.templated(arguments).items():
            if name in self.optional_lists:
                continue
            for text in strings_in(template):
                # A string that is one expression keeps its value's type, which may not be text.
                sole = sole_expression(text)
                keeps_type = sole and not self._must_be_text(name)
                if sole and keeps_type and not isinstance(evaluate(sole, names, budget), str):
                    continue
                for expression in expressions_in(text):
                    found += empty_parts(expression, names, budget)
        return list(dict.fromkeys(found))

    def _must_be_text(self, name: str) -> bool:
        return self.properties.get(name, {}).get("type") == "string"

    def _without_empty_entries(self, arguments: JsonObject) -> JsonObject:
        cleaned = dict(arguments)
        for name in self.optional_lists & arguments.keys():
            if is_empty(arguments[name]):
                cleaned[name] = []
            elif isinstance(arguments[name], list):
                cleaned[name] = [entry for entry in arguments[name] if not is_empty(entry)]
        return cleaned

    @cached_property
    def _validator(self) -> Validator:
        # With no registry, a `$ref` in a server's schema would be fetched from the network.
        kind = validator_for(self.schema, default=Draft202012Validator)
        return kind(self.schema, registry=Registry())

    def schema_objections(
        self, arguments: JsonObject, *, templates_allowed: bool = False
    ) -> list[tuple[str, str]]:
        objections: dict[tuple[str, str], None] = {}
        checked = self.with_stored_tables(self._without_empty_entries(arguments), lambda _: [])
        try:
            errors = list(self._validator.iter_errors(checked))
        except ArithmeticError:
            return [("", "A number in the arguments is too large to be checked.")]
        for error in errors:
            # Under anyOf, the error is about the whole value of which a template is a part.
            is_whole = isinstance(error.instance, str) or bool(error.context)
            is_template = is_whole and not is_literal(error.instance)
            is_templated = next(iter(error.absolute_path), None) in self.templated(arguments)
            if not (templates_allowed and is_template and is_templated):
                objections |= dict.fromkeys(self._describe(error))
        return list(objections)

    def _describe(self, error: ValidationError) -> Iterator[tuple[str, str]]:
        path = [str(part) for part in error.absolute_path]
        given: Json = error.instance
        wanted: Json = error.validator_value
        if error.validator == "required" and not path:
            yield from ((name, f"`{name}` is required.") for name in wanted if name not in given)
        elif error.validator == "additionalProperties" and not path:
            for name in sorted(set(given) - set(self.properties)):
                hint = suggestion(name, self.properties)
                yield name, f"{self.name} takes no argument `{shorten(name)}`. {hint}"
        elif error.validator == "enum" and path and isinstance(given, str):
            hint = suggestion(given, map(to_text, wanted))
            yield path[0], f"`{'.'.join(path)}` cannot be “{shorten(given)}”. {hint}"
        elif error.validator == "type" and path:
            names = " or ".join([wanted] if isinstance(wanted, str) else wanted)
            names = names.replace("string", "text").replace("array", "list")
            yield path[0], f"`{'.'.join(path)}` must be {names}, not {type_of(given)}."
        else:
            message = shorten(re.sub(r"Decimal\('(.*?)'\)", r"\1", error.message), 200)
            yield (path[0], f"`{'.'.join(path)}`: {message}.") if path else ("", f"{message}.")


def classes_in(step: Step, tools: Mapping[str, ToolSpec]) -> set[ToolClass]:
    return {tools[name].class_in(step) for name in step.tool_names if name in tools}


def _fitted(value: Json, schema: JsonObject) -> Json:
    kinds = set(strings_in([each.get("type") for each in _alternatives(schema)])) - {"null"}
    if kinds == {"string"} and value is not None:
        return to_text(value)
    is_whole = isinstance(value, Decimal) and value == value.to_integral_value()
    return int(value) if kinds == {"integer"} and is_whole else value


def _alternatives(schema: JsonObject) -> list[JsonObject]:
    """An alternative that names no type allows any."""
    listed = schema.get("anyOf", [schema])
    return listed if all(isinstance(each, dict) and "type" in each for each in listed) else []
