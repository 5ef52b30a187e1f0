"""Whether an HTTP endpoint can serve. It is asked only `OPTIONS *`, which names no resource and has no effect."""

import re
from dataclasses import dataclass, field
from http import HTTPStatus

import trio

from crucible._native.wire.http.head import COPY_HEADER
from crucible.adapters.dialling import TIMEOUT_S, Dialler, ProbeError, steps_before
from crucible.model.checks import Check, blocker, passed, warning
from crucible.model.endpoint import Endpoint

STATUS_LINE = re.compile(rb"HTTP/1\.[01] (\d{3})")
STATUS_BYTES = len("HTTP/1.1 200")
OUT_OF_SERVICE = (HTTPStatus.BAD_GATEWAY, HTTPStatus.SERVICE_UNAVAILABLE, HTTPStatus.GATEWAY_TIMEOUT)


@dataclass(frozen=True, kw_only=True)
class HttpEndpoint(Endpoint):
    authority: str
    host_header: str | None
    """None to keep the client's."""
    prefix: str
    authorization: str | None = field(repr=False)


async def health(endpoint: HttpEndpoint, mark: str | None = None, dialler: Dialler | None = None) -> list[Check]:
    """With an interlay's `mark`, that interlay refuses the question if it comes back to it."""
    try:
        status = await _ask(dialler or await Dialler.prepare(endpoint), endpoint, mark)
    except ProbeError as error:
        return [*steps_before(endpoint, error.step), error.as_check(endpoint)]
    if mark and status == HTTPStatus.LOOP_DETECTED:
        last = blocker("direct", f"{endpoint.url} leads back to this interlay; use the server's own address")
    elif status in OUT_OF_SERVICE:
        last = warning("answers", f"{endpoint.url} answers OPTIONS * with {status}; check what is behind it")
    else:
        last = passed("answers", f"{endpoint.url} answers in HTTP")
    return [*steps_before(endpoint, None), last]


def open_relay(endpoint: HttpEndpoint) -> Check:
    if endpoint.authorization is None:
        return passed("open_relay", "clients go on presenting their own credentials")
    return blocker(
        "open_relay",
        f"{endpoint.url} has credentials in its URL, which no client may act with; register it without them",
    )


@dataclass(frozen=True)
class HttpHandover:
    endpoint: HttpEndpoint
    dialler: Dialler

    async def catch_up(self) -> None:
        """HTTP shows no replication."""

    async def readiness(self, after_hook: bool) -> list[Check]:
        return await health(self.endpoint, dialler=self.dialler) if after_hook else []


async def _ask(dialler: Dialler, endpoint: HttpEndpoint, mark: str | None) -> int:
    fields = [f"Host: {endpoint.host_header or endpoint.authority}", "Connection: close"]
    fields += [f"{COPY_HEADER}: {mark}"] if mark else []
    stream = await dialler.connect()
    start = b""
    try:
        with trio.fail_after(TIMEOUT_S):
            await stream.send_all("\r\n".join(("OPTIONS * HTTP/1.1", *fields, "", "")).encode())
            while len(start) < STATUS_BYTES and (data := await stream.receive_some()):
                start += data
    except trio.TooSlowError:
        raise ProbeError("answers", f"does not answer OPTIONS * within {TIMEOUT_S} s; check its load") from None
    except trio.BrokenResourceError:
        pass
    finally:
        await trio.aclose_forcefully(stream)
    if found := STATUS_LINE.match(start):
        return int(found[1])
    raise ProbeError("answers", "does not answer in HTTP/1.1; check its port, and whether it needs https")
