"""The tools of an evaluation. Nobody reviews its plans, so none of them can reach a service.

A model is told of `send_email` and `http_request` as usual, but they have no server behind them.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from uuid import UUID

from plans.errors import Fault
from plans.language.values import JsonObject
from plans.tools import http_request, registry, send_email
from plans.tools.base import Tool, Workspace
from plans.tools.services import Kind, Service

# By goal, for the tasks that this process is running: each API's name and description.
_connections: dict[UUID, Mapping[str, str]] = {}


@contextmanager
def offering(goal_id: UUID, connections: Mapping[str, str]) -> Iterator[None]:
    _connections[goal_id] = connections
    try:
        yield
    finally:
        del _connections[goal_id]


def tools_for(goal_id: UUID) -> dict[str, Tool]:
    connections = {
        name: Service(Kind.HTTP, name, {"description": description})
        for name, description in _connections.get(goal_id, {}).items()
    }
    tools = {name: tool for name, tool in registry.known_tools([]).items() if tool.is_set_up}
    # These also take the place of a team's own tool of that name.
    for tool in (send_email.tool(None), http_request.tool(connections)):
        tools[tool.name] = replace(tool, run=_refuse, is_set_up=True, paging=None)
    return tools


def _refuse(arguments: JsonObject, workspace: Workspace) -> JsonObject:
    raise Fault("tool_unavailable", "An evaluation reaches nothing outside Planroom.")
