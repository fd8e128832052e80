"""The planner: writes a plan for a goal, or rewrites it as a person asks before approval."""

import re
from dataclasses import dataclass, field

from plans.errors import Fault
from plans.language.values import Json, JsonObject, dumps, to_text, type_of
from plans.language.wording import shorten
from plans.roles.blindness import unread_table
from plans.roles.drafting import REPAIRS, Drafting, last_words, worked_examples
from plans.roles.inventory import LEFT_OUT
from plans.roles.lenient import what_is_missing
from plans.roles.mending import mended, without_broken_answer
from plans.roles.moves import Finish, History, Move, prompt, prompt_for
from plans.roles.plan_schema import plan_schema

DATA_MISSING = "data_missing"
_MAIL_CUE = r"\b(e?-?mail|remind|notify|send|write to)"
_CUES = {
    "example_each": _MAIL_CUE + r"\b.{0,40}\b(each|every)",
    "example_when": r"\b(if|unless)\b",
    "example_ask": r"\bask (me|us)\b",
}


@dataclass(frozen=True)
class Planner:
    drafting: Drafting
    inputs: JsonObject = field(default_factory=dict)
    # When a person asks for a change: the plan as it stands, and what they have said, oldest first.
    current: JsonObject | None = None
    comments: list[str] = field(default_factory=list)

    def __call__(self, history: History) -> Move:
        inventory = self.drafting.inventory(*self.comments, dumps(self.current or ""))
        rules, request = self.drafting.brief(
            inventory,
            f"{prompt('inputs')} {dumps(self.inputs)}" if self.inputs else "",
            *(prompt_for(name, inventory.abilities) for name in self._examples()),
            self._change_request(),
        )
        with_inputs = bool(self.inputs or (self.current or {}).get("inputs"))
        schema = plan_schema(inventory, with_inputs=with_inputs)
        unasked = set() if self._is_asked(_MAIL_CUE) else {"send_email"}
        messages = [rules, *worked_examples(inventory.abilities - unasked), request]
        move = self.drafting.converse(history, messages, schema, self._read)
        if not isinstance(move, Finish):
            return move
        if isinstance(move.result, str):
            raise Fault(DATA_MISSING, f"{move.result} {inventory.left_out}".strip())
        document = move.result or self._nothing_usable(history)
        if self.current is None and len(history) > REPAIRS:
            document = without_broken_answer(document, self.drafting.validate)
        return Finish(_noting(inventory.left_out, document))

    def _examples(self) -> list[str]:
        """A small model copies any example that it is shown, so each waits for its cue."""
        return [name for name, cue in _CUES.items() if self._is_asked(cue)]

    def _is_asked(self, cue: str) -> bool:
        asked = " ".join([self.drafting.situation.goal, *self.comments])
        return bool(re.search(cue, asked, re.I | re.S))

    def _change_request(self) -> str:
        if self.current is None:
            return "\n".join(f"The user adds: {comment}" for comment in self.comments)
        earlier = "".join(f"Asked earlier: {comment}\n" for comment in self.comments[:-1])
        return (
            f"The current plan:\n{dumps(self.current)}\n\n{earlier}"
            f"{prompt('revise')}\n{self.comments[-1]}"
        )

    def _read(self, given: Json) -> tuple[JsonObject | str | None, list[str]]:
        if missing := what_is_missing(given):
            return missing, []
        document = self.drafting.read_plan(given)
        # A small model forgets to declare the inputs that it was given, and we know their types.
        known = {name: {"type": type_of(v)} for name, v in self.inputs.items() if v is not None}
        if known and isinstance(declared := document.get("inputs", {}), dict):
            document["inputs"] = known | declared
        document = mended(document, self.drafting.situation.tables, self.drafting.validate)
        objections = self.drafting.objections(document)
        if self.current is None:
            objections += map(str, unread_table(document, self.drafting.situation.tables))
        return document if document["steps"] else None, objections

    def _nothing_usable(self, history: History) -> JsonObject:
        """A first plan opens empty in the editor. A plan that exists is not thrown away."""
        said = f"The planner's reply held no steps: “{shorten(last_words(history), 300)}”"
        if self.current is not None:
            raise Fault("planner_bad_reply", said)
        return {"summary": said, "steps": []}


def _noting(left_out: str, document: JsonObject) -> JsonObject:
    """Among the assumptions, which a reviewer reads first. An earlier revision's note goes."""
    if not isinstance(given := document.get("assumptions", []), list):
        return document
    kept = [each for each in given if not to_text(each).startswith(LEFT_OUT)]
    noted = [*kept, left_out] if left_out else kept
    return document if noted == given else document | {"assumptions": noted}
