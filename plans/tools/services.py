"""An outside service as an admin has set it up, and keeping its secrets out of what it returns."""

import hashlib
import re
from base64 import b64encode
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from typing import Protocol

from plans.errors import Fault
from plans.language.templates import strings_in
from plans.language.values import Json, JsonObject, dumps
from plans.masking import HIDDEN, Mask, hide_in_addresses, keys_in_address

_SCHEME = re.compile(r"(?i)^(bearer|basic|token) +")


class Kind(StrEnum):
    MAIL = "mail"
    SEARCH = "search"
    FETCH = "fetch"
    POSTGRES = "postgres"
    HTTP = "http"
    MCP = "mcp"
    CHAT = "chat"


# The settings that say where a service is. An approval and a stored secret hold for one place.
_PLACE = ("host", "port", "database", "user", "provider", "url", "command", "args", "env", "cwd")


class GrantStore(Protocol):
    """Where a service's OAuth tokens are kept, for every process."""

    def get(self, key: str) -> str | None: ...

    def compare_and_set(
        self, key: str, expected: str | None, value: str | None, seconds: int | None
    ) -> bool:
        """Store `value` for so long, or with None delete it, if `expected` is what is there."""


@dataclass(frozen=True)
class Service:
    kind: Kind
    name: str
    settings: JsonObject = field(default_factory=dict)
    secrets: JsonObject = field(default_factory=dict, repr=False)
    # What it was last seen to offer: a database's tables, or an MCP server's tools.
    catalogue: list[JsonObject] = field(default_factory=list)
    # For an MCP server: each tool's class, by the digest of the definition that an admin saw.
    classes: dict[str, str] = field(default_factory=dict)
    # The variable that defines it, if the settings page does not.
    variable: str = ""
    # For an MCP server: where its tokens are, and whether a sign-in has been begun or made.
    grant_store: GrantStore | None = None
    has_grant: bool = False

    @property
    def headers(self) -> dict[str, str]:
        return self.settings.get("headers", {}) | self.secrets.get("headers", {})

    @property
    def may_sign_in(self) -> bool:
        has_own_token = "authorization" in map(str.lower, self.headers)
        return bool(self.grant_store and self.settings.get("url")) and not has_own_token

    @property
    def uses_grant(self) -> bool:
        return self.has_grant and self.may_sign_in

    @cached_property
    def place(self) -> str:
        return digest_of([self.kind, *(self.settings.get(name) for name in _PLACE)])

    def scrub(self, value: Json) -> Json:
        """Hide the service's secrets in `value`. Servers echo credentials, in errors above all."""
        if isinstance(value, dict):
            return {self.scrub(key): self.scrub(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.scrub(item) for item in value]
        if isinstance(value, str):
            return self._mask.hide(value)
        is_secret_number = type(value) is int and self._mask.hide(str(value)) == HIDDEN
        return HIDDEN if is_secret_number else value

    def shown(self, setting: str) -> str:
        """An address or a command, as a page or the log may give it."""
        return self.scrub(hide_in_addresses(setting))

    @contextmanager
    def scrubbing_faults(self) -> Iterator[None]:
        try:
            yield
        except Fault as fault:
            keys = Mask(keys_in_address(self.settings.get("url", "")))
            message = keys.hide(self.scrub(fault.message))
            raise Fault(fault.code, message, fault.outlook, fault.retry_after) from None

    @cached_property
    def _mask(self) -> Mask:
        url = self.settings.get("url", "")
        found, keys = [], keys_in_address(url)
        if self.kind == Kind.MCP and hide_in_addresses(url) != url:
            found += [url, *keys]
        elif keys:
            # Alone, such a part of an API's base URL may be an id that its data rightly holds.
            found.append(url)
        for secret in strings_in(self.secrets):
            found.append(_SCHEME.sub("", secret))
            if user := self.settings.get("user"):
                found.append(b64encode(f"{user}:{secret}".encode()).decode())
        return Mask(found)


@dataclass(frozen=True)
class Report:
    """What a successful test of a service found."""

    message: str
    catalogue: list[JsonObject] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def digest_of(value: Json) -> str:
    return hashlib.sha256(dumps(value, sort_keys=True).encode()).hexdigest()


def hidden_in(result: Json) -> str:
    """A note that a secret was hidden in `result`, since ordinary data may happen to match one."""
    is_hidden = any(HIDDEN in text for text in strings_in(result))
    return f"Text that matches a stored secret was replaced by {HIDDEN}." if is_hidden else ""
