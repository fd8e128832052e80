"""How the real server's requests share its connections to PostgreSQL."""

import time
from contextlib import contextmanager

import httpx2
import psycopg
import pytest

from tests.support.api import RemoteApi
from tests.support.plans import tool
from tests.support.waiting import eventually

# After ten seconds, daphne would by default cancel a request whose client has left.
LONG_AFTER_THE_CLIENT_LEFT = 12
WAITING = "SELECT pid FROM pg_stat_activity WHERE wait_event_type = 'Lock'"


def test_stuck_requests_leave_room_for_a_colleague_and_lose_no_connection(make_server, postgres):
    url = postgres.new_database()
    server = make_server(DATABASE_URL=url, PLANROOM_MAX_CONNECTIONS="4").start()
    bob = RemoteApi(server.url, server.manage("create_token", "bob").stdout.strip())
    run = bob.start(tool("unknown", "no_such_tool", {}))

    @contextmanager
    def stuck_and_abandoned_requests():
        with psycopg.connect(url) as locking:
            locking.execute("SELECT FROM plans_run FOR UPDATE")
            for _ in range(4):
                with pytest.raises(httpx2.ReadTimeout):
                    bob.send("POST", f"/runs/{run['id']}/cancel", "{}", timeout=0.2)
            eventually(lambda: len(postgres.execute(WAITING)) == 3)
            yield

    with stuck_and_abandoned_requests():
        assert server.api.get("/runs").code == 200
        time.sleep(LONG_AFTER_THE_CLIENT_LEFT)
    eventually(lambda: bob.reload(run)["status"] == "cancelled")
    with stuck_and_abandoned_requests():
        assert server.api.get("/runs").code == 200
