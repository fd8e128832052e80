"""A loopback HTTP server that answers by path, and keeps what it was sent."""

import json
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit


@dataclass
class Page:
    body: object = ""
    status: int = 200
    headers: dict = field(default_factory=dict)


@dataclass
class Visit:
    method: str
    path: str
    query: dict
    headers: object
    body: bytes


def redirect(to, status=302):
    return Page("", status, {"Location": to})


HANG_UP = object()
DRIP = object()


class WebServer:
    """A value in `pages` is a `Page`, a body, `HANG_UP`, `DRIP`, or a function of the visit."""

    def __init__(self, tls=None):
        self.pages, self.visits = {}, []
        self._closing = threading.Event()
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), self._handler())
        if tls:
            self._http.socket = tls.wrap_socket(self._http.socket, server_side=True)
        self.port = self._http.server_port
        self.url = f"http://127.0.0.1:{self.port}"
        threading.Thread(target=self._http.serve_forever, args=[0.01], daemon=True).start()

    def close(self):
        self._closing.set()
        self._http.shutdown()
        self._http.server_close()

    def _handler(server):
        class Handler(BaseHTTPRequestHandler):
            def answer(self):
                parts = urlsplit(self.path)
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                visit = Visit(self.command, parts.path, parse_qs(parts.query), self.headers, body)
                server.visits.append(visit)
                page = server.pages.get(parts.path, Page("Not here", 404))
                page = page(visit) if callable(page) else page
                with suppress(OSError):
                    if page is DRIP:
                        self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n")
                        while not server._closing.wait(0.05):
                            self.wfile.write(b".")
                    elif page is not HANG_UP:
                        self.send(page if isinstance(page, Page) else Page(page))

            do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = answer

            def send(self, page):
                is_json = isinstance(page.body, dict | list)
                body = json.dumps(page.body) if is_json else page.body
                self.send_response(page.status)
                kind = "application/json" if is_json else "text/html"
                for name, value in {"Content-Type": kind, **page.headers}.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(body.encode() if isinstance(body, str) else body)

            def log_message(self, *args):
                pass

        return Handler
