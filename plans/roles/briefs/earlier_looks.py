"""Telling a model that changes a plan what was looked at for the plans before."""

from collections.abc import Sequence
from dataclasses import dataclass

from plans.language.values import JsonObject
from plans.language.wording import count
from plans.roles.briefs.token_budget import as_many_as_fit, size_of
from plans.roles.looks import describe_result
from plans.roles.prompts import prompt


@dataclass(frozen=True)
class EarlierLook:
    tool: str
    arguments: JsonObject
    result: JsonObject


def describe_earlier(made: Sequence[EarlierLook], tokens: int) -> str:
    """`made` is oldest first. If not all fit, the latest are given."""
    if not made:
        return ""
    lines = [
        describe_result({"tool": each.tool, "arguments": each.arguments}, each.result)
        for each in made
    ]
    latest_first = range(len(lines))[::-1]
    fitting = as_many_as_fit(latest_first, [size_of([line]) for line in lines], tokens)
    told = [lines[at] for at in sorted(fitting)]
    if untold := len(lines) - len(told):
        told.append(f"And {count(untold, 'more look')}, left out for lack of room.")
    return "\n".join([f"You looked for an earlier plan of this run. {prompt('looked')}", *told])
