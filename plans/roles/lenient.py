"""Reading what a model meant from what it wrote."""

import json
import keyword
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from itertools import chain

from plans.language.document import Document, Step
from plans.language.toolspec import ToolSpec
from plans.language.validation import ID_PATTERN, RESERVED_NAMES
from plans.language.values import BadJson, Json, JsonObject, loads, to_text
from plans.language.wording import shorten

_FENCE = re.compile(r"```(?:json)?\s*(.*?)```", re.DOTALL | re.IGNORECASE)
_STEP_REFERENCE = re.compile(r"(?<![\w.])\w[\w-]*(?=\.[A-Za-z])")
_SYNONYMS = {"args": "arguments", "depends_on": "needs", "dependencies": "needs", "type": "kind"}


def find_json(text: str, max_depth: int = 32) -> Json:
    """The JSON in `text`, which may be fenced or have prose around it. Raises `BadJson`."""
    for candidate in chain([text], _FENCE.findall(text), _leading_values(text)):
        with suppress(BadJson):
            if isinstance(value := loads(candidate, max_depth), dict | list):
                return value
    loads(text[max(0, text.find("{")) :], max_depth)
    raise BadJson("it is not a JSON object")


def _leading_values(text: str) -> Iterator[str]:
    """The first object, or list of objects, whatever follows it. Its parts are no candidates."""
    if start := re.search(r'(\[\s*)?\{\s*"', text):
        with suppress(ValueError, RecursionError):
            yield text[start.start() : json.JSONDecoder().raw_decode(text, start.start())[1]]


def what_is_missing(reply: Json) -> str:
    """Why a planner wrote no steps, if it says that the data cannot serve the goal."""
    if not isinstance(reply, dict) or reply.get("steps") or reply.get("tasks"):
        return ""
    # A small model leaves the steps and the answer empty, and gives its reason as the summary.
    reason = reply.get("missing") or (reply.get("answer") == "" and reply.get("summary"))
    return shorten(reason.replace("\0", "").strip(), 1000) if isinstance(reason, str) else ""


def read_plan(
    value: Json, tools: Mapping[str, ToolSpec], table_names: Collection[str] = ()
) -> JsonObject:
    """A plan document from a planner's JSON. What cannot be mended is left for validation."""
    if (
        isinstance(value, dict)
        and "steps" not in value
        and isinstance(value.get("plan"), dict | list)
    ):
        value = value["plan"]
    plan = {"steps": value} if isinstance(value, list) else dict(value)
    steps = plan.get("steps", plan.get("tasks", []))
    plan = {key: item for key, item in plan.items() if key in Document.model_fields and item}
    if isinstance(plan.get("assumptions"), str):
        plan["assumptions"] = [plan["assumptions"]]
    if not isinstance(steps, list):
        return plan | {"steps": steps}
    if len(steps) > 1 and _is_padding(last := steps[-1]):
        steps = steps[:-1]
        # With no template, the finalizer words the answer, as that step was meant to.
        if re.search(rf"\b{re.escape(to_text(last.get('id')))}\.\w", to_text(plan.get("answer"))):
            del plan["answer"]
    plan["steps"], renamed = _read_steps(steps, tools, table_names)
    return _with_references_renamed(plan, renamed)


def _is_padding(step: Json) -> bool:
    """A server that enforces the schema makes a model finish a step that it began by mistake."""
    return isinstance(step, dict) and (step.get("kind"), step.get("instruction")) == ("agent", "")


def _with_references_renamed(value: Json, renamed: Mapping[str, str]) -> Json:
    if isinstance(value, dict):
        return {key: _with_references_renamed(item, renamed) for key, item in value.items()}
    if isinstance(value, list):
        return [_with_references_renamed(item, renamed) for item in value]
    if not isinstance(value, str):
        return value

    ids = "|".join(map(re.escape, renamed.values()))

    def rename(expression: re.Match[str]) -> str:
        text = _STEP_REFERENCE.sub(lambda name: renamed.get(name[0], name[0]), expression[0])
        # Fields are declared under `outputs`, but are read straight from the step.
        return re.sub(rf"(?<![\w.])({ids})\.outputs\.", r"\1.", text)

    return re.sub(r"\{\{.{0,500}?\}\}", rename, value)


