from dataclasses import replace

import pytest

from plans.llm import gateway
from plans.llm.types import Endpoint, Message, Request


@pytest.fixture
def ask(model_server):
    """Scripts the replies, makes one call through the real client, and returns its result."""

    def ask(*replies, endpoint=None, history=(), call=None, **request):
        model_server.script("m", *replies)
        target = replace(Endpoint("Test", model_server.url, "m", "sk-own-key"), **(endpoint or {}))
        messages = [Message(role="user", text="Hello"), *history]
        request = Request(messages=messages, **{"max_output_tokens": 500} | request)
        return gateway.complete(target, request, **(call or {}))

    return ask
