import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus

from tests.support.plans import calc
from tests.support.sessions import cookie_of, follow, sign_up


def test_only_the_owner_on_our_own_pages_can_follow_a_run(server):
    own = server.api.start(calc("a"))
    bob = type(server.api)(server.url, server.manage("create_token", "bob").stdout.strip())
    browser = sign_up(server, "ada")
    own_page = {"run": own, "cookie": cookie_of(browser)}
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
            follow(server, **own_page | attempt)

    with follow(server, **own_page) as socket:
        assert "Waiting for your review" in socket.recv(30)
        browser.post("/logout")
        server.api.post(f"/runs/{own['id']}/cancel")
        with pytest.raises(ConnectionClosed):
            while True:
                assert "Cancelled" not in socket.recv(30)
    browser.close()
