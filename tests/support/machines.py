"""Where a server runs: here, or in a network namespace that stands for another machine."""

import ctypes
import os
import subprocess
from contextlib import contextmanager, nullcontext
from pathlib import Path

_NEW_NETWORK = 0x40000000
_OWN_NAMESPACE = Path("/proc/thread-self/ns/net")


class ThisMachine:
    address = "127.0.0.1"

    def entered(self):
        return nullcontext()


HERE = ThisMachine()


class Network:
    """Moves this process to a network of its own, with no way out. It needs Linux and root.

    Make it before any thread, since only later threads follow.
    """

    address = "10.0.0.1"

    def __init__(self):
        _call("unshare", _NEW_NETWORK)
        self._machines = []
        _ip("link set lo up", "link add switch up type bridge")
        _ip(f"address add {self.address}/24 dev switch")

    def add_machine(self):
        self._machines.append(Machine(len(self._machines) + 2))
        return self._machines[-1]


class Machine:
    def __init__(self, number):
        self.address, self._cable = f"10.0.0.{number}", f"cable{number}"
        with _returning() as network:
            _call("unshare", _NEW_NETWORK)
            # The namespace lasts as long as this is open.
            self._namespace = os.open(_OWN_NAMESPACE, os.O_RDONLY)
            switch_side = f"{self._cable} netns /proc/{os.getpid()}/fd/{network}"
            _ip("link set lo up", f"link add eth0 type veth peer name {switch_side}")
            _ip(f"address add {self.address}/24 dev eth0", "link set eth0 up")
        self.plug_in()

    @contextmanager
    def entered(self):
        """Processes that this thread starts meanwhile run there."""
        with _returning():
            _call("setns", self._namespace, _NEW_NETWORK)
            yield

    def cut_off(self):
        """Its packets are lost in silence, both ways."""
        _ip(f"link set {self._cable} nomaster")

    def plug_in(self):
        _ip(f"link set {self._cable} master switch up")


@contextmanager
def _returning():
    home = os.open(_OWN_NAMESPACE, os.O_RDONLY)
    try:
        yield home
    finally:
        _call("setns", home, _NEW_NETWORK)
        os.close(home)


def _call(name, *arguments):
    if getattr(ctypes.CDLL(None, use_errno=True), name)(*arguments) != 0:
        raise OSError(ctypes.get_errno(), f"{name} failed. Network namespaces need root.")


def _ip(*commands):
    for command in commands:
        subprocess.run(["ip", *command.split()], check=True)
