"""Moving steps from one plan into another, where they stand in for a table of their result."""

import re
from collections.abc import Collection, Mapping

from plans.language.continuity import without_waivers
from plans.language.document import read_document, read_step
from plans.language.editing import steps_of
from plans.language.facts import listed_in
from plans.language.filling import filled_description
from plans.language.renaming import with_references_renamed
from plans.language.templates import strings_in
from plans.language.toolspec import ToolSpec
from plans.language.values import Json, JsonObject, dumps, map_leaves

# `inputs.name`, `inputs["name"]`, or in a description, `[name]`.
_INPUT = re.compile(r"""(\binputs\.|\binputs\[\s*["']|\[(?=\w+\]))(\w+)""")
_DESCRIBING = ("title", "expect", "method")


def part_of(document: JsonObject, step_ids: Collection[str]) -> JsonObject:
    """Those steps, with the inputs that they read, and the assumptions and facts."""
    steps = [raw for raw in steps_of(document) if read_step(raw)[0].id in step_ids]
    named = {match[2] for text in strings_in(steps) for match in _INPUT.finditer(text)}
    reads_all = any(re.search(r"\binputs\b(?![.\[])[^{]*}}", text) for text in strings_in(steps))
    declared = document.get("inputs") or {}
    inputs = {name: spec for name, spec in declared.items() if name in named or reads_all}
    values = read_document(document, 0)[0].input_values()
    unread = {name: value for name, value in values.items() if name not in inputs}
    assumptions = [filled_description(each, unread) for each in document.get("assumptions") or []]
    part = {"assumptions": assumptions, "facts": listed_in(document), "inputs": inputs}
    # A waiver was given for the run that the step was part of.
    return without_waivers(part | {"steps": steps})


def with_free_ids(
    part: JsonObject, taken: Collection[str], tools: Mapping[str, ToolSpec]
) -> tuple[JsonObject, dict[str, str]]:
    """The part with no step id that is `taken`, and each step's id by the one that it had."""
    ids = {raw["id"]: raw["id"] for raw in part["steps"]}
    for old in [each for each in ids if each in taken]:
        ids[old] = new = free_name(old, {*taken, *ids.values()})
        part = with_references_renamed(part, old, new, tools)
        part["steps"] = [raw | {"id": new} if raw["id"] == old else raw for raw in part["steps"]]
    return part, ids


def put_before(part: JsonObject, document: JsonObject, tools: Mapping[str, ToolSpec]) -> JsonObject:
    """An input of the same name and value is shared. One with another value gets a new name."""
    inputs, new_names = dict(document.get("inputs") or {}), {}
    for name, spec in part["inputs"].items():
        if name in inputs and dumps(inputs[name].get("default")) != dumps(spec.get("default")):
            new_names[name] = free_name(name, {*inputs, *part["inputs"]})
        inputs.setdefault(new_names.get(name, name), spec)
    steps = [_step_with_inputs_renamed(raw, new_names, tools) for raw in part["steps"]]
    earlier = [_renamed(each, new_names, is_description=True) for each in part["assumptions"]]
    assumptions = list(dict.fromkeys([*earlier, *(document.get("assumptions") or [])]))
    # One that spells out what another takes from an input would be false for the next value.
    values = read_document({"inputs": inputs}, 0)[0].input_values()
    spelled = {text for each in assumptions if (text := filled_description(each, values)) != each}
    facts = list(dict.fromkeys([*part["facts"], *listed_in(document)]))
    joined = {
        "assumptions": [each for each in assumptions if each not in spelled],
        "facts": facts,
        "inputs": inputs,
        "steps": [*steps, *steps_of(document)],
    }
    return document | {name: value for name, value in joined.items() if value}


def free_name(name: str, taken: Collection[str]) -> str:
    found, number = name, 2
    while found in taken:
        found, number = f"{name[:56]}_{number}", number + 1
    return found


def _step_with_inputs_renamed(
    raw: JsonObject, new_names: Mapping[str, str], tools: Mapping[str, ToolSpec]
) -> JsonObject:
    renamed = {name: _renamed(each, new_names, name in _DESCRIBING) for name, each in raw.items()}
    if tool := tools.get(raw.get("tool", "")):
        # Code is never templated, so `inputs` means something else there.
        code = tool.code_arguments & (raw.get("arguments") or {}).keys()
        for name in code:
            renamed["arguments"][name] = raw["arguments"][name]
    return renamed


def _renamed(value: Json, new_names: Mapping[str, str], is_description: bool) -> Json:
    def reference(match: re.Match[str]) -> str:
        is_input = is_description or match[1] != "["
        return match[1] + new_names.get(match[2], match[2]) if is_input else match[0]

    return map_leaves(lambda v: _INPUT.sub(reference, v) if isinstance(v, str) else v, value)
