"""One attempt to hand a message to the mail server, and an honest account of how it went."""

import smtplib
import socket
import ssl
import threading
from contextlib import closing, suppress
from dataclasses import dataclass
from email.message import EmailMessage
from urllib.parse import unquote, urlsplit

from django.conf import settings

from plans.errors import Fault, Outlook

_DEFAULT_PORTS = {"smtp": 25, "smtp+tls": 587, "smtps": 587, "submission": 587, "smtp+ssl": 465}


@dataclass(frozen=True)
class MailServer:
    scheme: str
    host: str
    port: int
    user: str
    password: str

    @classmethod
    def from_url(cls, url: str) -> "MailServer":
        parts = urlsplit(url)
        if parts.scheme not in _DEFAULT_PORTS or not parts.hostname:
            raise ValueError("it must be smtp://, smtp+tls:// or smtp+ssl://, then host:port")
        port = parts.port or _DEFAULT_PORTS[parts.scheme]
        user, password = unquote(parts.username or ""), unquote(parts.password or "")
        return cls(parts.scheme, parts.hostname, port, user, password)


def send(message: EmailMessage, sender: str, recipients: list[str]) -> dict[str, str]:
    """Send once, and return the refused recipients with the server's reasons."""
    server = MailServer.from_url(settings.EMAIL_URL)
    seconds = settings.PLANROOM_EMAIL_SECONDS
    content = message.as_bytes()
    handing_over = False
    try:
        with closing(_connect(server, seconds)) as connection:
            # The socket's time-out is per read. This one covers the whole conversation.
            deadline = threading.Timer(seconds, _hang_up, [connection])
            deadline.start()
            try:
                refused = _address_envelope(connection, server, sender, recipients)
                handing_over = True
                _expect_success(*connection.data(content))
                with suppress(OSError):
                    connection.quit()
            finally:
                deadline.cancel()
    except OSError as error:
        raise _sort(error, server, handing_over) from None
    return refused


def _connect(server: MailServer, seconds: float) -> smtplib.SMTP:
    # Naming ourselves spares smtplib a DNS look-up that can take many seconds.
    name = socket.gethostname()
    if server.scheme == "smtp+ssl":
        context = ssl.create_default_context()
        return smtplib.SMTP_SSL(server.host, server.port, name, timeout=seconds, context=context)
    return smtplib.SMTP(server.host, server.port, name, timeout=seconds)


def _address_envelope(
    connection: smtplib.SMTP, server: MailServer, sender: str, recipients: list[str]
) -> dict[str, str]:
    if server.scheme not in ("smtp", "smtp+ssl"):
        connection.starttls(context=ssl.create_default_context())
    connection.ehlo_or_helo_if_needed()
    if server.user:
        connection.login(server.user, server.password)
    _expect_success(*connection.mail(sender))
    replies = {address: connection.rcpt(address) for address in recipients}
    refused = {address: _reply(*reply) for address, reply in replies.items() if reply[0] >= 300}
    if len(refused) == len(recipients):
        reasons = "; ".join(f"{address} ({reason})" for address, reason in refused.items())
        message = f"The email was not sent. The mail server refused every recipient: {reasons}."
        raise Fault("email_not_sent", message)
    return refused


def _expect_success(code: int, text: bytes) -> None:
    if not 200 <= code < 300:
        raise smtplib.SMTPResponseException(code, text)


def _sort(error: OSError, server: MailServer, handing_over: bool) -> Fault:
    """In SMTP a refusal proves that nothing was sent. Silence after the text proves nothing."""
    if isinstance(error, smtplib.SMTPResponseException) and 400 <= error.smtp_code < 600:
        reply = _reply(error.smtp_code, error.smtp_error)
        return Fault("email_not_sent", f"The email was not sent. The mail server said: {reply}")
    if handing_over:
        message = f"The mail server did not confirm the email ({error}). It may have been sent."
        return Fault("outcome_unknown", message, Outlook.UNKNOWN)
    return Fault(
        "email_not_sent",
        f"The email was not sent: the mail server at {server.host}:{server.port} could not be"
        f" used ({error}). Check that it is running, and check EMAIL_URL.",
    )


def _reply(code: int, text: bytes | str) -> str:
    return f"{code} {text.decode(errors='replace') if isinstance(text, bytes) else text}"


def _hang_up(connection: smtplib.SMTP) -> None:
    with suppress(OSError, AttributeError):
        connection.sock.shutdown(socket.SHUT_RDWR)  # type: ignore[union-attr]
