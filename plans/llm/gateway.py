"""One streamed model call under a deadline. Retrying is the engine's business, not ours."""

import asyncio
import json
import math
import re
import threading
import time
from collections.abc import AsyncIterator, Callable
from contextlib import aclosing
from typing import TYPE_CHECKING

from django.conf import settings

from plans.errors import Fault, Interrupted, Outlook
from plans.language.values import Json, size_in_bytes
from plans.llm import failures, room
from plans.llm.adjusting import Attempt
from plans.llm.assembly import Assembly, as_object
from plans.llm.client import LIST_SECONDS, client_for
from plans.llm.loop import wait_for
from plans.llm.types import Endpoint, Reply, Request, Usage

if TYPE_CHECKING:
    from openai import AsyncOpenAI

CHARACTERS_PER_TOKEN = 4
# No tokeniser averages this many, so a reply past it comes from a server that ignores the cap.
_MOST_CHARACTERS_PER_TOKEN = 12
# What a server's chat template adds to a prompt, at most.
_TEMPLATE_TOKENS, _TOKENS_A_MESSAGE = 500, 10
_NOT_FOR_CHAT = re.compile(r"embed|whisper|tts|dall-e|moderation|rerank")
_PIECES_WITHOUT_TOKENS = 16
_POLL_SECONDS = 0.1
# While a model pauses, its text is repeated for the sake of pages that were opened since.
_REPEAT_SECONDS = 1


def complete(
    endpoint: Endpoint,
    request: Request,
    on_text: Callable[[str], None] = lambda text: None,
    stop: threading.Event | None = None,
    wait_seconds: float | None = None,
) -> Reply:
    """`on_text` gets the text so far, as it grows. Raises `Fault` or `Interrupted`."""
    room.check_fit(endpoint, request)
    call = _Call(endpoint, request, wait_seconds or settings.PLANROOM_MODEL_WAIT_SECONDS)
    reply = wait_for(call.supervise(on_text, stop or threading.Event()))
    room.check_read_whole(endpoint, request, reply.usage)
    return reply


def list_models(endpoint: Endpoint) -> list[str]:
    """The names that the server offers, but for those that plainly cannot converse."""
    import openai

    async def ask() -> Json:
        async with client_for(endpoint) as client:
            return await client.get("/models", cast_to=object, options={"timeout": LIST_SECONDS})

    try:
        listed = as_object(wait_for(ask())).get("data")
    except openai.APIStatusError as error:
        raise failures.provider_fault(endpoint, error.status_code, error.body) from None
    except (openai.APIError, ValueError):
        raise failures.unreachable(endpoint) from None
    names = [str(as_object(each).get("id") or "") for each in listed or ()]
    names = [name.removeprefix(endpoint.profile.model_prefix) for name in names]
    return [name for name in names if name and not _NOT_FOR_CHAT.search(name)]


def worst_case(request: Request) -> Usage:
    """The most that a request could use: a token a byte, each priced as a cache write."""
    wrapping = _TEMPLATE_TOKENS + _TOKENS_A_MESSAGE * len(request.messages)
    read = size_in_bytes(request.model_dump(exclude_defaults=True)) + wrapping
    return Usage(
        input_tokens=read, cache_write_tokens=read, output_tokens=request.max_output_tokens
    )


def _until_next_poll() -> float:
    """All calls poll at the same moments, so that their loop wakes once for all of them."""
    return _POLL_SECONDS - time.monotonic() % _POLL_SECONDS


def _unbilled(fault: Fault, is_certain: bool = True) -> Fault:
    fault.cost_nothing = is_certain
    return fault


