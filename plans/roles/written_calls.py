"""A tool call that a model wrote out in its reply's text, where its server did not notice it."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from itertools import islice

from plans.language.toolspec import ToolClass, ToolSpec
from plans.language.values import BadJson, dumps, loads
from plans.llm.types import Message, Reply, ToolCall

_START = re.compile(r'\{\s*"name"\s*:')
_MOST_TRIED = 10


def written_call(reply: Reply, tools: Mapping[str, ToolSpec]) -> tuple[ToolSpec, str] | None:
    """The first, with its arguments as JSON."""
    text = "" if reply.message.tool_calls or reply.truncated else reply.message.text
    for start in islice(_START.finditer(text), _MOST_TRIED):
        with suppress(ValueError, RecursionError, BadJson):
            end = json.JSONDecoder().raw_decode(text, start.start())[1]
            match loads(text[start.start() : end]):
                case {"name": str(name), "arguments": dict(arguments)} if name in tools:
                    return tools[name], dumps(arguments)
    return None


def with_written_call_made(reply: Reply, tools: Mapping[str, ToolSpec], turn: int) -> Reply:
    """Only a local tool's, since the model may be quoting. Its guess at the result is dropped."""
    match written_call(reply, tools):
        case (tool, arguments) if tool.tool_class == ToolClass.LOCAL:
            # Some servers take only ids of nine letters and digits.
            call = ToolCall(id=f"text{turn:05}", name=tool.name, arguments=arguments)
            message = Message(role="assistant", tool_calls=[call])
            return reply.model_copy(update={"message": message})
    return reply
