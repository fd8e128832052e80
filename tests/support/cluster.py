"""Web processes and Celery workers, over a PostgreSQL and a Redis of their own."""

from tests.support.live_server import LiveServer, LiveWorker
from tests.support.machines import HERE
from tests.support.postgres import Postgres
from tests.support.redis import Redis


class Cluster:
    def __init__(
        self,
        folder,
        program=None,
        webs=1,
        workers=1,
        durable=False,
        new_machine=lambda: HERE,
        **variables,
    ):
        self.postgres, self.redis = Postgres(durable, new_machine()), Redis(machine=new_machine())
        variables |= {"DATABASE_URL": self.postgres.url(), "REDIS_URL": self.redis.url}
        self.webs = [
            LiveServer(folder, program, f"web{n}.log", new_machine(), **variables)
            for n in range(webs)
        ]
        self.workers = [
            LiveWorker(folder, program, f"worker{n}.log", new_machine(), **variables)
            for n in range(workers)
        ]
        self.processes = [*self.webs, *self.workers]

    @property
    def api(self):
        return self.webs[0].api

    @property
    def output(self):
        return "".join(each.output for each in self.processes)

    def start(self):
        """All at once, as a container engine would."""
        for each in self.processes:
            each.launch()
        for each in self.processes:
            each.wait_until_running()
        return self

    def kill(self):
        for each in reversed(self.processes):
            each.kill()

    def stop(self):
        try:
            for each in self.processes:
                each.stop()
        finally:
            self.kill()
            self.redis.close()
            self.postgres.close()
