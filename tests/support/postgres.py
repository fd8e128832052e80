"""A real PostgreSQL server in a temporary folder."""

import os
import shutil
import subprocess
import sys
import tempfile
import uuid
from pathlib import Path

import psycopg

from tests.support.machines import HERE
from tests.support.waiting import free_port

MISSING = "PostgreSQL is not installed. Put initdb on the PATH, or its folder in POSTGRES_BIN."


def programs():
    """The folder that holds `initdb`. Debian keeps it off the PATH."""
    if chosen := os.environ.get("POSTGRES_BIN"):
        return Path(chosen).resolve() if shutil.which("initdb", path=chosen) else None
    found = shutil.which("initdb") or max(
        Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=""
    )
    return Path(found).parent if found else None


class Postgres:
    PASSWORD = "owner-password"

    def __init__(self, durable=False, machine=HERE):
        if programs() is None:
            raise FileNotFoundError(MISSING)
        self.port, self._durable, self.machine = free_port(), durable, machine
        self._folder = Path(tempfile.mkdtemp(prefix="planroom-postgres-"))
        (self._folder / "password").write_text(self.PASSWORD)
        # PostgreSQL refuses to run as root.
        self._user = "postgres" if hasattr(os, "geteuid") and os.geteuid() == 0 else None
        if self._user:
            shutil.chown(self._folder, self._user)
        options = ["--username=owner", "--auth=scram-sha-256", "--pwfile=password", "--no-sync"]
        self._run("initdb", "data", "--encoding=UTF8", "--locale=C", *options)
        with (self._folder / "data/pg_hba.conf").open("a") as rules:
            rules.write("host all all samenet scram-sha-256\n")
        self.start()

    def start(self):
        options = f"-p {self.port} -h {self.machine.address} -k '' {'' if self._durable else '-F'}"
        with self.machine.entered():
            self._run("pg_ctl", "start", "--pgdata=data", "--log=log", "--wait", "-o", options)

    def stop(self):
        self._run("pg_ctl", "stop", "--pgdata=data", "--mode=immediate")

    def close(self):
        self.stop()
        shutil.rmtree(self._folder)

    def url(self, database="postgres"):
        return f"postgres://owner:{self.PASSWORD}@{self.machine.address}:{self.port}/{database}"

    def new_database(self):
        name = f"planroom_{uuid.uuid4().hex}"
        self.execute(f"CREATE DATABASE {name}")
        return self.url(name)

    def execute(self, statements):
        with psycopg.connect(self.url(), autocommit=True) as connection:
            cursor = connection.execute(statements)
            return cursor.fetchall() if cursor.description else None

    def _run(self, program, *arguments):
        command = [programs() / program, *arguments]
        subprocess.run(command, cwd=self._folder, user=self._user, check=True, capture_output=True)


if __name__ == "__main__":
    sys.exit(programs() is None)
