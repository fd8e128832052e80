"""Which rows of a run lie below which. It loads no payload.

The outline, which grows only with the plan, is read whole: revisions, steps, and the calls and
decisions of no step. What lies below a step is read when it is asked for.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence

from django.db.models import BigIntegerField, Count, F, Q, QuerySet
from django.db.models.functions import Coalesce
from django.utils import timezone

from plans.models import Call, Decision, Run, StepRun
from plans.web.trace.nodes import Row, moment_of, page_numbers_of


class Outline:
    def __init__(self, run: Run) -> None:
        self.run, self._now = run, run.finished_at or timezone.now()
        self._plans = {plan.pk: plan for plan in run.revisions.all()}
        self._rows = run.step_runs.defer("output", "approval", "shown_writes")
        self._decisions = run.decisions.select_related("answered_by", "job").defer(
            "shown", "answer"
        )
        self.steps = self._with_plans(self._rows.filter(item_index=None))
        # `step_run=None` would let SQLite go through the calls of no step of every run.
        calls = run.calls.alias(step=Coalesce("step_run", 0, output_field=BigIntegerField()))
        self.calls = list(calls.filter(step=0).defer("request", "response"))
        self.page_numbers = page_numbers_of(self.calls)
        self._below: dict[Row | None, list[Row]] = defaultdict(list)
        decisions = self._decisions.filter(job__step_run=None)
        for row in self._in_order([*self._plans.values(), *self.steps, *self.calls, *decisions]):
            self._below[self.parent_of(row)].append(row)

    def failure(self) -> Row | None:
        """Where a failed run went wrong: its last failed step, or failing that, its last call."""
        if self.run.status != Run.Status.FAILED:
            return None
        failed = self.run.step_runs.filter(status=StepRun.Status.FAILED).exclude(finished_at=None)
        own = failed.exclude(origin=StepRun.Origin.PREVIEW)
        last = own.order_by("-finished_at", F("item_index").asc(nulls_last=True), "id").first()
        return last or self.run.calls.exclude(error=None).last()

    def parent_of(self, row: Row) -> Row | None:
        match row:
            case StepRun() if row.is_item:
                return [step for step in self._attempts_like(row) if step.pk < row.pk][-1]
            case StepRun():
                return self._plans[row.plan_id]
            case Call() if row.step_run_id:
                return self._rows.get(pk=row.step_run_id)
            case Decision() if row.job and row.job.step_run_id:
                return self._rows.get(pk=row.job.step_run_id)
            case Decision():
                return self._plans.get(row.plan_id or 0)
        return None

    def sizes(self, parents: Sequence[Row | None]) -> Counter[Row | None]:
        """How many children each has."""
        steps = {row.pk: row for row in parents if isinstance(row, StepRun)}
        others = [row for row in parents if not isinstance(row, StepRun)]
        sizes: Counter[Row | None] = Counter({row: len(self._below[row]) for row in others})
        for model, key in ((Call, "step_run"), (Decision, "job__step_run")):
            children = model.objects.filter(**{f"{key}__in": list(steps)}).order_by()
            for step_run_id, count in children.values_list(key).annotate(Count("pk")):
                sizes[steps[step_run_id]] += count
        for row in steps.values():
            if _has_items(row):
                sizes[row] += self._items_of(row).count()
        return sizes

    def load_below(self, parents: Sequence[Row | None]) -> None:
        """Read the calls and decisions of these steps, all at once."""
        steps = {row.pk: row for row in parents if isinstance(row, StepRun)}
        calls = list(Call.objects.filter(step_run__in=list(steps)).defer("request", "response"))
        self.page_numbers |= page_numbers_of(calls)
        found: dict[int | None, list[Row]] = defaultdict(list)
        for call in calls:
            found[call.step_run_id].append(call)
        for decision in self._decisions.filter(job__step_run__in=list(steps)):
            assert decision.job
            found[decision.job.step_run_id].append(decision)
        for step_run_id, row in steps.items():
            self._below[row] = self._in_order(found[step_run_id])

    def children(self, parent: Row | None, start: int, end: int) -> list[Row]:
        """Those from `start` to `end`, after `load_below`. A loop's items come last."""
        loaded = self._below[parent]
        if not (isinstance(parent, StepRun) and _has_items(parent)):
            return loaded[start:end]
        items = self._items_of(parent)[max(0, start - len(loaded)) : max(0, end - len(loaded))]
        return [*loaded[start:end], *self._with_plans(items)]

    def position(self, parent: Row | None, child: Row) -> int:
        loaded = self._below[parent]
        if child in loaded:
            return loaded.index(child)
        assert isinstance(parent, StepRun) and isinstance(child, StepRun)
        index = child.item_index
        earlier = Q(item_index__lt=index) | Q(item_index=index, pk__lt=child.pk)
        return len(loaded) + self._items_of(parent).filter(earlier).count()

    def _in_order(self, rows: list[Row]) -> list[Row]:
        return sorted(rows, key=lambda row: moment_of(row, self._now))

    def _with_plans(self, rows: QuerySet[StepRun]) -> list[StepRun]:
        found = list(rows)
        for row in found:
            row.plan = self._plans[row.plan_id]
        return found

    def _attempts_like(self, row: StepRun) -> list[StepRun]:
        """The rows of its step that began as it did: in a preview, or in the run."""
        return [
            step
            for step in self.steps
            if step.step_id == row.step_id and _began_in_run(step) == _began_in_run(row)
        ]

    def _items_of(self, loop: StepRun) -> QuerySet[StepRun]:
        """Ids are in the order of making, so its items lie between it and its next attempt."""
        items = self._rows.filter(step_id=loop.step_id, item_index__isnull=False, pk__gt=loop.pk)
        in_run = Q(origin=StepRun.Origin.RUN)
        items = items.filter(in_run if _began_in_run(loop) else ~in_run)
        if later := [step.pk for step in self._attempts_like(loop) if step.pk > loop.pk]:
            items = items.filter(pk__lt=later[0])
        return items.order_by("item_index", "id")


def _has_items(row: StepRun) -> bool:
    return not row.is_item and bool(row.step.for_each or row.step.traits.adds_columns)


def _began_in_run(row: StepRun) -> bool:
    return row.origin == StepRun.Origin.RUN
