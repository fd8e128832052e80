"""Seeded mixes of everything that can happen to a run, with the promises checked after each."""

import math
import os
from collections import Counter
from dataclasses import replace
from datetime import timedelta
from functools import partial
from random import Random

import pytest
from django.db import transaction
from django.db.models import F

from plans.actions import runs
from plans.actions.decisions import answer_decision
from plans.config.limits import Budget
from plans.engine.core import leases
from plans.engine.core.transitions import Actor
from plans.engine.jobs import runner
from plans.engine.review.answering import Answer, actions_of
from plans.errors import Fault, Outlook, Refusal
from plans.models import Call, Decision, Job, Run, StepRun
from plans.records.export import trace_of
from plans.records.verification import faults_in
from tests.support.engine import around_tool_calls, claim, claim_next, crash, expire_leases, work
from tests.support.model_server import calls, says
from tests.support.plans import agent, ask, calc, pay, subplan, tool
from tests.support.promises import Promises

IDS = "abcd"
KINDS = {
    "sum": lambda name, **more: calc(name, **more),
    "broken": lambda name, **more: calc(name, "1 / 0", **more),
    "surprising": lambda name, **more: calc(name, check="value > 9", **more),
    "literal write": lambda name, **more: pay(name, name, **more),
    "shared write": lambda name, **more: pay(name, "shared", **more),
    "computed write": lambda name, **more: pay(name, f"{{{{ '{name}' }}}}", **more),
    "surprising write": lambda name, **more: pay(name, name, check="number < 0", **more),
    "agent write": lambda name, **more: agent(name, tools=["pay"], **more),
    "many sums": lambda name, **more: calc(
        name, "1 / n", {"n": "{{ item }}"}, for_each="[1, 0]", **more
    ),
    "many writes": lambda name, **more: pay(
        name, "{{ item }}", for_each=f"['{name}', 'shared', '{name}2']", **more
    ),
    "many agents": lambda name, **more: agent(name, tools=["pay"], for_each="[1, 2]", **more),
    "write of the news": lambda name, **more: pay(name, name + "{{ news.value }}", **more),
    "many writes of the news": lambda name, **more: pay(
        name, "{{ item }}", for_each=f"['{name}', news.value]", **more
    ),
    "agent": lambda name, **more: agent(name, **more),
    "question": lambda name, **more: ask(name, **more),
    "sub-plan": lambda name, **more: subplan(name, tools=["pay", "calculator"], **more),
}
NEWS = tool("news", "look_up", {"key": "n"})
TROUBLES = (
    ["none"] * 4
    + ["crash after"]
    + ["crash before", "crash after", "passing", "final", "late", "paused"]
    + ["put off", "put off late"]
)


def random_step(random, index):
    return KINDS[random.choice(list(KINDS))](
        IDS[index],
        needs=[each for each in IDS[:index] if random.random() < 0.4],
        when=random.choices(["", "true", "false"], [10, 1, 1])[0],
        join=random.choice(["all", "any"]),
        on_failure=random.choices(["replan", "continue", "stop"], [8, 2, 1])[0],
        confirm=random.choice([None, None, True, False]),
    )


def with_news(steps):
    """The step that reads from outside comes last, if any other needs it."""
    return [*steps, NEWS] if "news." in str(steps) and NEWS not in steps else steps


def raiser(outlook):
    def fail():
        raise Fault("trouble", "Trouble.", outlook)

    return fail


def put_off_late():
    """The service refuses, but only after its worker has lost the job."""
    expire_leases()
    raiser(Outlook.THROTTLED)()


def said(action, decision):
    if (decision.kind, action) == ("budget", "approve"):
        return Answer(action, budget_tokens=decision.shown["needed_tokens"] + 500)
    words = {"revise": {"comment": "Again"}, "answer": {"text": "This one"}}
    return Answer(action, **words.get(action, {}))


