"""Asks a server about itself, on connections of Crucible's own."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from typing import Any

import hiredis
import trio

from crucible.adapters.dialling import TIMEOUT_S, Dialler, ProbeError
from crucible.model.endpoint import Endpoint

MAX_REPLY_BYTES = 16 << 20
PROBLEMS = {"login": "it refused the credentials in its URL", "answers": "it does not answer in the Redis protocol"}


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
    answered: bool = False


def packed(*words: str) -> bytes:
    return bytes(hiredis.pack_command(words))  # type: ignore[arg-type]  # Its stub allows only one word.


def error_code(reply: object) -> str | None:
    return str(reply).partition(" ")[0] if isinstance(reply, hiredis.ReplyError) else None


def parse_info(reply: object) -> dict[str, str]:
    """Empty for an error."""
    lines = reply.splitlines() if isinstance(reply, str) else ()
    return {name: value for name, _, value in (line.partition(":") for line in lines)}


class Conversation:
    """Connects and logs in when it is first asked something, and again after a failure, which is a ProbeError."""

    def __init__(self, dialler: Dialler, authentication: bytes) -> None:
        self._dialler = dialler
        self._authentication = authentication
        self._stream: trio.abc.Stream | None = None

    async def ask(self, *commands: bytes) -> list[Any]:
        try:
            if self._stream is None:
                self._stream = await self._dialler.connect()
                if self._authentication and error_code(*await _exchange(self._stream, self._authentication)):
                    raise ProbeError("login", "refuses the credentials in its URL; correct them")
            return await _exchange(self._stream, *commands)
        except BaseException:
            await self.aclose()  # Its next reply would be taken for another question's.
            raise

    async def info(self, *section: str) -> dict[str, str]:
        return parse_info(*await self.ask(packed("INFO", *section)))

    async def aclose(self) -> None:
        stream, self._stream = self._stream, None
        if stream is not None:
            with trio.CancelScope(shield=True):
                await trio.aclose_forcefully(stream)


@asynccontextmanager
async def converse(endpoint: RedisEndpoint, *, anonymously: bool = False) -> AsyncIterator[Conversation]:
    conversation = Conversation(await Dialler.prepare(endpoint), b"" if anonymously else endpoint.authentication)
    try:
        yield conversation
    finally:
        await conversation.aclose()


async def probe(endpoint: RedisEndpoint, *, commands: bool) -> Findings:
    asked = [packed("INFO"), packed("COMMAND")] if commands else [packed("INFO")]
    try:
        with trio.fail_after(TIMEOUT_S):
            async with converse(endpoint) as conversation:
                replies = await conversation.ask(*asked)
    except trio.TooSlowError:
        return Findings(problem="it did not answer in time")
    except ProbeError as error:
        return Findings(problem=PROBLEMS.get(error.step, "cannot connect to it"), answered=error.step == "login")
    return Findings(
        info=parse_info(replies[0]),
        commands=replies[-1] if isinstance(replies[-1], list) else [],
        problem="the user in its URL, if any, may not run INFO and COMMAND" if any(map(error_code, replies)) else "",
        answered=True,
    )


async def admits_anyone(endpoint: RedisEndpoint, within_s: float = TIMEOUT_S) -> bool | None:
    """Whether a client that does not log in is served. None when the server does not say."""
    with trio.move_on_after(within_s):
        try:
            async with converse(endpoint, anonymously=True) as conversation:
                (reply,) = await conversation.ask(packed("PING"))
        except ProbeError:
            return None
        # These errors come only after the server has checked who is asking.
        if error_code(reply) in (None, "LOADING", "BUSY", "MASTERDOWN", "MISCONF"):
            return True
        return False if error_code(reply) in ("NOAUTH", "NOPERM", "DENIED") else None
    return None


async def _exchange(stream: trio.abc.Stream, *commands: bytes) -> list[Any]:
    reader = hiredis.Reader(encoding="utf-8", errors="replace")
    replies: list[Any] = []
    received_bytes = 0
    try:
        with trio.fail_after(TIMEOUT_S):
            await stream.send_all(b"".join(commands))
            while len(replies) < len(commands):
                if not (data := await stream.receive_some()):
                    raise trio.BrokenResourceError
                received_bytes += len(data)
                if received_bytes > MAX_REPLY_BYTES:
                    raise hiredis.ProtocolError
                reader.feed(bytes(data))
                while len(replies) < len(commands) and (reply := reader.gets()) is not False:
                    replies.append(reply)
    except trio.TooSlowError:
        raise ProbeError("answers", f"does not answer within {TIMEOUT_S} s; check its load") from None
    except trio.BrokenResourceError:
        raise ProbeError("answers", "closes the connection unanswered; check whether it needs TLS") from None
    except hiredis.ProtocolError:
        raise ProbeError("answers", "does not speak the Redis protocol; check its port") from None
    return replies
