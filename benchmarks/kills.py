"""Kill the real server at random moments while it sends mail, and count what arrives.

python -m benchmarks.kills [--kills 200] [--seed 1] [--cluster] [--without-intent-record]
"""

import argparse
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from benchmarks import fired_runs
from benchmarks.trial import Report, Trial, executor
from tests.support.cluster import Cluster
from tests.support.live_server import LiveProcess, LiveServer
from tests.support.mail_server import MailServer
from tests.support.model_server import ModelServer


def run_benchmark(
    folder: Path, kills: int, seed: int, intent_record: bool = True, cluster: bool = False
) -> Report:
    with closing(MailServer()) as smtp, closing(ModelServer()) as models:
        models.always("cheap", executor)
        server: Cluster | LiveServer = (Cluster if cluster else LiveServer)(
            folder,
            program=None if intent_record else ["-m", "benchmarks.without_intent"],
            EMAIL_URL=smtp.url,
            OPENAI_BASE_URL=models.url,
            PLANROOM_EXECUTOR_MODEL="cheap",
            PLANROOM_LEASE_SECONDS="0.5",
            **fired_runs.variables(folder),
        )
        try:
            trial = Trial(server.start(), smtp, seed)
            span = trial.time_a_round()
            for _ in range(kills):
                trial.kill_once(span, server.kill, server.start)
        finally:
            server.stop()
        trial.count_arrivals()
    return trial.report


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--cluster", action="store_true", help="kill a worker and a web process")
    parser.add_argument("--without-intent-record", action="store_true")
    given = parser.parse_args()
    LiveProcess.forks = True  # Starting afresh would take most of the time.
    with tempfile.TemporaryDirectory() as folder:
        report = run_benchmark(
            Path(folder), given.kills, given.seed, not given.without_intent_record, given.cluster
        )
    print(*report.lines(), sep="\n")
    if is_too_easy := report.kills_in_the_gap < report.kills // 4:
        print("FAILED: too few kills fell between acceptance and commit")
    return is_too_easy or bool(report.failures())


if __name__ == "__main__":
    sys.exit(main())