class RunMachine:
    def __init__(self, actor, api, tools, models, reached):
        self.actor, self.api, self.tools, self.reached = actor, api, tools, reached
        self.promises = Promises(tools, models)
        self.claimed, self.previews_seen = [], set()
        self.savepoint = transaction.savepoint()
        tools.reset()

    @property
    def run(self):
        return Run.objects.roots().get()

    def attempt(self, action, *arguments, **options):
        """Whether it was allowed."""
        try:
            action(self.actor, *arguments, **options)
        except Refusal:
            self.reached["refusal"] += 1
            return False
        return True

    def start(self, seed, steps):
        self.random = Random(seed)
        steps = steps or [random_step(self.random, n) for n in range(self.random.randint(2, 4))]
        budget = Budget(tokens=self.random.choice([None, None, 1]))
        plan = {"steps": with_news(steps), "answer": "Done."}
        runs.start_run(self.actor, "Go", plan=plan, budget=budget)

    def something_happens(self):
        """Weighted: were each event as likely, most runs would never get as far as a write."""
        jobs_in = Job.objects.values_list("state", flat=True)
        previews = list(Run.objects.exclude(preview=None).values_list("preview", flat=True))
        self.previews_seen.update(map(str, previews))
        weights = {
            self.wait_for_previews: 12 * Job.objects.active().filter(kind="preview").exists(),
            self.ask_for_a_full_preview: 3 * bool(previews),
            self.the_news_changes: 3 * bool(previews and self.tools.lookups),
            self.answer: 8 * Decision.objects.open().exists(),
            self.work_on_one: 10 * bool(self.claimed or "ready" in jobs_in),
            self.deliver_twice: 2 * bool(jobs_in),
            expire_leases: 4 * ("running" in jobs_in),
            self.edit: 3 if self.run.is_editable() else 0.2,
            partial(self.steer, "pause"): 1,
            partial(self.steer, "resume"): 5 * self.run.paused,
            partial(self.steer, "cancel"): 0.2,
            partial(self.attempt, runs.request_replan, self.run.pk, comment="Think again"): 0.5,
            self.answer_a_closed_decision: 0.5,
        }
        self.random.choices(list(weights), weights.values())[0]()

    def play(self, seed, steps=None, previewed_in_full=False, interruption=""):
        try:
            self.start(seed, steps)
            if previewed_in_full:
                self.ask_for_a_full_preview()
                self.wait_for_previews()
                self.the_news_changes()
                self.approve_as_previewed(Decision.objects.get())
            if interruption:
                self.interrupt_a_stint(interruption)
            for _ in range(50):
                self.something_happens()
                self.promises.check()
                if self.run.has_ended and not (self.claimed or Decision.objects.open().exists()):
                    break
            self.tally()
            self.drive_to_the_end()
        except AssertionError as error:
            error.add_note(f"With the seed {seed}")
            raise
        finally:
            transaction.savepoint_rollback(self.savepoint)

    def answer(self):
        decision = self.random.choice(Decision.objects.open())
        choices = list(actions_of(decision))
        first = {"plan": 12, "replan": 4, "call": 2, "outcome": 0, "question": 0, "budget": 3}[
            decision.kind
        ]
        name = self.random.choice(choices + choices[:1] * first)
        has_preview = decision.kind in ("plan", "replan") and decision.run.preview_id
        if name == "approve" and has_preview and self.random.random() < 0.8:
            self.approve_as_previewed(decision)
            return
        items = decision.shown.get("items", ()) if name == "approve" else ()
        left_out = [each["index"] for each in items if self.random.random() < 0.2]
        self.attempt(
            answer_decision, decision.pk, replace(said(name, decision), skip_items=left_out or None)
        )

    def approve_as_previewed(self, decision):
        shown = self.api.get(f"/runs/{decision.run_id}")["preview"]
        if (old := self.previews_seen - {shown["id"]}) and self.random.random() < 0.2:
            stale = Answer("approve", preview=min(old))
            assert not self.attempt(answer_decision, decision.pk, stale)
            self.reached["stale approval"] += 1
            return
        skipped = [each["key"] for each in shown["writes"] if self.random.random() < 0.3]
        finished = decision.run.preview.kept
        answer = Answer("approve", preview=shown["id"], skip_writes=skipped)
        if self.attempt(answer_decision, decision.pk, answer):
            assert shown["status"] == "ready"
            self.promises.note_approval(decision, shown, skipped, finished)
            self.reached["unticked"] += len(skipped)

    def ask_for_a_full_preview(self):
        run = self.random.choice(Run.objects.exclude(preview=None).order_by("created_at"))
        if self.attempt(runs.start_preview, run.pk, is_full=True):
            run.refresh_from_db()
            self.promises.full_previews.add(str(run.preview_id))

    def wait_for_previews(self):
        for _ in range(100):
            if not (job := Job.objects.filter(kind="preview", state="ready").first()):
                return
            self.work_on(claim(job))
        raise AssertionError("A preview never came to an end.")

    def the_news_changes(self):
        self.tools.news.append("!")
        StepRun.objects.update(started_at=F("started_at") - timedelta(minutes=16))

    def answer_a_closed_decision(self):
        if closed := Decision.objects.exclude(status="open"):
            decision = self.random.choice(closed)
            with pytest.raises(Refusal):
                answer_decision(self.actor, decision.pk, Answer(next(iter(actions_of(decision)))))

    def edit(self):
        plan = self.run.latest_plan
        steps = [each for each in plan.document["steps"] if each != NEWS]
        news = [each for each in plan.document["steps"] if each == NEWS]
        index = self.random.randint(0, min(len(steps), len(IDS) - 1))
        steps[index : index + 1] = [random_step(self.random, index)]
        document = {**plan.document, "steps": with_news(steps + news)}
        is_previewing = Job.objects.active().filter(kind="preview").exists()
        if self.attempt(runs.edit_plan, self.run.pk, plan.revision, document):
            self.reached["edit during a preview"] += is_previewing

    def steer(self, verb):
        if self.attempt(getattr(runs, f"{verb}_run"), self.run.pk) and verb == "pause":
            self.promises.full_previews.clear()

    def deliver_twice(self):
        """Any job at all, as a queue that repeats itself would."""
        job = self.random.choice(Job.objects.order_by("pk"))
        self.claimed += filter(None, [claim_next(), leases.claim(job.pk), leases.claim(job.pk)])

    def work_on_one(self):
        self.random.shuffle(self.claimed)
        lease = self.claimed.pop() if self.claimed else claim_next(stint_seconds=math.inf)
        disturbance = {
            "none": {},
            "crash before": {"before": crash},
            "crash after": {"after": crash},
            "passing": {"after": raiser(Outlook.PASSING)},
            "final": {"before": raiser(Outlook.FINAL)},
            "put off": {"before": raiser(Outlook.THROTTLED)},
            "put off late": {"before": put_off_late},
            "late": {"after": expire_leases},
            "paused": {
                "before": lambda: self.steer(self.random.choice(["pause"] * 3 + ["cancel"]))
            },
        }[self.random.choice(TROUBLES)]
        with around_tool_calls(**disturbance):
            self.work_on(lease)

    def work_on(self, lease):
        with self.promises.watching(lease.job):
            runner.work_on(lease)
        # It waits among the others, so that anything can happen before its work begins.
        if lease.successor:
            self.claimed.append(lease.successor)

    def interrupt_a_stint(self, how):
        """The first step is done, and its worker holds the job of the second."""
        answer_decision(self.actor, Decision.objects.get().pk, Answer("approve"))
        self.work_on(claim_next("a", stint_seconds=math.inf))
        successor = self.claimed.pop()
        if how == "death":
            expire_leases()
        elif how == "edit":
            self.steer("pause")
            plan = self.run.latest_plan
            changed = {**plan.document, "steps": [*plan.document["steps"], calc("c")]}
            runs.edit_plan(self.actor, self.run.pk, plan.revision, changed)
        else:
            self.steer(how)
        self.work_on(successor)
        assert self.tools.payments == []
        self.promises.check()

    def tally(self):
        decisions, writes = Decision.objects.all(), Call.objects.filter(is_write=True)
        self.reached.update(f"{each.kind} {each.action}" for each in decisions)
        self.reached["repeat"] += any(each.shown.get("repeat") for each in decisions)
        self.reached["previewed write"] += sum(
            call.request in self.promises.ticked.get((call.run_id, call.step_id), ())
            for call in writes
        )
        self.reached["changed write"] += sum(
            (each.run_id, each.shown["step"]) in self.promises.ticked and "!" in str(each.shown)
            for each in decisions.filter(kind="call")
        )
        self.reached["preview killed"] += Job.objects.filter(kind="preview", lost_workers=1).count()
        self.reached["item write"] += writes.filter(step_run__item_index=1).count()
        self.reached["write put off"] += writes.filter(status="abandoned").count()
        self.reached["child write"] += writes.filter(run__parent__isnull=False).count()

    def drive_to_the_end(self):
        """From any state, a person who answers every question gets the run to an end."""
        ways_on = {
            "plan": "reject",
            "replan": "continue",
            "call": "approve",
            "outcome": "done",
            "question": "answer",
            "budget": "approve",
        }
        for _ in range(60):
            expire_leases()
            self.attempt(runs.resume_run, self.run.pk)
            work()
            if not (decision := Decision.objects.open().first()):
                break
            answer_decision(self.actor, decision.pk, said(ways_on[decision.kind], decision))
        assert self.run.has_ended
        assert not StepRun.objects.filter(status__in=StepRun.UNFINISHED).exists()
        assert not Call.objects.filter(status="started").exists()
        self.promises.no_write_repeated_without_a_decision()
        self.promises.nothing_unapproved_ran()
        assert faults_in(trace_of(self.run)) == []


