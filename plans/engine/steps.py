"""Changes to one step's row, each with its event."""

from plans.engine.transitions import Transition
from plans.errors import Fault
from plans.language.values import JsonObject
from plans.models import StepRun

Status = StepRun.Status


def move(change: Transition, step_run: StepRun, status: Status, why: Fault | None = None) -> None:
    step_run.status = status
    step_run.error = why.as_json() if why else None
    if status == Status.RUNNING:
        step_run.started_at = step_run.started_at or change.now
    if status not in StepRun.UNFINISHED:
        step_run.finished_at = change.now
    step_run.save(update_fields=["status", "error", "started_at", "finished_at"])
    details = {"error": step_run.error} if why else {}
    change.record(f"step.{status}", step_run.step_id, attempt=step_run.attempt, **details)


def keep_output(step_run: StepRun, output: JsonObject) -> None:
    step_run.output = output
    step_run.save(update_fields=["output"])


def retire(step_run: StepRun) -> None:
    step_run.current = False
    step_run.save(update_fields=["current"])


def next_attempt(step_run: StepRun) -> StepRun:
    retire(step_run)
    return StepRun.objects.create(
        run_id=step_run.run_id,
        plan_id=step_run.plan_id,
        step_id=step_run.step_id,
        item_index=step_run.item_index,
        attempt=step_run.attempt + 1,
        error=step_run.error,
    )
