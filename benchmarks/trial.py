"""Runs that send mail while something goes wrong, and a count of what arrives."""

import random
import re
import threading
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import httpx2

from benchmarks.fired_runs import KINDS, FiredRun
from tests.support.cluster import Cluster
from tests.support.live_server import LiveServer
from tests.support.mail_server import MailServer
from tests.support.model_server import Received, Stream, calls, says
from tests.support.plans import agent, calc, mail
from tests.support.waiting import eventually

RUNS_A_KILL = 2
MESSAGES = ("literal", "computed", "agent")
# Every third kill is aimed at the gap between the mail server's acceptance and our commit.
AIMED_EVERY = 3
# Every sixth comes early, while a trigger is starting one of the runs.
EARLY_EVERY = 6


@dataclass
class Report:
    kills: int = 0
    # Kills after which a write was in doubt although the mail server had it.
    kills_in_the_gap: int = 0
    # Kills that came before both runs had been seen to end.
    kills_mid_run: int = 0
    # Kills that came before a trigger's run had been seen.
    kills_while_firing: int = 0
    # How many runs each trigger started.
    firings: dict[str, int] = field(default_factory=dict)
    outcomes: Counter[str] = field(default_factory=Counter)
    statuses: Counter[str] = field(default_factory=Counter)
    arrivals: dict[str, int] = field(default_factory=dict)
    strays: list[str] = field(default_factory=list)

    def failures(self) -> list[str]:
        wrong = [f"{subject} arrived {n} times" for subject, n in self.arrivals.items() if n != 1]
        wrong += [
            f"{n} runs ended {status}"
            for status, n in self.statuses.items()
            if status != "succeeded"
        ]
        wrong += [f"{subject} was not meant to be sent" for subject in self.strays]
        wrong += [f"{name} fired {n} times" for name, n in self.firings.items() if n != 1]
        return wrong

    def lines(self) -> list[str]:
        once = sum(times == 1 for times in self.arrivals.values())
        fired_once = sum(times == 1 for times in self.firings.values())
        return [
            f"Rounds: {self.kills}, of which {self.kills_mid_run} found a run unfinished",
            f"Rounds that left an accepted message in doubt: {self.kills_in_the_gap}",
            f"Rounds that came before the trigger's run was seen: {self.kills_while_firing}",
            f"Triggers that started exactly one run: {fired_once} of {len(self.firings)}",
            f"Runs: {dict(self.statuses)}; outcome decisions: {dict(self.outcomes)}",
            f"Messages that arrived exactly once: {once} of {len(self.arrivals)}",
            *(f"FAILED: {failure}" for failure in self.failures()[:20]),
        ]


