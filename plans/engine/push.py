"""Hints to open pages. Any of them may be lost: pages catch up from the rows."""

import asyncio
from contextlib import suppress
from uuid import UUID

from channels.layers import get_channel_layer

from plans.language.values import JsonObject

_STREAM_TAIL = 20_000
_loop: asyncio.AbstractEventLoop | None = None


def use_loop(loop: asyncio.AbstractEventLoop) -> None:
    """The in-memory channel layer is not thread-safe, so sends hop onto the server's loop."""
    global _loop
    _loop = loop


def run_group(run_id: UUID) -> str:
    return f"run.{run_id.hex}"


def run_changed(run_id: UUID) -> None:
    _send(run_group(run_id), {"type": "rows.changed"})


def inbox_group(user_id: int) -> str:
    return f"inbox.{user_id}"


def inbox_changed(user_id: int) -> None:
    _send(inbox_group(user_id), {"type": "rows.changed"})


def text_so_far(run_id: UUID, step_id: str, text: str) -> None:
    """Each push holds the whole text, so a page that missed one is whole again at the next."""
    _send(run_group(run_id), {"type": "text.grew", "step": step_id, "text": text[-_STREAM_TAIL:]})


def _send(group: str, message: JsonObject) -> None:
    layer = get_channel_layer()
    if _loop and _loop.is_running() and layer:
        with suppress(RuntimeError):  # The loop closed a moment ago.
            asyncio.run_coroutine_threadsafe(layer.group_send(group, message), _loop)
