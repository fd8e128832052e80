"""Seeded mixes of everything that can happen to a run, with the promises checked after each."""

from collections import Counter

import pytest
from django.db import transaction
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from plans.actions import runs
from plans.actions.decisions import CHOICES, Answer, answer_decision
from plans.engine import jobs, leases
from plans.engine.transitions import Actor
from plans.errors import Fault, Outlook, Refusal
from plans.models import Call, Decision, Job, Run, StepRun
from tests.support.engine import around_tool_calls, claim_next, crash, expire_leases, work
from tests.support.model_server import calls, says
from tests.support.plans import agent, calc, pay

IDS = "abcd"
picks = st.integers(0, 11)
KINDS = {
    "sum": lambda name, **more: calc(name, **more),
    "broken": lambda name, **more: calc(name, "1 / 0", **more),
    "surprising": lambda name, **more: calc(name, check="value > 9", **more),
    "literal write": lambda name, **more: pay(name, name, **more),
    "shared write": lambda name, **more: pay(name, "shared", **more),
    "computed write": lambda name, **more: pay(name, f"{{{{ '{name}' }}}}", **more),
    "surprising write": lambda name, **more: pay(name, name, check="number < 0", **more),
    "agent write": lambda name, **more: agent(name, tools=["pay"], **more),
}
recipes = st.tuples(
    st.sampled_from(list(KINDS)),
    st.booleans(),
    st.sampled_from(["replan"] * 4 + ["continue", "stop"]),
    st.sampled_from([None, None, True, False]),
)


def step_from(index, recipe):
    kind, follows, on_failure, confirm = recipe
    needs = [IDS[index - 1]] if follows and index else []
    return KINDS[kind](IDS[index], needs=needs, on_failure=on_failure, confirm=confirm)


def chosen(items, pick):
    items = list(items)
    return items[pick % len(items)] if items else None


def raiser(outlook):
    def fail():
        raise Fault("trouble", "Trouble.", outlook)

    return fail


