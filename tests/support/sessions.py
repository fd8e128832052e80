"""A signed-in person at a real server, without a browser."""

import re

import httpx2
from websockets.sync.client import connect


def visitor(server):
    """A client that waits, since a first page on a busy machine outlasts the default 5 s."""
    return httpx2.Client(base_url=server.url, timeout=120)


def sign_up(server, username):
    return _make_account(server, server.setup_link, username)


def join(server, admin, username):
    """A member, invited from the browser `admin`."""
    invited = admin.post("/settings/people/invite", data={"role": "member"}).text
    return _make_account(server, re.search(r"/join/[\w-]+", invited)[0], username)


def _make_account(server, link, username):
    browser = visitor(server)
    browser.get(link)
    browser.headers["X-CSRFToken"] = browser.cookies["planroom_csrf"]
    account = {"name": "Ada", "email": "a@example.com", "time_zone": "UTC"}
    browser.post(link, data=account | {"username": username, "password": "correct horse"})
    browser.headers["X-CSRFToken"] = browser.cookies["planroom_csrf"]
    return browser


def sign_in(server, username):
    browser = visitor(server)
    browser.get("/login")
    browser.headers["X-CSRFToken"] = browser.cookies["planroom_csrf"]
    browser.post("/login", data={"username": username, "password": "correct horse"})
    browser.headers["X-CSRFToken"] = browser.cookies["planroom_csrf"]
    return browser


def cookie_of(browser):
    return f"planroom_session={browser.cookies['planroom_session']}"


def follow(server, run, cookie, **options):
    url = f"ws://127.0.0.1:{server.port}/ws/runs/{run['id']}"
    options = {"origin": server.url, "proxy": None, "max_size": None, **options}
    options.setdefault("open_timeout", 120)
    return connect(url, additional_headers={"Cookie": cookie}, **options)
