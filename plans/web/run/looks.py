"""A planner's looks, arranged for the run's page."""

from dataclasses import dataclass

from plans.engine.context.earlier_looks import standing_looks
from plans.language.values import dumps, to_text
from plans.models import Call, Job, Run
from plans.web.common.results import Result, table_of


@dataclass(frozen=True)
class Look:
    call: Call

    def query(self) -> str:
        return to_text(self.call.request.get("query", ""))

    def other_arguments(self) -> str:
        others = {name: value for name, value in self.call.request.items() if name != "query"}
        return ", ".join(f"{name}: {dumps(value)}" for name, value in others.items())

    def table(self) -> Result | None:
        return table_of(self.call)


def looks_behind_plan(run: Run) -> list[Look]:
    """The planner's, or once the run has begun, the replanner's. The trace has all."""
    kind = Job.Kind.REPLAN if run.started_at else Job.Kind.PLAN
    made = standing_looks(run).filter(job__kind=kind).exclude(status=Call.Status.ABANDONED)
    return list(map(Look, made))
