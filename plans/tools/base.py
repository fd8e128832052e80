"""The contract that every tool meets."""

import threading
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path

from plans.language.shapes import Shape
from plans.language.templates import strings_in
from plans.language.toolspec import Inspection, ToolSpec
from plans.language.values import JsonObject
from plans.tables.schema import AttachedTable
from plans.tables.sql import documents
from plans.tables.texts import is_only_a_listing
from plans.tools.gates import Gate
from plans.tools.services import Service, digest_of

_MOST_INNER_TEXTS = 40
_LONGEST_TARGET = 320


@dataclass(frozen=True)
class Workspace:
    """All that a call may see of its run."""

    tables: Sequence[AttachedTable] = ()
    files: Mapping[str, Path] = field(default_factory=dict)
    # The SHA-256 of each of `files`.
    checksums: Mapping[str, str] = field(default_factory=dict)
    # Names that several files have. They are left out of `files`, so that none is chosen by luck.
    ambiguous_names: Collection[str] = ()
    # Names of made files in whose place a person has attached their own.
    replaced_names: Collection[str] = ()
    # The extracted text of those files that have any, and of files inside them, as `a.zip/b.pdf`.
    texts: Mapping[str, Path] = field(default_factory=dict)
    # For each argument that holds rows, their columns, since no rows still need a header.
    headers: JsonObject = field(default_factory=dict)
    # The outputs of the steps that the calling step depends on, by id.
    results: Mapping[str, JsonObject] = field(default_factory=dict)
    time_zone: str = "UTC"
    # The plan's `today`, which is also the day for its SQL and Python. Blank outside a run.
    today: str = ""
    # Where files that the run makes are kept, and the address that serves them.
    output_folder: Path = Path()
    output_url: str = ""
    # Whether a table past the output limit is stored there. If not, it is refused.
    stores_tables: bool = False
    # Where tables are not stored: a query gives only this many of its first rows.
    most_rows: int | None = None
    # Set when the result is no longer wanted. A write ignores it once it has begun.
    stop: threading.Event = field(default_factory=threading.Event)

    @cached_property
    def documents(self) -> dict[str, Path]:
        """The texts that make up the table `documents`. None if another table has that name."""
        if any(each.name.casefold() == documents.NAME for each in self.tables):
            return {}
        return {name: path for name, path in self.texts.items() if not is_only_a_listing(path)}

    @property
    def named_tables(self) -> list[AttachedTable]:
        """Every table that a query or a step can name."""
        if not self.documents:
            return list(self.tables)
        return [*self.tables, documents.described(list(self.documents))]

    def texts_to_list(self) -> list[str]:
        """The names to give a model. An archive's own text lists all that is inside it."""
        inner = [name for name in self.texts if name not in self.files]
        return [*(name for name in self.texts if name in self.files), *inner[:_MOST_INNER_TEXTS]]


# Takes the arguments of an ordinary call, and gives its result.
Fetch = Callable[[JsonObject], JsonObject]


@dataclass(frozen=True)
class Paging:
    """How a read is made as several calls. Each is recorded, and none is made twice."""

    # The optional argument that asks for it. `run` is never given that.
    argument: str
    # Takes the arguments, and gives the result. It is run again after a wait or a crash, and must
    # then fetch the same pages in the same way.
    gather: Callable[[JsonObject, Fetch], JsonObject]


@dataclass(frozen=True)
class Effect:
    """Words for a number of writes, as in "update 50 records in crm"."""

    verb: str
    noun: str
    place: str = ""


