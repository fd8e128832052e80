"""What the trace's detail pane shows of the chosen node, or of the run as a whole."""

from dataclasses import replace

from plans.config.services import known_tools
from plans.language.diff import FieldChange
from plans.language.values import JsonObject
from plans.models import Call, Decision, Plan, Run, StepRun
from plans.models.decision_kinds import (
    AboutOneCall,
    BulkCallShown,
    PlanShown,
    QuestionShown,
    ReplanShown,
)
from plans.records.ledger import Entry
from plans.web.common.comparison import Comparison, marked
from plans.web.common.covered import covered_by
from plans.web.common.results import arguments_of, is_formatted_mail, result_of
from plans.web.run.costs import Costs
from plans.web.run.decision_cards import DecisionCard
from plans.web.trace.nodes import Row, status_of

_MOST_WRITES_LISTED = 50


def details_of(run: Run, row: Row | None) -> JsonObject:
    match row:
        case Call():
            return {
                "pane": "trace/call.html",
                "call": row,
                "entry": row.is_write and Entry(row),
                "is_formatted_mail": row.is_write
                and is_formatted_mail(known_tools().get(row.name), row.request),
            }
        case Decision():
            return {"pane": "trace/decision.html", "decision": row, **_decision(row)}
        case Plan():
            changes = row.parent and Comparison(row.parent, row)
            return {"pane": "trace/revision.html", "plan": row, "comparison": changes}
        case StepRun():
            spend = Call.objects.filter(step_run=row).spend()
            result = result_of(row)
            if result:
                result = replace(result, is_by_model=row.step.traits.calls_model)
            shown = {"result": result, "spend": spend, "status": status_of(row)}
            return {"pane": "trace/step.html", "row": row, **shown}
    costs = Costs(run, under_review=None)
    calls = Call.objects.filter(run__in=run.subtree())
    writes = calls.writes_not_put_off().defer("response")
    return {
        "pane": "trace/overview.html",
        "spend": costs.spent,
        "roles": costs.roles(),
        "writes": list(map(Entry, writes[:_MOST_WRITES_LISTED])),
        "previews": run.previews.select_related("plan").order_by("created_at"),
        "step_previews": run.step_previews.select_related("asked_by", "plan").defer("output"),
        "write_count": writes.count(),
        "put_off_count": calls.put_off_writes().count(),
    }


def _decision(decision: Decision) -> JsonObject:
    shown = decision.content
    if isinstance(shown, BulkCallShown):
        return {"bulk": DecisionCard(decision)}
    if isinstance(shown, AboutOneCall):
        before = shown.arguments
        after = decision.answer.get("arguments") or before
        changed = [name for name in before | after if before.get(name) != after.get(name)]
        return {
            "call": DecisionCard(decision),
            "edits": [marked(FieldChange(n, before.get(n), after.get(n)), False) for n in changed],
        }
    if isinstance(shown, QuestionShown) and shown.table:
        return {"table": shown.table}
    if not isinstance(shown, PlanShown | ReplanShown):
        return {"facts": arguments_of(None, decision.shown)}
    # Their own edits are the revisions that they wrote just before this one was put to them.
    plan = base = decision.reviewed_plan
    while base.parent and base.author_id and base.author_id == decision.answered_by_id:
        if isinstance(shown, ReplanShown) and base.revision == shown.base:
            break
        base = base.parent
    return {
        "plan": plan,
        "comparison": Comparison(base, plan) if base != plan else None,
        "covered": covered_by(decision),
    }