def planner_or_replanner(request):
    if "verdict" in request.prompt:
        return says({"verdict": "continue", "reason": "Fine."})
    return says({"steps": [calc("a", check="value > 9"), pay("b", "shared")]})


def executor(request):
    return (
        says("Paid.")
        if request.body["messages"][-1]["role"] == "tool"
        else calls("pay", payee="shared")
    )


@pytest.mark.slow
@pytest.mark.timeout(600)
def test_the_promises_hold_whatever_happens(ada, api, models, team_tools, settings):
    settings.PLANROOM_MAX_CHILD_PROCESSES = 2
    models.always("cheap", executor)
    models.always("strong", planner_or_replanner)
    reached = Counter()
    machine = partial(RunMachine, Actor(ada, "page"), api, team_tools, models, reached)
    for seed in range(int(os.environ.get("EXAMPLES", 37))):
        machine().play(seed)
    # By chance alone, few runs get as far as a sub-plan's write, or one that has changed.
    for seed in range(4):
        machine().play(seed, [KINDS["sub-plan"]("a")])
    for seed in range(6):
        kinds = zip(IDS, ["write of the news", "many writes of the news"], strict=False)
        steps = [KINDS[kind](name, confirm=False) for name, kind in kinds]
        machine().play(seed, steps, previewed_in_full=True)
    for seed, how in enumerate(["death", "pause", "edit", "cancel"]):
        machine().play(seed, [calc("a"), pay("b", "b", needs=["a"])], interruption=how)
    machine().play(0, [calc("a"), calc("b", needs=["a"])], interruption="pause")
    # The mix must be rich enough to mean something.
    for state in (
        "call approve",
        "call reject",
        "outcome",
        "replan approve",
        "repeat",
        "refusal",
        "question answer",
        "item write",
        "child write",
        "write put off",
        "previewed write",
        "changed write",
        "unticked",
        "stale approval",
        "edit during a preview",
        "preview killed",
    ):
        assert any(each.startswith(state) for each in +reached), (state, reached)
