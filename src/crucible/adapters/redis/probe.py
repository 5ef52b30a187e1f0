"""Asks a server about itself, once, before any traffic."""

import ssl
from dataclasses import dataclass, field
from typing import Any

import hiredis
import trio

from crucible.model.endpoint import Endpoint, UnixAddress

TIMEOUT_S = 3
MAX_REPLY_BYTES = 16 << 20


@dataclass(frozen=True, kw_only=True)
class RedisEndpoint(Endpoint):
    authentication: bytes = field(repr=False)
    """The AUTH command for Crucible's own connections, or nothing."""


@dataclass(frozen=True)
class Findings:
    info: dict[str, str] = field(default_factory=dict)
    commands: list[Any] = field(default_factory=list)
    problem: str = ""
    """Why either of the two is empty."""


def packed(*words: str) -> bytes:
    return bytes(hiredis.pack_command(words))  # type: ignore[arg-type]  # Its stub allows only one word.


async def probe(endpoint: RedisEndpoint, *, commands: bool) -> Findings:
    asked = [packed("INFO"), packed("COMMAND")] if commands else [packed("INFO")]
    try:
        with trio.fail_after(TIMEOUT_S):
            async with await _connect(endpoint) as stream:
                if endpoint.authentication and _is_error(*await _ask(stream, [endpoint.authentication])):
                    return Findings(problem="it refused the credentials in its URL")
                replies = await _ask(stream, asked)
    except trio.TooSlowError:
        return Findings(problem="it did not answer in time")
    except (OSError, trio.BrokenResourceError):
        return Findings(problem="cannot connect to it")
    except hiredis.ProtocolError:
        return Findings(problem="it does not speak the Redis protocol")
    info, table = replies[0], replies[-1]
    lines = info.splitlines() if isinstance(info, str) else ()
    return Findings(
        info={name: value for name, _, value in (line.partition(":") for line in lines)},
        commands=table if isinstance(table, list) else [],
        problem="the user in its URL, if any, may not run INFO and COMMAND" if any(map(_is_error, replies)) else "",
    )


def _is_error(reply: object) -> bool:
    return isinstance(reply, hiredis.ReplyError)


async def _connect(endpoint: RedisEndpoint) -> trio.abc.Stream:
    address, trust = endpoint.address, endpoint.tls
    if isinstance(address, UnixAddress):
        stream = await trio.open_unix_socket(address.path)
    else:
        stream = await trio.open_tcp_stream(address.host, address.port)
    if trust is None:
        return stream
    context = ssl.create_default_context()
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT  # The engine's own connections do not ask for it.
    if trust.ca_file:
        context.load_verify_locations(trust.ca_file)
    if not trust.verify:
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    return trio.SSLStream(stream, context, server_hostname=trust.name, https_compatible=True)


async def _ask(stream: trio.abc.Stream, commands: list[bytes]) -> list[Any]:
    await stream.send_all(b"".join(commands))
    reader = hiredis.Reader(encoding="utf-8", errors="replace")
    replies: list[Any] = []
    received_bytes = 0
    async for data in stream:
        received_bytes += len(data)
        if received_bytes > MAX_REPLY_BYTES:
            raise hiredis.ProtocolError
        reader.feed(bytes(data))
        while len(replies) < len(commands) and (reply := reader.gets()) is not False:
            replies.append(reply)
        if len(replies) == len(commands):
            return replies
    raise trio.BrokenResourceError
