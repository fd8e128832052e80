"""Rows as the API shows them."""

from dataclasses import asdict
from uuid import UUID

from django.db.models import QuerySet

from plans.actions.lookup import find_run, firing_of
from plans.engine.context import enriched_rows, estimates, progress
from plans.engine.context.outcome_reading import outcome_of
from plans.engine.context.preview_reading import Reading
from plans.engine.context.run import RunContext, attachments_of
from plans.engine.core.transitions import consistently
from plans.engine.review.answering import actions_of
from plans.engine.writes import standing
from plans.errors import NotFound
from plans.language.tables import is_stored, map_tables, with_row_count
from plans.language.values import JsonObject
from plans.llm.prices import in_dollars
from plans.models import Call, Decision, Event, Firing, Plan, Run, StepRun, User
from plans.models.decisions import open_decisions_under
from plans.models.prepared import prepared
from plans.models.trace import Spend
from plans.records import changed_facts, keeping


def run_reply(user: User, run_id: UUID | str) -> JsonObject:
    def reply(run: Run) -> JsonObject:
        changed = changed_facts.in_review(run, user)
        return _whole_run(run) | {"changed_facts": list(map(asdict, changed))}

    return consistently(lambda: find_run(user, run_id), reply)


def run_or_queued(user: User, run_id: UUID | str) -> JsonObject:
    """A firing gives out its run's id at once. Until there is a run, this stands in for it."""
    try:
        return run_reply(user, run_id)
    except NotFound:
        if not (firing := firing_of(user, run_id)):
            raise
    return run_reply(user, run_id) if firing.state == Firing.State.STARTED else _unstarted(firing)


def _unstarted(firing: Firing) -> JsonObject:
    trigger, version = firing.trigger, firing.trigger.playbook.latest()
    is_queued = firing.state == Firing.State.QUEUED
    error = {"code": "queued" if is_queued else "not_started", "message": firing.reason}
    return {
        **dict.fromkeys(("follows_id", "parent_id", "forked_from_id", "plan", "proposal")),
        **dict.fromkeys(("preview", "outcome", "answer", "budget_usd", "budget_tokens")),
        **{name: [] for name in ("looks", "files", "tools", "steps", "decisions")},
        "id": firing.reserved_run_id,
        "status": "queued" if is_queued else "failed",
        "error": error if firing.reason else None,
        "created_at": firing.created_at,
        "finished_at": None if is_queued else firing.due_at,
        "goal": version.description(),
        "strategy": version.strategy,
        "owner": trigger.owner.username,
        "playbook_id": trigger.playbook_id,
        "trigger_id": trigger.id,
        "inputs": firing.inputs,
        "fell_short": False,
        "look": False,
        "usage": {},
    }


def run_summary(run: Run) -> JsonObject:
    return {
        "goal": run.goal_text,
        "owner": run.owner.username,
        **_fields(run, "id", "status", "fell_short", "created_at", "finished_at"),
        "follows_id": run.follows_id,
    }


def turn(run: Run) -> JsonObject:
    reading = Reading.of(run)
    is_draft = keeping.is_in_first_review(run)
    is_ready = is_draft and reading and reading.status == "ready"
    return {
        **run_summary(run),
        "discarded": run.is_discarded,
        "assumptions": run.plan.parsed.assumptions if run.plan else [],
        "answer": run.answer if run.status == Run.Status.SUCCEEDED else None,
        "draft_answer": (reading.preview.answer or None) if reading and is_ready else None,
        "keep": run.preview_id if keeping.can_be_kept(run, reading) else None,
        "review_reason": (keeping.reason_to_review(run, reading) or None) if is_draft else None,
    }


def event(row: Event) -> JsonObject:
    return {
        "step": row.step_id or None,
        "actor": row.actor.username if row.actor else None,
        **_fields(row, "number", "kind", "data", "created_at"),
    }


def output_of(row: StepRun) -> JsonObject | None:
    """A stored table's address is not kept with it, since a fork serves its own copy."""

    def addressed(table: JsonObject) -> JsonObject:
        if not is_stored(table):
            return with_row_count(table)
        return table | {"url": f"/api/v1/runs/{row.run_id}/tables/{table['sha256']}"}

    return map_tables(addressed, row.output)


