"""A tool call that a model wrote out in its reply's text, where its server did not notice it."""

import json
import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from itertools import islice

from plans.language.values import BadJson, dumps, loads
from plans.llm.types import Message, Reply, ToolCall

_START = re.compile(r'\{\s*"(name|arguments|parameters)"\s*:')
_MOST_TRIED = 10


def written_call(
    reply: Reply, names: Collection[str], before: Sequence[Message]
) -> ToolCall | None:
    """The first of a tool in `names`. One that was made `before` is only being reported."""
    text = "" if reply.message.tool_calls or reply.truncated else reply.message.text
    for start in islice(_START.finditer(text), _MOST_TRIED):
        with suppress(ValueError, RecursionError, BadJson):
            end = json.JSONDecoder().raw_decode(text, start.start())[1]
            found = loads(text[start.start() : end])
            name, arguments = found.get("name"), found.get("arguments", found.get("parameters"))
            if isinstance(name, str) and name in names and isinstance(arguments, dict):
                # Some servers take only ids of nine letters and digits.
                call = ToolCall(id=f"text{len(before):05}", name=name, arguments=dumps(arguments))
                if not was_made(call, before):
                    return call
    return None


def with_written_call_made(
    reply: Reply, names: Collection[str], before: Sequence[Message]
) -> Reply:
    """The text goes, since it may hold the model's guess at the result."""
    if call := written_call(reply, names, before):
        return reply.model_copy(update={"message": Message(role="assistant", tool_calls=[call])})
    return reply


def was_made(call: ToolCall, before: Sequence[Message]) -> bool:
    made = ((c.name, loads(c.arguments)) for each in before for c in each.tool_calls)
    return (call.name, loads(call.arguments)) in made
