"""Break a part of a cluster while it sends mail, and count what arrives.

python -m benchmarks.faults [--rounds 9] [--seed 1] [--partitions]
"""

import argparse
import random
import signal
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

import psutil

from benchmarks import fired_runs
from benchmarks.trial import Report, Trial, executor
from tests.support.cluster import Cluster
from tests.support.live_server import LiveWorker
from tests.support.machines import HERE, Network
from tests.support.mail_server import MailServer
from tests.support.model_server import ModelServer

LEASE_SECONDS = 1.5
OUTAGE_SECONDS = 2 * LEASE_SECONDS

Mend = Callable[[], object]
Breakage = Callable[[Cluster, LiveWorker], Mend]


def kill_a_worker(cluster: Cluster, worker: LiveWorker) -> Mend:
    worker.kill()
    return worker.start


def freeze_a_worker(cluster: Cluster, worker: LiveWorker) -> Mend:
    def thaw() -> None:
        worker.process.send_signal(signal.SIGCONT)
        # It may finish a write that it had begun. A person who says "retry" must allow for that.
        time.sleep(LEASE_SECONDS)

    worker.process.send_signal(signal.SIGSTOP)
    return thaw


def restart(name: str, cluster: Cluster, worker: LiveWorker) -> Mend:
    service = getattr(cluster, name)
    service.stop()
    return service.start


def cut_off(
    part: Callable[[Cluster, LiveWorker], Any], cluster: Cluster, worker: LiveWorker
) -> Mend:
    def plug_in() -> None:
        machine.plug_in()
        # As after a freeze, but TCP waits about as long again before it sends what was lost.
        time.sleep(2 * OUTAGE_SECONDS)

    machine = part(cluster, worker).machine
    machine.cut_off()
    return plug_in


FAULTS: dict[str, Breakage] = {
    "kill a worker": kill_a_worker,
    "freeze a worker past its lease": freeze_a_worker,
    "restart Redis, empty": partial(restart, "redis"),
    "crash and restart PostgreSQL": partial(restart, "postgres"),
}
PARTITIONS: dict[str, Breakage] = {
    "cut off a worker": partial(cut_off, lambda cluster, worker: worker),
    "cut off the web process": partial(cut_off, lambda cluster, worker: cluster.webs[0]),
    "cut off Redis": partial(cut_off, lambda cluster, worker: cluster.redis),
    "cut off PostgreSQL": partial(cut_off, lambda cluster, worker: cluster.postgres),
}


def run_benchmark(
    folder: Path, rounds: int, seed: int, network: Network | None = None
) -> dict[str, Report]:
    """With a `network`, each part has a namespace of its own, and the faults are partitions."""
    host, faults = (network.address, PARTITIONS) if network else (HERE.address, FAULTS)
    # Shorter than an outage, so that connections to the database are given up.
    patience = {"PLANROOM_DATABASE_SECONDS": "2"} if network else {}
    with closing(MailServer(host)) as smtp, closing(ModelServer(host)) as models:
        models.always("cheap", executor)
        cluster = Cluster(
            folder,
            workers=2,
            new_machine=network.add_machine if network else lambda: HERE,
            EMAIL_URL=smtp.url,
            OPENAI_BASE_URL=models.url,
            PLANROOM_EXECUTOR_MODEL="cheap",
            PLANROOM_LEASE_SECONDS=str(LEASE_SECONDS),
            **patience,
            **fired_runs.variables(folder),
        )
        try:
            span = Trial(cluster.start(), smtp, seed).time_a_round()
            return {
                name: _try(fault, cluster, smtp, span, rounds, seed)
                for name, fault in faults.items()
            }
        finally:
            cluster.stop()


def _try(
    fault: Breakage, cluster: Cluster, smtp: MailServer, span: float, rounds: int, seed: int
) -> Report:
    trial = Trial(cluster, smtp, seed)
    mends: list[Mend] = []

    def strike() -> None:
        mends.append(fault(cluster, _victim(cluster, smtp, trial.random)))

    def mend() -> None:
        time.sleep(OUTAGE_SECONDS)
        mends.pop()()

    for _ in range(rounds):
        trial.kill_once(span, strike, mend)
    trial.count_arrivals()
    return trial.report


def _victim(cluster: Cluster, smtp: MailServer, chance: random.Random) -> LiveWorker:
    """A worker that is talking to the mail server, if one is."""

    def is_sending(worker: LiveWorker) -> bool:
        connections = psutil.Process(worker.process.pid).net_connections()
        return any(each.raddr and each.raddr.port == smtp.port for each in connections)

    return chance.choice(list(filter(is_sending, cluster.workers)) or cluster.workers)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rounds", type=int, default=9, help="of each fault")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--partitions", action="store_true", help="needs Linux and root")
    given = parser.parse_args()
    network = Network() if given.partitions else None
    with tempfile.TemporaryDirectory() as folder:
        reports = run_benchmark(Path(folder), given.rounds, given.seed, network)
    for name, report in reports.items():
        print(f"== {name}", *report.lines(), sep="\n")
    return any(report.failures() for report in reports.values())


if __name__ == "__main__":
    sys.exit(main())
