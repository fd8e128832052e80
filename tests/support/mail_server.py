"""A real SMTP server that keeps what it accepts, and can misbehave on request."""

import asyncio
import email
import email.policy
import threading
from base64 import b64decode
from functools import partialmethod

from aiosmtpd.controller import Controller
from aiosmtpd.smtp import SMTP, AuthResult

from tests.support.waiting import free_port

HANG_UP = "hang up"


class _Session(SMTP):
    """Counts connections, and gives any reply that the test has scripted in place of its own."""

    async def push(self, status):
        mail = self.event_handler
        is_greeting = isinstance(status, str) and status.startswith("220 test")
        if is_greeting and len(mail.sessions) >= mail.most_connections:
            mail.turned_away += 1
            status = "421 4.3.2 Concurrent connections limit exceeded"
        elif is_greeting:
            mail.sessions.add(self)
            mail.connections += 1
            status = mail.next_reply("greeting") or status
        elif isinstance(status, str) and status.startswith("221"):
            mail.sessions.discard(self)
        await super().push(status)

    def connection_lost(self, error):
        self.event_handler.sessions.discard(self)
        super().connection_lost(error)

    async def _answer(self, command, argument):
        reply = self.event_handler.next_reply(command)
        if reply == HANG_UP:
            self.transport.abort()
        elif reply:
            await self.push(reply)
        else:
            await getattr(super(), f"smtp_{command}")(argument)

    smtp_EHLO = partialmethod(_answer, "EHLO")
    smtp_STARTTLS = partialmethod(_answer, "STARTTLS")
    smtp_AUTH = partialmethod(_answer, "AUTH")
    smtp_MAIL = partialmethod(_answer, "MAIL")
    smtp_RCPT = partialmethod(_answer, "RCPT")
    smtp_DATA = partialmethod(_answer, "DATA")


class _Controller(Controller):
    def factory(self):
        return _Session(self.handler, **self.SMTP_kwargs)


class MailServer:
    def __init__(self, host="127.0.0.1", **options):
        self.messages = []
        self.envelopes = []
        self.refuse = set()
        self.data_reply = "250 OK"
        self.hang_up_after_accepting = False
        # While this is clear, a message is accepted but the sender is not told.
        self.confirming = threading.Event()
        self.confirming.set()
        # The same for one message, counted from 1, and those after it.
        self.hold_from = None
        self.subjects = []
        # The next replies to a command, to "greeting" or to "text". None stands for the usual one.
        self.script = {}
        self.most_connections = self.most_recipients = 1000
        self.sessions, self.connections, self.turned_away = set(), 0, 0
        # The user whom each XOAUTH2 token signs in.
        self.tokens = {}
        self.port = free_port()
        self.url = f"smtp://{host}:{self.port}"
        options.setdefault("ready_timeout", 60)  # A busy machine outlasts the default 5 s.
        self._controller = _Controller(
            self, hostname=host, port=self.port, server_hostname="test", **options
        )
        self._controller.start()
        # The controller has tried a connection of its own.
        self.sessions.clear()
        self.connections = 0

    def close(self):
        self.confirming.set()
        self._controller.stop()

    def next_reply(self, stage):
        return self.script[stage].pop(0) if self.script.get(stage) else None

    async def auth_XOAUTH2(self, server, words):
        given = b64decode(words[1]) if words[1:] else await server.challenge_auth("")
        known = (f"user={user}\1auth=Bearer {token}\1\1" for token, user in self.tokens.items())
        if given.decode() in known:
            return AuthResult(success=True)
        # As Gmail does. The refusal echoes the token, as a careless server might.
        await server.challenge_auth('{"status":"400","schemes":"Bearer"}')
        return AuthResult(success=False, handled=False, message=f"535 5.7.3 No: {given!r}")

    async def handle_RCPT(self, server, session, envelope, address, options):
        if len(envelope.rcpt_tos) >= self.most_recipients:
            return "452 4.5.3 Your message has too many recipients"
        if address in self.refuse:
            return "550 No such user"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        if reply := self.next_reply("text"):
            return reply
        if self.data_reply.startswith("250"):
            self.envelopes.append(list(envelope.rcpt_tos))
            self.messages.append(
                email.message_from_bytes(envelope.content, policy=email.policy.default)
            )
            self.subjects.append(str(self.messages[-1]["Subject"]))
        number = len(self.messages)
        while not self.confirming.is_set() or number >= (self.hold_from or number + 1):
            await asyncio.sleep(0.01)
        if self.hang_up_after_accepting:
            server.transport.abort()
        return self.data_reply


def body_of(message):
    return message.get_body().get_content().replace("\r\n", "\n").strip()
