"""Changes to one step's row, each with its event."""

from plans.engine.transitions import Transition
from plans.errors import Fault
from plans.language.values import JsonObject
from plans.models import Call, StepRun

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


def write_made_by(step_run: StepRun) -> Call | None:
    """A tool step can be held between making its write and being closed. Its work is then done."""
    made = [call for call in step_run.calls.filter(is_write=True) if call.went_through]
    return made[0] if made and step_run.plan.step(step_run.step_id).kind == "tool" else None


def close_unfinished(change: Transition, step_run: StepRun) -> None:
    """The run has ended without this step."""
    if call := write_made_by(step_run):
        keep_output(step_run, call.response)
    move(change, step_run, Status.SUCCEEDED if call else Status.CANCELLED)
