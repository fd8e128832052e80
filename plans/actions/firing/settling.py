"""Telling whether a file in a watched folder has been written to its end."""

import fcntl
import os
import signal
import sys
import time
from contextlib import suppress
from pathlib import Path

from django.conf import settings

from plans.actions.firing import folders
from plans.actions.firing.folders import Listed, StillWritten

# These use this machine's clock, and its kernel knows every program that has a file open.
_LOCAL_SYSTEMS = {"btrfs", "ext3", "ext4", "f2fs", "overlay", "tmpfs", "xfs", "zfs"}
_MOST_REMEMBERED = 100_000
# When this process first saw each file in each state.
_first_seen: dict[Listed, float] = {}


def require_settled(file: Listed) -> None:
    if len(_first_seen) > _MOST_REMEMBERED:
        _first_seen.clear()
    quiet = time.monotonic() - _first_seen.setdefault(file, time.monotonic())
    is_local = _is_local(file.device)
    if is_local:
        quiet = max(quiet, time.time() - file.changed_ns / 1e9)
    if quiet < settings.PLANROOM_SETTLE_SECONDS or (is_local and _is_open_for_writing(file)):
        raise StillWritten


def _is_local(device: int) -> bool:
    number = f"{os.major(device)}:{os.minor(device)}"
    with suppress(OSError):
        for line in Path("/proc/self/mountinfo").read_text(errors="replace").splitlines():
            if line.split()[2] == number:
                return line.partition(" - ")[2].split()[0] in _LOCAL_SYSTEMS
    return False


def _is_open_for_writing(file: Listed) -> bool:
    """Linux refuses a read lease on such a file. It answers only for the file's own user."""
    if sys.platform != "linux":
        return False
    with folders.opened_file(file) as descriptor:
        try:
            # A writer that comes during the lease causes a signal. The usual one ends a process.
            fcntl.fcntl(descriptor, fcntl.F_SETSIG, signal.SIGURG)
            fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_RDLCK)
            fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_UNLCK)
        except OSError as error:
            return isinstance(error, BlockingIOError)
    return False
