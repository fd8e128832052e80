from collections.abc import Callable
from dataclasses import dataclass, fields
from uuid import UUID

from plans.actions.lookup import find_decision
from plans.actions.text import checked_text
from plans.engine import review, writes
from plans.engine.decisions import require_open
from plans.engine.endpoints import has_model
from plans.engine.transitions import Actor
from plans.errors import Invalid
from plans.language.values import JsonObject
from plans.language.wording import shorten
from plans.models import Decision


@dataclass(frozen=True)
class Answer:
    action: str
    comment: str | None = None
    arguments: JsonObject | None = None

    def note(self) -> str:
        return checked_text(self.comment or "", "comment", required=False)


def answer_decision(actor: Actor, decision_id: UUID | str, answer: Answer) -> Decision:
    decision = find_decision(actor.user, decision_id)
    require_open(decision)
    choices = CHOICES[decision.kind]
    if answer.action not in choices:
        allowed, given = ", ".join(choices), shorten(answer.action, 30)
        raise Invalid(f"A {decision.kind} decision takes the action {allowed}; not `{given}`.")
    carry_out, takes = choices[answer.action]
    for field in fields(answer):
        if field.name not in ("action", *takes) and getattr(answer, field.name) not in (None, ""):
            raise Invalid(f"`{field.name}` does not go with {answer.action} on this decision.")
    carry_out(decision, actor, answer)
    return decision


def _revise(decision: Decision, actor: Actor, answer: Answer) -> None:
    comment = checked_text(answer.comment or "", "comment")
    if not has_model():
        raise Invalid("No planner model is set up, so the plan can only be edited by hand.")
    review.revise(decision, actor, comment)


Choice = tuple[Callable[[Decision, Actor, Answer], None], tuple[str, ...]]

# For each kind of decision: its actions, what each does, and the fields that it takes.
CHOICES: dict[str, dict[str, Choice]] = {
    Decision.Kind.PLAN: {
        "approve": (lambda decision, actor, _: review.approve(decision, actor), ()),
        "revise": (_revise, ("comment",)),
        "reject": (lambda d, actor, answer: review.reject(d, actor, answer.note()), ("comment",)),
    },
    Decision.Kind.CALL: {
        "approve": (
            lambda d, actor, answer: writes.approve(d, actor, answer.arguments),
            ("arguments",),
        ),
        "reject": (lambda d, actor, answer: writes.reject(d, actor, answer.note()), ("comment",)),
    },
}