class _Call:
    def __init__(self, endpoint: Endpoint, request: Request, wait_seconds: float) -> None:
        self.endpoint, self.request, self.wait_seconds = endpoint, request, wait_seconds
        self.attempt = Attempt(endpoint, request)
        self.assembly = Assembly()

    async def supervise(self, on_text: Callable[[str], None], stop: threading.Event) -> Reply:
        """Stop a call that stalls. Each token earns more time, so a slow model finishes."""
        async with client_for(self.endpoint) as client:
            work = asyncio.create_task(self._converse(client))
            started = heard = time.monotonic()
            progress, told = 0, 0.0
            try:
                while not (await asyncio.wait([work], timeout=_until_next_poll()))[0]:
                    now = time.monotonic()
                    if stop.is_set():
                        raise Interrupted
                    if self.assembly.progress != progress:
                        heard, progress, told = now, self.assembly.progress, 0.0
                    if progress and now - told > _REPEAT_SECONDS:
                        told = now
                        on_text(self.assembly.text)
                    earned = progress / CHARACTERS_PER_TOKEN * settings.PLANROOM_MODEL_TOKEN_SECONDS
                    if now > min(heard, started + earned) + self.wait_seconds:
                        raise self._timed_out(now - started)
                work.result()
            finally:
                work.cancel()
                await asyncio.wait([work])
        reply = self.assembly.reply(self.attempt.endpoint.origin)
        return reply.model_copy(update={"adjustments": self.attempt.adjustments})

    async def _converse(self, client: "AsyncOpenAI") -> None:
        import httpx2
        import openai

        while True:
            try:
                return await self._stream(client)
            except openai.APIStatusError as error:
                fault = failures.provider_fault(
                    self.endpoint, error.status_code, error.body, error.response.headers
                )
                refused = error.status_code < 500 or fault.outlook == Outlook.THROTTLED
                if not (refused and self.attempt.adjust(fault, str(error.body))):
                    raise _unbilled(fault, refused) from None
            except (openai.APIConnectionError, httpx2.HTTPError) as error:
                unsent = isinstance(error.__cause__, httpx2.ConnectError | httpx2.ConnectTimeout)
                raise _unbilled(failures.unreachable(self.endpoint), unsent) from None
            except (openai.APIError, failures.ErrorInReply) as error:
                fault = failures.provider_fault(self.endpoint, None, error.body)
                # A refusal may come as a stream's first event.
                has_begun = self.assembly.progress or self.assembly.usage
                if has_begun or not self.attempt.adjust(fault, str(error.body)):
                    raise fault from None
            except ValueError:
                message = "The model server sent something that is not JSON. Check its log."
                raise Fault("model_bad_reply", message, Outlook.PASSING) from None

    async def _stream(self, client: "AsyncOpenAI") -> None:
        cap, fewest_tokens = self.request.max_output_tokens, 0
        async with aclosing(self._pieces(client)) as pieces:  # type: ignore[type-var]
            async for piece in pieces:
                before = self.assembly.progress
                self.attempt.protocol.absorb(self.assembly, as_object(piece))
                # A piece that holds any text holds at least one token.
                grown = self.assembly.progress - before
                fewest_tokens += math.ceil(grown / _MOST_CHARACTERS_PER_TOKEN)
                if fewest_tokens > cap + _PIECES_WITHOUT_TOKENS and not self.assembly.finish:
                    self.assembly.finish, self.assembly.usage = "length", None
                    return

    async def _pieces(self, client: "AsyncOpenAI") -> AsyncIterator[Json]:
        from openai import AsyncStream

        # Plain dicts, because compatible servers stray from the client's typed models.
        stream = await client.post(
            self.attempt.protocol.PATH,
            body=self.attempt.body,
            cast_to=object,
            stream=True,
            stream_cls=AsyncStream[object],
        )
        async with stream:
            content_type = stream.response.headers.get("content-type", "")
            if "html" in content_type:
                raise failures.wrong_address(self.endpoint, " It sent a web page.")
            if content_type.startswith("application/json"):
                whole = json.loads(await stream.response.aread())
                yield whole[0] if isinstance(whole, list) and whole else whole
                return
            async for piece in stream:
                yield piece

    def _timed_out(self, seconds: float) -> Fault:
        return Fault(
            "model_timeout",
            f"“{self.endpoint.model}” had stalled after {seconds:.0f} seconds. Use a faster model,"
            " or raise PLANROOM_MODEL_WAIT_SECONDS.",
            Outlook.PASSING,
        )
