"""The run page's websocket. A push only says "look": what is sent is always read from the rows."""

import asyncio
import re
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

from channels.auth import AuthMiddlewareStack
from channels.db import database_sync_to_async
from channels.generic.websocket import AsyncWebsocketConsumer
from channels.routing import URLRouter
from channels.security.websocket import WebsocketDenier
from django.conf import settings
from django.http.request import split_domain_port, validate_host
from django.template.loader import render_to_string
from django.urls import path, re_path

from plans.actions.lookup import find_run
from plans.engine import push
from plans.errors import NotFound
from plans.language.values import JsonObject
from plans.models import User
from plans.web.run_view import render_run

HEARTBEAT_SECONDS = 5
HEARTBEAT = "<!-- still here -->"
# Changes that come faster than this are sent together.
_PAUSE_SECONDS = 0.08
_STEP_EVENTS = ("step.", "call.", "job.")
_PLANNED_TITLE = re.compile(r'"title"\s*:\s*"((?:[^"\\]|\\.)*)"')


class RunConsumer(AsyncWebsocketConsumer):
    follower: asyncio.Task[None] | None = None

    async def connect(self) -> None:
        self.run_id = self.scope["url_route"]["kwargs"]["run_id"]
        self.seen: int | None = None
        self.hinted = asyncio.Event()
        try:
            await database_sync_to_async(lambda: find_run(self._user(), self.run_id))()
        except NotFound:
            await self.close()
            return
        await self.accept()
        self.follower = asyncio.create_task(self._follow())

    async def disconnect(self, code: int) -> None:
        if self.follower:
            self.follower.cancel()
            await self.channel_layer.group_discard(push.run_group(self.run_id), self.channel_name)

    async def rows_changed(self, message: JsonObject) -> None:
        self.hinted.set()

    async def text_grew(self, message: JsonObject) -> None:
        is_plan = not message["step"] and message["text"].lstrip().startswith(("{", "```"))
        titles = _PLANNED_TITLE.findall(message["text"]) if is_plan else []
        context = {**message, "is_plan": is_plan, "titles": titles}
        await self.send(render_to_string("run/stream.html", context))

    async def _follow(self) -> None:
        """Look at the rows on each hint, and at each heartbeat in case a hint was lost."""
        try:
            while True:
                # Joined anew each time, because memberships expire silently.
                await self.channel_layer.group_add(push.run_group(self.run_id), self.channel_name)
                self.hinted.clear()
                await self.send(await database_sync_to_async(self._news, thread_sensitive=False)())
                await asyncio.sleep(_PAUSE_SECONDS)
                with suppress(TimeoutError):
                    await asyncio.wait_for(self.hinted.wait(), HEARTBEAT_SECONDS)
        except NotFound:
            await self.close(4403)
        except Exception:
            await self.close(4500)
            raise

    def _news(self) -> str:
        user = self._user()
        run = find_run(user, self.run_id)
        if run.event_count == self.seen:
            return HEARTBEAT
        only_steps = None
        if self.seen is not None:
            events = list(run.events.filter(number__gt=self.seen).values_list("kind", "step_id"))
            if all(step_id and kind.startswith(_STEP_EVENTS) for kind, step_id in events):
                only_steps = {step_id for _, step_id in events}
        self.seen = run.event_count
        return render_run(user, self.run_id, only_steps)

    def _user(self) -> User:
        """Asked each time, so that signing out also ends the stream."""
        session, signed_in = self.scope["session"], getattr(self.scope["user"], "pk", 0)
        user = User.objects.filter(pk=signed_in or 0, is_active=True).first()
        if user is None or not session.exists(session.session_key or ""):
            raise NotFound
        return user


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
_routes: Any = AuthMiddlewareStack(
    URLRouter([path("ws/runs/<uuid:run_id>", RunConsumer.as_asgi()), re_path("", _denier)])  # type: ignore[list-item, arg-type]
)


async def websocket_application(scope: Any, receive: Any, send: Any) -> None:
    await (_routes if is_own_origin(dict(scope["headers"])) else _denier)(scope, receive, send)
