"""Plain-text email over SMTP."""

import mimetypes
import re
from email.errors import HeaderParseError
from email.headerregistry import Address
from email.message import EmailMessage
from email.policy import SMTP
from email.utils import formatdate, make_msgid, parseaddr
from functools import partial

from django.core.exceptions import ValidationError
from django.core.validators import EmailValidator

from plans.language.shapes import TEXT, list_of, of_type, record
from plans.language.toolspec import PENDING, ToolClass, ToolSpec
from plans.language.values import Json, JsonObject
from plans.language.wording import shorten, suggestion
from plans.tools import smtp
from plans.tools.base import Tool, Workspace, arguments_schema, inspect_by
from plans.tools.services import Service

_RECIPIENTS = ("to", "cc", "bcc")
_NAMED_ADDRESS = re.compile(r"([^<>@\r\n]*)<([^<>]+)>")
_ONE_OR_MANY = {"type": ["array", "string"], "items": {"type": "string"}}


def tool(server: Service | None) -> Tool:
    return Tool(
        SPEC,
        label="Sends email",
        run=partial(run, server),
        inspect=inspect_by(objections),
        objections=objections,
        caveat=caveat,
        essence=essence,
        recipients=lambda arguments: [a.addr_spec.lower() for a in _addresses(arguments, "to")],
        implied_result=lambda arguments: {"delivered": True},
        is_set_up=server is not None,
    )


def run(server: Service | None, arguments: JsonObject, workspace: Workspace) -> JsonObject:
    assert server
    message = _compose(smtp.sender_of(server), arguments, workspace)
    everyone = [each.addr_spec for name in _RECIPIENTS for each in _addresses(arguments, name)]
    recipients = list(dict.fromkeys(everyone))
    refused = smtp.send(server, message, recipients)
    return {
        "message_id": str(message["Message-ID"]),
        "delivered": True,
        "accepted": [address for address in recipients if address not in refused],
        "refused": [{"address": address, "reason": why} for address, why in refused.items()],
    }


def objections(arguments: JsonObject, workspace: Workspace) -> list[tuple[str, str]]:
    found = []
    for name in (*_RECIPIENTS, "reply_to"):
        for text in _listed(arguments.get(name)):
            if _address(text) is None:
                found.append((name, f"“{shorten(text)}” in `{name}` is not one email address."))
    subject = arguments["subject"]
    if isinstance(subject, str) and len(subject.strip().splitlines()) > 1:
        found.append(("subject", "The subject must be a single line."))
    for name in _listed(arguments.get("attachments")):
        if name not in workspace.files:
            hint = suggestion(name, workspace.files)
            found.append(("attachments", f"This run has no file `{shorten(name)}`. {hint}"))
    return found


def caveat(result: JsonObject) -> str:
    refused = result.get("refused")
    if not (refused and isinstance(refused, list)):
        return ""
    who = (
        f"{each.get('address')} ({each.get('reason')})"
        for each in refused
        if isinstance(each, dict)
    )
    return f"The mail server refused {', '.join(who)}."


def essence(arguments: JsonObject) -> JsonObject:
    everyone = {
        each.addr_spec.lower() for name in _RECIPIENTS for each in _addresses(arguments, name)
    }
    return {
        "to": sorted(everyone),
        "text": f"{arguments['subject']} {arguments['body']}".split(),
        "attachments": sorted(_listed(arguments.get("attachments"))),
    }


def _compose(sender: str, arguments: JsonObject, workspace: Workspace) -> EmailMessage:
    message = EmailMessage(policy=SMTP.clone(cte_type="7bit"))
    message["From"] = sender
    for name, header in (("to", "To"), ("cc", "Cc"), ("reply_to", "Reply-To")):
        if addresses := _addresses(arguments, name):
            message[header] = addresses
    message["Subject"] = _inert(arguments["subject"].strip())
    message["Date"] = formatdate(usegmt=True)
    domain = parseaddr(sender)[1].rpartition("@")[2]
    message["Message-ID"] = make_msgid(domain=domain)
    message.set_content(arguments["body"])
    for name in _listed(arguments.get("attachments")):
        kind, _, subtype = (mimetypes.guess_type(name)[0] or "application/octet-stream").partition(
            "/"
        )
        content = workspace.files[name].read_bytes()
        message.add_attachment(content, maintype=kind, subtype=subtype, filename=name)
    return message


def _inert(header_text: str) -> str:
    """The email package decodes =?…?= words, which could turn into text that nobody approved."""
    return header_text.replace("=?", "=\u200b?")


def _listed(value: Json) -> list[str]:
    items = value if isinstance(value, list) else [value]
    return [item for item in items if item is not PENDING and isinstance(item, str)]


def _addresses(arguments: JsonObject, name: str) -> list[Address]:
    return [address for text in _listed(arguments.get(name)) if (address := _address(text))]


def _address(text: str) -> Address | None:
    named = _NAMED_ADDRESS.fullmatch(text.strip())
    name, address = named.groups() if named else ("", text.strip())
    user, _, domain = address.rpartition("@")
    try:
        EmailValidator()(address)
        if "=?" in address:
            return None
        return Address(
            _inert(name.strip(' "')), addr_spec=f"{user}@{domain.encode('idna').decode()}"
        )
    except (ValidationError, ValueError, HeaderParseError):
        return None


SPEC = ToolSpec(
    name="send_email",
    description="Send a plain-text email. attachments are names of the run's files.",
    tool_class=ToolClass.WRITE,
    schema=arguments_schema(
        required={
            "to": {**_ONE_OR_MANY, "minItems": 1},
            "subject": {"type": "string"},
            "body": {"type": "string", "format": "multiline"},
        },
        optional=dict.fromkeys(("cc", "bcc", "reply_to", "attachments"), _ONE_OR_MANY),
    ),
    result=record(
        {
            "message_id": TEXT,
            "delivered": of_type("boolean"),
            "accepted": list_of(TEXT),
            "refused": list_of(record({"address": TEXT, "reason": TEXT})),
        }
    ),
    file_arguments=frozenset({"attachments"}),
)
