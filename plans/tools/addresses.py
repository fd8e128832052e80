"""Keeping requests that a model or a page chose away from this machine and its network."""

import asyncio
import socket
from collections.abc import Collection
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from typing import Any

import httpx2

from plans.errors import Fault

_NAT64 = ip_network("64:ff9b::/96")
_GLOBAL_UNICAST = ip_network("2000::/3")
# Python calls these global: protocol assignments, and Azure's host services.
_NOT_PUBLIC = (ip_network("192.0.0.0/24"), ip_network("168.63.129.16/32"))


def is_public(text: str) -> bool:
    address = ip_address(text.partition("%")[0])
    if isinstance(address, IPv6Address):
        # Several kinds of IPv6 address are an IPv4 one in disguise.
        translated = IPv4Address(address.packed[-4:]) if address in _NAT64 else None
        if inner := address.ipv4_mapped or address.sixtofour or translated:
            return is_public(str(inner))
        return address in _GLOBAL_UNICAST and address.is_global
    special = address.is_multicast or any(address in network for network in _NOT_PUBLIC)
    return address.is_global and not special


def is_allowed(host: str, port: int, allowed: Collection[str]) -> bool:
    """An entry is a host, or a host and a port."""
    name = f"[{host}]" if ":" in host else host.rstrip(".")
    return not {name, f"{name}:{port}"}.isdisjoint(entry.lower() for entry in allowed)


class GuardedTransport(httpx2.AsyncHTTPTransport):
    """Opens the socket to the very address that it checked, so a name cannot change between."""

    def __init__(self, allowed: Collection[str], **options: Any) -> None:
        # Connections are pooled by address, and each name must show its own certificate.
        super().__init__(limits=httpx2.Limits(max_keepalive_connections=0), **options)
        self._allowed = allowed

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        host = request.url.raw_host.decode()
        port = request.url.port or (443 if request.url.scheme == "https" else 80)
        *others, last = addresses = await resolve(host, port)
        if not (is_allowed(host, port, self._allowed) or all(map(is_public, addresses))):
            raise Fault(
                "address_refused",
                f"{host} is a private or local address, so it was not contacted."
                " An admin can allow it under Settings.",
            )
        for address in others:
            try:
                return await self._send_to(address, host, request)
            except (httpx2.ConnectError, httpx2.ConnectTimeout):
                continue
        return await self._send_to(last, host, request)

    async def _send_to(self, address: str, host: str, request: httpx2.Request) -> httpx2.Response:
        pinned = httpx2.Request(
            request.method,
            request.url.copy_with(host=address),
            headers=request.headers,
            stream=request.stream,
            extensions={**request.extensions, "sni_hostname": host},
        )
        return await super().handle_async_request(pinned)


async def resolve(host: str, port: int) -> list[str]:
    try:
        found = await asyncio.get_running_loop().getaddrinfo(host, port, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError) as error:
        raise httpx2.ConnectError("its name could not be looked up") from error
    return list(dict.fromkeys(str(each[4][0]) for each in found))
