"""What the kinds of decision share. Each is a module here, with its `ACTIONS` by name."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import import_module

from plans.config.limits import checked_text
from plans.config.services import known_specs
from plans.engine.context import progress
from plans.engine.core.decisions import record_event
from plans.engine.core.transitions import Actor, Transition
from plans.engine.runs.scheduling import advancing
from plans.errors import Conflict
from plans.language.toolspec import ToolClass, classes_in
from plans.language.values import Json, JsonObject
from plans.models import Decision, Plan, Run, Upload
from plans.models.decision_kinds import AboutTool
from plans.models.prepared import reload, store


@dataclass(frozen=True)
class Answer:
    action: str
    comment: str | None = None
    arguments: JsonObject | None = None
    output: JsonObject | None = None
    skip_items: list[int] | None = None
    # The id of the preview whose writes are approved too, and the keys of those that are not.
    preview: str | None = None
    skip_writes: list[str] | None = None
    text: str | None = None
    # A corrected table: whole, as a file, or as `edits` and the `order` of its rows.
    rows: list[JsonObject] | None = None
    file: Upload | None = None
    edits: list[JsonObject] | None = None
    order: list[int] | None = None
    budget_usd: Json = None
    budget_tokens: Json = None

    def optional_comment(self) -> str:
        return checked_text(self.comment or "", "comment", required=False)


@dataclass(frozen=True)
class Action:
    carry_out: Callable[[Decision, Actor, Answer], None]
    # The fields of an `Answer` that go with it.
    takes: tuple[str, ...] = ()
    # Whether it would let a write go, which is when the second-person rule applies.
    lets_write: Callable[[Decision], bool] | None = None


def actions_of(decision: Decision) -> dict[str, Action]:
    return dict(import_module(f"plans.engine.review.{decision.content.name()}").ACTIONS)


def any_call_writes(decision: Decision) -> bool:
    shown = decision.content_as(AboutTool)
    spec = known_specs().get(shown.tool)
    return not spec or any(spec.class_of(each) == ToolClass.WRITE for each in shown.calls())


def has_writes_left(run: Run, plan: Plan | None) -> bool:
    if plan is None:
        return False
    finished, specs = progress.succeeded_steps(run), known_specs()
    steps = [step for step in plan.parsed.steps if step.id not in finished]
    return any(ToolClass.WRITE in classes_in(step, specs) for step in steps)


def require_open(decision: Decision) -> None:
    if decision.status == Decision.Status.ANSWERED:
        who = decision.answered_by or decision.answerer
        raise Conflict(f"This decision was already answered ({decision.action}, by {who}).")
    if decision.status == Decision.Status.WITHDRAWN:
        raise Conflict(
            "This decision was withdrawn, because the plan or the run has changed since."
        )


@contextmanager
def answering(
    decision: Decision, actor: Actor, action: str, **details: Json
) -> Iterator[Transition]:
    """The transition in which `decision` is answered. Of two at once, one gets `Conflict`."""
    with advancing(decision.run_id, actor) as change:
        reload(decision)
        require_open(decision)
        by_link = actor.link.use() if actor.link else {}
        decision.status, decision.closed_at = Decision.Status.ANSWERED, change.now
        decision.action, decision.answer = action, details | by_link
        decision.answered_by, decision.answered_via = actor.credited, actor.via
        store(decision)
        who = {"by": decision.answerer} if actor.link else {}
        record_event(change, "decision.answered", decision, action=action, via=actor.via, **who)
        yield change


def reject_and_pause(decision: Decision, actor: Actor, answer: Answer) -> None:
    with answering(decision, actor, "reject", comment=answer.optional_comment()) as change:
        change.run.paused = True
