"""Turning a team's own typed Python function into a tool."""

import inspect
import re
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from dataclasses import replace
from typing import Any, get_type_hints

from django.conf import settings
from django.db import connections
from pydantic import BaseModel, ConfigDict, TypeAdapter, ValidationError, create_model

from plans.errors import Fault, Interrupted, Outlook
from plans.language.shapes import ANYTHING, Shape, record
from plans.language.toolspec import ToolClass, ToolSpec
from plans.language.values import Json, JsonObject, from_python
from plans.tools.base import Tool, Workspace

_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_]{0,63}")
_ANY: TypeAdapter[Any] = TypeAdapter(Any)
_POLL_SECONDS = 0.1
# A team's stand-in for one of these reaches the web as ours does.
_WEB_TOOLS = ("web_search", "web_fetch")


class ToolError(Exception):
    """Raise this to say that the call failed and changed nothing.

    From a write, any other exception means that the outcome is unknown, and a person is asked.
    """


def tool(
    tool_class: str = "write", *, label: str = "", by_default: bool = True, public: bool = False
) -> Callable[[Callable[..., Any]], Tool]:
    """A function's name, docstring and annotations become a tool's name, description and schema.

    With `by_default=False`, only a run that names the tool can use it. With `public=True`, it
    reads nothing of the team's own, and if it uses the network, that is the open web.
    """
    if callable(tool_class):
        raise TypeError('Write @tool("local"), @tool("network") or @tool("write").')

    def decorate(function: Callable[..., Any]) -> Tool:
        wrapped = _Function(function, ToolClass(tool_class))
        is_public = public or wrapped.spec.name in _WEB_TOOLS
        return Tool(
            replace(wrapped.spec, reaches_web=is_public and tool_class == ToolClass.NETWORK),
            label or function.__name__.replace("_", " ").capitalize(),
            wrapped.run,
            objections=wrapped.objections,
            by_default=by_default,
            reads_private=lambda *_: not is_public,
        )

    return decorate


class _Function:
    def __init__(self, function: Callable[..., Any], tool_class: ToolClass) -> None:
        name, description = function.__name__, inspect.getdoc(function)
        if not _NAME.fullmatch(name) or not description or inspect.iscoroutinefunction(function):
            raise TypeError(f"{name} must be a plain named function with a docstring.")
        hints = get_type_hints(function, include_extras=True)
        self.function, self.is_write = function, tool_class == ToolClass.WRITE
        self.arguments = _arguments_model(function, hints)
        schema = from_python(self.arguments.model_json_schema())
        result, self.wraps_result = _result_shape(hints.get("return", Any))
        self.spec = ToolSpec(name, description, tool_class, schema, result)

    def objections(self, arguments: JsonObject, workspace: Workspace) -> list[tuple[str, str]]:
        try:
            self.arguments.model_validate(arguments)
        except ValidationError as failure:
            found = [(str((*each["loc"], "")[0]), each["msg"]) for each in failure.errors()]
            return [(name, f"`{name}`: {message}.") for name, message in found]
        return []

    def run(self, arguments: JsonObject, workspace: Workspace) -> JsonObject:
        values = dict(self.arguments.model_validate(arguments))
        outcome: Future[Any] = Future()
        threading.Thread(target=self._call, args=[values, outcome], daemon=True).start()
        self._wait(outcome, workspace.stop)
        try:
            result: Json = from_python(_ANY.dump_python(outcome.result()))
        except ToolError as error:
            raise Fault("tool_error", str(error)) from None
        return {"value": result} if self.wraps_result or not isinstance(result, dict) else result

    def _call(self, values: JsonObject, outcome: Future[Any]) -> None:
        try:
            outcome.set_result(self.function(**values))
        except BaseException as error:
            outcome.set_exception(error if isinstance(error, Exception) else RuntimeError(error))
        finally:
            connections.close_all()

    def _wait(self, outcome: Future[Any], stop: threading.Event) -> None:
        """A thread cannot be killed, so past the deadline the function is left to itself."""
        seconds = settings.PLANROOM_TOOL_SECONDS
        deadline = time.monotonic() + seconds
        while not wait([outcome], _POLL_SECONDS).done:
            if stop.is_set() and not self.is_write:
                raise Interrupted
            if time.monotonic() > deadline:
                message = f"{self.spec.name} had not returned at the limit of {seconds:g} seconds."
                outlook = Outlook.UNKNOWN if self.is_write else Outlook.PASSING
                raise Fault("time_limit", message, outlook)


def _arguments_model(function: Callable[..., Any], hints: JsonObject) -> type[BaseModel]:
    fields: JsonObject = {}
    for name, parameter in inspect.signature(function).parameters.items():
        by_name = parameter.kind in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY)
        if name not in hints or not by_name:
            raise TypeError(f"{function.__name__}: `{name}` must be a named, annotated parameter.")
        default = ... if parameter.default is parameter.empty else parameter.default
        fields[name] = (hints[name], default)
    return create_model(function.__name__, __config__=ConfigDict(extra="forbid"), **fields)


def _result_shape(annotation: Any) -> tuple[Shape, bool]:
    """The result's fields as far as the annotation tells, and whether it goes under `value`."""
    schema = TypeAdapter(annotation).json_schema(mode="serialization")
    if "properties" in schema:
        return record(dict.fromkeys(schema["properties"], ANYTHING)), False
    if schema.get("type", "object") == "object":
        return ANYTHING, False
    return record({"value": ANYTHING}), True
