"""The kinds of step. Other code asks an entry what a kind does, and never compares its name.

The module of the same name in `plans/engine/jobs/kinds/` runs it.
"""

from dataclasses import dataclass, field

from plans.language.shapes import TEXT, Shape


@dataclass(frozen=True)
class StepKind:
    name: str
    # Its own fields of `Step`, beside those that every step has, and the one that it must set.
    fields: tuple[str, ...]
    required: str
    # What a card, a message and the editor's list call it. A tool step goes by its tool.
    label: str = ""
    noun: str = ""
    choice: str = ""
    # What the planner is told: the fields to write, with ? if optional, and what the step does.
    # `roles/rules.py` fills in each $limit.
    signature: str = ""
    description: str = ""
    # The ability that a run needs for its planner to be told of the kind, if any.
    ability: str = ""
    # The fields of its result, beside its `outputs`. A tool step has its tool's.
    result: dict[str, Shape] = field(default_factory=lambda: {"text": TEXT})
    calls_model: bool = False
    # It hands its work to a child run, which the planner plans and a person reviews.
    delegates: bool = False

    @property
    def calls_one_tool(self) -> bool:
        """The plan gives the tool and its arguments."""
        return "tool" in self.fields

    @property
    def adds_columns(self) -> bool:
        """A model gives its `outputs` for each row of its `table`."""
        return "table" in self.fields and self.calls_model

    @property
    def chooses_calls(self) -> bool:
        """A model chooses among the step's `tools`, and gives their arguments."""
        return "tools" in self.fields and not self.delegates


_ENTRIES = (
    StepKind(
        "tool",
        fields=("tool", "arguments", "for_each"),
        required="tool",
        signature="tool, arguments, for_each?",
        description="calls one tool, and no model. A query or a calculation is such a step.",
        ability="tools",
    ),
    StepKind(
        "agent",
        fields=("instruction", "tools", "outputs", "model", "for_each"),
        required="instruction",
        label="Agent",
        noun="An agent step",
        choice="A model thinks or writes",
        signature="instruction, tools?: [name], outputs?: {name: {type, description?, choices?}},"
        ' for_each?, model?: "planner"',
        description="has a cheap model, or with model a strong one, write, judge or explore. It"
        " cannot read a table without a tool. Its output is text, plus its outputs. choices are the"
        " only texts that one may hold.",
        calls_model=True,
    ),
    StepKind(
        "enrich",
        fields=("table", "columns", "instruction", "outputs", "model"),
        required="instruction",
        label="A model, on every row",
        noun="An enrich step",
        choice="A model reads every row",
        signature="table, instruction, outputs, columns?: [those the model sees], model?",
        description="has a model fill in outputs for each of up to $max_enriched rows. Use it, not"
        " for_each, to label, judge or extract. table is a listed table, a step's id or a path."
        " instruction is about one row, with no {{ item }}. Its output is the table with a new"
        " column for each output, and failed, the numbers of unanswered rows.",
        ability="tools",
        calls_model=True,
    ),
    StepKind(
        "ask",
        fields=("instruction", "choices", "table"),
        required="instruction",
        label="Asks you",
        choice="Asks you a question",
        signature="instruction, choices?, table?",
        description="asks the user for what only they know. Its output is text. With table (a"
        " step's id or a path, up to $max_corrected rows), they correct those rows in a grid, and"
        " later steps must read its output: the corrected table, plus changes. Put an id first,"
        " and a typed column for what they fill in, as in NULL::VARCHAR AS note.",
    ),
    StepKind(
        "subplan",
        fields=("instruction", "tools"),
        required="instruction",
        label="Sub-plan",
        noun="A sub-plan",
        choice="Is planned when it is reached",
        signature="instruction, tools",
        description="is planned later, from earlier results. Its output is text.",
        ability="subplans",
        calls_model=True,
        delegates=True,
    ),
)
KINDS = {kind.name: kind for kind in _ENTRIES}
# Stands in for the kind of a step that names none.
NO_KIND = StepKind("", fields=(), required="")
# The fields that only some kinds have.
KIND_FIELDS = tuple(dict.fromkeys(name for kind in _ENTRIES for name in kind.fields))
