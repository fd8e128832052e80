"""Kill the real server at random moments while it sends mail, and count what arrives.

python -m benchmarks.kills [--kills 200] [--seed 1] [--without-intent-record]
"""

import argparse
import random
import re
import sys
import tempfile
import threading
import time
from collections import Counter
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import httpx2

from tests.support.live_server import LiveServer
from tests.support.mail_server import MailServer
from tests.support.model_server import ModelServer, Received, Stream, calls, says
from tests.support.plans import agent, calc, mail
from tests.support.waiting import eventually

RUNS_A_KILL = 2
MESSAGES = ("literal", "computed", "agent")
# Every third kill is aimed at the gap between the mail server's acceptance and our commit.
AIMED_EVERY = 3


@dataclass
class Report:
    kills: int = 0
    # Kills after which a write was in doubt although the mail server had it.
    kills_in_the_gap: int = 0
    # Kills that came before both runs had been seen to end.
    kills_mid_run: int = 0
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
        if self.kills_in_the_gap < self.kills // 4:
            wrong.append(f"only {self.kills_in_the_gap} kills fell between acceptance and commit")
        return wrong


class Trial:
    def __init__(self, server: LiveServer, smtp: MailServer, seed: int) -> None:
        self.server, self.smtp, self.random = server, smtp, random.Random(seed)
        self.report = Report()

    def time_a_round(self, label: str) -> float:
        """How long the runs take if nothing kills them."""
        runs = self._start_runs(label)
        started = time.monotonic()
        self._answer_until_ended(runs)
        seconds = time.monotonic() - started
        self._count_statuses(runs)
        return seconds

    def kill_once(self, span: float) -> None:
        is_aimed = self.report.kills % AIMED_EVERY == 0
        runs = self._start_runs(f"kill{self.report.kills}")
        delay = self.random.uniform(0, 0.02 if is_aimed else span)
        target = len(self.smtp.messages) + self.random.randint(1, RUNS_A_KILL * len(MESSAGES))
        self.smtp.hold_from = target if is_aimed else None
        person = threading.Thread(target=self._answer_until_killed, args=[runs])
        person.start()
        if is_aimed:
            eventually(lambda: len(self.smtp.messages) >= target)
        time.sleep(delay)
        self.server.kill()
        person.join()
        self.smtp.hold_from = None
        done_before = self.report.outcomes["done"]
        self.server.start()
        self._answer_until_ended(runs)
        self.report.kills += 1
        self.report.kills_in_the_gap += self.report.outcomes["done"] > done_before
        self._count_statuses(runs)

    def count_arrivals(self) -> None:
        arrived = self._arrived()
        expected = self.report.arrivals
        self.report.arrivals = {subject: arrived[subject] for subject in expected}
        self.report.strays = sorted(arrived.keys() - expected.keys())

    def _count_statuses(self, runs: list[Any]) -> None:
        self.report.statuses.update(self.server.api.reload(run)["status"] for run in runs)

    def _start_runs(self, label: str) -> list[Any]:
        runs = []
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
            runs.append(self.server.api.start(*steps, document={"answer": "Sent."}))
        return runs

    def _answer_until_killed(self, runs: list[Any]) -> None:
        try:
            self._answer_until_ended(runs)
        except (httpx2.TransportError, ValueError):  # Refused, or cut off in mid-reply.
            self.report.kills_mid_run += 1

    def _answer_until_ended(self, runs: list[Any]) -> None:
        eventually(lambda: sum(map(self._answer, runs)) == len(runs))

    def _answer(self, run: Any) -> bool:
        """Act as the person would. True once the run has ended."""
        api = self.server.api
        run = api.reload(run)
        for index, decision in enumerate(run["decisions"]):
            action = "approve"
            if decision["kind"] == "outcome":
                action = "done" if self._arrived()[decision["arguments"]["subject"]] else "retry"
                self.report.outcomes[action] += 1
            elif decision["kind"] == "replan":
                return True  # Nothing here should need one, so the run counts as a failure.
            api.decide(run, action, index)
        return bool(run["finished_at"])

    def _arrived(self) -> Counter[str]:
        return Counter(self.smtp.subjects)


def _executor(request: Received) -> Stream:
    if request.body["messages"][-1]["role"] == "tool":
        return says("Sent.")
    [subject] = re.findall(r"Send the subject (\S+)", request.prompt)
    return calls("send_email", to=["ops@example.com"], subject=subject, body="Hi")


def run_benchmark(folder: Path, kills: int, seed: int, intent_record: bool = True) -> Report:
    with closing(MailServer()) as smtp, closing(ModelServer()) as models:
        models.always("cheap", _executor)
        server = LiveServer(
            folder,
            program=None if intent_record else ["-m", "benchmarks.without_intent"],
            EMAIL_URL=smtp.url,
            OPENAI_BASE_URL=models.url,
            PLANROOM_EXECUTOR_MODEL="cheap",
            PLANROOM_LEASE_SECONDS="0.5",
        )
        try:
            trial = Trial(server.start(), smtp, seed)
            # The first round also loads the model client, so it is not typical.
            span = min(trial.time_a_round(label) for label in ("cold", "warm"))
            for _ in range(kills):
                trial.kill_once(span)
        finally:
            server.stop()
        trial.count_arrivals()
    return trial.report


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--without-intent-record", action="store_true")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        report = run_benchmark(
            Path(folder), options.kills, options.seed, not options.without_intent_record
        )
    print(f"Kills: {report.kills}, of which {report.kills_mid_run} found a run unfinished")
    print(f"Kills between acceptance and commit: {report.kills_in_the_gap}")
    print(f"Runs: {dict(report.statuses)}; outcome decisions: {dict(report.outcomes)}")
    once = sum(times == 1 for times in report.arrivals.values())
    print(f"Messages that arrived exactly once: {once} of {len(report.arrivals)}")
    for failure in report.failures()[:20]:
        print(f"FAILED: {failure}")
    return bool(report.failures())


if __name__ == "__main__":
    sys.exit(main())
