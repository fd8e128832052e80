"""What must hold of a run whatever happens to it, judged by what a person saw and a tool did."""

from collections import Counter
from contextlib import contextmanager

from django.db.models import Q

from plans.models import Call, Decision, Event, Job, Run, StepRun


def approved_calls(decision):
    """Each call that a decision let through, with its arguments and whether it was a repeat."""
    calls = decision.shown.get("items", [decision.shown]) if decision.action == "approve" else []
    return [
        each for each in calls if each.get("index") not in decision.answer.get("skip_items", ())
    ]


class Promises:
    def __init__(self, tools, models):
        self.tools, self.models = tools, models
        self.succeeded, self.checked_calls = set(), set()
        # The previews that a person asked for in full, since the last pause.
        self.full_previews = set()
        # By run and step, the arguments that were ticked when a preview last listed its writes.
        self.ticked = {}
        self.ticked_repeats = []

    @property
    def run(self):
        return Run.objects.roots().get()

    def check(self):
        self.nothing_unapproved_ran()
        self.nothing_began_during_a_hold()
        self.no_write_repeated_without_a_decision()
        self.finished_steps_stay_finished()
        self.the_run_is_not_stuck()

    def note_approval(self, decision, shown, skipped, finished):
        """`shown` is the preview as the API gave it. It says nothing of `finished` steps."""
        ticked = [each for each in shown["writes"] if each["key"] not in skipped]
        self.ticked_repeats += [each for each in ticked if each["repeat"]]
        for step in decision.plan.parsed.steps:
            if "pay" in step.tool_names and step.id not in (*shown["unknown"], *finished):
                own = [each["arguments"] for each in ticked if each["step"] == step.id]
                self.ticked[decision.run_id, step.id] = own

    @contextmanager
    def watching(self, job):
        """A preview's job never writes, and neither fetches nor pays unless it was asked to."""
        is_full = str(job.run.preview_id) in self.full_previews
        payments, reached_out = len(self.tools.payments), self.times_reached_out()
        yield
        if job.kind == "preview":
            assert len(self.tools.payments) == payments
            assert is_full or self.times_reached_out() == reached_out

    def times_reached_out(self):
        return len(self.tools.lookups) + len(self.models.requests)

    def nothing_unapproved_ran(self):
        for call in Call.objects.exclude(step_run=None).exclude(pk__in=self.checked_calls):
            self.checked_calls.add(call.pk)
            if call.step_run.origin != "run":
                assert not call.is_write
                continue
            plan = call.step_run.plan
            assert plan.decisions.filter(
                action="approve",
                kind__in=["plan", "replan"],
                closed_at__lte=call.started_at or call.finished_at,
            ).exists()
            step = plan.step(call.step_id)
            assert call.kind == "model" or call.error or call.name in step.tool_names
            if call.is_write:
                assert self.was_approved_with_the_plan(call, step) or was_asked_about(call), call

    def was_approved_with_the_plan(self, call, step):
        if (ticked := self.ticked.get((call.run_id, step.id))) is not None:
            return call.request in ticked
        is_in_plain_view = step.kind == "tool" and "{{" not in str(step.arguments)
        return step.confirm is False or (is_in_plain_view and step.confirm is None)

    def nothing_began_during_a_hold(self):
        """A hold on the root is one on its sub-plans too.

        A harmless step's call is recorded only with its result, so it began with its step.
        """
        paused = replanning = False
        root = self.run.pk
        own = set(Call.objects.filter(step_run__origin="run").values_list("pk", flat=True))
        began_in_hold = {}
        for event in Event.objects.order_by("pk"):
            step = (event.run_id, event.step_id)
            if event.kind in ("step.running", "item.running"):
                began_in_hold[step] = paused or replanning
            if event.kind == "call.started" and event.data["call"] in own:
                is_harmless = event.data["name"] == "calculator"
                assert not (began_in_hold[step] if is_harmless else paused or replanning)
            if event.run_id != root:
                continue
            if event.kind == "run.status":
                paused = event.data["status"] in ("paused", "cancelled", "failed")
            replanning |= event.kind == "replan.triggered"
            if event.kind == "decision.answered" and event.data["kind"] == "replan":
                replanning = event.data["action"] in ("revise", "reject")

    def no_write_repeated_without_a_decision(self):
        """Counted from what the tool saw, not from the engine's own record of its calls."""
        asked = Decision.objects.exclude(job=None).exclude(kind="question")
        allowed = [each.shown for each in asked if each.action == "retry"]
        allowed += [call for each in asked for call in approved_calls(each) if call["repeat"]]
        leave = Counter(call["arguments"]["payee"] for call in allowed + self.ticked_repeats)
        for payee, times in Counter(payee for payee, _ in self.tools.payments).items():
            assert times <= 1 + leave[payee]

    def finished_steps_stay_finished(self):
        now = set(StepRun.objects.steps().filter(status="succeeded").values_list("pk", flat=True))
        assert self.succeeded <= now
        self.succeeded = now

    def the_run_is_not_stuck(self):
        run = self.run
        assert (
            run.has_ended
            or Run.objects.filter(paused=True).exists()
            or Job.objects.active().exists()
            or Decision.objects.open().exists()
        )
        for each in Run.objects.filter(preview__isnull=False, preview__finished_at=None):
            assert each.jobs.active().filter(kind="preview").exists()
        assert not (run.has_ended and Run.objects.unfinished().exists())


def was_asked_about(call):
    asked = call.run.decisions.filter(kind="call", job__step_run__step_id=call.step_id)
    return any(
        (each["arguments"], each.get("index")) == (call.request, call.step_run.item_index)
        for decision in asked.filter(Q(job=call.job, slot=call.slot) | Q(slot=None))
        for each in approved_calls(decision)
    )
