"""The real server and worker, started as their users start them."""

import re
import signal
import subprocess
import sys
import tempfile
from functools import cached_property
from pathlib import Path

from tests.support.api import RemoteApi
from tests.support.environment import without_product_variables
from tests.support.forking import Fork
from tests.support.machines import HERE
from tests.support.waiting import eventually, free_port

ROOT = Path(__file__).resolve().parents[2]


class LiveProcess:
    home = ROOT
    # pytest turns this on. Benchmarks measure starts as people make them.
    forks = False

    def __init__(self, folder, program=None, log="server.log", machine=HERE, **variables):
        self.machine = machine
        self.program, self.folder = program or ["manage.py"], Path(folder)
        self.variables = {"PLANROOM_DATA_DIR": str(self.folder / "data"), **variables}
        self.process: subprocess.Popen = None
        self._log = self.folder / log
        self._log.touch()

    def start(self, *flags):
        return self.launch(*flags).wait_until_running()

    def launch(self, *flags):
        self._announced = self.output.count("is running")
        self.process = self._spawn([*self.arguments, *flags], self._log, self._log)
        return self

    def wait_until_running(self):
        eventually(lambda: self.output.count("is running") > self._announced or self.process.poll())
        assert self.process.poll() is None, self.output
        return self

    def stop(self, how=signal.SIGTERM):
        if self.process and self.process.poll() is None:
            self.process.send_signal(how)
            try:
                return self.process.wait(30)
            finally:
                self.process.kill()
        return None

    def kill(self):
        self.stop(signal.SIGKILL)

    def manage(self, *arguments):
        with tempfile.TemporaryDirectory() as folder:
            stdout, stderr = Path(folder, "stdout"), Path(folder, "stderr")
            process = self._spawn(arguments, stdout, stderr)
            try:
                code = process.wait()
            finally:
                process.kill()
            return subprocess.CompletedProcess(
                arguments, code, stdout.read_text(), stderr.read_text()
            )

    @property
    def output(self):
        return self._log.read_text()

    def _spawn(self, arguments, stdout, stderr):
        place = {"env": self._environment(), "cwd": self.home}
        if self.forks:
            return Fork([*self.program, *arguments], stdout=stdout, stderr=stderr, **place)
        with stdout.open("ab") as output, stderr.open("ab") as errors, self.machine.entered():
            command = self._command(*arguments)
            return subprocess.Popen(command, stdout=output, stderr=errors, **place)

    def _command(self, *arguments):
        return [sys.executable, *self.program, *arguments]

    def _environment(self):
        return (
            without_product_variables()
            | {"DJANGO_SETTINGS_MODULE": "agentsite.settings"}
            | self.variables
        )


class LiveWorker(LiveProcess):
    arguments = ("worker",)


class LiveServer(LiveProcess):
    def __init__(self, *arguments, **variables):
        super().__init__(*arguments, **variables)
        self.port = free_port()
        self.url = f"http://{self.machine.address}:{self.port}"
        place = ("--host", self.machine.address, "--port", str(self.port))
        self.arguments = ("serve", *place, "--no-browser")

    @cached_property
    def token(self):
        return self.manage("create_token", "ada").stdout.strip()

    @cached_property
    def api(self):
        return RemoteApi(self.url, self.token)

    @property
    def setup_link(self):
        return eventually(lambda: re.search(r"http://\S+/setup/\w+", self.output))[0]
