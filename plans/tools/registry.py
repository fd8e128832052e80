"""Every tool there is: ours, those that PLANROOM_TOOLS names, and those of installed packages."""

import pkgutil
from collections.abc import Iterator
from functools import cache
from importlib.metadata import entry_points
from types import ModuleType

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured

from plans.tools import custom, samples
from plans.tools.base import Tool
from plans.tools.calculator import CALCULATOR
from plans.tools.python import PYTHON
from plans.tools.read_file import READ_FILE
from plans.tools.send_email import SEND_EMAIL
from plans.tools.sql_query import SQL_QUERY
from plans.tools.write_file import WRITE_FILE

BUILT_IN = (SQL_QUERY, CALCULATOR, PYTHON, READ_FILE, WRITE_FILE, SEND_EMAIL, *samples.TOOLS)
ENTRY_POINT_GROUP = "planroom.tools"
# The executor's own functions, and the editor's word for a step that has no tool.
_RESERVED = ("report_surprise", "read_result", "agent")


def known_tools() -> dict[str, Tool]:
    return _load(tuple(settings.PLANROOM_TOOLS))


def available_tools() -> dict[str, Tool]:
    """A tool that is not set up is offered to nobody."""
    return {name: tool for name, tool in known_tools().items() if tool.is_set_up()}


def default_tools() -> dict[str, Tool]:
    return {name: tool for name, tool in available_tools().items() if tool.by_default}


@cache
def _load(paths: tuple[str, ...]) -> dict[str, Tool]:
    tools = {tool.name: tool for tool in BUILT_IN}
    for path in dict.fromkeys([*paths, *(e.value for e in entry_points(group=ENTRY_POINT_GROUP))]):
        try:
            for tool in _tools_in(pkgutil.resolve_name(path)):
                if tool.name in _RESERVED or tools.setdefault(tool.name, tool) is not tool:
                    raise ValueError(f"the name {tool.name} is taken")
        except Exception as error:
            raise ImproperlyConfigured(f"The tools in {path} cannot be loaded: {error}") from error
    return tools


def _tools_in(target: object) -> Iterator[Tool]:
    if isinstance(target, Tool):
        yield target
    elif callable(target):
        # Nobody has said that it is harmless.
        yield custom.tool("write")(target)
    elif isinstance(target, ModuleType) and any(isinstance(v, Tool) for v in vars(target).values()):
        yield from (value for value in vars(target).values() if isinstance(value, Tool))
    else:
        raise ValueError("it holds no function decorated with @tool")
