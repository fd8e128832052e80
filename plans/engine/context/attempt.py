"""One attempt at a step or an item: what it can read, and the only way to its tools."""

from collections.abc import Callable
from dataclasses import replace
from uuid import UUID

from django.db.models import QuerySet

from plans.engine.context import progress
from plans.engine.context.run import RunContext
from plans.engine.core.leases import Lease
from plans.errors import Fault
from plans.language.document import Step
from plans.language.evaluator import evaluate
from plans.language.expressions import ExpressionError
from plans.language.graph import names_used
from plans.language.headers import headers_in
from plans.language.markdown_templates import prose_steps_of
from plans.language.step_tables import attached_name
from plans.language.tables import StoredRows
from plans.language.templates import parse_condition
from plans.language.values import Json, JsonObject, to_text, type_of
from plans.language.wording import shorten
from plans.models import Attachment, Plan
from plans.models.prepared import prepared
from plans.tables.records import table_from
from plans.tables.schema import quote_name
from plans.tools import table_store
from plans.tools.base import Tool, Workspace


def is_true(step: Step, field: str, names: JsonObject) -> bool:
    verdict = evaluate(parse_condition(getattr(step, field)), names, by_reference=True)
    # Text would count as true whatever it said, even "false".
    if isinstance(verdict, str):
        gave = shorten(to_text(verdict))
        raise ExpressionError(f"Its {field} must be true or false, but gave {gave}.")
    return bool(verdict)


def surprise_in(step: Step, output: JsonObject, names: JsonObject) -> Fault | None:
    """`output` is as `RunContext.readable` gives it."""
    try:
        if step.check and not is_true(step, "check", {**names, step.id: output, **output}):
            expected = step.expect or f"`{step.check}`"
            return Fault("check_failed", f"This did not hold: {expected}")
    except ExpressionError as error:
        return Fault("expression_error", str(error))
    return None


@prepared
def _attachment_ids(run_id: UUID) -> QuerySet[Attachment, tuple[int]]:
    return Attachment.objects.current().filter(run=run_id).values_list("pk")


def _kept_for(lease: Lease, plan: Plan) -> tuple[set[str], RunContext]:
    """A revision's prose steps, and its run's tools and files, for steps in quick succession."""
    kept, run = lease.stint.kept(), lease.job.run
    # A person may change these while a job is at work, and its successor must see that.
    key = (plan.pk, *run.tools, repr(run.constants), *_attachment_ids(run.id))
    if key not in kept:
        kept[key] = prose_steps_of(plan.parsed), RunContext(run)
    return kept[key]


class Attempt:
    def __init__(self, lease: Lease) -> None:
        assert lease.job.step_run
        self.lease, self.job, self.row = lease, lease.job, lease.job.step_run
        revisions, plan_id = lease.stint.revisions, self.row.plan_id
        self.row.plan = revisions[plan_id] = revisions.get(plan_id) or self.row.plan
        self.prose_steps, self.context = _kept_for(lease, self.row.plan)
        self.context.run, self.step = self.job.run, self.row.step
        self.preview = self.row.preview
        self.results = self._results()
        self.names = self.context.names(self.row.plan, self.results)
        if self.row.is_item:
            self.names["item"] = self.row.item

    def _results(self) -> dict[str, JsonObject]:
        if self.preview:
            return progress.results_among(self.preview.rows(), self._steps_read())
        return progress.results(self.job.run, self._steps_read())

    def _steps_read(self) -> list[str]:
        """An item reads what it names, and not the whole list that it came from."""
        waited_for = self.row.plan.graph[self.step.id]
        if not self.row.is_item:
            return waited_for
        unread: JsonObject = {"for_each": "", "when": "", "table": ""}
        if self.step.traits.calls_one_tool:
            unread["needs"] = []
        tool = self.context.tools.get(self.step.tool)
        used = set(names_used(self.step.model_copy(update=unread), tool.spec if tool else None))
        if tool and tool.spec.markdown_argument:
            # Only the list can tell whether an item's text is a model's prose.
            used |= parse_condition(self.step.for_each).names & self.prose_steps
        return [step_id for step_id in waited_for if step_id in used]

    def workspace_for(self, tool: Tool) -> Workspace:
        """Made for each call, since an agent may attach a file that it has just made."""
        workspace = self.context.workspace_for(self.row, tool)
        headers = headers_in(self.step.arguments, self.names) if tool.spec.makes_file else {}
        return replace(workspace, results=self.results, headers=headers, stop=self.lease.stop)

    def table(self) -> JsonObject:
        """The table that the step's `table` names. A large one is stored."""
        name = attached_name(self.step, self.row.plan.graph, self.context.headings)
        if name is None:
            return table_from(self.step.table, self.results)
        workspace = replace(self.context.workspace, stop=self.lease.stop)
        return table_store.query(f"SELECT * FROM {quote_name(name)}", {}, workspace)

    def list_from(
        self, field: str, check_length: Callable[[int], None] | None = None
    ) -> list[Json]:
        value = evaluate(parse_condition(getattr(self.step, field)), self.names, by_reference=True)
        if check_length and isinstance(value, list | StoredRows):
            check_length(len(value))
        if isinstance(value, StoredRows):
            raise value.too_many()
        if not isinstance(value, list):
            raise ExpressionError(f"Its {field} must be a list, but gave {type_of(value)}.")
        return value

    def listed_tool(self, name: str) -> Tool:
        """A step can call nothing that its approved revision omits."""
        if name not in self.step.tool_names:
            allowed = ", ".join(self.step.tool_names) or "none"
            message = f"This step is not allowed to call {shorten(name)}. Its tools: {allowed}."
            raise Fault("tool_not_allowed", message)
        if name not in self.context.tools:
            raise Fault("tool_unavailable", f"The tool {name} is no longer set up.")
        self._require_pinned(self.context.tools[name], {})
        return self.context.tools[name]

    def require_valid(self, tool: Tool, arguments: JsonObject, workspace: Workspace) -> None:
        if objections := tool.object_to(arguments, workspace):
            raise Fault("bad_arguments", " ".join(message for _, message in objections))
        self._require_pinned(tool, arguments)

    def _require_pinned(self, tool: Tool, arguments: JsonObject) -> None:
        for name in tool.changed_since((self.preview or self.job.run).pins, arguments):
            own = f"The arguments, class or server of {name} have"
            what = own if name == tool.name else f"The settings of {name} have"
            raise Fault("tool_changed", f"{what} changed since the plan was approved.")
