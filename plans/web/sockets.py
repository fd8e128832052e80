"""The pages' websockets. A push only says "look": what is sent is always read from the rows."""

import asyncio
import re
from contextlib import suppress
from datetime import datetime
from typing import Any
from urllib.parse import urlsplit

from channels.auth import AuthMiddlewareStack
from channels.db import database_sync_to_async
from channels.generic.websocket import AsyncWebsocketConsumer
from channels.routing import URLRouter
from channels.security.websocket import WebsocketDenier
from django.conf import settings
from django.contrib.auth import HASH_SESSION_KEY
from django.contrib.sessions.backends.db import SessionStore
from django.contrib.sessions.models import Session
from django.db import DatabaseError
from django.db.models import QuerySet
from django.http.request import split_domain_port, validate_host
from django.template.loader import render_to_string
from django.urls import path, re_path
from django.utils import timezone
from django.utils.crypto import constant_time_compare

from plans.actions.lookup import find_run
from plans.engine.core import database, push
from plans.errors import NotFound
from plans.language.values import JsonObject
from plans.models import User
from plans.models.prepared import prepared
from plans.shares import serve_request_of
from plans.web.inbox import Inbox
from plans.web.run.redrawing import Bursts, Drawings
from plans.web.run.updates import render_run
from plans.web.threads.page import render_thread

HEARTBEAT_SECONDS = 5
HEARTBEAT = "<!-- still here -->"
# Changes that come faster than this are sent together.
_PAUSE_SECONDS = 0.08
_drawings, _bursts = Drawings(), Bursts()
_PLANNED_TITLE = re.compile(r'"title"\s*:\s*"((?:[^"\\]|\\.)*)"')


class Follower(AsyncWebsocketConsumer):
    """Sends `news()` on each hint, and at each heartbeat in case a hint was lost."""

    follower: asyncio.Task[None] | None = None

    def group_for(self, user: User) -> str:
        """Raises `NotFound` if this is not the user's to follow."""
        raise NotImplementedError

    def news(self, user: User) -> str:
        raise NotImplementedError

    async def connect(self) -> None:
        self.hinted = asyncio.Event()
        self.user_id = getattr(self.scope["user"], "pk", None) or 0
        try:
            self.group = await database_sync_to_async(lambda: self.group_for(self._user()))()
        except NotFound:
            await self.close()
            return
        self.groups_joined = {self.group, push.access_group(self.user_id)}
        await self.accept()
        self.follower = asyncio.create_task(self._follow())

    async def disconnect(self, code: int) -> None:
        if self.follower:
            self.follower.cancel()
            for group in self.groups_joined:
                await self.channel_layer.group_discard(group, self.channel_name)

    async def dispatch(self, message: JsonObject) -> None:
        """Hints are many and touch no database, so they skip Channels' trip to its thread."""
        if message["type"] == "rows.changed":
            self.hinted.set()
        elif message["type"] == "text.grew":
            await self.text_grew(message)
        else:
            await super().dispatch(message)

    async def text_grew(self, message: JsonObject) -> None:
        pass

    async def _follow(self) -> None:
        try:
            while True:
                # Joined anew each time, because memberships expire silently.
                for group in self.groups_joined:
                    await self.channel_layer.group_add(group, self.channel_name)
                self.hinted.clear()
                drawn = _drawings.submit(self.user_id, self._look)
                await self.send(await asyncio.wrap_future(drawn))
                await asyncio.sleep(_PAUSE_SECONDS)
                with suppress(TimeoutError):
                    await asyncio.wait_for(self.hinted.wait(), HEARTBEAT_SECONDS)
                    await asyncio.sleep(_bursts.seconds_to_gather(self.channel_name))
        except NotFound:
            await self.close(4403)
        except Exception:
            await self.close(4500)
            raise

    def _look(self) -> str:
        serve_request_of(self.user_id)
        try:
            return self.news(self._user())
        except DatabaseError:
            database.reconnect_later()
            raise
        finally:
            database.release_connection()

    def _user(self) -> User:
        """The signed-in user, read each time so that signing out also ends the stream."""
        return signed_in_user(self.user_id, self.scope["session"].session_key or "")


