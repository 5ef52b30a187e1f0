"""Crucible's own connections to an endpoint, for questions about it. They carry no client's traffic."""

import ipaddress
import socket
import ssl
from dataclasses import dataclass
from itertools import takewhile
from typing import Self

import trio

from crucible.model.checks import Check, blocker, passed
from crucible.model.endpoint import Endpoint, TlsTrust, UnixAddress

TIMEOUT_S = 3
METADATA_NETWORKS = tuple(map(ipaddress.ip_network, ("169.254.0.0/16", "fe80::/10", "fd00:ec2::254/128")))
METADATA_REFUSAL = "leads to a link-local or cloud metadata address, which Crucible never connects to"


def is_metadata_address(host_ip: str) -> bool:
    """Link-local addresses, where clouds hand out a machine's credentials to whoever asks from it."""
    try:
        address = ipaddress.ip_address(host_ip.partition("%")[0])
    except ValueError:
        return False  # A name is judged by what it resolves to.
    if isinstance(address, ipaddress.IPv6Address) and address.ipv4_mapped:
        address = address.ipv4_mapped
    return any(address in network for network in METADATA_NETWORKS)


class ProbeError(Exception):
    """The endpoint failed a step. `problem` completes a sentence that starts with its name."""

    def __init__(self, step: str, problem: str) -> None:
        super().__init__(problem)
        self.step = step
        self.problem = problem

    def as_check(self, endpoint: Endpoint) -> Check:
        return blocker(self.step, f"{endpoint.url} {self.problem}")


def steps_before(endpoint: Endpoint, failed: str | None) -> list[Check]:
    """The steps of connecting that passed, given the one that did not."""
    steps = {"resolves": "has an address", "connects": "accepts connections"}
    if endpoint.tls:
        steps["tls"] = "has a trusted certificate" if endpoint.tls.verify else "speaks TLS, which is not verified"
    return [passed(name, f"{endpoint.url} {steps[name]}") for name in takewhile(lambda name: name != failed, steps)]


@dataclass(frozen=True)
class Dialler:
    """Has done the slow part, so that connecting takes only round trips. Every failure is a ProbeError."""

    endpoint: Endpoint
    hosts: tuple[str, ...]
    context: ssl.SSLContext | None

    @classmethod
    async def prepare(cls, endpoint: Endpoint) -> Self:
        hosts = await _resolve(endpoint)
        return cls(endpoint, hosts, await trio.to_thread.run_sync(_context, endpoint.tls) if endpoint.tls else None)

    async def connect(self) -> trio.abc.Stream:
        stream = await self._open()
        if self.context is None or self.endpoint.tls is None:
            return stream
        secured = trio.SSLStream(stream, self.context, server_hostname=self.endpoint.tls.name, https_compatible=True)
        try:
            await _shake_hands(secured)
        except BaseException:
            await trio.aclose_forcefully(stream)
            raise
        return secured

    async def _open(self) -> trio.SocketStream:
        address = self.endpoint.address
        assert address is not None
        for host in self.hosts:
            with trio.move_on_after(TIMEOUT_S / len(self.hosts)):
                try:
                    if isinstance(address, UnixAddress):
                        return await trio.open_unix_socket(host)
                    return await trio.open_tcp_stream(host, address.port)
                except OSError:
                    continue
        raise ProbeError("connects", "cannot be connected to; check that it is running, and its address and port")


async def _resolve(endpoint: Endpoint) -> tuple[str, ...]:
    address = endpoint.address
    assert address is not None
    if isinstance(address, UnixAddress):
        return (address.path,)
    try:
        with trio.fail_after(TIMEOUT_S):
            found = await trio.socket.getaddrinfo(address.host, address.port, type=socket.SOCK_STREAM)
    except (OSError, trio.TooSlowError):
        raise ProbeError("resolves", "has a host name that does not resolve; check its spelling and DNS") from None
    hosts = tuple(dict.fromkeys(str(entry[4][0]) for entry in found))
    if any(map(is_metadata_address, hosts)):
        raise ProbeError("resolves", METADATA_REFUSAL)
    return hosts


def _context(trust: TlsTrust) -> ssl.SSLContext:
    context = ssl.create_default_context()
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT  # The engine's own connections do not ask for it.
    if trust.ca_file:
        try:
            context.load_verify_locations(trust.ca_file)
        except OSError:
            raise ProbeError("resolves", "has a CA file that cannot be loaded as PEM certificates") from None
    if not trust.verify:
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    return context


async def _shake_hands(stream: trio.SSLStream[trio.SocketStream]) -> None:
    try:
        with trio.fail_after(TIMEOUT_S):
            await stream.do_handshake()
    except (trio.BrokenResourceError, trio.TooSlowError) as error:
        if isinstance(error.__cause__, ssl.SSLCertVerificationError):
            problem = "has a certificate that is not trusted, or is for another name; give its CA, or set tls_name"
        else:
            problem = "does not complete a TLS handshake; check that it speaks TLS on this port"
        raise ProbeError("tls", problem) from None