def _whole_run(run: Run) -> JsonObject:
    expected = estimates.expected(run)
    return {
        **run_summary(run),
        **_fields(run, "tools", "error", "strategy", "unchecked_figures", "unchecked_links"),
        **_fields(run, "parent_id", "forked_from_id"),
        "look": RunContext(run).may_look,
        "looks": list(map(_look, _looks(run.id))),
        "inputs": run.input_values(),
        "playbook_id": run.playbook_version.playbook_id if run.playbook_version else None,
        "trigger_id": next((each.trigger_id for each in _firing(run.id)), None),
        "files": [each.upload_id for each in attachments_of(run.id)],
        "plan": _plan(run.plan),
        "proposal": _plan(run.proposal),
        "steps": _steps(run),
        "preview": _preview(reading) if (reading := Reading.of(run)) else None,
        "decisions": list(map(_decision, open_decisions_under(run))),
        "outcome": _outcome(run) if run.has_ended else None,
        "answer": run.answer if run.status == Run.Status.SUCCEEDED else None,
        "usage": {role: _usage(spend) for role, spend in Spend.by_role(run).items()},
        "estimate_usd": in_dollars(expected.nano) if expected else None,
        "cost_usd": in_dollars(Spend.under(run).nano),
        "budget_usd": in_dollars(run.root.budget_nano),
        "budget_tokens": run.root.budget_tokens,
    }


def _look(call: Call) -> JsonObject:
    asked = {"call": call.pk, "tool": call.name, "arguments": call.request}
    return asked | _fields(call, "status", "error")


def previewed_step(row: StepRun) -> JsonObject:
    return {"id": row.step_id, "output": output_of(row), "error": row.error}


def _preview(reading: Reading) -> JsonObject:
    preview = reading.preview
    return {
        "id": preview.id,
        "status": reading.status,
        "full": preview.is_full,
        "steps": list(map(previewed_step, reading.results())),
        "writes": [
            {
                **_fields(each, "key", "step", "tool"),
                **_fields(each.call, "arguments", "item"),
                "repeat": each.call.repeat or each.call.duplicate,
                "ticked": each.call.starts_ticked(),
            }
            for each in reading.writes
        ],
        "unknown": [step.id for step in reading.unknown()],
        "answer": preview.answer or None,
        "partial": preview.is_partial,
    }


def _outcome(run: Run) -> JsonObject:
    outcome = outcome_of(run)
    names = ("state", "run_id", "step", "title", "recipient", "detail", "instead_of", "needs")
    return {
        "as_planned": outcome.is_as_planned,
        "counts": {state.value: number for state, number in outcome.counts().items()},
        "entries": [
            {name: str(getattr(each, name)) or None for name in names}
            for each in outcome.first_entries()
        ],
    }


def _usage(spend: Spend) -> JsonObject:
    return {
        "calls": spend.calls,
        "input_tokens": spend.read,
        "output_tokens": spend.written,
        "calls_without_usage": spend.unreported,
        "cost_usd": in_dollars(spend.nano),
        "cost_on_planner_usd": in_dollars(spend.nano_on_planner),
    }


def _plan(plan: Plan | None) -> JsonObject | None:
    return _fields(plan, "revision", "document", "problems", "stale_text") if plan else None


def _steps(run: Run) -> list[JsonObject]:
    names = ("status", "attempt", "error", "started_at", "finished_at")
    children = dict(run.children.values_list("parent_step", "id")) if run.has_children else {}
    fanned_out = {step_id for (step_id,) in _steps_with_items(run.id)}
    planned = run.plan.parsed.steps if run.plan else []
    enriching = {step.id for step in planned if step.traits.adds_columns}
    rows = {
        row.step_id: {
            **_fields(row, *names),
            "output": output_of(row),
            "items": row.item_rows().tally() if row.step_id in fanned_out - enriching else None,
            "progress": _row_count(row) if row.step_id in enriching else None,
            "child_run_id": children.get(row.pk),
            "reused": row.reused is not None or row.origin == StepRun.Origin.TAKEN_OVER,
        }
        for row in progress.step_rows(run.id)
    }
    unstarted = {"status": "cancelled" if run.has_ended else "pending"}
    graph = run.plan.graph if run.plan else {}
    return [{"id": each, **rows.get(each, unstarted)} for each in graph]


def _row_count(row: StepRun) -> JsonObject | None:
    counted = enriched_rows.row_count(row)
    return asdict(counted) if counted else None


def _decision(decision: Decision) -> JsonObject:
    actions = list(actions_of(decision))
    shown = dict(decision.shown)
    if "table" in shown:
        shown["table"] = shown["table"] | {"url": f"/api/v1/decisions/{decision.id}/table"}
    shown["not_covered"] = standing.reason_for(decision) or None
    return {**shown, **_fields(decision, "id", "kind", "run_id"), "actions": actions}


def _fields(row: object, *names: str) -> JsonObject:
    return {name: getattr(row, name) for name in names}


@prepared
def _looks(run_id: UUID) -> QuerySet[Call]:
    return Call.objects.filter(run=run_id, kind=Call.Kind.LOOK).defer("response")


@prepared
def _firing(run_id: UUID) -> QuerySet[Firing]:
    return Firing.objects.filter(run=run_id).only("trigger")


@prepared
def _steps_with_items(run_id: UUID) -> QuerySet[StepRun, tuple[str]]:
    return StepRun.objects.filter(run=run_id).items().order_by().values_list("step_id").distinct()
