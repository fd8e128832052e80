"""The optional rule that what writes is approved by somebody who did not write that version."""

from django.db.models import Q, QuerySet

from plans.actions.authorship import authors_of
from plans.config.services import known_specs
from plans.engine.review.answering import actions_of
from plans.language.toolspec import ToolClass
from plans.language.values import JsonObject
from plans.models import Access, Decision, Policy, Run, Share, User
from plans.models.decision_kinds import CallShown


def applies(decision: Decision, action: str = "approve") -> bool:
    declared = actions_of(decision).get(action)
    # An evaluation's tools cannot write.
    if declared is None or declared.lets_write is None or decision.run.evaluation:
        return False
    return Policy.in_force().second_person and declared.lets_write(decision)


def applies_to_edit(decision: Decision, arguments: JsonObject) -> bool:
    """Whether the rule applies to the call as edited. An edit can turn a read into a write."""
    spec = known_specs().get(decision.content_as(CallShown).tool)
    writes = spec is None or spec.class_of(arguments) == ToolClass.WRITE
    return writes and Policy.in_force().second_person


def bars(user: User, decision: Decision, action: str = "approve") -> bool:
    """Every author is barred while somebody else could approve. Failing that, only the last is.

    Then one person has put this version forward, and another has approved it.
    """
    if not applies(decision, action):
        return False
    # `keep` and `continue` set the proposal aside.
    is_proposal = decision.kind != Decision.Kind.REPLAN or action == "approve"
    authors = authors_of(decision, decision.plan if is_proposal else decision.run.plan)
    if user.pk not in authors.everyone:
        return False
    return (
        user.pk == authors.last
        or _reviewers(decision.run).exclude(pk__in=authors.everyone).exists()
    )


def who_can_approve(decision: Decision) -> str:
    able = [str(each) for each in _reviewers(decision.run) if not bars(each, decision)]
    return f"{' or '.join(able)} can approve it." if able else "Nobody else reviews this run yet."


def edit_notice(user: User, run: Run) -> str:
    """What a change will mean under the rule, to be said before it is made. Blank if it is off."""
    if not Policy.in_force().second_person:
        return ""
    notice = "A change makes the whole version yours, so you cannot approve what it writes."
    if _reviewers(run).exclude(pk=user.pk).exists():
        return f"{notice} Another reviewer must: if there is no other, its earlier author."
    return f"{notice} Share the run with somebody who can."


def _reviewers(run: Run) -> QuerySet[User]:
    shared = Share.objects.filter(run=run.root_id, access__gte=Access.REVIEW).values("user")
    able = User.objects.filter(is_active=True, is_auditor=False)
    return able.filter(Q(pk=run.owner_id) | Q(pk__in=shared)).order_by("username")
