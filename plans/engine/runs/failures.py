"""What a failed step or item means for its run."""

from plans.engine.context.preview_rules import NOT_PREVIEWED
from plans.engine.core import steps
from plans.engine.core.transitions import Transition
from plans.engine.runs import lifecycle, replans
from plans.errors import Fault
from plans.models import Call, Job, Replan, Run, StepRun

_SURPRISES = ("check_failed", "expression_error", "surprise")


def escalate(change: Transition, row: StepRun, fault: Fault) -> None:
    step, run = row.step, change.run
    if row.is_item:
        fault = Fault(fault.code, f"{row.item_label}: {fault.message}")
    if row.is_preview:
        _stop_previewing_step(change, row, fault)
        return
    if not run.has_ended and _is_unwatched_check(change, row, fault):
        hold_for_a_replan(change, row, fault)
        return
    if run.has_ended or step.on_failure == "continue":
        return
    if step.on_failure == "stop" or not run.replanning:
        _blame_step(change, row, fault)
        error = {"step": step.id, "title": step.title, "code": fault.code}
        message = f"“{step.title}” failed. {fault.message}"
        lifecycle.end(change, Run.Status.FAILED, {**error, "message": message})
    else:
        hold_for_a_replan(change, row, fault)


def _is_unwatched_check(change: Transition, row: StepRun, fault: Fault) -> bool:
    """Under a standing approval, a check that does not hold goes to a person in any case."""
    if not (change.root.run.standing_id and row.step.check):
        return False
    if fault.code not in ("check_failed", "expression_error"):
        return False
    # Once a run has been held, each of its writes asks, so it may go on as its plan says.
    return row.step.on_failure != "continue" or not Replan.objects.filter(run=change.run).exists()


def _stop_previewing_step(change: Transition, row: StepRun, fault: Fault) -> None:
    """A preview holds nothing and replans nothing. A step and its items end together."""
    if row.is_item and row.step.on_failure == "continue" and fault.code != NOT_PREVIEWED:
        return
    unfinished = row.peers().filter(step_id=row.step_id, status__in=StepRun.UNFINISHED)
    Call.objects.filter(step_run__in=unfinished).cut_off(change.now)
    for each in unfinished.select_related("job").defer("output"):
        if each.is_item:
            steps.abandon(change, each, StepRun.Status.CANCELLED, None)
        else:
            steps.abandon(change, each, status_after(fault), fault)


def status_after(fault: Fault) -> StepRun.Status:
    """A step that a preview may not finish has not failed."""
    return StepRun.Status.CANCELLED if fault.code == NOT_PREVIEWED else StepRun.Status.FAILED


def hold_for_a_replan(change: Transition, row: StepRun, fault: Fault) -> None:
    kind = Replan.Trigger.SURPRISE if fault.code in _SURPRISES else Replan.Trigger.FAILURE
    facts = {"step": row.step_id, "title": row.step.title, "code": fault.code}
    # A person who is already reviewing their own proposal is shown the failure, not overruled.
    reviewing = change.run.decisions.reviews().exists()
    replans.add_trigger(change, kind, fault.message, wants_model=not reviewing, **facts)
    _blame_step(change, row, fault)
    if reviewing:
        replans.ask(change)


def _blame_step(change: Transition, row: StepRun, fault: Fault) -> None:
    """An item's step reads as failed too. Its job stays parked, to be taken up again."""
    own = change.run.step_runs.steps().filter(step_id=row.step_id, job__state=Job.State.PARKED)
    if row.is_item and (step_run := own.filter(status__in=StepRun.UNFINISHED).first()):
        steps.move(change, step_run, StepRun.Status.FAILED, fault)