class RunMachine(RuleBasedStateMachine):
    def __init__(self, actor, tools, reached):
        super().__init__()
        self.actor, self.tools, self.reached = actor, tools, reached
        self.claimed, self.succeeded, self.checked_calls = [], {}, set()
        self.savepoint = transaction.savepoint()
        tools.reset()

    @property
    def run(self):
        return Run.objects.get()

    def attempt(self, action, *arguments, **options):
        try:
            action(self.actor, *arguments, **options)
        except Refusal:
            self.reached["refusal"] += 1

    @initialize(
        plan=st.lists(recipes, min_size=2, max_size=4),
        approved=st.sampled_from([True] * 4 + [False]),
    )
    def start(self, plan, approved):
        steps = [step_from(index, recipe) for index, recipe in enumerate(plan)]
        runs.start_run(self.actor, "Go", plan={"steps": steps, "answer": "Done."})
        if approved:
            answer_decision(self.actor, Decision.objects.get().pk, Answer("approve"))

    @precondition(lambda self: Decision.objects.open().exists())
    @rule(data=st.data(), then_work=st.booleans())
    def answer(self, data, then_work):
        decision = chosen(Decision.objects.open(), data.draw(picks))
        choices = list(CHOICES[decision.kind])
        name = data.draw(st.sampled_from([choices[0], *choices]))
        self.attempt(
            answer_decision,
            decision.pk,
            Answer(name, comment="Again" if name == "revise" else None),
        )
        if then_work:
            work()

    @rule(pick=picks)
    def answer_a_closed_decision(self, pick):
        if decision := chosen(Decision.objects.exclude(status="open"), pick):
            with pytest.raises(Refusal):
                answer_decision(self.actor, decision.pk, Answer(next(iter(CHOICES[decision.kind]))))

    @precondition(lambda self: not self.run.has_ended)
    @rule(index=st.integers(0, 3), recipe=recipes)
    def edit(self, index, recipe):
        plan = self.run.latest_plan
        steps = list(plan.document["steps"])
        index = min(index, len(steps))
        steps[index : index + 1] = [step_from(index, recipe)]
        self.attempt(runs.edit_plan, self.run.pk, plan.revision, {**plan.document, "steps": steps})

    @rule(what=st.sampled_from(["pause"] * 3 + ["resume"] * 4 + ["replan", "cancel"]))
    def steer(self, what):
        if what == "replan":
            self.attempt(runs.request_replan, self.run.pk, comment="Think again")
        else:
            self.attempt(getattr(runs, f"{what}_run"), self.run.pk)

    @rule(pick=picks)
    def deliver(self, pick):
        """Any job at all, as a queue that repeats itself would."""
        job = chosen(Job.objects.order_by("pk"), pick)
        for lease in filter(None, [job and leases.claim(job.pk), claim_next()]):
            self.claimed.append(lease)

    @precondition(lambda self: self.claimed or Job.objects.filter(state="ready").exists())
    @rule(
        pick=picks,
        trouble=st.sampled_from(
            ["none"] * 4
            + ["crash before", "crash after", "passing", "final", "late", "paused", "cancelled"]
        ),
    )
    def work_on_one(self, pick, trouble):
        lease = self.claimed.pop(pick % len(self.claimed)) if self.claimed else claim_next()
        disturbance = {
            "none": {},
            "crash before": {"before": crash},
            "crash after": {"after": crash},
            "passing": {"after": raiser(Outlook.PASSING)},
            "final": {"before": raiser(Outlook.FINAL)},
            "late": {"after": expire_leases},
            "paused": {"before": lambda: self.steer("pause")},
            "cancelled": {"before": lambda: self.steer("cancel")},
        }[trouble]
        with around_tool_calls(**disturbance):
            jobs.work_on(lease)

    @rule()
    def work_on_all(self):
        work()

    @rule()
    def leases_run_out(self):
        expire_leases()

    @invariant()
    def nothing_unapproved_ran(self):
        for call in Call.objects.exclude(step_run=None).exclude(pk__in=self.checked_calls):
            self.checked_calls.add(call.pk)
            plan = call.step_run.plan
            assert plan.decisions.filter(
                action="approve", kind__in=["plan", "replan"], closed_at__lte=call.started_at
            ).exists()
            step = plan.step(call.step_id)
            assert call.kind == "model" or call.name in step.tool_names
            in_plain_view = (
                step.kind == "tool" and "{{" not in str(step.arguments) and step.confirm is None
            )
            if call.is_write and not (in_plain_view or step.confirm is False):
                assert call.job.decisions.filter(
                    kind="call", action="approve", slot=call.slot
                ).exists()

    @invariant()
    def nothing_began_during_a_hold(self):
        paused = replanning = False
        for event in self.run.events.all():
            if event.kind == "run.status":
                paused = event.data["status"] in ("paused", "cancelled", "failed")
            replanning |= event.kind == "replan.triggered"
            if event.kind == "decision.answered" and event.data["kind"] == "replan":
                replanning = event.data["action"] in ("revise", "reject")
            assert not (event.kind == "call.started" and event.step_id and (paused or replanning))

    @invariant()
    def no_write_repeated_without_a_decision(self):
        """Counted from what the tool saw, not from the engine's own record of its calls."""
        leave = Counter(
            each.shown["arguments"]["payee"]
            for each in Decision.objects.all()
            if each.action == "retry" or (each.action == "approve" and each.shown.get("repeat"))
        )
        for payee, times in Counter(payee for payee, _ in self.tools.payments).items():
            assert times <= 1 + leave[payee]

    @invariant()
    def finished_steps_stay_finished(self):
        now = dict(
            StepRun.objects.filter(current=True, status="succeeded").values_list("step_id", "pk")
        )
        assert self.succeeded.items() <= now.items()
        self.succeeded = now

    @invariant()
    def the_run_is_not_stuck(self):
        run = self.run
        assert (
            run.has_ended
            or run.paused
            or run.jobs.active().exists()
            or run.decisions.open().exists()
        )

    def teardown(self):
        try:
            if Run.objects.exists():
                self.reached.update(f"{each.kind} {each.action}" for each in Decision.objects.all())
                self.reached["repeat"] += any(
                    each.shown.get("repeat") for each in Decision.objects.all()
                )
                self.drive_to_the_end()
        finally:
            transaction.savepoint_rollback(self.savepoint)

    def drive_to_the_end(self):
        """From any state, a person who answers every question gets the run to an end."""
        ways_on = {"plan": "reject", "replan": "continue", "call": "approve", "outcome": "done"}
        for _ in range(30):
            expire_leases()
            self.attempt(runs.resume_run, self.run.pk)
            work()
            if not (decision := Decision.objects.open().first()):
                break
            answer_decision(self.actor, decision.pk, Answer(ways_on[decision.kind]))
        assert self.run.has_ended
        assert not StepRun.objects.filter(status__in=StepRun.UNFINISHED).exists()
        assert not Call.objects.filter(status="started").exists()
        self.no_write_repeated_without_a_decision()
        self.nothing_unapproved_ran()


def executor(request):
    return (
        says("Paid.")
        if request.body["messages"][-1]["role"] == "tool"
        else calls("pay", payee="shared")
    )


@pytest.mark.timeout(600)
def test_the_promises_hold_whatever_happens(ada, models, team_tools):
    models.always("cheap", executor)
    models.always("strong", says({"verdict": "continue", "reason": "Fine.", "steps": [calc("a")]}))
    reached = Counter()
    limits = hypothesis_settings(max_examples=100, stateful_step_count=30)
    run_state_machine_as_test(
        lambda: RunMachine(Actor(ada, "page"), team_tools, reached), settings=limits
    )
    # The mix must be rich enough to mean something.
    for state in (
        "call approve",
        "call reject",
        "replan approve",
        "replan reject",
        "outcome done",
        "repeat",
        "refusal",
    ):
        assert reached[state], (state, reached)
