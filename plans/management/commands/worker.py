import time
from typing import Any

from django.conf import settings
from django.core.management import CommandError, CommandParser
from django.db import OperationalError, connection

from plans.actions.firing import clock
from plans.backups.storage import require_the_files
from plans.chores import CHORES
from plans.engine.core import push
from plans.engine.workers import process
from plans.management.maintenance import MaintenanceCommand
from plans.management.startup import has_pending_migrations, require_sound_tools
from plans.tools.loop import shared_loop

_WAIT_SECONDS = 1


class Command(MaintenanceCommand):
    help = "Work on runs' jobs, beside other workers. It needs PostgreSQL and Redis."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--jobs", type=int, help="at once; default: PLANROOM_MAX_JOBS")

    def handle(self, *args: Any, jobs: int | None, **options: Any) -> None:
        if not settings.PLANROOM_CLUSTER:
            raise CommandError(
                "A worker needs REDIS_URL, and a DATABASE_URL that names PostgreSQL."
                " Without them, `serve` does the work itself."
            )
        if jobs is not None and jobs < 1:
            raise CommandError("--jobs must be 1 or more.")
        require_sound_tools()
        self._wait_for_the_database()
        require_the_files()
        connection.close()
        self._work(jobs or settings.PLANROOM_MAX_JOBS)

    def _work(self, jobs: int) -> None:
        from celery import signals

        from agentsite import celery

        def announce(**details: Any) -> None:
            self.stdout.write(f"A Planroom worker is running, for {jobs} jobs at once.")
            self.stdout.flush()

        signals.setup_logging.connect(lambda **details: None, weak=False)
        signals.worker_ready.connect(lambda **details: clock.start(), weak=False)
        signals.worker_ready.connect(announce)
        signals.worker_shutting_down.connect(lambda **details: process.wind_down(), weak=False)
        push.use_loop(shared_loop())
        process.start(send=celery.send, chores=CHORES, jobs=jobs)
        try:
            alone = {"without_gossip": True, "without_mingle": True, "without_heartbeat": True}
            celery.app.Worker(pool="threads", concurrency=1, quiet=True, **alone).start()
        finally:
            clock.stop()
            process.stop()

    def _wait_for_the_database(self) -> None:
        told = ""
        while True:
            try:
                if not has_pending_migrations():
                    return
                reason = "Waiting for `serve` or `migrate` to bring the database up to date."
            except OperationalError as error:
                reason = f"Waiting for the database: {error}"
            if reason != told:
                self.stderr.write(told := reason)
            connection.close()
            time.sleep(_WAIT_SECONDS)
