"""The bodies and replies of the API. These names are public: add to them, never change them."""

from datetime import datetime
from typing import Any, Literal
from uuid import UUID

from pydantic import BaseModel, ConfigDict, Field, GetJsonSchemaHandler

from plans.language.stale_text import StaleText
from plans.models import decision_kinds


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


class NewRun(Body):
    goal: str
    files: list[str] | None = Field(None, description="Ids from `POST /files`.")
    plan: dict[str, Any] | None = Field(None, description="Given, no planner is called.")
    inputs: dict[str, Any] | None = None
    tools: list[str] | None = Field(None, description="Default: all that are set up.")
    strategy: Literal["plan", "react"] | None = Field(None, description="`react` explores.")
    look: bool | None = Field(None, description="`false` keeps a planner from looking at data.")
    budget_usd: Any = Field(None, description="A number. Default: the admin's.")
    budget_tokens: Any = Field(None, description="A whole number. Default: the admin's.")


class PlanEdit(Body):
    base: int = Field(description="The revision that was edited.")
    document: dict[str, Any]


class WordingMend(Body):
    base: int = Field(description="The revision whose `stale_text` is mended.")
    texts: list[int] | None = Field(None, description="Indexes into it. Default: all.")


class PreviewRequest(Body):
    full: bool = Field(False, description="Also fetch, run analyses and call models.")


class DecisionAnswer(Body):
    action: str = Field(description="One of the decision's `actions`.")
    comment: str | None = None
    arguments: dict[str, Any] | None = Field(None, description="Replaces a call's arguments.")
    output: dict[str, Any] | None = Field(None, description="The result of a write that is `done`.")
    skip_items: list[int] | None = Field(
        None, description="The `index` of items to leave out. Default: those that start unticked."
    )
    preview: str | None = Field(None, description="The preview whose writes are approved too.")
    skip_writes: list[str] | None = Field(
        None, description="The `key` of its writes to leave out. Default: those not `ticked`."
    )
    text: str | None = Field(None, description="The answer to a question.")
    rows: list[dict[str, Any]] | None = Field(None, description="A question's table, corrected.")
    file: str | None = Field(None, description="Or the id of an upload with the same columns.")
    edits: list[dict[str, Any]] | None = Field(
        None, description="Or only what differs: `{row, values}`, `{row, delete}` or `{values}`."
    )
    budget_usd: Any = Field(None, description="A new total, for a `budget` decision.")
    budget_tokens: Any = Field(None, description="Likewise.")


class ShareChange(Body):
    username: str
    access: Literal["view", "review", "none"]


class Fork(Body):
    from_step: str | None = Field(
        None, description="It and its dependents run again. Default: all."
    )
    inputs: dict[str, Any] | None = Field(
        None, description="Other values. The steps that read them run again too."
    )


class Keep(Body):
    preview: str


class FollowUp(Body):
    goal: str


class NewPlaybook(Body):
    run_id: str = Field(description="The run whose plan is saved.")
    name: str = Field(description="A name in use gets a new version.")
    goal: str | None = None
    replanning: bool | None = None


class PlaybookChange(Body):
    name: str | None = None
    replanning: bool | None = None


class PlaybookRun(Body):
    version: int | None = Field(None, ge=1, lt=2**31, description="Default: the latest.")
    inputs: dict[str, Any] | None = None
    files: list[str] | None = Field(None, description="Matched to its tables by their columns.")
    tables: dict[str, str] | None = Field(None, description="A file's id for each table named.")
    look: bool | None = Field(None, description="`false` keeps a planner from looking at data.")


class ReplanRequest(Body):
    comment: str | None = None
    goal: str | None = Field(None, description="Replaces the run's goal.")
    files: list[str] | None = Field(None, description="Ids of files to add.")


class NewFact(Body):
    text: str
    scope: Literal["me", "team"] = Field("me", description="Only an admin writes the team's.")


class FactChange(Body):
    text: str | None = None
    scope: Literal["me", "team"] | None = None


class Refused(BaseModel):
    detail: str


class ColumnOut(BaseModel):
    name: str
    type: str


class TableOut(BaseModel):
    name: str
    columns: list[ColumnOut]
    row_count: int


class ProblemOut(BaseModel):
    severity: Literal["error", "warning"]
    step: str | None
    field: str | None
    message: str


class PlanOut(BaseModel):
    revision: int
    document: dict[str, Any]
    problems: list[ProblemOut]
    stale_text: list[StaleText]


class ErrorOut(BaseModel):
    code: str
    message: str


class StepOut(BaseModel):
    id: str
    status: str
    attempt: int = 0
    output: Any = None
    items: dict[str, int] | None = Field(None, description="Under `for_each`: how many, by status.")
    progress: dict[str, int] | None = Field(
        None, description="An `enrich` step's rows: `total`, `done`, `failed` and `kept`."
    )
    child_run_id: UUID | None = Field(None, description="A `subplan` step's run.")
    reused: bool = Field(False, description="Taken over from a preview, or from the run forked.")
    error: ErrorOut | None = None
    started_at: datetime | None = None
    finished_at: datetime | None = None


class PreviewOut(BaseModel):
    id: str
    output: Any
    error: ErrorOut | None


