"""What carries over from one revision to the next: finished steps, and a person's `confirm`."""

import re
from collections.abc import Collection, Mapping

from plans.language.diff import compare
from plans.language.document import Document, read_document, read_step
from plans.language.editing import steps_of
from plans.language.graph import ancestors, dependency_graph
from plans.language.inputs import with_inputs_kept
from plans.language.problems import Problem
from plans.language.toolspec import ToolSpec
from plans.language.values import Json, JsonObject, dumps


def altered_steps(old: Document, new: Document) -> set[str]:
    """Steps that would not do in `new` what they did in `old`, added and removed ones included."""
    altered = {
        step.id
        for step in compare(old, new).steps
        if step.change != "changed" or {f.name for f in step.fields} - {"confirm", "method"}
    }
    before, after = old.input_values(), new.input_values()
    if changed := [name for name in before if dumps(before[name]) != dumps(after.get(name))]:
        # Any use of `inputs` counts, unless it plainly names an input that has not changed.
        same = "|".join(re.escape(name) for name in before if name not in changed) or "(?!)"
        reads = re.compile(rf"\binputs\b(?!\.(?:{same})\b)")
        altered |= {step.id for step in old.steps if reads.search(dumps(step.model_dump()))}
    return altered


def lock_problems(old: Document, new: Document, locked: Mapping[str, str]) -> list[Problem]:
    """`locked` maps a step's id to why it is, such as "has already succeeded"."""
    ids = [step.id for step in new.steps]
    return [
        Problem(
            f"`{step_id}` {locked[step_id]}, so it and the inputs that it reads must stay exactly"
            " as they are. Add a new step instead.",
            "steps" if step_id not in ids else None,
            step_id,
            ids.index(step_id) if step_id in ids else None,
        )
        for step_id in sorted(altered_steps(old, new) & locked.keys())
    ]


def with_steps_kept(old: JsonObject, new: JsonObject, keep: Collection[str]) -> JsonObject:
    """Put back what a model left out as settled: finished steps, inputs and the description."""
    steps = steps_of(new)
    if not steps:
        return new
    place = 0
    for raw in steps_of(old):
        ids = [_id_of(each) for each in steps]
        if _id_of(raw) in ids:
            place = ids.index(_id_of(raw)) + 1
        elif _id_of(raw) in keep:
            steps.insert(place, raw)
            place += 1
    carried = ("summary", "assumptions", "facts", "not_done", "schedule")
    described: JsonObject = {name: old[name] for name in carried if name in old}
    declared = with_inputs_kept(old, new).get("inputs") or {}
    inputs = (old.get("inputs") or {}) | declared if isinstance(declared, dict) else declared
    return {**described, **new, **({"inputs": inputs} if inputs else {}), "steps": steps}


def with_confirms_settled(
    old: JsonObject,
    new: JsonObject,
    tools: Mapping[str, ToolSpec],
    *,
    by_model: bool,
) -> JsonObject:
    """A model inherits the person's settings. A waiver lapses if its step's meaning may change."""
    before = read_document(old)[0]
    confirms = {step.id: step.confirm for step in before.steps if step.confirm is not None}
    if not confirms or not steps_of(new):
        return new
    after = read_document(new)[0]
    altered, graph = altered_steps(before, after), dependency_graph(after, tools)

    if by_model:
        # Renaming a step must not shed its confirmation.
        gone = [step for step in before.steps if step.confirm and step.id not in graph]
        guarded = {name for step in gone for name in step.tool_names}
        added = [step for step in after.steps if step.id not in {old.id for old in before.steps}]
        confirms |= {step.id: True for step in added if guarded & set(step.tool_names)}

    def settled(raw: Json) -> Json:
        step_id = _id_of(raw)
        if step_id not in confirms or not isinstance(raw, dict):
            return raw
        if by_model:
            raw = {**raw, "confirm": confirms[step_id]}
        is_old_waiver = raw.get("confirm") is False and confirms[step_id] is False
        if is_old_waiver and altered & {step_id, *ancestors(graph, step_id)}:
            return _without_confirm(raw)
        return raw

    return {**new, "steps": [settled(raw) for raw in steps_of(new)]}


def without_waivers(document: JsonObject) -> JsonObject:
    steps = [
        _without_confirm(raw) if read_step(raw)[0].confirm is False else raw
        for raw in steps_of(document)
    ]
    return {**document, "steps": steps}


def _without_confirm(raw: JsonObject) -> JsonObject:
    return {name: value for name, value in raw.items() if name != "confirm"}


def _id_of(raw: Json) -> str:
    return read_step(raw)[0].id
