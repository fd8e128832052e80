"""daphne, taught to hold neither an oversize body nor a long download in memory."""

import asyncio
import json
import math
from collections.abc import Callable
from typing import Any

# daphne.server installs Twisted's reactor, so it has to be imported first.
from daphne.server import Server  # isort: skip
from daphne import http_protocol
from daphne.endpoints import build_endpoint_description_strings
from django.conf import settings

from plans.language.wording import megabytes

# Room for the boundaries and fields around a file of exactly the limit.
_FORM_OVERHEAD = 256 * 1024
_LINGER_SECONDS = 10


class Pace:
    """Twisted tells a producer when its buffer for a client is full, and when it has drained."""

    def __init__(self) -> None:
        self.has_room = asyncio.Event()
        self.has_room.set()

    def pauseProducing(self) -> None:
        self.has_room.clear()

    def resumeProducing(self) -> None:
        self.has_room.set()

    stopProducing = resumeProducing


class PacedServer(Server):  # type: ignore[misc]
    async def handle_reply(self, protocol: Any, message: dict[str, Any]) -> None:
        await super().handle_reply(protocol, message)
        if message.get("more_body"):
            await protocol.pace.has_room.wait()


class LimitedRequest(http_protocol.WebRequest):  # type: ignore[misc]
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        # Twisted would otherwise parse every upload in memory, for nobody: Django does it again.
        super().__init__(*args, **kwargs, parsePOSTFormSubmission=False)
        self._received = 0
        self._refused = False
        self.pace = Pace()

    def handle_reply(self, message: dict[str, Any]) -> None:
        if message.get("more_body") and self.channel and not (self.producer or self.finished):
            self.registerProducer(self.pace, True)
        super().handle_reply(message)

    def finish(self) -> None:
        if self.producer and self.channel:
            self.unregisterProducer()
        super().finish()

    def gotLength(self, length: int | None) -> None:
        self._refuse_past_limit(length or 0)
        super().gotLength(0 if self._refused else length)

    def handleContentChunk(self, data: bytes) -> None:
        self._received += len(data)
        self._refuse_past_limit(self._received)
        if not self._refused:
            super().handleContentChunk(data)

    def requestReceived(self, *request_line: bytes) -> None:
        if self._refused:
            self.transport.loseConnection()
        else:
            super().requestReceived(*request_line)

    def _refuse_past_limit(self, size: int) -> None:
        is_upload = (self.getHeader("content-type") or "").lower().startswith("multipart/")
        if is_upload:
            what, limit, overhead = "upload", settings.PLANROOM_MAX_UPLOAD_BYTES, _FORM_OVERHEAD
        else:
            what, limit, overhead = "request body", settings.PLANROOM_MAX_BODY_BYTES, 0
        if self._refused or size <= limit + overhead:
            return
        self._refused = True
        self.requestHeaders.removeHeader("expect")
        body = json.dumps({"detail": f"The {what} is over the limit of {megabytes(limit)}."})
        self.transport.write(
            "HTTP/1.1 413 Content Too Large\r\nContent-Type: application/json\r\n"
            f"Content-Length: {len(body)}\r\nConnection: close\r\n\r\n{body}".encode()
        )
        # Most clients read nothing until they have sent everything. Hanging up now would give
        # them a reset in place of the reason, so the rest is discarded for a while.
        self.channel.callLater(_LINGER_SECONDS, self.transport.loseConnection)


def serve(host: str, port: int, on_listening: Callable[[int], None]) -> bool:
    """Serve until a signal says to stop. False if the address could not be listened on."""
    from agentsite.asgi import application

    def announce() -> None:
        on_listening(server.listening_addresses[0][1])

    http_protocol.WebRequest = LimitedRequest
    server = PacedServer(
        application,
        build_endpoint_description_strings(host=host, port=port),
        request_buffer_size=2**20,
        # A request that its client has left must still end, or it keeps its database connection.
        application_close_timeout=math.inf,
        ready_callable=announce,
    )
    server.run()
    return bool(server.listening_addresses)
