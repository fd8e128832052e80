"""What a role can ask of the engine, and what it is told has happened."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Literal, TypeAlias

from plans.language.values import Json, JsonObject
from plans.llm.types import Message, Reply, Request

_CONDITIONAL = re.compile(r"\[([\w ]+)\] (.*)")


@dataclass(frozen=True)
class AskModel:
    model: Literal["planner", "executor"]
    request: Request


@dataclass(frozen=True)
class UseTool:
    name: str
    arguments: JsonObject


@dataclass(frozen=True)
class Finish:
    result: Json


@dataclass(frozen=True)
class ToolAnswer:
    """`result` is what the tool gave, or an object with an `error`."""

    result: JsonObject
    # As the call was made, which is not as it was asked for if a person edited it.
    arguments: JsonObject


Move: TypeAlias = AskModel | UseTool | Finish
History: TypeAlias = Sequence[Reply | ToolAnswer]
# May raise `Fault` to say that it cannot go on.
Role: TypeAlias = Callable[[History], Move]


@cache
def prompt(name: str) -> str:
    return (files("plans.roles") / "prompts" / f"{name}.txt").read_text(encoding="utf-8").strip()


def prompt_for(name: str, abilities: Collection[str]) -> str:
    """A line that begins `[a b]` is kept only for a run that has both abilities."""
    lines = (_CONDITIONAL.fullmatch(line) or line for line in prompt(name).splitlines())
    return "\n".join(
        line if isinstance(line, str) else line[2]
        for line in lines
        if isinstance(line, str) or set(line[1].split()) <= set(abilities)
    ).strip()


def opening(system: str, *sections: str) -> list[Message]:
    """The fixed part goes first, where servers can cache it."""
    user = "\n\n".join(section for section in sections if section)
    return [Message(role="system", text=system), Message(role="user", text=user)]
