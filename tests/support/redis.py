"""A real Redis server, which keeps nothing through a restart."""

import shutil
import socket
import subprocess
import sys

from tests.support.machines import HERE
from tests.support.waiting import eventually, free_port

MISSING = "Redis is not installed. Put redis-server on the PATH."


def program():
    return shutil.which("redis-server")


class Redis:
    def __init__(self, certificate=None, machine=HERE):
        """With the path of a certificate and its key, it speaks only TLS."""
        self.port, self.machine = free_port(), machine
        self.url = f"{'rediss' if certificate else 'redis'}://{machine.address}:{self.port}/0"
        self._options = ["--port", str(self.port)]
        if certificate:
            self._options = ["--port", "0", "--tls-port", str(self.port)]
            self._options += ["--tls-cert-file", certificate, "--tls-key-file", certificate]
            self._options += ["--tls-auth-clients", "no"]
        self.start()

    def start(self):
        command = ["redis-server", *self._options, "--bind", self.machine.address]
        command += ["--protected-mode", "no", "--save", ""]
        with self.machine.entered():
            self._process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        eventually(self._is_listening)

    def stop(self):
        self._process.kill()
        self._process.wait()

    close = stop

    def _is_listening(self):
        with socket.socket() as probe:
            return probe.connect_ex((self.machine.address, self.port)) == 0


if __name__ == "__main__":
    sys.exit(program() is None)
