"""Resolving endpoints, and telling whether two names lead to one place. Nothing here connects to anything."""

import errno
import ipaddress
import os
import socket
from collections.abc import Sequence
from itertools import product

import trio

from crucible.adapters.dialling import is_metadata_address as is_metadata_address
from crucible.model.endpoint import Address, UnixAddress

SocketAddress = str | tuple[str, int] | tuple[str, int, int, int]
IpAddress = ipaddress.IPv4Address | ipaddress.IPv6Address

RESOLVE_TIMEOUT_S = 5
# A loopback address that no server names, so only one that listens on every address can hold it.
UNNAMED_LOOPBACK = "127.113.57.201"


async def resolve(address: Address | None) -> list[SocketAddress]:
    """Empty when the name does not resolve."""
    if address is None:
        return []
    if isinstance(address, UnixAddress):
        return [address.path]
    with trio.move_on_after(RESOLVE_TIMEOUT_S):
        try:
            found = await trio.socket.getaddrinfo(address.host, address.port, type=socket.SOCK_STREAM)
        except OSError:
            return []
        return list(dict.fromkeys(entry[4] for entry in found))  # type: ignore[misc]
    return []


def include_metadata_address(addresses: Sequence[SocketAddress]) -> bool:
    return any(not isinstance(address, str) and is_metadata_address(address[0]) for address in addresses)


def lead_to_one_server(left: Sequence[SocketAddress], right: Sequence[SocketAddress]) -> bool:
    return any(_same_server(*pair) for pair in product(left, right))


def _same_server(left: SocketAddress, right: SocketAddress) -> bool:
    if isinstance(left, str) or isinstance(right, str):
        return isinstance(left, str) and isinstance(right, str) and os.path.realpath(left) == os.path.realpath(right)
    if left[1] != right[1]:
        return False
    first, second = _destination(left[0]), _destination(right[0])
    if first == second:
        return True
    return _is_local(first) and _is_local(second) and _has_wildcard_listener(left[1])


def _destination(host: str) -> IpAddress:
    """Where the kernel takes a connection to `host`."""
    address = ipaddress.ip_address(host.partition("%")[0])
    if isinstance(address, ipaddress.IPv6Address) and address.ipv4_mapped:
        address = address.ipv4_mapped
    if address.is_unspecified:
        return ipaddress.ip_address("127.0.0.1" if address.version == 4 else "::1")
    return address


def _bind_error(host: str, port: int) -> int | None:
    try:
        with socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET) as probe:
            probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, True)
            probe.bind((host, port))
    except OSError as error:
        return error.errno
    return None


def _is_local(address: IpAddress) -> bool:
    return _bind_error(str(address), 0) is None


def _has_wildcard_listener(port: int) -> bool:
    """A privileged port cannot be probed, so it is assumed to have one."""
    return _bind_error(UNNAMED_LOOPBACK, port) in (errno.EADDRINUSE, errno.EACCES)