def signed_in_user(user_id: int, session_key: str) -> User:
    """Raises `NotFound` once they have signed out, changed their password or been deactivated."""
    users, sessions = _active_user(user_id), _session(session_key)
    if not (users and sessions):
        raise NotFound
    user: User = users[0]
    data, expires_at = sessions[0]
    stored = SessionStore().decode(data).get(HASH_SESSION_KEY, "")
    if expires_at <= timezone.now():
        raise NotFound
    if not constant_time_compare(stored, user.get_session_auth_hash()):
        raise NotFound
    return user


@prepared
def _active_user(user_id: int) -> QuerySet[User]:
    return User.objects.filter(pk=user_id, is_active=True)


@prepared
def _session(key: str) -> QuerySet[Session, tuple[str, datetime]]:
    return Session.objects.filter(pk=key).values_list("session_data", "expire_date")


class RunConsumer(Follower):
    seen: int | None = None

    def group_for(self, user: User) -> str:
        self.run_id = find_run(user, self.scope["url_route"]["kwargs"]["run_id"]).id
        return push.run_group(self.run_id)

    def news(self, user: User) -> str:
        html, self.seen = render_run(user, self.run_id, after=self.seen)
        return html or HEARTBEAT

    async def text_grew(self, message: JsonObject) -> None:
        if self.follower is None or self.follower.done():
            return
        is_plan = not message["step"] and message["text"].lstrip().startswith(("{", "```"))
        titles = _PLANNED_TITLE.findall(message["text"]) if is_plan else []
        context = {**message, "is_plan": is_plan, "titles": titles}
        await self.send(render_to_string("run/stream.html", context))


class ThreadConsumer(Follower):
    seen: int | None = None

    def group_for(self, user: User) -> str:
        run = find_run(user, self.scope["url_route"]["kwargs"]["run_id"])
        self.run_id = run.id
        return push.thread_group(run.goal_id)

    def news(self, user: User) -> str:
        html, self.seen = render_thread(user, self.run_id, after=self.seen)
        return html or HEARTBEAT


class InboxConsumer(Follower):
    """The count in every page's header, and on the inbox's own page, the list.

    It also tells every page when the person's access changes, so that it can check its own.
    """

    sent = ""

    def group_for(self, user: User) -> str:
        return push.inbox_group(user.pk)

    def news(self, user: User) -> str:
        parts = (
            ["count", "items", "notices"] if self.scope["query_string"] == b"items" else ["count"]
        )
        context = {"inbox": Inbox(user)}
        with timezone.override(user.zone):
            html = "".join(render_to_string(f"inbox/{part}.html", context) for part in parts)
        html = f"<!-- access {user.access_mark()} -->{html}"
        is_new, self.sent = html != self.sent, html
        return html if is_new else HEARTBEAT


def is_own_origin(headers: dict[bytes, bytes]) -> bool:
    """Channels' own check ignores the port, which would admit any other site on localhost."""
    origin, host = (headers.get(name, b"").decode("latin-1") for name in (b"origin", b"host"))
    if origin in settings.CSRF_TRUSTED_ORIGINS:
        return True
    with suppress(ValueError):
        known_host = validate_host(split_domain_port(host)[0], settings.ALLOWED_HOSTS)
        return known_host and urlsplit(origin).netloc == host
    return False


_denier: Any = WebsocketDenier.as_asgi()
_paths: list[Any] = [
    path("ws/runs/<uuid:run_id>", RunConsumer.as_asgi()),  # type: ignore[arg-type]
    path("ws/runs/<uuid:run_id>/thread", ThreadConsumer.as_asgi()),  # type: ignore[arg-type]
    path("ws/inbox", InboxConsumer.as_asgi()),  # type: ignore[arg-type]
    re_path("", _denier),
]
_routes: Any = AuthMiddlewareStack(URLRouter(_paths))


async def websocket_application(scope: Any, receive: Any, send: Any) -> None:
    await (_routes if is_own_origin(dict(scope["headers"])) else _denier)(scope, receive, send)
