"""Rows as the API shows them."""

from uuid import UUID

from plans.actions.decisions import CHOICES
from plans.actions.lookup import find_run
from plans.engine.snapshots import consistently
from plans.language.values import JsonObject
from plans.models import Decision, Event, Plan, Run, User


def run_reply(user: User, run_id: UUID | str) -> JsonObject:
    return consistently(lambda: find_run(user, run_id), _whole_run)


def run_summary(run: Run) -> JsonObject:
    return {"goal": run.goal_text, **_fields(run, "id", "status", "created_at", "finished_at")}


def event(row: Event) -> JsonObject:
    return {
        "step": row.step_id or None,
        "actor": row.actor.username if row.actor else None,
        **_fields(row, "number", "kind", "data", "created_at"),
    }


def _whole_run(run: Run) -> JsonObject:
    return {
        **run_summary(run),
        **_fields(run, "tools", "inputs", "error"),
        "files": list(run.attachments.values_list("upload", flat=True)),
        "plan": _plan(run.plan),
        "proposal": _plan(run.proposal),
        "steps": _steps(run),
        "decisions": [_decision(decision) for decision in run.decisions.open()],
        "answer": run.answer if run.status == Run.Status.SUCCEEDED else None,
        "usage": run.calls.usage_by_role(),
    }


def _plan(plan: Plan | None) -> JsonObject | None:
    return _fields(plan, "revision", "document", "problems") if plan else None


def _steps(run: Run) -> list[JsonObject]:
    names = ("status", "attempt", "output", "error", "started_at", "finished_at")
    rows = {row.step_id: _fields(row, *names) for row in run.step_runs.filter(current=True)}
    unstarted = {"status": "cancelled" if run.has_ended else "pending"}
    return [
        {"id": each, **rows.get(each, unstarted)} for each in (run.plan.graph if run.plan else ())
    ]


def _decision(decision: Decision) -> JsonObject:
    actions = list(CHOICES[decision.kind])
    return {**decision.shown, **_fields(decision, "id", "kind", "run_id"), "actions": actions}


def _fields(row: object, *names: str) -> JsonObject:
    return {name: getattr(row, name) for name in names}
