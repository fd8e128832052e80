"""A real SMTP server that keeps what it accepts, and can misbehave on request."""

import asyncio
import email
import email.policy
import threading

from aiosmtpd.controller import Controller

from tests.support.waiting import free_port


class MailServer:
    def __init__(self, **options):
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
        self.port = free_port()
        self.url = f"smtp://127.0.0.1:{self.port}"
        self._controller = Controller(
            self, hostname="127.0.0.1", port=self.port, server_hostname="test", **options
        )
        self._controller.start()

    def close(self):
        self.confirming.set()
        self._controller.stop()

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address in self.refuse:
            return "550 No such user"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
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
