"""A run's steps against time, with the long waits folded and the critical path marked."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from django.core.paginator import Paginator
from django.utils import timezone

from plans.language.graph import Graph
from plans.models import Call, Decision, StepRun
from plans.web.trace.gaps import Span, longest_gaps
from plans.web.trace.outline import Outline

LANES_A_PAGE = 50
# Of the width, in per cent: for one fold, and for all of them together.
_FOLD_WIDTH, _MOST_FOLDED = 3, 30


@dataclass(frozen=True)
class Lane:
    label: str
    node: StepRun | Call
    span: Span
    x: float
    width: float
    is_critical: bool


@dataclass(frozen=True)
class Fold:
    span: Span
    x: float
    width: float
    for_a_person: bool


class Timeline:
    def __init__(self, outline: Outline, page_number: str | None) -> None:
        run = outline.run
        now = run.finished_at or timezone.now()
        begun = [row for row in outline.steps if row.started_at and not row.reused]
        nodes: list[StepRun | Call] = [*begun, *outline.calls]
        spans = {node: _span(node, now) for node in nodes}
        self.lanes: list[Lane] = []
        self.folds: list[Fold] = []
        if not spans:
            return
        self._start = min(start for start, _ in spans.values())
        end = max(end for _, end in spans.values())
        self._gaps = longest_gaps(run, self._start, end, now)
        shown = end - self._start - sum((b - a for a, b in self._gaps), timedelta())
        self._fold_width = min(_FOLD_WIDTH, _MOST_FOLDED / max(1, len(self._gaps)))
        self._scale = (99 - self._fold_width * len(self._gaps)) / max(shown.total_seconds(), 0.001)
        graph = run.plan.graph if run.plan else {}
        critical = _critical_path([row for row in begun if row.current], graph, now)
        in_order = sorted(spans.items(), key=lambda pair: pair[1])
        self.page = Paginator(in_order, LANES_A_PAGE).get_page(page_number)
        for node, (a, b) in self.page:
            label = node.step.label if isinstance(node, StepRun) else _label_of(node)
            if isinstance(node, StepRun) and node.origin != StepRun.Origin.RUN:
                label = f"{label} (preview)"
            width = round(max(0.4, self._x(b) - self._x(a)), 2)
            self.lanes.append(Lane(label, node, (a, b), self._x(a), width, node in critical))
        asked = list(Decision.objects.under(run).values_list("created_at", "closed_at"))
        for a, b in self._gaps:
            waited = any(opened < b and (closed or now) > a for opened, closed in asked)
            self.folds.append(Fold((a, b), self._x(a), round(self._fold_width, 2), waited))

    def _x(self, moment: datetime) -> float:
        x = (moment - self._start).total_seconds() * self._scale
        for start, end in self._gaps:
            passed = min(max(moment, start), end) - start
            x += passed / (end - start) * self._fold_width - passed.total_seconds() * self._scale
        return round(x, 2)


def _label_of(call: Call) -> str:
    return call.role.capitalize() or call.get_kind_display()


def _span(node: StepRun | Call, now: datetime) -> Span:
    assert node.started_at
    # A write that was cut off has no end, and took no known time.
    is_cut_off = isinstance(node, Call) and node.status == "unknown"
    so_far = node.started_at if is_cut_off else max(now, node.started_at)
    return node.started_at, node.finished_at or so_far


def _critical_path(rows: list[StepRun], graph: Graph, now: datetime) -> set[StepRun]:
    """From the step that finished last, back through whichever dependency kept each waiting."""
    path: set[StepRun] = set()
    candidates = rows
    while candidates:
        path.add(last := max(candidates, key=lambda row: row.finished_at or now))
        candidates = [row for row in rows if row.step_id in graph.get(last.step_id, ())]
    return path
