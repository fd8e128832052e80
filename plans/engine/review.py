"""What a person can do with a plan under review."""

from django.conf import settings

from plans.engine import lifecycle, revisions
from plans.engine.context import RunContext
from plans.engine.decisions import answering
from plans.engine.scheduling import advance
from plans.engine.transitions import Actor, transition
from plans.errors import Conflict, Invalid
from plans.language.values import JsonObject, dumps
from plans.language.wording import count
from plans.models import Decision, Job, Plan, Run, StepRun


def editable_plan(run: Run, base: int) -> Plan:
    if run.status != Run.Status.REVIEW or run.plan is None:
        state = "has ended" if run.has_ended else f"is under way ({run.status})"
        raise Conflict(f"This run {state}, so its plan cannot be edited.")
    if run.plan.revision != base:
        raise Conflict(
            f"This edit is stale: it was made to revision {base},"
            f" and the plan is now at revision {run.plan.revision}."
        )
    return run.plan


def edit(run: Run, base: int, document: JsonObject, actor: Actor, reason: str) -> None:
    if dumps(editable_plan(run, base).document, sort_keys=True) == dumps(document, sort_keys=True):
        return
    analysis = RunContext(run).analyse(document, Plan.Source.PERSON)
    with transition(run.id, actor) as change:
        editable_plan(change.run, base)
        revisions.put_up_for_review(change, document, analysis, Plan.Source.PERSON, reason)


def recheck(plan: Plan, context: RunContext) -> None:
    """Validate again: a tool, a model or the profile may have changed since the last time."""
    analysis = context.analyse(plan.document, plan.source)
    problems = [problem.as_json() for problem in analysis.problems]
    if (problems, analysis.graph) != (plan.problems, plan.graph):
        with transition(plan.run_id) as change:
            if plan.decisions.open().exists():
                plan.problems, plan.graph = problems, analysis.graph
                plan.save(update_fields=["problems", "graph"])
                change.record("plan.rechecked", revision=plan.revision)


def approve(decision: Decision, actor: Actor) -> None:
    plan, context = decision.plan, RunContext(decision.run)
    recheck(plan, context)
    if errors := plan.errors():
        how_many = count(len(errors), "error")
        raise Invalid(f"The plan has {how_many} and cannot be approved. First: {errors[0]}")
    if len(plan.graph) > (limit := settings.PLANROOM_MAX_STEP_RUNS):
        raise Invalid(f"The plan would pass the limit of {count(limit, 'step run')}.")
    with answering(decision, actor, "approve") as change:
        run = change.run
        run.started_at, run.constants, run.error = change.now, context.constants, None
        StepRun.objects.bulk_create(
            StepRun(run=run, plan=plan, step_id=each) for each in plan.graph
        )
        advance(change)


def revise(decision: Decision, actor: Actor, comment: str) -> None:
    with answering(decision, actor, "revise", comment=comment) as change:
        change.run.error = None
        change.enqueue(Job(run=change.run, kind=Job.Kind.PLAN, payload={"comment": comment}))


def reject(decision: Decision, actor: Actor, comment: str) -> None:
    with answering(decision, actor, "reject", comment=comment) as change:
        lifecycle.end(change, Run.Status.CANCELLED)
