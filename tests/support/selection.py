"""A pytest plugin that decides which tests are quick, and which this machine must skip.

A test that starts a server in a process of its own asks for the matching fixture below, usually
through another fixture such as `server` or `postgres`.
"""

import os
import shutil

import pytest

from tests.support import postgres, redis
from tests.support.live_server import LiveProcess

NOT_QUICK = {"needs_server", "needs_postgres", "needs_redis", "needs_tesseract", "browser"}
# Whole runs take a good part of a second each, so only these folders' are among the quick tests.
QUICK_RUNS = (
    "tests/api/",
    "tests/engine/core/",
    "tests/engine/runs/",
    "tests/engine/workers/",
    "tests/records/",
)


@pytest.fixture(scope="session")
def needs_server():
    """For Planroom and the MCP servers. They are always installed, so nothing is skipped."""
    LiveProcess.forks = True


@pytest.fixture(scope="session")
def needs_postgres():
    if postgres.programs() is None:
        pytest.skip(postgres.MISSING)


@pytest.fixture(scope="session")
def needs_redis():
    if redis.program() is None:
        pytest.skip(redis.MISSING)


@pytest.fixture(scope="session")
def needs_tesseract():
    if shutil.which("tesseract") is None:
        pytest.skip("Tesseract is not installed. Put tesseract on the PATH.")


@pytest.fixture(autouse=True)
def only_declared_servers(request, monkeypatch):
    """Otherwise a forgotten fixture would show only on a machine that lacks the server."""

    def guard(server, fixture):
        make = server.__init__

        def checked(*arguments, **options):
            if fixture not in request.fixturenames:
                pytest.fail(f"A test that makes a {server.__name__} needs the fixture {fixture}.")
            make(*arguments, **options)

        monkeypatch.setattr(server, "__init__", checked)

    guard(LiveProcess, "needs_server")
    guard(postgres.Postgres, "needs_postgres")
    guard(redis.Redis, "needs_redis")


# First, so that the marks are there when pytest applies `-m`.
@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        uses_database = not {"db", "transactional_db"}.isdisjoint(item.fixturenames)
        is_slow = item.get_closest_marker("slow") or (
            uses_database and not item.nodeid.startswith(QUICK_RUNS)
        )
        if NOT_QUICK.isdisjoint(item.fixturenames) and not is_slow:
            item.add_marker("quick")


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport():
    return fail_a_skip_in_ci((yield))


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_make_collect_report():
    return fail_a_skip_in_ci((yield))


def fail_a_skip_in_ci(report):
    if os.environ.get("CI") == "true" and report.skipped and not hasattr(report, "wasxfail"):
        _, _, reason = report.longrepr
        report.outcome = "failed"
        report.longrepr = f"With CI=true, no test may be skipped. {reason}"
    return report
