"""Hints to open pages. Any of them may be lost: pages catch up from the rows."""

import asyncio
import logging
import threading
from contextlib import suppress
from uuid import UUID

from channels.layers import get_channel_layer

from plans.language.values import JsonObject

logger = logging.getLogger(__name__)

_STREAM_TAIL = 20_000
# Of the hints that come faster than this, only the latest of each kind is sent.
_PAUSE_SECONDS = 0.04
# So that streaming text cannot take much of a busy server's time.
_SECONDS_A_TEXT = 0.01


class _Outbox:
    def __init__(self, loop: asyncio.AbstractEventLoop, seconds_a_hint: float) -> None:
        self.loop, self._seconds_a_hint = loop, seconds_a_hint
        self._lock = threading.Lock()
        self._hints: dict[tuple[str, str | None], JsonObject] = {}
        self._is_sending = False

    def put(self, group: str, message: JsonObject) -> None:
        with self._lock:
            self._hints[group, message.get("step")] = message
            was_sending, self._is_sending = self._is_sending, True
        if not was_sending:
            with suppress(RuntimeError):  # The loop closed a moment ago.
                asyncio.run_coroutine_threadsafe(self._send_all(), self.loop)

    async def _send_all(self) -> None:
        layer = get_channel_layer()
        while layer and (hints := self._take()):
            try:
                for (group, _), message in hints.items():
                    await layer.group_send(group, message)
            except Exception as error:
                logger.info("Open pages could not be told of a change: %s", error)
            await asyncio.sleep(_PAUSE_SECONDS + len(hints) * self._seconds_a_hint)

    def _take(self) -> dict[tuple[str, str | None], JsonObject]:
        with self._lock:
            hints, self._hints, self._is_sending = self._hints, {}, bool(self._hints)
        return hints


# One for each type of hint, so that a change to the rows never waits behind streamed text.
_outboxes: dict[str, _Outbox] = {}


def use_loop(loop: asyncio.AbstractEventLoop) -> None:
    """The in-memory layer is not thread-safe, and Redis's has a connection for each loop."""
    for hint_type, seconds_a_hint in (("rows.changed", 0), ("text.grew", _SECONDS_A_TEXT)):
        if hint_type not in _outboxes or _outboxes[hint_type].loop is not loop:
            _outboxes[hint_type] = _Outbox(loop, seconds_a_hint)


def run_group(run_id: UUID) -> str:
    return f"run.{run_id.hex}"


def run_changed(run_id: UUID) -> None:
    _send(run_group(run_id), {"type": "rows.changed"})


def thread_group(goal_id: UUID) -> str:
    return f"thread.{goal_id.hex}"


def thread_changed(goal_id: UUID) -> None:
    _send(thread_group(goal_id), {"type": "rows.changed"})


def inbox_group(user_id: int) -> str:
    return f"inbox.{user_id}"


def inbox_changed(user_id: int) -> None:
    _send(inbox_group(user_id), {"type": "rows.changed"})


def access_group(user_id: int) -> str:
    """All of a person's sockets."""
    return f"access.{user_id}"


def access_changed(user_id: int) -> None:
    _send(access_group(user_id), {"type": "rows.changed"})


def text_so_far(run_id: UUID, step_id: str, text: str) -> None:
    """Each push holds the whole text, so a page that missed one is whole again at the next."""
    _send(run_group(run_id), {"type": "text.grew", "step": step_id, "text": text[-_STREAM_TAIL:]})


def _send(group: str, message: JsonObject) -> None:
    outbox = _outboxes.get(message["type"])
    if outbox and outbox.loop.is_running():
        outbox.put(group, message)
