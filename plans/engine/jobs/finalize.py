"""Composing the answer once every step has finished."""

from django.conf import settings

from plans.config.providers import has_model
from plans.engine.calls import play
from plans.engine.context import progress
from plans.engine.context.deliveries import State
from plans.engine.context.evidence import unchecked_in
from plans.engine.context.outcome import Entry, RunOutcome
from plans.engine.context.outcome_reading import outcome_of
from plans.engine.context.run import RunContext
from plans.engine.core.leases import Lease
from plans.engine.core.transitions import Transition
from plans.engine.runs import lifecycle
from plans.engine.runs.scheduling import advancing_under
from plans.errors import Fault
from plans.language.markdown_templates import prose_steps_of
from plans.language.markdown_writing import as_markdown
from plans.language.templates import expressions_in, sole_expression
from plans.models import Job, Run, StepRun
from plans.roles.briefs.background import describe_assumptions, describe_inputs, describe_schedule
from plans.roles.briefs.facts import describe_facts
from plans.roles.finalizer import Finalizer
from plans.roles.moves import Finish


def work(lease: Lease) -> None:
    if plan := lease.stint.revisions.get(lease.job.run.plan_id or 0):
        lease.job.run.plan = plan
    outcome = outcome_of(lease.job.run)
    answer = play.play(lease, "finalizer", _finalizer(lease.job.run, outcome, has_model()))
    assert lease.job.run.plan
    [unchecked] = unchecked_in(RunContext(lease.job.run), lease.job.run.plan, [answer])
    with advancing_under(lease) as change:
        change.run.unchecked_figures = unchecked.figures
        change.run.unchecked_links = unchecked.links
        change.release(lease.job)
        _succeed(change, answer, outcome)


def give_up(change: Transition, job: Job, fault: Fault) -> None:
    """The work is done, so a model that cannot word the answer does not fail the run."""
    outcome = outcome_of(change.run)
    plain = _finalizer(change.run, outcome, use_model=False)([])
    assert isinstance(plain, Finish)
    why = as_markdown(f"These are the plain results. {fault.message}")
    _succeed(change, f"{plain.result}\n\n{why}", outcome)


def _succeed(change: Transition, answer: str, outcome: RunOutcome) -> None:
    change.run.fell_short = outcome.falls_short
    # PostgreSQL's text columns cannot hold NUL.
    change.run.answer = answer.replace("\0", "\ufffd") + outcome.postscript()
    change.run.answer_is_escaped = True
    lifecycle.end(change, Run.Status.SUCCEEDED)


def _finalizer(run: Run, outcome: RunOutcome, use_model: bool) -> Finalizer:
    assert run.plan
    context = RunContext(run)
    outcomes = progress.outcomes(run, context.tools)
    results = {o.step.id: o.output or {} for o in outcomes if o.status == StepRun.Status.SUCCEEDED}
    template, worth_showing = run.plan.parsed.answer, set(results)
    if astray := outcome.writes_not_as_planned():
        kinds = {
            (each.run_id, each.step, each.state, each.is_stray): each for each in astray
        }.values()
        if not all(_accounts_for(run, each) for each in kinds):
            # It was written before anything ran, and may claim what did not happen.
            template = ""
        # What a write itself gave back, such as `delivered`, would make the same claim.
        worth_showing -= {each.step for each in astray if each.run_id == str(run.id)}
        worth_showing -= {each.step for each in outcome.entries if each.is_mail}
    built_on = {needed for each in worth_showing for needed in run.plan.graph[each]}
    return Finalizer(
        goal=run.goal_text,
        template=template,
        names=context.names(run.plan, results),
        prose_steps=prose_steps_of(run.plan.parsed),
        outcomes=outcomes,
        last_steps=worth_showing - built_on,
        record=outcome.lines(),
        premises=[
            describe_facts(run.facts_under(run.plan)),
            describe_inputs(run.plan.parsed),
            describe_assumptions(run.plan.parsed),
            describe_schedule(run.plan.parsed),
        ],
        has_model=use_model,
        max_output_tokens=settings.PLANROOM_MAX_REPLY_TOKENS,
    )


def _accounts_for(run: Run, entry: Entry) -> bool:
    """Whether the template takes what it says of this write from a result that knows its fate."""
    assert run.plan
    plan = run.plan.parsed
    is_read = any(entry.step in each.names for each in expressions_in(plan.answer))
    if entry.is_stray or entry.run_id != str(run.id) or not is_read:
        return False
    step = plan.step(entry.step)
    if step.traits.calls_one_tool:
        # A loop's `items` are only those that went, but also those edited or refused in part.
        return bool(step.for_each) and entry.state in (State.SKIPPED, State.FAILED)
    # An agent hears what became of each call, so its own words may stand alone.
    return step.traits.chooses_calls and sole_expression(plan.answer) is not None
