"""The exchange that planner and replanner share: ask, make looks, validate, send errors back."""

from collections.abc import Callable, Sequence, Set
from dataclasses import dataclass, field
from typing import TypeVar

from plans.language.advice import empty_answer
from plans.language.document import read_document
from plans.language.methods import missing_methods
from plans.language.problems import Problem, errors
from plans.language.values import BadJson, Json, JsonObject
from plans.llm.types import Message, Reply, Request
from plans.roles import looks
from plans.roles.briefs.earlier_looks import EarlierLook
from plans.roles.briefs.facts import number_facts
from plans.roles.briefs.inventory import Inventory, take_inventory
from plans.roles.briefs.situation import Situation, describe_moment
from plans.roles.changes import BadChange
from plans.roles.moves import AskModel, Finish, History, Move
from plans.roles.prompts import opening, prompt, prompt_for
from plans.roles.replies import find_json
from plans.roles.rules import Limits, describe_rules
from plans.tables.sql.errors import NO_SUCH_COLUMN

REPAIRS = 2
_MOST_PROBLEMS_SHOWN = 10

DraftT = TypeVar("DraftT")


@dataclass(frozen=True)
class Drafting:
    situation: Situation
    validate: Callable[[JsonObject], list[Problem]]
    max_steps: int
    limits: Limits
    max_output_tokens: int
    max_depth: int
    # For describing the tools, the tables and the earlier looks.
    brief_tokens: int
    looking: looks.Looking = field(default_factory=looks.Looking)
    earlier_looks: Sequence[EarlierLook] = ()

    def inventory(self, *wishes: str) -> Inventory:
        """If not all fits, what the goal and the `wishes` speak of comes first."""
        focus = " ".join([self.situation.goal, *wishes])
        return take_inventory(self.situation, focus, self.brief_tokens, self.earlier_looks)

    def brief(self, inventory: Inventory, *sections: str, role: str = "") -> list[Message]:
        """`role` is what a role is told beside the rules. It goes after all that can be cached."""
        situation = self.situation
        rules = describe_rules(inventory.abilities, self.max_steps, self.limits)
        unusable = ", ".join(situation.not_set_up)
        fixed = [
            rules,
            inventory.tools.text,
            unusable and f"{prompt('not_set_up')} {unusable}",
            role,
        ]
        return opening(
            "\n\n".join(part for part in fixed if part),
            number_facts(situation.facts),
            inventory.data,
            self.looking.describe() if situation.tools else "",
            describe_moment(situation),
            situation.background,
            f"Goal: {situation.goal}",
            *sections,
        )

    def objections(self, document: JsonObject, current: JsonObject | None = None) -> list[str]:
        """What goes back to the model. `current` is the plan that `document` would replace."""
        found = errors(self.validate(document))
        found += missing_methods(document, current or {}, self.situation.tools)
        if _has_new_answer(document, current):
            found += self._empty_answer(document)
        return [str(problem) for problem in found]

    def without_broken_answer(self, document: JsonObject, current: JsonObject | None) -> JsonObject:
        """Sound steps need not fall with their template: the finalizer can word the answer."""
        if not _has_new_answer(document, current):
            return document
        at_fault = {(each.position, each.field) for each in errors(self.validate(document))}
        if at_fault == {(None, "answer")} or self._empty_answer(document):
            return {key: value for key, value in document.items() if key != "answer"}
        return document

    def _empty_answer(self, document: JsonObject) -> list[Problem]:
        message = empty_answer(read_document(document, self.max_steps)[0], self.situation.tools)
        return [Problem(message, "answer")] if message else []

    def converse(
        self,
        history: History,
        messages: list[Message],
        schema: JsonObject,
        read: Callable[[Json, DraftT | None], tuple[DraftT | None, list[str]]],
    ) -> Move:
        """Finishes with a sound draft; after the repairs, with the last flawed one, or None.

        A reply that asks for looks is answered with what they give, and uses up no repair.
        `read` also gets the last draft that the model can still see, which a reply may change.
        """
        best: DraftT | None = None
        in_sight: DraftT | None = None
        # A model that starts afresh loses sight of its drafts, but not of its looks.
        without_drafts, earlier = messages, ""
        rounds_left = looks.ROUNDS
        for reply, answers in looks.turns_in(history):
            try:
                asked, given = looks.split_reply(find_json(reply.message.text, self.max_depth))
            except BadJson as error:
                cut_off = "The reply was cut off at the length limit. Write a shorter plan."
                not_json = f"The reply is not one JSON object: {error}."
                draft, objections = None, [cut_off if reply.truncated else not_json]
            else:
                if asked and rounds_left:
                    if unanswered := asked[len(answers) : looks.MOST_LOOKS]:
                        return unanswered[0]
                    rounds_left -= 1
                    exchange = _exchange(reply, looks.describe_round(asked, answers, rounds_left))
                    messages, without_drafts = messages + exchange, without_drafts + exchange
                    continue
                try:
                    draft, objections = read(given, in_sight)
                except BadChange as error:
                    draft, objections = None, [str(error)]
                if asked and draft is None:
                    objections = [looks.NO_ROUND_LEFT]
            if not objections:
                return Finish(draft)
            best = draft or best
            is_stuck, earlier = objections[0] == earlier, objections[0]
            so_far = without_drafts if is_stuck else messages
            in_sight = None if is_stuck else draft or in_sight
            messages = _for_repair(so_far, reply, objections, is_stuck, in_sight is not None)
        if looks.count_drafts(history) > REPAIRS:
            return Finish(best)
        if rounds_left and self.situation.tools:
            schema = looks.admitting_looks(schema)
        cap = self.max_output_tokens
        request = Request(
            messages=messages, reply_schema=schema, prompt_states_schema=True, max_output_tokens=cap
        )
        return AskModel("planner", request)


def _has_new_answer(document: JsonObject, current: JsonObject | None) -> bool:
    """An answer that the model only carried over may be a person's own words."""
    return document.get("answer") != (current or {}).get("answer")


def _for_repair(
    messages: list[Message], reply: Reply, objections: list[str], afresh: bool, has_draft: bool
) -> list[Message]:
    """A model that repeats an error starts `afresh`, with its earlier replies out of sight."""
    listed = "\n".join(f"- {each}" for each in objections[:_MOST_PROBLEMS_SHOWN])
    text = prompt("afresh" if afresh else "repair").replace("$problems", listed)
    if NO_SUCH_COLUMN in listed:
        text += f"\n{prompt('lacking')}"
    if has_draft:
        if not any(prompt("change") in each.text for each in messages):
            text += f"\n{prompt('change')}"
        text += f"\n{prompt('repair_in_part')}"
    if afresh:
        return [*messages[:-1], Message(role="user", text=f"{messages[-1].text}\n\n{text}")]
    return messages + _exchange(reply, text)


def _exchange(reply: Reply, answer: str) -> list[Message]:
    return [Message(role="assistant", text=reply.message.text), Message(role="user", text=answer)]


def worked_examples(abilities: Set[str]) -> list[Message]:
    """The examples that a run's tools allow, as turns of the conversation."""
    lines = prompt_for("worked_examples", abilities).splitlines()
    return [Message(role="assistant" if n % 2 else "user", text=t) for n, t in enumerate(lines)]


def last_words(history: History) -> str:
    return next(each.message.text for each in reversed(history) if isinstance(each, Reply))
