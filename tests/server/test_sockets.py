import httpx2
import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from tests.support.plans import calc


def sign_up(server, username):
    browser = httpx2.Client(base_url=server.url)
    browser.get(server.setup_link)
    browser.headers["X-CSRFToken"] = browser.cookies["planroom_csrf"]
    account = {
        "name": "Ada",
        "email": "a@example.com",
        "time_zone": "UTC",
        "password": "correct horse",
    }
    browser.post(server.setup_link, data=account | {"username": username})
    browser.headers["X-CSRFToken"] = browser.cookies["planroom_csrf"]
    return browser


def test_only_the_owner_on_our_own_pages_can_follow_a_run(server):
    own = server.api.start(calc("a"))
    bob = type(server.api)(server.url, server.manage("create_token", "bob").stdout.strip())
    browser = sign_up(server, "ada")
    session = f"planroom_session={browser.cookies['planroom_session']}"

    def follow(run=own, origin=server.url, cookie=session):
        url = f"ws://127.0.0.1:{server.port}/ws/runs/{run['id']}"
        return connect(url, origin=origin, additional_headers={"Cookie": cookie}, proxy=None)

    refused = [
        {"run": bob.start(calc("a"))},
        {"run": {"id": "nonsense"}},
        {"cookie": "other=1"},
        {"origin": None},
        {"origin": "http://example.com"},
        {"origin": "http://127.0.0.1:1"},
    ]
    for attempt in refused:
        with pytest.raises(InvalidStatus, match="403"):
            follow(**attempt)

    with follow() as socket:
        assert "Waiting for your review" in socket.recv(30)
        browser.post("/logout")
        server.api.post(f"/runs/{own['id']}/cancel")
        with pytest.raises(ConnectionClosed):
            while True:
                assert "Cancelled" not in socket.recv(30)
    browser.close()