class PreviewedWriteOut(BaseModel):
    key: str = Field(description="Names it in `skip_writes`.")
    step: str
    tool: str
    arguments: dict[str, Any]
    item: Any = Field(description="For a loop, the item that it comes from.")
    repeat: bool
    ticked: bool = Field(description="Whether an approval without `skip_writes` makes it.")


class RunPreviewOut(BaseModel):
    id: UUID
    status: Literal["running", "ready", "stale"]
    full: bool
    steps: list[PreviewOut]
    writes: list[PreviewedWriteOut]
    unknown: list[str] = Field(description="The steps whose results or writes are not yet known.")
    answer: str | None
    partial: bool = Field(description="The answer has gaps, or rests on a sample.")


class Previews(BaseModel):
    items: list[PreviewOut]


class DecisionOut(BaseModel):
    """Beside these fields stands what the decision shows, such as `tool` and `arguments`."""

    model_config = ConfigDict(extra="allow")

    id: UUID
    kind: str
    run_id: UUID
    actions: list[str]
    not_covered: str | None = Field(description="Why its standing approval does not cover it.")

    @classmethod
    def __get_pydantic_json_schema__(cls, core: Any, handler: GetJsonSchemaHandler) -> Any:
        # The models only describe the reply. It carries the sealed values, with no defaults added.
        kinds = [
            handler(model.__pydantic_core_schema__) for model in decision_kinds.MODELS.values()
        ]
        return {**handler(core), "anyOf": kinds}


class UsageOut(BaseModel):
    calls: int
    input_tokens: int | None
    output_tokens: int | None
    calls_without_usage: int
    cost_usd: float | None
    cost_on_planner_usd: float | None = Field(description="Of the same tokens on that model.")


class OutcomeEntryOut(BaseModel):
    state: str
    run_id: UUID
    step: str | None
    title: str | None
    recipient: str | None
    detail: str | None
    instead_of: str | None
    needs: str | None


class OutcomeOut(BaseModel):
    as_planned: bool
    counts: dict[str, int]
    entries: list[OutcomeEntryOut] = Field(description="The first 100 of each state.")


class RunSummary(BaseModel):
    id: UUID
    status: str
    fell_short: bool = Field(description="It succeeded, but not everything was done.")
    goal: str
    owner: str
    created_at: datetime
    finished_at: datetime | None
    follows_id: UUID | None


class TurnOut(RunSummary):
    discarded: bool
    assumptions: list[str]
    answer: str | None
    draft_answer: str | None = Field(description="What its preview gave, while it is in review.")
    keep: UUID | None = Field(description="The preview's id, if that tells all that it would do.")
    review_reason: str | None = Field(description="Why its plan should be read before approval.")


class ThreadOut(BaseModel):
    items: list[TurnOut]


class LookOut(BaseModel):
    call: int = Field(description="Its call in the trace, which has the result.")
    tool: str
    arguments: dict[str, Any]
    status: str
    error: ErrorOut | None


class ChangedFactOut(BaseModel):
    text: str = Field(description="The wording that the plan goes by.")
    is_gone: bool = Field(description="Otherwise it has been reworded.")
    now: str | None = Field(description="Its new wording, if you may read that.")


class RunOut(RunSummary):
    strategy: str
    look: bool = Field(description="False if the run or an admin has turned looks at data off.")
    looks: list[LookOut]
    parent_id: UUID | None
    forked_from_id: UUID | None
    playbook_id: UUID | None
    trigger_id: UUID | None
    files: list[UUID]
    tools: list[str]
    inputs: dict[str, Any]
    plan: PlanOut | None
    proposal: PlanOut | None
    changed_facts: list[ChangedFactOut] = Field([], description="Only until approval.")
    steps: list[StepOut]
    preview: RunPreviewOut | None
    decisions: list[DecisionOut]
    unchecked_figures: list[str] = []
    unchecked_links: list[str] = []
    outcome: OutcomeOut | None
    answer: str | None
    error: ErrorOut | None
    estimate_usd: float | None = Field(None, description="Null while prices are unknown.")
    cost_usd: float | None = Field(None, description="Null while prices are unknown.")
    budget_usd: float | None
    budget_tokens: int | None
    usage: dict[str, UsageOut]


class Page(BaseModel):
    items: list[Any]
    count: int
    next: str | None = Field(description="The path of the next page.")


class RunPage(Page):
    items: list[RunSummary]


class PlaybookOut(BaseModel):
    id: UUID
    name: str
    replanning: bool
    version: int
    goal: str
    tables: list[dict[str, Any]]
    readings: list[dict[str, Any]] = Field(description="The choices of how to read its files.")
    plan: dict[str, Any]
    changed_facts: list[ChangedFactOut]


class PlaybookPage(Page):
    items: list[PlaybookOut]


class FactOut(BaseModel):
    id: UUID
    text: str
    scope: Literal["me", "team"]
    created_at: datetime
    updated_at: datetime


class FactPage(Page):
    items: list[FactOut]


class ShareOut(BaseModel):
    username: str
    access: str


class Shares(BaseModel):
    items: list[ShareOut]


class WritePage(Page):
    items: list[dict[str, Any]]


class EventOut(BaseModel):
    number: int
    kind: str
    step: str | None
    actor: str | None
    data: dict[str, Any]
    created_at: datetime


class EventPage(BaseModel):
    items: list[EventOut]
    next: str | None = Field(description="The path of the next page.")
