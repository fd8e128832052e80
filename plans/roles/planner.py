"""The planner: writes a plan for a goal, and mends it when validation objects."""

from collections.abc import Callable
from dataclasses import dataclass, field

from plans.errors import Fault
from plans.language.problems import Problem, errors
from plans.language.values import BadJson, JsonObject, dumps
from plans.language.wording import shorten
from plans.llm.types import Message, Reply, Request
from plans.roles.briefing import Situation, describe_moment, describe_tables, describe_tools
from plans.roles.lenient import find_json, read_plan
from plans.roles.moves import AskModel, Finish, History, Move, opening, prompt
from plans.roles.plan_schema import plan_schema

REPAIRS = 2
_MOST_PROBLEMS_SHOWN = 10


@dataclass(frozen=True)
class Planner:
    situation: Situation
    validate: Callable[[JsonObject], list[Problem]]
    max_steps: int
    max_output_tokens: int
    max_depth: int = 32
    inputs: JsonObject = field(default_factory=dict)
    # When a person asks for a change: the plan as it stands, and what they have said, oldest first.
    current: JsonObject | None = None
    comments: list[str] = field(default_factory=list)

    def __call__(self, history: History) -> Move:
        replies = [each for each in history if isinstance(each, Reply)]
        messages = self._opening()
        document: JsonObject | None = None
        for reply in replies:
            attempt, objections = self._read(reply)
            if not objections:
                return Finish(attempt)
            # A later reply with no steps at all is no improvement on a flawed plan.
            document = attempt if attempt and (attempt["steps"] or not document) else document
            listed = "\n".join(f"- {each}" for each in objections[:_MOST_PROBLEMS_SHOWN])
            repair = Message(role="user", text=prompt("repair").replace("$problems", listed))
            said = reply.message.model_copy(update={"tool_calls": [], "private": {}})
            messages += [said, repair]
        if len(replies) > REPAIRS:
            return Finish(document or self._nothing_usable(replies[-1]))
        schema = plan_schema(self.situation.tools.values())
        request = Request(
            messages=messages, reply_schema=schema, max_output_tokens=self.max_output_tokens
        )
        return AskModel("planner", request)

    def _opening(self) -> list[Message]:
        situation = self.situation
        rules = prompt("planner").replace("$max_steps", str(self.max_steps))
        return opening(
            f"{rules}\n\n{describe_tools(situation.tools.values())}",
            describe_tables(situation.tables),
            f"Files: {', '.join(situation.file_names)}" if situation.file_names else "",
            describe_moment(situation),
            f"Declare and use these inputs: {dumps(self.inputs)}" if self.inputs else "",
            f"Goal: {situation.goal}",
            self._change_request(),
        )

    def _change_request(self) -> str:
        if self.current is None:
            return ""
        earlier = "".join(f"Asked earlier: {comment}\n" for comment in self.comments[:-1])
        return (
            f"The current plan:\n{dumps(self.current)}\n\n{earlier}"
            f"{prompt('revise')}\n{self.comments[-1]}"
        )

    def _read(self, reply: Reply) -> tuple[JsonObject | None, list[str]]:
        try:
            given = find_json(reply.message.text, self.max_depth)
        except BadJson as error:
            if reply.truncated:
                return None, ["The reply was cut off at the length limit. Write a shorter plan."]
            return None, [f"The reply is not one JSON object: {error}."]
        document = read_plan(given, self.situation.tools, [t.name for t in self.situation.tables])
        return document, [str(problem) for problem in errors(self.validate(document))]

    def _nothing_usable(self, reply: Reply) -> JsonObject:
        """A first plan opens empty in the editor. A plan that exists is not thrown away."""
        said = f"The planner's reply was not a plan: “{shorten(reply.message.text, 300)}”"
        if self.current is not None:
            raise Fault("planner_bad_reply", said)
        return {"summary": said, "steps": []}
