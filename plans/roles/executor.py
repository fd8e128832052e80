"""The executor: a bounded reason-and-act loop for one agent step."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from plans.errors import Fault
from plans.language.document import Step
from plans.language.exploring import STOP_NOTE, STOPPED_EARLY
from plans.language.expressions import Expression
from plans.language.outputs import describe_outputs, objection_to
from plans.language.templates import render_text
from plans.language.toolspec import ToolSpec
from plans.language.values import BadJson, Json, JsonObject, dumps, loads, to_text
from plans.language.wording import count, shorten
from plans.llm.room import ROOM_ADVICE
from plans.llm.types import Message, Reply, Request, ToolCall, ToolOffer
from plans.roles.briefs.facts import describe_facts
from plans.roles.briefs.tools import describe_guides, without_titles
from plans.roles.moves import AskModel, Finish, History, Move, ToolAnswer, UseTool
from plans.roles.pager import Pager
from plans.roles.prompts import opening, prompt
from plans.roles.replies import find_json

_MOST_ALIKE = 3

REPORT_SURPRISE = ToolOffer(
    name="report_surprise",
    description="Emergency stop, for missing or contradictory data. Never use it to give a result.",
    parameters={
        "type": "object",
        "properties": {"reason": {"type": "string"}},
        "required": ["reason"],
    },
)
READ_RESULT = ToolOffer(
    name="read_result",
    description="Read more of a result that was shown in part.",
    parameters={
        "type": "object",
        "properties": {"name": {"type": "string"}, "offset": {"type": "integer"}},
        "required": ["name", "offset"],
    },
)


@dataclass(frozen=True)
class Executor:
    goal: str
    step: Step
    # What the instruction's expressions can read, and the results that the step depends on.
    names: Mapping[str, Json]
    results: Mapping[str, JsonObject]
    tools: Mapping[str, ToolSpec]
    # The description of the tables that it can query.
    tables: str
    max_turns: int
    max_output_tokens: int
    file_names: Sequence[str] = ()
    # Who the user is, and today's date.
    moment: str = ""
    assumptions: str = ""
    facts: Sequence[str] = ()
    # An explorer that runs out of turns, or goes in circles, answers with what it has.
    explores: bool = False

    def __call__(self, history: History) -> Move:
        pager = Pager()
        messages = self._opening(pager)
        remaining = iter(history)
        turns, limit = 0, count(self.max_turns, "turn")
        exchanges: list[Json] = []
        for reply in remaining:
            assert isinstance(reply, Reply)
            turns += 1
            start, objection = len(messages), ""
            messages.append(reply.message)
            if reply.message.tool_calls:
                if move := self._answer_calls(reply, remaining, messages, pager):
                    return move
            else:
                output, objection = self._read_output(reply)
                if not objection:
                    return Finish(output)
                messages.append(Message(role="user", text=objection))
            exchanges.append(_comparable(messages[start:]))
            if exchanges[-_MOST_ALIKE:] == exchanges[-1:] * _MOST_ALIKE:
                what = "gave the same reply" if objection else "made the same calls"
                why = f"it {what} {_MOST_ALIKE} times"
                if self.explores:
                    return self._wrap_up(why, messages, next(remaining, None), turns)
                if objection:
                    raise Fault("turn_limit", f"The agent stopped, as {why}. {objection}")
            # The last turn is kept for saying what was found.
            if self.explores and turns >= self.max_turns - 1:
                why = f"it reached the limit of {limit}"
                return self._wrap_up(why, messages, next(remaining, None), turns)
        if turns >= self.max_turns:
            raise Fault("turn_limit", f"The agent had not finished at the limit of {limit}.")
        offers = [*self._offers(), REPORT_SURPRISE, *([READ_RESULT] if pager.long else [])]
        return self._ask(messages, offers)

    def _ask(self, messages: list[Message], offers: list[ToolOffer]) -> AskModel:
        request = Request(messages=messages, tools=offers, max_output_tokens=self.max_output_tokens)
        return AskModel(self.step.model, request)

    def _wrap_up(
        self, why: str, messages: list[Message], reply: Reply | ToolAnswer | None, turns: int
    ) -> Move:
        if reply is None and turns < self.max_turns:
            return self._ask([*messages, Message(role="user", text=prompt("wrap_up"))], [])
        said = reply.message.text if isinstance(reply, Reply) else ""
        found = [f"- {shorten(each.text, 500)}" for each in messages if each.role == "tool"]
        text = said or "\n".join(["What its calls gave:", "", *found])
        text += f"{STOP_NOTE} {why}."
        return Finish({"text": text, STOPPED_EARLY: True})

    def _opening(self, pager: Pager) -> list[Message]:
        def show(expression: Expression, value: Json) -> str:
            return pager.show(expression.source, value)

        step = self.step
        results = [f"{name}: {pager.show(name, output)}" for name, output in self.results.items()]
        can_read_files = self.file_names and any(tool.reads_files for tool in self.tools.values())
        return opening(
            prompt("executor"),
            describe_facts(self.facts),
            f"The overall goal, for context only: {self.goal}" if not self.explores else "",
            self.moment if self.explores else "",
            self.assumptions,
            self.tables,
            f"Files: {', '.join(self.file_names)}" if can_read_files else "",
            describe_guides(self.tools.values()),
            "Results of earlier steps:\n" + "\n".join(results) if results else "",
            f"Your step: {step.title}\n{render_text(step.instruction, self.names, show)}",
            self._how_to_work(),
            self._output_format(),
            f"But call report_surprise if this is not true: {step.expect}" if step.expect else "",
        )

    def _how_to_work(self) -> str:
        if not self.tools:
            return "" if self.step.outputs else prompt("prose")
        return prompt("use_tools").replace("$turns", count(self.max_turns, "turn"))

    def _output_format(self) -> str:
        fields = describe_outputs(self.step.outputs)
        return "\n".join([prompt("outputs"), *fields]) if fields else ""

    def _offers(self) -> list[ToolOffer]:
        return [
            ToolOffer(name=t.name, description=t.for_a_model, parameters=without_titles(t.schema))
            for t in self.tools.values()
        ]

    def _answer_calls(
        self,
        reply: Reply,
        remaining: Iterator[Reply | ToolAnswer],
        messages: list[Message],
        pager: Pager,
    ) -> UseTool | None:
        """Add each call's answer to `messages`, or return the first call that has none yet."""
        calls = reply.message.tool_calls
        # A surprise goes first: the reply's other calls rest on a plan that it has shown wrong.
        for call in calls:
            if call.name == REPORT_SURPRISE.name:
                reason = loads(call.arguments).get("reason") or call.malformed or "No reason given."
                raise Fault("surprise", to_text(reason))
        for call in calls:
            text = self._answer_here(call, pager)
            if text is None:
                answer = next(remaining, None)
                if answer is None:
                    return UseTool(call.name, loads(call.arguments))
                assert isinstance(answer, ToolAnswer)
                text = pager.show(f"result_{len(messages)}", answer.result)
                if answer.arguments != loads(call.arguments):
                    text += f"\n[A person edited the call. It ran with: {dumps(answer.arguments)}]"
            messages.append(Message(role="tool", text=text, tool_call_id=call.id))
        return None

    def _answer_here(self, call: ToolCall, pager: Pager) -> str | None:
        if call.malformed is not None:
            return dumps({"error": "The arguments were not a JSON object. Call the tool again."})
        return pager.page(loads(call.arguments)) if call.name == READ_RESULT.name else None

    def _read_output(self, reply: Reply) -> tuple[JsonObject, str]:
        """The step's output, or what to tell the model about its reply."""
        text = reply.message.text
        if reply.truncated:
            raise Fault("output_too_large", f"The agent's reply was cut off. {ROOM_ADVICE}")
        if not self.step.outputs:
            return {"text": text}, "" if text else "Your reply was empty. Reply with the result."
        try:
            given = find_json(text)
        except BadJson:
            given = None
        if not isinstance(given, dict):
            return {}, f"That is not a JSON object. {self._output_format()}"
        if objection := objection_to(given, self.step.outputs):
            return {}, f"{objection} {self._output_format()}"
        fields = {name: given[name] for name in self.step.outputs}
        return {"text": to_text(given.get("text") or text), **fields}, ""


def _comparable(exchange: Sequence[Message]) -> Json:
    """A reply and what it was answered with, less the ids that differ from turn to turn."""
    reply, *answers = exchange
    asked = [(call.name, loads(call.arguments)) for call in reply.tool_calls]
    return [asked or reply.text, [each.text for each in answers]]