class Trial:
    def __init__(self, server: LiveServer | Cluster, smtp: MailServer, seed: int) -> None:
        self.server, self.smtp, self.random = server, smtp, random.Random(seed)
        self.report, self._earlier = Report(), set(smtp.subjects)
        self._fired: list[FiredRun] = []

    def time_a_round(self) -> float:
        """The first round also loads the model client, so it is not typical."""
        return min(self._time(label) for label in ("cold", "warm"))

    def _time(self, label: str) -> float:
        runs = self._start_runs(label)
        started = time.monotonic()
        self._answer_until_ended(runs)
        seconds = time.monotonic() - started
        self._count_statuses(runs)
        return seconds

    def kill_once(
        self, span: float, strike: Callable[[], None], mend: Callable[[], object]
    ) -> None:
        """`span` is the time that an undisturbed round takes."""
        is_aimed = self.report.kills % AIMED_EVERY == 0
        runs = self._start_runs(f"round{len(self.smtp.messages)}")
        if self.report.kills % EARLY_EVERY == 1:
            span /= 5
        delay = self.random.uniform(0, 0.02 if is_aimed else span)
        target = len(self.smtp.messages) + self.random.randint(1, RUNS_A_KILL * len(MESSAGES))
        self.smtp.hold_from = target if is_aimed else None
        struck = threading.Event()
        person = threading.Thread(target=self._approve_until, args=[struck, runs])
        person.start()
        if is_aimed:
            eventually(lambda: len(self.smtp.messages) >= target)
        time.sleep(delay)
        struck.set()
        if not self._fired[-1].run_id:
            self.report.kills_while_firing += 1
        strike()
        self.smtp.hold_from = None
        done_before = self.report.outcomes["done"]
        mend()
        person.join()
        self._answer_until_ended(runs)
        self.report.kills += 1
        if self.report.outcomes["done"] > done_before:
            self.report.kills_in_the_gap += 1
        self._count_statuses(runs)

    def count_arrivals(self) -> None:
        arrived = self._arrived()
        expected = self.report.arrivals
        self.report.arrivals = {subject: arrived[subject] for subject in expected}
        self.report.strays = sorted(arrived.keys() - expected.keys() - self._earlier)

    def _count_statuses(self, runs: list[Any]) -> None:
        self.report.statuses.update(self._reload(run)["status"] for run in runs)
        fired = self._fired[-1]
        self.report.firings[f"{fired.name} ({fired.kind})"] = fired.count_runs()

    def _reload(self, run: Any) -> Any:
        run_id = run.find() if isinstance(run, FiredRun) else run["id"]
        return self.server.api.get(f"/runs/{run_id}") if run_id else None

    def _start_runs(self, label: str) -> list[Any]:
        """The last is started by a trigger."""
        runs: list[Any] = []
        for name in (f"{label}-{number}" for number in range(RUNS_A_KILL)):
            self.report.arrivals |= {f"{name}-{kind}": 0 for kind in MESSAGES}
            steps = [
                calc("total", "6 * 7"),
                mail("literal", subject=f"{name}-literal"),
                mail("computed", "It is {{ total.value }}.", subject=f"{name}-computed"),
                agent(
                    "writer",
                    f"Send the subject {name}-agent",
                    tools=["send_email"],
                    needs=["literal"],
                ),
            ]
            if len(runs) < RUNS_A_KILL - 1:
                runs.append(self.server.api.start(*steps, document={"answer": "Sent."}))
            else:
                runs.append(self._fire(name, steps))
        return runs

    def _fire(self, name: str, steps: list[Any]) -> FiredRun:
        # The order of the kinds shifts, so that each meets every sort of round.
        turn = len(self._fired) + len(self._fired) // len(KINDS)
        web = self.server.webs[0] if isinstance(self.server, Cluster) else self.server
        fired = FiredRun(web, KINDS[turn % len(KINDS)], name, steps)
        self._fired.append(fired)
        fired.set_off()
        return fired

    def _approve_until(self, struck: threading.Event, runs: list[Any]) -> None:
        with suppress(httpx2.TransportError, ValueError):  # Refused, or cut off in mid-reply.
            while not struck.wait(0.02):
                if sum(self._answer(run, doubts=False) for run in runs) == len(runs):
                    return
        self.report.kills_mid_run += 1

    def _answer_until_ended(self, runs: list[Any]) -> None:
        eventually(lambda: sum(map(self._answer, runs)) == len(runs), 90)

    def _answer(self, run: Any, doubts: bool = True) -> bool:
        """Act as the person would. True once the run has ended."""
        api = self.server.api
        if not (run := self._reload(run)) or run.code != 200:
            return False
        for index, decision in enumerate(run["decisions"]):
            action = "approve"
            if decision["kind"] == "outcome":
                if not doubts:
                    continue
                action = "done" if self._arrived()[decision["arguments"]["subject"]] else "retry"
                self.report.outcomes[action] += 1
            elif decision["kind"] == "replan":
                return True  # Nothing here should need one, so the run counts as a failure.
            api.decide(run, action, index)
        return bool(run["finished_at"])

    def _arrived(self) -> Counter[str]:
        return Counter(self.smtp.subjects)


def executor(request: Received) -> Stream:
    if request.body["messages"][-1]["role"] == "tool":
        return says("Sent.")
    [subject] = re.findall(r"Send the subject (\S+)", request.prompt)
    return calls("send_email", to=["ops@example.com"], subject=subject, body="Hi")
