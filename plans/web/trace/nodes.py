"""A revision, step, call or decision, as a line of the trace's tree."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from django.core.paginator import Page
from django.urls import reverse

from plans.engine.context.preview_rules import WOULD_WRITE
from plans.models import Call, Decision, Plan, Run, StepRun

Row = Plan | StepRun | Call | Decision
_ROUTES = {
    Plan: "trace-revision",
    StepRun: "trace-step",
    Call: "trace-call",
    Decision: "trace-decision",
}


def url_of(row: Row) -> str:
    return reverse(_ROUTES[type(row)], args=[row.run_id, row.pk])


def status_of(row: StepRun) -> str:
    """A preview's row is `cancelled` also when it lists its writes, or is passed over."""
    if not (row.is_preview and row.status == StepRun.Status.CANCELLED):
        return row.status
    return "would write" if row.error and row.error["code"] == WOULD_WRITE else "not previewed"


@dataclass
class Node:
    # None for the whole run.
    row: Row | None
    url: str
    label: str
    status: str = ""
    is_chosen: bool = False
    sub_plan: Run | None = None
    # How many children it has. Only those on `page` are loaded, and none while it is folded.
    size: int = 0
    page: "Page[Any] | None" = None
    children: list["Node"] = field(default_factory=list)

    def page_numbers(self) -> Iterable[int | str]:
        assert self.page is not None
        return self.page.paginator.get_elided_page_range(self.page.number, on_ends=1)

    def walk(self) -> Iterator["Node"]:
        yield self
        for child in self.children:
            yield from child.walk()


def node_of(row: Row, page_numbers: dict[int, int]) -> Node:
    match row:
        case Plan():
            return Node(row, url_of(row), str(row))
        case StepRun():
            return Node(row, url_of(row), _step_label(row), status_of(row))
        case Call():
            return Node(row, url_of(row), _call_label(row, page_numbers), row.status)
        case Decision():
            by = f", by {row.answerer}" if row.answerer else ""
            label = f"{row.kind.capitalize()} decision{by}"
            return Node(row, url_of(row), label, row.action or row.status)


def moment_of(row: Row, if_unbegun: datetime) -> datetime:
    if isinstance(row, Plan | Decision):
        return row.created_at
    return row.started_at or row.finished_at or if_unbegun


def page_numbers_of(calls: Iterable[Call]) -> dict[int, int]:
    """For each request of a read in several pages, which page it asked for."""
    read: Counter[tuple[int, int]] = Counter()
    numbers = {}
    for call in calls:
        if call.kind == Call.Kind.PAGE:
            numbers[call.pk] = read[call.job_id, call.slot] + 1
            if call.status == Call.Status.SUCCEEDED:
                read[call.job_id, call.slot] += 1
    return numbers


def _step_label(row: StepRun) -> str:
    name = row.item_label if row.is_item else row.step.label
    label = f"{name}, attempt {row.attempt}" if row.attempt > 1 else name
    return f"Preview: {label}" if row.is_preview and not row.is_item else label


def _call_label(call: Call, page_numbers: dict[int, int]) -> str:
    if call.kind == Call.Kind.LOOK:
        return f"Look: {call.name}"
    if call.kind == Call.Kind.PAGE:
        return f"{call.name}, page {page_numbers[call.pk]}"
    return f"{call.role.capitalize()}: {call.name}" if call.role else call.name
