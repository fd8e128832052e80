"""Every tool there is: ours, a team's own, and those of MCP servers."""

import pkgutil
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from importlib.metadata import entry_points
from types import ModuleType

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured

from plans.tools import (
    chat,
    custom,
    databases,
    http_request,
    samples,
    send_email,
    smtp,
    sql_query,
    web_fetch,
    web_search,
)
from plans.tools.analysis import tool as analysis
from plans.tools.base import Tool
from plans.tools.calculator import CALCULATOR
from plans.tools.chart import CHART
from plans.tools.mcp import config as mcp_config
from plans.tools.mcp import tools as mcp_tools
from plans.tools.python import PYTHON
from plans.tools.read_file import READ_FILE
from plans.tools.services import Kind, Report, Service
from plans.tools.write_file import WRITE_FILE

# Each tries a service without changing anything. Raises `Fault`.
CHECKS: dict[Kind, Callable[[Service], Report]] = {
    Kind.MAIL: smtp.check,
    Kind.SEARCH: web_search.check,
    Kind.FETCH: lambda service: Report(web_fetch.rule(service)),
    Kind.POSTGRES: databases.check,
    Kind.HTTP: http_request.check,
    Kind.MCP: mcp_tools.check,
    Kind.CHAT: chat.check,
}
ENTRY_POINT_GROUP = "planroom.tools"
# The executor's own functions, and the editor's word for a step that has no tool.
RESERVED_TOOL_NAMES = ("report_surprise", "read_result", "agent")
# A team may have its own of these, which then stands in for ours.
_REPLACEABLE = {"chart", "analysis", "web_search", "web_fetch", "http_request"}


def services_in_environment() -> list[Service]:
    mail, path = smtp.service_in_environment(), settings.PLANROOM_MCP_CONFIG
    return [*([mail] if mail else []), *(mcp_config.servers_in(path) if path else [])]


def known_tools(services: Sequence[Service] | None = None) -> dict[str, Tool]:
    """Set up or not. Without `services`, only those of the environment are known."""
    services = services_in_environment() if services is None else services
    of_servers = (t for s in services if s.kind == Kind.MCP for t in mcp_tools.tools_of(s))
    tools = _built_in(services) | _of_the_team(tuple(settings.PLANROOM_TOOLS))
    return tools | {tool.name: tool for tool in of_servers if tool.name not in tools}


def _built_in(services: Sequence[Service]) -> dict[str, Tool]:
    named = {kind: {each.name: each for each in services if each.kind == kind} for kind in Kind}
    tools = (
        sql_query.tool(named[Kind.POSTGRES]),
        *(CALCULATOR, PYTHON, analysis.tool(), READ_FILE, WRITE_FILE, CHART),
        web_search.tool(named[Kind.SEARCH].get(Kind.SEARCH)),
        web_fetch.tool(named[Kind.FETCH].get(Kind.FETCH)),
        send_email.tool(named[Kind.MAIL].get(Kind.MAIL)),
        http_request.tool(named[Kind.HTTP]),
        *samples.TOOLS,
    )
    return {tool.name: tool for tool in tools}


@cache
def _of_the_team(paths: tuple[str, ...]) -> dict[str, Tool]:
    tools: dict[str, Tool] = {}
    taken = {*RESERVED_TOOL_NAMES, *_built_in([])} - _REPLACEABLE
    for path in dict.fromkeys([*paths, *(e.value for e in entry_points(group=ENTRY_POINT_GROUP))]):
        try:
            for tool in _tools_in(pkgutil.resolve_name(path)):
                if tool.name in taken or tools.setdefault(tool.name, tool) is not tool:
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
