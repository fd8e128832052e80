"""Putting a task to the engine, with sound plans approved, and writes noted and rejected."""

import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from django.conf import settings
from django.core.files.uploadedfile import UploadedFile

from plans.actions import runs
from plans.actions.decisions import answer_decision
from plans.actions.files import upload_file
from plans.config import stand_ins
from plans.engine.calls.play import history_of
from plans.engine.context import earlier_turns, preview_rules
from plans.engine.context.run import RunContext, constants_for
from plans.engine.core import database
from plans.engine.core.transitions import Actor
from plans.engine.review.answering import Answer
from plans.errors import Conflict, Fault, Invalid, Refusal
from plans.evaluation import writes
from plans.evaluation.grading import Grade, grade, grade_writes
from plans.evaluation.reports import Result
from plans.evaluation.suites import Task, checksum_of
from plans.language.graph import ancestors
from plans.language.values import JsonObject
from plans.llm.prices import in_dollars
from plans.models import Attachment, Call, Decision, Goal, Job, Replan, Run, StepRun, Upload, User
from plans.models.decision_kinds import AboutTool, QuestionShown
from plans.models.trace import Spend
from plans.roles.looks import count_drafts
from plans.roles.planner import DATA_MISSING
from plans.tools import registry
from plans.tools.analysis import availability
from plans.tools.analysis import tool as analysis
from plans.tools.chart import CHART

# Planroom's own local tools. A team's or a server's may reach anything, whatever its class.
TOOLS = ["sql_query", "calculator", "python", "read_file", "write_file"]
# These say nothing of the model's skill. The first kind would spoil every task that is left.
_SET_UP_FAULTS = {
    f"model_{each}"
    for each in ("unreachable", "wrong_address", "wrong_key", "unknown", "no_credit")
}
_SERVER_FAULTS = {"model_server_error", "model_timeout", "model_throttled", "model_bad_reply"}
_POLL_SECONDS = 0.1
# An agent that took a rejection to heart would not ask for the rest of its writes.
_NOTED = "This is a trial, so the write is only noted. Go on as if it had been made."


class NotGraded(Exception):
    """The model's server failed in this task, and may not in the next."""


class Stopped(Exception):
    """The task was given up, because the whole suite is stopping."""


@dataclass
class Played:
    """What has come of a task so far."""

    turns: list[Run] = field(default_factory=list)
    asked: list[writes.Write] = field(default_factory=list)
    # Why the last turn could not go on, as an error.
    stopped: JsonObject | None = None


class Runner:
    def __init__(self, user: User, label: str, strategy: str) -> None:
        self.actor, self.label, self.strategy = Actor(user, "token"), label, strategy
        # Once it is set, the tasks under way are cancelled.
        self.stopping = threading.Event()

    def prepare(self, tasks: list[Task]) -> None:
        """Reads every file now, so that a bad one is found before any model is called."""
        for run in Run.objects.filter(evaluation=self.label).roots().unfinished():
            self._cancel(run)
        for task in tasks:
            try:
                self.attachments(task)
            except Refusal as refusal:
                raise Invalid(f"Task {task.id}: {refusal}") from None

    def run(self, task: Task, plan: JsonObject | None = None) -> Result:
        """With a `plan`, no planner or replanner is asked."""
        started, played = time.monotonic(), Played()
        goal = Goal(
            owner=self.actor.user, text=task.turns[0], tools=_tools(task), strategy=self.strategy
        )
        with stand_ins.offering(goal.id, task.connections):
            for text in task.turns:
                self._take_turn(task, Run(goal=goal, goal_text=text), plan, played)
                if played.stopped or played.turns[-1].status != Run.Status.SUCCEEDED:
                    break
        return _result_of(task, played, time.monotonic() - started)

    def _take_turn(self, task: Task, run: Run, plan: JsonObject | None, played: Played) -> None:
        run.strategy, run.evaluation, run.replanning = self.strategy, self.label, plan is None
        today = {"today": str(task.today)} if task.today else {}
        run.constants = constants_for(self.actor.user) | today
        run.set_facts(task.facts)
        if played.turns:
            run.follows = played.turns[-1]
            try:
                earlier_turns.pass_to_follow_up(run, played.turns[-1])
            except Fault as fault:
                played.stopped = fault.as_json()
                return
        runs.launch(self.actor, run, self.attachments(task), plan)
        played.turns.append(run)
        try:
            played.stopped = self._run_to_end(run, played.asked)
        finally:
            self._cancel(run)
        run.refresh_from_db()
        _require_a_working_server(run)
        played.stopped = played.stopped or _unseen_write(run)

    def _run_to_end(self, run: Run, asked: list[writes.Write]) -> JsonObject | None:
        """Answer the run's decisions until it ends. If it stops short, give the error."""
        while not run.has_ended:
            # PostgreSQL's pool has fewer connections than there may be tasks at once.
            database.release_connection()
            if self.stopping.wait(_POLL_SECONDS):
                raise Stopped
            run.refresh_from_db()
            if paused := run.family.filter(paused=True).first():
                raise Conflict(paused.error["message"] if paused.error else "The run was paused.")
            for decision in Decision.objects.under(run).open():
                if stopped := decision.run.error or self._answer(decision, asked):
                    return stopped
        return None

    def _answer(self, decision: Decision, asked: list[writes.Write]) -> JsonObject | None:
        if not (reason := _needs_a_person(decision)):
            try:
                with suppress(Conflict):  # It was withdrawn a moment ago.
                    if decision.kind == Decision.Kind.CALL:
                        listed = writes.asked_in(decision)
                        answer_decision(self.actor, decision.id, Answer("reject", comment=_NOTED))
                        asked += listed
                    else:
                        answer_decision(self.actor, decision.id, Answer("approve"))
            except (Invalid, Fault) as refusal:
                reason = str(refusal)
        return {"code": "needs_a_person", "message": reason} if reason else None

    def _cancel(self, run: Run) -> None:
        with suppress(Conflict):
            runs.cancel_run(Actor(run.owner, "token"), run.id)

    def attachments(self, task: Task) -> list[Attachment]:
        return [Attachment(upload=each) for each in dict.fromkeys(map(self._upload, task.files))]

    def _upload(self, path: Path) -> Upload:
        same = self.actor.user.uploads.filter(name=path.name, sha256=checksum_of(path))
        if kept := same.filter(deleted_at=None, version=1, error="", reader=Upload.READER).last():
            return kept
        with path.open("rb") as file:
            size = path.stat().st_size
            return upload_file(self.actor.user, UploadedFile(file, path.name, size=size))