def _read_steps(
    raw_steps: list[Json], tools: Mapping[str, ToolSpec], table_names: Collection[str]
) -> tuple[list[Json], dict[str, str]]:
    """The steps, and the id that each one's given id became."""
    steps: list[JsonObject] = []
    renamed: dict[str, str] = {}
    for number, raw in enumerate(raw_steps, start=1):
        fields = raw if isinstance(raw, dict) else {"description": to_text(raw)}
        step = {
            _SYNONYMS.get(key, key): item
            for key, item in fields.items()
            if item not in (None, "", [], {})
        }
        given_id = to_text(step.get("id", number))
        step["id"] = renamed[given_id] = _usable_id(given_id)
        if "kind" not in step and "tool" not in step and "description" in step:
            _task_to_agent_step(step, tools, [earlier["id"] for earlier in steps])
        steps.append(_mend(step, tools))
    # Small models list the tables that a step reads among the steps that it needs.
    not_steps = set(table_names) - set(renamed)
    for step in steps:
        given = step.pop("needs", [])
        names = map(to_text, given if isinstance(given, list) else [given])
        if needs := [renamed.get(name, name) for name in names if name not in not_steps]:
            step["needs"] = needs
    return steps, renamed


def _usable_id(given: str) -> str:
    if ID_PATTERN.fullmatch(given):
        # Renaming a reserved word would leave its references behind. Validation explains instead.
        return given
    slug = re.sub(r"[^a-z0-9]+", "_", given.lower()).strip("_")
    usable = slug[:1].isalpha() and slug not in RESERVED_NAMES and not keyword.iskeyword(slug)
    return slug if usable else f"step_{slug}"


def _task_to_agent_step(
    step: JsonObject, tools: Mapping[str, ToolSpec], earlier: list[str]
) -> None:
    """A plain task has no arguments, so an agent works them out."""
    wanted = to_text(step.pop("tool_required", "none")).lower()
    step |= {"kind": "agent", "instruction": step.get("instruction", step["description"])}
    if wanted not in ("none", "null", "false", "true", "llm"):
        matches = [name for name in tools if wanted == name or wanted in name.split("_")]
        step["tools"] = matches[:1] or [wanted]
    # Such lists give no dependencies. Only look-ups can be assumed to need nothing earlier.
    if earlier and "search" not in to_text(step.get("tools")):
        step.setdefault("needs", earlier)


def _mend(step: JsonObject, tools: Mapping[str, ToolSpec]) -> JsonObject:
    if isinstance(step.get("kind"), str) and step["kind"] in tools:
        step |= {"kind": "tool", "tool": step["kind"]}
    step.setdefault("kind", "tool" if "tool" in step else "agent")
    described = step.get("description") or step.get("instruction") or step["id"].replace("_", " ")
    step.setdefault("title", shorten(to_text(described), 60))
    if isinstance(step.get("arguments"), str):
        with suppress(BadJson):
            step["arguments"] = loads(step["arguments"], 28)
    if isinstance(step.get("arguments"), dict):
        step["arguments"] = {k: v for k, v in step["arguments"].items() if v not in (None, {})}
    if isinstance(step.get("outputs"), dict):
        outputs = step["outputs"].items()
        step["outputs"] = {k: {"type": v} if isinstance(v, str) else v for k, v in outputs}
    # Only a person decides whether a write asks first.
    for name in ("confirm", "description"):
        step.pop(name, None)
    order = {name: place for place, name in enumerate(Step.model_fields)}
    return dict(sorted(step.items(), key=lambda pair: order.get(pair[0], len(order))))
