"""What people changed in a step's call when they were asked about it."""

from dataclasses import dataclass
from uuid import UUID

from django.db.models import QuerySet

from plans.language.values import JsonObject
from plans.models import Decision, Run, User
from plans.models.decision_kinds import CallShown
from plans.models.prepared import prepared


@dataclass(frozen=True)
class CallEdit:
    by: User | None
    # The arguments that differ from those which the plan gave.
    changed: JsonObject


def latest_edits(run: Run) -> dict[str, CallEdit]:
    """By the id of each step whose own call was last approved in other words than the plan's."""
    planned: dict[str, JsonObject] = {}
    edits: dict[str, CallEdit] = {}
    for decision in _approved_calls_of_steps(run.id):
        shown = decision.content_as(CallShown)
        before = edits.pop(shown.step, None)
        # A call that is asked about again begins as it was last edited.
        if not (before and shown.arguments == planned[shown.step] | before.changed):
            planned[shown.step], before = shown.arguments, None
        if edited := decision.answer.get("arguments"):
            changed = {k: v for k, v in edited.items() if planned[shown.step].get(k) != v}
            if changed:
                edits[shown.step] = CallEdit(decision.answered_by, changed)
        elif before:
            edits[shown.step] = before
    return edits


@prepared
def _approved_calls_of_steps(run_id: UUID) -> QuerySet[Decision]:
    calls = Decision.objects.filter(run=run_id, kind=Decision.Kind.CALL, slot__isnull=False)
    return calls.filter(action__in=("approve", "edit"), job__step_run__item_index=None)