def _tools(task: Task) -> list[str]:
    availability.verdict()  # Only a self-test that has ended can offer `analysis`.
    known = registry.known_tools([])
    # Either may be a team's own, under the same name.
    ours = {CHART.name: CHART.run, analysis.SPEC.name: analysis.run}
    tools = [*TOOLS, *(n for n, run in ours.items() if known[n].run is run and known[n].is_set_up)]
    if task.expect.writes is not None:
        tools.append("send_email")
    if task.connections:
        tools.append("http_request")
    return tools


def _unseen_write(run: Run) -> JsonObject | None:
    """A step that waits for a rejected write is skipped, so nobody learns what it would write."""
    for each in run.family.exclude(plan=None):
        assert each.plan
        decisions = each.decisions.filter(kind=Decision.Kind.CALL, action="reject")
        rejected = {decision.content_as(AboutTool).step for decision in decisions}
        skipped = each.step_runs.filter(
            current=True, item_index=None, status=StepRun.Status.SKIPPED
        )
        for row in skipped.exclude(step_id__in=rejected):
            waits = rejected & set(ancestors(each.plan.graph, row.step_id))
            if waits and preview_rules.writes(row.step, RunContext(each).specs):
                message = f"Step {row.step_id} waits for a write, so its own could not be seen."
                return {"code": "unseen_write", "message": message}
    return None


def _require_a_working_server(run: Run) -> None:
    calls = Call.objects.filter(run__root=run, kind=Call.Kind.MODEL).order_by("pk")
    # A job's last call, since a retry makes up for an earlier one.
    for error in filter(None, dict(calls.values_list("job", "error")).values()):
        if error["code"] in _SET_UP_FAULTS:
            raise Conflict(error["message"])
        if error["code"] in _SERVER_FAULTS:
            raise NotGraded(error["message"])


def _needs_a_person(decision: Decision) -> str:
    if isinstance(decision.content, QuestionShown):
        return f"It asked: {decision.content.question}"
    if decision.kind == Decision.Kind.REPLAN:
        replan = decision.run.replan
        return replan.note if replan else ""
    if decision.kind in (Decision.Kind.PLAN, Decision.Kind.CALL):
        return ""
    return f"It needed a {decision.kind} decision."


def _graded(task: Task, played: Played) -> tuple[Grade, str]:
    """The grade, with the answer or what stands in its place."""
    run = played.turns[-1]
    error = run.error or played.stopped or {"code": "", "message": "It was cancelled."}
    is_finished = run.status == Run.Status.SUCCEEDED and not played.stopped
    text = run.answer if is_finished else error["message"]
    is_last_turn = len(played.turns) == len(task.turns)
    if not is_last_turn:
        text = f"Turn {len(played.turns)} of {len(task.turns)}: {text}"
    if task.expect.writes is None:
        gave_up = is_last_turn and error["code"] in ("gave_up", DATA_MISSING)
        return grade(task, text if is_finished else None, gave_up), text
    wrong, missing = writes.differences(task.expect.writes, played.asked, task.expect.tolerance)
    if not is_finished:
        return grade_writes(wrong, missing, is_finished), " ".join([*wrong, text])
    listed = "; ".join(map(str, played.asked)) or "nothing"
    text = " ".join([*wrong, *missing]) or f"It would write: {listed}."
    return grade_writes(wrong, missing, is_finished), text


def _result_of(task: Task, played: Played, seconds: float) -> Result:
    turns, (verdict, answer) = played.turns, _graded(task, played)
    replies = [
        sum(count_drafts(history_of(job)) for job in run.jobs.filter(kind=Job.Kind.PLAN))
        for run in turns
    ]
    is_planned = Call.objects.filter(run__in=turns, role="planner").exists()
    # Each earlier turn has succeeded.
    error = turns[-1].error or played.stopped or {}
    is_valid = bool(turns[-1].started_at) or error.get("code") == DATA_MISSING
    first, *later = (Spend.under(run) for run in turns)
    spend = sum(later, first)
    return Result(
        id=task.id,
        kind=task.kind,
        digest=task.digest(),
        grade=verdict,
        answer=answer,
        trace=f"{settings.SITE_ADDRESS}{turns[-1].get_absolute_url()}/trace",
        valid_at_once=is_valid and set(replies) == {1} if is_planned else None,
        valid_in_the_end=is_valid if is_planned else None,
        repairs=sum(max(0, each - 1) for each in replies),
        steps=sum(len(run.plan.graph) for run in turns if run.plan),
        replans=Replan.objects.filter(run__root__in=turns, asked_model=True).count(),
        tokens=spend.tokens,
        cost_usd=in_dollars(spend.nano),
        seconds=round(seconds, 1),
    )
