"""Edits to a plan document. Each returns a new one, and works on a document with errors too."""

import keyword
import re

from plans.language.document import read_step
from plans.language.validation import RESERVED_NAMES
from plans.language.values import Json, JsonObject


def steps_of(document: JsonObject) -> list[Json]:
    steps = document.get("steps")
    return list(steps) if isinstance(steps, list) else []


def position_of(document: JsonObject, step_id: Json) -> int | None:
    ids = _ids(document)
    return ids.index(step_id) if step_id in ids else None


def with_step(document: JsonObject, position: int, step: JsonObject) -> JsonObject:
    """Replace the step at `position`, or add one if that is past the end."""
    steps = steps_of(document)
    steps[position : position + 1] = [step]
    return {**document, "steps": steps}


def without_step(document: JsonObject, position: int) -> JsonObject:
    """References to the step are left for validation to point out: they need a person's choice."""
    steps = steps_of(document)
    del steps[position]
    return {**document, "steps": steps}


def with_step_moved(document: JsonObject, position: int, offset: int) -> JsonObject:
    steps = steps_of(document)
    steps.insert(max(0, position + offset), steps.pop(position))
    return {**document, "steps": steps}


def with_step_copied(document: JsonObject, position: int) -> JsonObject:
    """The copy has no waiver: nobody has given one for it."""
    steps, step = steps_of(document), read_step(steps_of(document)[position])[0]
    copy = dict(steps[position]) if isinstance(steps[position], dict) else {}
    copy |= {"id": fresh_id(document, step.id), "title": f"{step.label} (copy)"}
    steps.insert(position + 1, {k: v for k, v in copy.items() if (k, v) != ("confirm", False)})
    return {**document, "steps": steps}


def fresh_id(document: JsonObject, title: str) -> str:
    stem = "_".join(re.findall(r"[a-z][a-z0-9]*", title.lower())[:3])[:40] or "step"
    taken = [*_ids(document), *RESERVED_NAMES, *keyword.kwlist]
    candidates = (stem, *(f"{stem}_{number}" for number in range(2, len(taken) + 3)))
    return next(candidate for candidate in candidates if candidate not in taken)


def _ids(document: JsonObject) -> list[Json]:
    return [step.get("id") if isinstance(step, dict) else None for step in steps_of(document)]
