"""The executor: a bounded reason-and-act loop for one agent step."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from plans.errors import Fault
from plans.language.document import Step
from plans.language.expressions import Expression
from plans.language.templates import render_text
from plans.language.toolspec import ToolSpec
from plans.language.values import BadJson, Json, JsonObject, dumps, has_type, loads, to_text
from plans.language.wording import count, suggestion
from plans.llm.types import Message, Reply, Request, ToolCall, ToolOffer
from plans.roles.briefing import describe_guides, describe_tables, excerpt, without_titles
from plans.roles.lenient import find_json
from plans.roles.moves import AskModel, Finish, History, Move, ToolAnswer, UseTool, opening, prompt
from plans.tables.schema import AttachedTable

PAGE_CHARACTERS = 6000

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
    tables: Sequence[AttachedTable]
    max_turns: int
    max_output_tokens: int

    def __call__(self, history: History) -> Move:
        pager = _Pager()
        messages = self._opening(pager)
        remaining = iter(history)
        turns = 0
        for reply in remaining:
            assert isinstance(reply, Reply)
            turns += 1
            messages.append(reply.message)
            if reply.message.tool_calls:
                if move := self._answer_calls(reply, remaining, messages, pager):
                    return move
                continue
            output, objection = self._read_output(reply)
            if not objection:
                return Finish(output)
            messages.append(Message(role="user", text=objection))
        if turns >= self.max_turns:
            limit = count(self.max_turns, "turn")
            raise Fault("turn_limit", f"The agent had not finished at the limit of {limit}.")
        offers = [*self._offers(), REPORT_SURPRISE, *([READ_RESULT] if pager.long else [])]
        request = Request(messages=messages, tools=offers, max_output_tokens=self.max_output_tokens)
        return AskModel(self.step.model, request)

    def _opening(self, pager: "_Pager") -> list[Message]:
        def show(expression: Expression, value: Json) -> str:
            return pager.show(expression.source, value)

        step = self.step
        results = [f"{name}: {pager.show(name, output)}" for name, output in self.results.items()]
        return opening(
            prompt("executor"),
            f"The overall goal, for context only: {self.goal}",
            describe_tables(self.tables) if "sql_query" in self.tools else "",
            describe_guides(self.tools.values()),
            "Results of earlier steps:\n" + "\n".join(results) if results else "",
            f"Your step: {step.title}\n{render_text(step.instruction, self.names, show)}",
            # Offered functions, a small model uses one for everything, or else for nothing.
            prompt("use_tools") if self.tools else "" if step.outputs else prompt("prose"),
            self._output_format(),
            f"But call report_surprise if this is not true: {step.expect}" if step.expect else "",
        )

    def _output_format(self) -> str:
        fields = [
            f'- "{name}" ({"YYYY-MM-DD" if spec.type == "date" else spec.type}) {spec.description}'
            for name, spec in self.step.outputs.items()
        ]
        return "\n".join([prompt("outputs"), *map(str.rstrip, fields)]) if fields else ""

    def _offers(self) -> list[ToolOffer]:
        return [
            ToolOffer(name=t.name, description=t.description, parameters=without_titles(t.schema))
            for t in self.tools.values()
        ]

    def _answer_calls(
        self,
        reply: Reply,
        remaining: Iterator[Reply | ToolAnswer],
        messages: list[Message],
        pager: "_Pager",
    ) -> UseTool | None:
        """Add each call's answer to `messages`, or return the first call that has none yet."""
        calls = reply.message.tool_calls
        # Whatever else was asked for in the same breath rests on a plan that no longer holds.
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

    def _answer_here(self, call: ToolCall, pager: "_Pager") -> str | None:
        if call.malformed is not None:
            return dumps({"error": "The arguments were not a JSON object. Call the tool again."})
        return pager.page(loads(call.arguments)) if call.name == READ_RESULT.name else None

    def _read_output(self, reply: Reply) -> tuple[JsonObject, str]:
        """The step's output, or what to tell the model about its reply."""
        text = reply.message.text
        if reply.truncated:
            limit = f"{self.max_output_tokens:,} tokens"
            raise Fault(
                "output_too_large", f"The agent's reply was cut off at the limit of {limit}."
            )
        if not self.step.outputs:
            return {"text": text}, "" if text else "Your reply was empty. Reply with the result."
        try:
            given = find_json(text)
        except BadJson:
            given = None
        if not isinstance(given, dict):
            return {}, f"That is not a JSON object. {self._output_format()}"
        for name, spec in self.step.outputs.items():
            if name not in given or not (given[name] is None or has_type(given[name], spec.type)):
                return {}, f'"{name}" is missing or of the wrong type. {self._output_format()}'
        fields = {name: given[name] for name in self.step.outputs}
        return {"text": to_text(given.get("text") or text), **fields}, ""


@dataclass
class _Pager:
    """Shows long values in part, and keeps them so that the model can read on."""

    long: dict[str, str] = field(default_factory=dict)

    def show(self, name: str, value: Json) -> str:
        text = to_text(value)
        if len(text) > PAGE_CHARACTERS:
            self.long[name] = text
        return excerpt(text, PAGE_CHARACTERS, _read_on(name, PAGE_CHARACTERS))

    def page(self, arguments: JsonObject) -> str:
        name, offset = to_text(arguments.get("name")), arguments.get("offset", 0)
        if name not in self.long:
            return dumps({"error": f"No such result. {suggestion(name, self.long)}"})
        if not isinstance(offset, int) or offset < 0:
            return dumps({"error": "The offset must be a whole number of characters."})
        text, end = self.long[name], offset + PAGE_CHARACTERS
        note = f"More follows.{_read_on(name, end)}" if end < len(text) else "This is the end."
        return f"{text[offset:end]}\n[{note}]"


def _read_on(name: str, offset: int) -> str:
    return f" To read on, call read_result with name {dumps(name)} and offset {offset}."
