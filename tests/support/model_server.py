"""A scripted HTTP server that the real `openai` client talks to."""

import json
import threading
import time
from collections import defaultdict, deque
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

USAGE = {"prompt_tokens": 100, "completion_tokens": 20}


@dataclass
class Stream:
    """Server-sent events. A dict is an event, bytes go as they are, a number is a pause, and a
    threading.Event is waited for."""

    pieces: Iterable


@dataclass
class Whole:
    body: object
    status: int = 200
    headers: dict = field(default_factory=dict)


@dataclass
class Received:
    path: str
    headers: object
    body: dict

    @property
    def prompt(self):
        messages = self.body.get("messages") or self.body["input"]
        return "\n".join(str(message.get("content") or "") for message in messages)

    @property
    def tool_names(self):
        return [tool.get("function", tool)["name"] for tool in self.body.get("tools", [])]


def delta(finish=None, **fields):
    return {"choices": [{"index": 0, "delta": fields, "finish_reason": finish}]}


def ending(finish="stop"):
    return [delta(finish), {"choices": [], "usage": USAGE}, b"data: [DONE]\n\n"]


def says(text, finish="stop"):
    text = text if isinstance(text, str) else json.dumps(text)
    half = len(text) // 2
    return Stream([delta(content=text[:half]), delta(content=text[half:]), *ending(finish)])


def says_when(gate, first, rest=""):
    """Streams `first`, then holds the reply open until `gate` is set."""
    return Stream([delta(content=first), gate, delta(content=rest), *ending()])


def calls(name, /, **arguments):
    return calls_together((name, arguments))


def calls_together(*asked):
    """One reply with several calls, each a name and its arguments."""
    made = []
    for index, (name, arguments) in enumerate(asked):
        function = {"name": name, "arguments": json.dumps(arguments)}
        made.append(
            {"index": index, "id": f"call_{name}", "type": "function", "function": function}
        )
    return Stream([delta(tool_calls=made), *ending("tool_calls")])


def fails(status, message="It went wrong.", headers=None, **error):
    return Whole({"error": {"message": message, **error}}, status, headers or {})


class _Server(ThreadingHTTPServer):
    request_queue_size = 256


class ModelServer:
    """Replies are queued by model name. A reply may be a function of the request."""

    def __init__(self, host="127.0.0.1"):
        self.requests, self.listings = [], []
        names = [{"id": name} for name in ("nomic-embed-text", "strong", "cheap")]
        # What is served beside the models' replies, by path.
        self.pages = {"/v1/models": Whole({"data": names})}
        self._scripts = defaultdict(deque)
        self._fallbacks = {}
        self._closing = threading.Event()
        self._http = _Server((host, 0), self._handler())
        self.url = f"http://{host}:{self._http.server_port}/v1"
        threading.Thread(target=self._http.serve_forever, args=[0.01], daemon=True).start()

    def script(self, model, *replies):
        self._scripts[model].extend(replies)

    def always(self, model, reply):
        self._fallbacks[model] = reply

    def asked(self, model):
        return [request for request in self.requests if request.body["model"] == model]

    def close(self):
        self._closing.set()
        self._http.shutdown()
        self._http.server_close()

    def _reply_to(self, request):
        if request.path in self.pages:
            return self.pages[request.path](request)
        self.requests.append(request)
        model = request.body["model"]
        try:
            reply = self._scripts[model].popleft()
        except IndexError:
            reply = self._fallbacks.get(
                model, fails(418, f"The test scripted nothing for {model}.")
            )
        return reply(request) if callable(reply) else reply

    def _handler(server):
        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                server.listings.append(self.headers)
                self.whole(server.pages.get(self.path, fails(404)))

            def do_POST(self):
                body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                reply = server._reply_to(Received(self.path, self.headers, body))
                with suppress(ConnectionError):
                    (self.stream if isinstance(reply, Stream) else self.whole)(reply)

            def whole(self, reply):
                is_text = isinstance(reply.body, str)
                self.send_response(reply.status)
                self.send_header("Content-Type", "text/html" if is_text else "application/json")
                for name, value in reply.headers.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write((reply.body if is_text else json.dumps(reply.body)).encode())

            def stream(self, reply):
                self.send_response(200)
                self.send_header("Content-Type", "text/event-stream")
                self.end_headers()
                for piece in reply.pieces:
                    if server._closing.is_set():
                        return
                    if isinstance(piece, threading.Event):
                        while not (piece.wait(0.02) or server._closing.is_set()):
                            pass
                    elif isinstance(piece, int | float):
                        time.sleep(piece)
                    elif isinstance(piece, bytes):
                        self.wfile.write(piece)
                    else:
                        self.wfile.write(f"data: {json.dumps(piece)}\n\n".encode())

            def log_message(self, *args):
                pass

        return Handler
