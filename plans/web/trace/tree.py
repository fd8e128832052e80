"""A run's revisions, steps, attempts, calls and decisions as a tree. It loads no payload."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property

from django.urls import reverse
from django.utils import timezone

from plans.engine.context.preview_rules import WOULD_WRITE
from plans.models import Call, Decision, Plan, Run, StepRun
from plans.web.trace.timeline import Timeline

Row = Plan | StepRun | Call | Decision
_ROUTES = {
    Plan: "trace-revision",
    StepRun: "trace-step",
    Call: "trace-call",
    Decision: "trace-decision",
}
# More children than this start folded away.
_MOST_OPEN = 25


def url_of(row: Row) -> str:
    return reverse(_ROUTES[type(row)], args=[row.run_id, row.pk])


def status_of(row: StepRun) -> str:
    """A preview's row is `cancelled` also when it lists its writes, or is passed over."""
    if not (row.is_preview and row.status == StepRun.Status.CANCELLED):
        return row.status
    return "would write" if row.error and row.error["code"] == WOULD_WRITE else "not previewed"


@dataclass
class Node:
    row: Row
    label: str
    at: datetime
    status: str = ""
    children: list["Node"] = field(default_factory=list)
    is_chosen: bool = False
    is_open: bool = True
    sub_plan: Run | None = None

    @property
    def url(self) -> str:
        return url_of(self.row)

    def arrange(self, chosen: Row | None) -> bool:
        """Sort the children and open the path to `chosen`. True if it is here or below."""
        self.children.sort(key=lambda node: (getattr(node.row, "item_index", 0) or 0, node.at))
        self.is_chosen = self.row == chosen
        on_the_path = [child for child in self.children if child.arrange(chosen)]
        self.is_open = bool(on_the_path) or len(self.children) <= _MOST_OPEN
        return self.is_chosen or bool(on_the_path)


class Trace:
    def __init__(self, run: Run) -> None:
        self.run = run
        self.plans = {plan.pk: plan for plan in run.revisions.all()}
        self.rows = list(run.step_runs.defer("output", "approval", "boxed_item"))
        self.calls = list(run.calls.defer("request", "response"))
        for row in self.rows:
            row.plan = self.plans[row.plan_id]

    @cached_property
    def timeline(self) -> Timeline:
        return Timeline(self.run, self.rows, self.calls)

    def failure(self) -> Row | None:
        """Where a failed run went wrong: its last failed step, or failing that, its last call."""
        if self.run.status != Run.Status.FAILED:
            return None
        own = (row for row in self.rows if not row.is_preview)
        failed = [r for r in own if r.status == StepRun.Status.FAILED and r.finished_at]
        last = max(failed, key=lambda row: (row.finished_at, row.is_item), default=None)
        return last or next((call for call in reversed(self.calls) if call.error), None)

    def tree(self, chosen: Row | None) -> list[Node]:
        revisions = {pk: Node(p, str(p), p.created_at) for pk, p in self.plans.items()}
        top, steps = list(revisions.values()), self._steps(revisions)
        pages_read: Counter[tuple[int, int]] = Counter()
        for call in self.calls:
            label = f"{call.role.capitalize()}: {call.name}" if call.role else call.name
            if call.kind == Call.Kind.LOOK:
                label = f"Look: {call.name}"
            if call.kind == Call.Kind.PAGE:
                label = f"{call.name}, page {pages_read[call.job_id, call.slot] + 1}"
                if call.status == Call.Status.SUCCEEDED:
                    pages_read[call.job_id, call.slot] += 1
            node = Node(call, label, call.started_at, call.status)
            (steps[call.step_run_id].children if call.step_run_id else top).append(node)
        decisions = self.run.decisions.select_related("answered_by", "job").defer("shown", "answer")
        for each in decisions:
            by = f", by {each.answerer}" if each.answerer else ""
            label = f"{each.kind.capitalize()} decision{by}"
            node = Node(each, label, each.created_at, each.action or each.status)
            step_run_id = each.job.step_run_id if each.job else None
            above = steps[step_run_id] if step_run_id else revisions.get(each.plan_id or 0)
            (above.children if above else top).append(node)
        for node in top:
            node.arrange(chosen)
        return sorted(top, key=lambda node: node.at)

    def _steps(self, revisions: dict[int, Node]) -> dict[int, Node]:
        nodes: dict[int, Node] = {}
        loops: dict[tuple[str, bool], Node] = {}
        children = {child.parent_step_id: child for child in self.run.children.all()}
        last_moment = self.run.finished_at or timezone.now()
        for row in self.rows:
            name = row.item_label if row.is_item else row.step.label
            label = f"{name}, attempt {row.attempt}" if row.attempt > 1 else name
            if row.is_preview and not row.is_item:
                label = f"Preview: {label}"
            at = row.started_at or row.finished_at or last_moment
            status = status_of(row)
            node = nodes[row.pk] = Node(row, label, at, status, sub_plan=children.get(row.pk))
            # Rows are in the order of their making, so an item's step is the last one seen.
            loop = row.step_id, row.origin != StepRun.Origin.RUN
            (loops[loop] if row.is_item else revisions[row.plan_id]).children.append(node)
            if not row.is_item:
                loops[loop] = node
        return nodes