@dataclass(frozen=True)
class Tool:
    spec: ToolSpec
    # What a reviewer reads in place of the name, such as "Sends email".
    label: str
    # Gets arguments that fit the schema. Raises `Fault` when the call does not work.
    run: Callable[[JsonObject, Workspace], JsonObject]
    inspect: Callable[[Workspace, JsonObject, Mapping[str, Shape]], Inspection] | None = None
    # Cheap checks of final arguments, made before a person is asked to approve them.
    objections: Callable[[JsonObject, Workspace], list[tuple[str, str]]] = lambda *_: []
    is_set_up: bool = True
    # The planner is not told of a tool that has nothing to work on.
    is_useful: Callable[[Workspace], bool] = lambda workspace: True
    # False if only a run that names it may use it.
    by_default: bool = True
    # How many rows a call would give, if that can be told at once and at no cost. Otherwise zero.
    count_rows: Callable[[JsonObject, Workspace], int] = lambda *_: 0
    # For a write: its arguments without the differences that have no effect.
    normalize: Callable[[JsonObject], JsonObject] = lambda arguments: arguments
    # What the answer must mention about a result that is not all that was asked for.
    caveat: Callable[[JsonObject], str] = lambda result: ""
    # For a write: what is known of its result when a person says that it went through.
    implied_result: Callable[[JsonObject], JsonObject] = lambda arguments: {}
    # For a write: what each call of a step with these arguments does, if there are words for it.
    effect: Callable[[JsonObject], Effect | None] = lambda arguments: None
    # For a write: the people whom it is addressed to.
    recipients: Callable[[JsonObject], list[str]] = lambda arguments: []
    # For a write: everybody who gets it, copies included.
    addressees: Callable[[JsonObject], list[str]] = lambda arguments: []
    # For a write that went through: those of its addressees who were refused, with the reasons.
    refusals: Callable[[JsonObject], dict[str, str]] = lambda result: {}
    # What its `connection` argument can name.
    connections: Mapping[str, Service] = field(default_factory=dict)
    # The MCP server that offers it, if one does.
    server: Service | None = None
    # A digest of where its one service leads, by what a person calls that: "the mail server".
    destination: Mapping[str, str] = field(default_factory=dict)
    # Whether a call can give the team's own data. The arguments are None for any call at all.
    reads_private: Callable[[JsonObject | None, Workspace], bool] = lambda *_: False
    # The outside service whose queue a call with these arguments joins, if there is one.
    gate: Callable[[JsonObject], Gate | None] = lambda arguments: None
    paging: Paging | None = None

    @property
    def name(self) -> str:
        return self.spec.name

    def pins(self, arguments: JsonObject | None = None) -> dict[str, str]:
        """Digests that change if an approval should no longer count: of the tool, and of the
        connection that `arguments` name, or without them, of each one."""
        own = {self.name: self._own_pin, **self.destination}
        return own | {
            f"the connection {name}": service.place
            for name, service in self.connections.items()
            if arguments is None or arguments.get("connection") == name
        }

    @cached_property
    def _own_pin(self) -> str:
        schema, place = self.spec.schema, [self.server.place] if self.server else []
        if unpinned := self.spec.unpinned_arguments:
            others = {n: each for n, each in self.spec.properties.items() if n not in unpinned}
            schema = {**schema, "properties": others}
        return digest_of([self.spec.tool_class, schema, *place])

    def changed_since(self, approved: Mapping[str, str], arguments: JsonObject) -> list[str]:
        """The names of the pins that this call would break."""
        # Stored approvals of the first release say nothing of a destination.
        approved = {**self.destination, **approved}
        return [name for name, pin in self.pins(arguments).items() if pin != approved.get(name)]

    def target_of(self, arguments: JsonObject) -> str:
        """Whom a write goes to. Where the tool does not say, its short arguments must do."""
        addressed = [arguments.get(name) for name in ("to", "cc", "bcc")]
        texts = strings_in(addressed if self.recipients(arguments) else arguments)
        short = (text for text in texts if len(text) <= _LONGEST_TARGET and "\0" not in text)
        return ", ".join(dict.fromkeys(short))

    def assumed_result(self, arguments: JsonObject) -> JsonObject:
        unknown = dict.fromkeys(self.spec.result.get("properties", ()))
        return unknown | self.implied_result(arguments)

    def spec_in(self, workspace: Workspace) -> ToolSpec:
        """The spec, able to check arguments against this run's tables and files."""
        return replace(self.spec, inspect=self.inspect and partial(self.inspect, workspace))

    def object_to(self, arguments: JsonObject, workspace: Workspace) -> list[tuple[str, str]]:
        return self.spec.schema_objections(arguments) or self.objections(arguments, workspace)


def inspect_by(
    objections: Callable[[JsonObject, Workspace], list[tuple[str, str]]],
) -> Callable[[Workspace, JsonObject, Mapping[str, Shape]], Inspection]:
    """For a tool whose objections pass over `PENDING` values, and so serve at validation too."""
    return lambda workspace, arguments, shapes: Inspection(objections(arguments, workspace))


def arguments_schema(required: JsonObject, optional: JsonObject) -> JsonObject:
    return {
        "type": "object",
        "properties": required | optional,
        "required": list(required),
        "additionalProperties": False,
    }
