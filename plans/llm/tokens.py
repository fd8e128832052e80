"""Estimating tokens with no tokeniser, since each model has its own."""

import re

from plans.language.values import dumps
from plans.llm.types import Request

# Data is far denser than prose: digits, marks and other scripts take more tokens.
_PIECE = re.compile(
    r" ?[A-Za-z][a-z]{0,6}| ?[\u0370-\u06ff]{1,4}|[0-9]{1,3}| ?[!-/:-@\[-`{-~]{1,2}|\s+|.",
    re.DOTALL,
)


def tokens_in(text: str) -> int:
    return sum(1 for _ in _PIECE.finditer(text))


def prompt_tokens(request: Request) -> int:
    texts = [message.text for message in request.messages]
    texts += [call.arguments for message in request.messages for call in message.tool_calls]
    texts += [dumps(tool.model_dump()) for tool in request.tools]
    return sum(map(tokens_in, texts))
