"""What a planner is told that a run has to work with, all within one token budget."""

from collections.abc import Sequence
from dataclasses import dataclass

from plans.language.toolspec import ToolClass
from plans.llm.tokens import tokens_in
from plans.roles.briefs.earlier_looks import EarlierLook, describe_earlier
from plans.roles.briefs.files import describe_files
from plans.roles.briefs.situation import Situation
from plans.roles.briefs.tables import brief_tables
from plans.roles.briefs.tools import ToolBrief, brief_tools, describe_guides

LEFT_OUT = "For lack of room, the planner was shown only"
# With a smaller allowance the context is so short that the rules must be short too.
_ROOM_FOR_FINER_POINTS = 3000
_CUT = "The rest is left out for lack of room."


@dataclass(frozen=True)
class Inventory:
    tools: ToolBrief
    # What varies from goal to goal: the files, their tables, those of connections, and looks.
    data: str
    # What decides which lines of a prompt apply: the tools' names, and a few words more.
    abilities: set[str]
    # For the person. Blank if all was shown.
    left_out: str


def take_inventory(
    situation: Situation, focus: str, tokens: int, looks: Sequence[EarlierLook] = ()
) -> Inventory:
    """The tools' share is fixed, so that their part of the prompt stays the same, and cached."""
    tools = brief_tools(situation.tools.values(), focus, tokens // 2)
    room = tokens - tokens_in(tools.text) - tokens_in(tools.mentioned)
    files = describe_files(situation.files, room // 4)
    # A long list of names is not cut, and must not take the tables' place.
    room -= min(tokens_in(files), room // 3)
    whole = describe_guides(tools.described)
    guides = _first_lines(whole, room // 2 if situation.tables else room * 9 // 10)
    tables = brief_tables(situation.tables, focus, room - tokens_in(guides))
    # Earlier looks get only the room that is left, since a model can make them again.
    seen = describe_earlier(looks, room - tokens_in(guides) - tokens_in(tables.text))
    cut = [each for each in (tools.left_out, tables.left_out) if each]
    if guides != whole:
        cut.append("part of what connections offer")
    specs = situation.tools.values()
    has_data = any(tool.table_reader and (situation.tables or tool.guide) for tool in specs)
    abilities = {"data" if has_data else "no_data"}
    if situation.tools:
        abilities.add("tools")
        if situation.may_delegate:
            abilities.add("subplans")
    if any(tool.tool_class == ToolClass.WRITE for tool in specs):
        abilities.add("writes")
    if tokens >= _ROOM_FOR_FINER_POINTS:
        abilities.add("room")
    if any(tool.needs_method for tool in specs):
        abilities.add("code")
    if any(tool.reaches_web for tool in specs):
        abilities.add("web")
    advice = "Offer it fewer tools or files, or name in the goal what it should use."
    return Inventory(
        tools,
        "\n\n".join(each for each in (tools.mentioned, tables.text, files, guides, seen) if each),
        abilities | set(situation.tools),
        f"{LEFT_OUT} {'; '.join(cut)}. {advice}" if cut else "",
    )


def _first_lines(text: str, tokens: int) -> str:
    if tokens_in(text) <= tokens:
        return text
    kept, room = [], tokens - tokens_in(_CUT)
    for line in text.splitlines():
        if (room := room - tokens_in(line) - 1) >= 0:
            kept.append(line)
    return "\n".join([*kept, _CUT])
