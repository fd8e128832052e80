"""The real server, started as its users start it."""

import re
import signal
import subprocess
import sys
from functools import cached_property
from pathlib import Path

from tests.support.api import RemoteApi
from tests.support.environment import without_product_variables
from tests.support.waiting import eventually, free_port

ROOT = Path(__file__).resolve().parents[2]


class LiveServer:
    def __init__(self, folder, program=None, **variables):
        self.program = program or ["manage.py"]
        self.folder, self.port = Path(folder), free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.variables = {"PLANROOM_DATA_DIR": str(self.folder / "data"), **variables}
        self.process = None
        self._log = self.folder / "server.log"
        self._log.touch()

    def start(self, *flags):
        announced = self.output.count("is running at")
        with self._log.open("ab") as log:
            self.process = subprocess.Popen(
                self._command("serve", "--port", str(self.port), "--no-browser", *flags),
                env=self._environment(),
                cwd=ROOT,
                stdout=log,
                stderr=log,
            )
        eventually(lambda: self.output.count("is running at") > announced or self.process.poll())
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
        command = self._command(*arguments)
        return subprocess.run(
            command, env=self._environment(), cwd=ROOT, capture_output=True, text=True
        )

    @cached_property
    def token(self):
        return self.manage("create_token", "ada").stdout.strip()

    @cached_property
    def api(self):
        return RemoteApi(self.url, self.token)

    @property
    def output(self):
        return self._log.read_text()

    @property
    def setup_link(self):
        return eventually(lambda: re.search(r"http://\S+/setup/\w+", self.output))[0]

    def _command(self, *arguments):
        return [sys.executable, *self.program, *arguments]

    def _environment(self):
        return (
            without_product_variables()
            | {"DJANGO_SETTINGS_MODULE": "agentsite.settings"}
            | self.variables
        )
