"""What an installation needs on machines that the tests do not run on."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
REPORT_STDIN = """
import os, stat
from plans.sandbox import child
child._answer = lambda *_: {"is_pipe": stat.S_ISFIFO(os.fstat(0).st_mode)}
child.main(2**31)
"""


def test_the_installer_takes_an_older_wheel_before_building_from_source(tmp_path):
    shutil.copytree(ROOT / "scripts", tmp_path / "scripts")
    (tmp_path / "requirements.txt").write_text("")
    (tmp_path / ".venv/bin").mkdir(parents=True)
    for name in ("pip", "python"):
        program = tmp_path / ".venv/bin" / name
        program.write_text('#!/bin/sh\necho "$@"\n')
        program.chmod(0o700)
    printed = subprocess.check_output([tmp_path / "scripts/install"], text=True)
    assert "--prefer-binary" in printed.split()


def test_the_dockerfile_installs_the_package_that_has_uvx():
    assert re.search(r"pip install .* uv$", (ROOT / "Dockerfile").read_text(), re.MULTILINE)


@pytest.mark.slow
def test_a_library_in_a_child_does_not_find_the_request_pipe_on_standard_input():
    """On Windows, one that probes that pipe as it loads would wait for the next request."""
    command = [sys.executable, "-c", REPORT_STDIN]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, cwd=ROOT, bufsize=0
    ) as child:
        child.stdin.write(b'{"operation": "load"}\n')
        assert re.search(rb'"is_pipe": ?false', child.stdout.readline())
