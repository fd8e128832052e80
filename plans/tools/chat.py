"""Posting to a team's chat through Apprise. It is for notices, and no plan can call it."""

import logging
import re
import unicodedata
from typing import Any

from django.conf import settings

from plans.errors import Fault, Outlook
from plans.language.wording import shorten
from plans.tools.services import Report, Service

# Apprise can also write to this machine's log, desktop and devices, send mail and texts, and post
# in public. Only these are let through.
_SCHEMES = frozenset(
    {
        *("slack", "discord", "workflow", "workflows", "gchat", "mmost", "mmosts"),
        *("rocket", "rockets", "matrix", "matrixs", "zulip", "tgram", "telegram"),
        *("wxteams", "webex", "nctalk", "nctalks", "zoom", "lark", "ntfy", "ntfys"),
        *("gotify", "gotifys", "json", "jsons", "form", "forms", "apprise", "apprises"),
    }
)
_NOT_AN_ADDRESS = (
    "This is not the address of a chat that Planroom posts to. Paste a webhook's address from"
    " Slack, Teams, Discord or Google Chat, or an Apprise address such as mmosts://HOST/TOKEN."
)
_STATUS = re.compile(r"error=(\d{3})\b")
_PLAIN_PUNCTUATION = " ,-'’%"
_LONGEST_NAME = 80

# Its lines quote addresses and replies, which hold the token.
logging.getLogger("apprise").propagate = False
logging.getLogger("apprise").addHandler(logging.NullHandler())


def check(service: Service) -> Report:
    """No chat can be tried without a post, so this only reads the address."""
    name = _plugin_for(_address_of(service)).service_name
    return Report(f"The address is one for {name}. Send a test message to try it.")


def require_valid(address: str) -> None:
    _plugin_for(address)


def inert(text: str) -> str:
    """A member's words, without the signs by which any chat mentions, formats or makes a link.

    Apprise's own escaping lets `@all` through, and breaks links, so this does not rest on it.
    """
    kept = (
        each if unicodedata.category(each)[0] in "LMN" or each in _PLAIN_PUNCTUATION else " "
        for each in text
    )
    return shorten(" ".join("".join(kept).split()), _LONGEST_NAME)


def send(service: Service, title: str, body: str) -> None:
    """Post once. The text goes as it is, so any part that a member wrote must be `inert`."""
    import apprise

    plugin, seconds = _plugin_for(_address_of(service)), settings.PLANROOM_HTTP_SECONDS
    # An address may ask for retries, or for a failure to count as success.
    plugin.retry, plugin.optional = 0, False
    # After the default of four seconds, a slow chat would get the message again and again.
    plugin.socket_read_timeout = seconds
    with apprise.Apprise(plugin).notify(body, title, timeout=seconds) as result:
        if result:
            return
        # Only the status is taken from its account, which may quote the token.
        found = _STATUS.search(" ".join(each.message for each in result.logs()))
    if found is None:
        message = "The chat could not be reached, or did not take the message."
        raise Fault("chat_not_sent", message, Outlook.PASSING)
    status = int(found[1])
    may_pass = status in (408, 429) or status >= 500
    advice = "" if may_pass else " An admin should check the chat's address."
    message = f"The chat answered with status {status}.{advice}"
    raise Fault("chat_not_sent", message, Outlook.PASSING if may_pass else Outlook.FINAL)


def _address_of(service: Service) -> str:
    if address := service.secrets.get("address"):
        return str(address)
    raise Fault("chat_not_sent", "The chat's address cannot be read. An admin must enter it again.")


def _plugin_for(address: str) -> Any:
    # Loading its plugins takes about a second.
    import apprise

    # A web address stands for the scheme of the service that it belongs to.
    parsed = apprise.plugins.url_to_dict(address)  # type: ignore[no-untyped-call]
    if not parsed or parsed["schema"] not in _SCHEMES:
        raise Fault("bad_address", _NOT_AN_ADDRESS)
    if parsed.get("template"):
        raise Fault("bad_address", "Leave out `template`, which would read a file of the server.")
    asset = apprise.AppriseAsset(
        app_id="Planroom",
        app_desc="Planroom",
        app_url=settings.SITE_ADDRESS,
        image_url_mask="",
        image_url_logo="",
    )
    if plugin := apprise.Apprise.instantiate(address, asset):
        return plugin
    raise Fault("bad_address", "A part of this address, such as its token, is missing or wrong.")
