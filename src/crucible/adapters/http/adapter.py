"""Builds the native HTTP parts from an interlay and an arena."""

import base64
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace
from urllib.parse import quote, urlsplit

import trio

from crucible._native.wire.http.credentials import CredentialNames
from crucible._native.wire.http.framing import HttpWire
from crucible._native.wire.http.plan import HttpPlan
from crucible._native.wire.http.reader import HttpReader
from crucible.adapters.adapter import Comparing, DispatchPlan, Handover, Serving
from crucible.adapters.dialling import Dialler
from crucible.adapters.http.credentials import credential_names
from crucible.adapters.http.readiness import HttpEndpoint, HttpHandover, health, open_relay
from crucible.adapters.http.routes import native_routes, parse_route
from crucible.adapters.urls import EndpointUrl
from crucible.model.arena import Arena
from crucible.model.checks import Check, Readiness
from crucible.model.endpoint import Endpoint
from crucible.model.errors import require
from crucible.model.interlay import Handling, InterlaySpec

PLAN_VERSION = 1
CLIENTS_HOST = "client"


class HttpAdapter:
    kind = "http"
    protocol_family = "http"
    version = 1
    forwards_credentials = True
    how_to_tell_apart = "; if it is another virtual host there, add ?host=NAME to its URL"

    def __init__(self) -> None:
        self.default_ports = {"http": 80, "https": 443}

    def endpoint(self, name: str, url: EndpointUrl, *, serves: bool) -> Endpoint:
        url.allow_options(["host"])
        require(
            not serves or url.user is None,
            "the serving endpoint's URL cannot hold credentials, since every client would then act with them",
        )
        uses_tls = url.scheme == "https"
        # Plain production traffic stays byte for byte. Over TLS, Host has to agree with the name in the handshake.
        host = url.options.get("host", CLIENTS_HOST if serves and not uses_tls else url.authority)
        require(re.fullmatch(r"[\w.-]+(:\d+)?|\[[\w.:%]+\](:\d+)?", host, re.ASCII), f"{host!r} is not a Host header")
        stated_host = host.lower() if url.options.get("host", CLIENTS_HOST) != CLIENTS_HOST else ""
        prefix = quote(url.path, safe="/%:@!$&'()*+,;=")
        basic = base64.b64encode(f"{url.user}:{url.password or ''}".encode()).decode()
        return HttpEndpoint(
            name=name,
            kind=self.kind,
            address=url.address,
            tls=url.trust(uses_tls, urlsplit(f"//{stated_host}").hostname),
            url=url.shown,
            scope=stated_host + prefix,
            authority=url.authority,
            host_header=None if host == CLIENTS_HOST else host,
            prefix=prefix,
            authorization=None if url.user is None else f"Basic {basic}",
        )

    def check_arena(self, arena: Arena) -> None:
        for header in arena.compared_headers:
            require(re.fullmatch(r"[\w!#$%&'*+.^`|~-]+", header, re.ASCII), f"{header!r} is not a header's name")
        credential_names(arena.credential_names, arena.harmless_names)

    def openings(self, interlay: InterlaySpec) -> tuple[tuple[bytes, ...], tuple[bytes, ...]]:
        def unless_overridden(handling: Handling, *methods: str) -> tuple[bytes, ...]:
            overridden = {parse_route(route).method for route in interlay.routes if route.handling is handling}
            overridden |= {"HEAD"} if "GET" in overridden else set()
            return tuple(f"{method} ".encode() for method in methods if not overridden & {method, ""})

        return (
            unless_overridden(Handling.WRITE, "GET", "HEAD", "OPTIONS"),
            unless_overridden(Handling.READ, "POST", "PUT", "PATCH", "DELETE"),
        )

    def copy_plan(self, endpoint: Endpoint) -> tuple[str, int]:
        assert isinstance(endpoint, HttpEndpoint)
        return _rewrites(endpoint), PLAN_VERSION

    async def serving(self, interlay: InterlaySpec) -> Serving:
        return Serving(wire=_wire(interlay), plan=dispatch_plan(interlay.serving, interlay, None))

    def rerouted(self, interlay: InterlaySpec, serving: Serving) -> Serving:
        return replace(serving, wire=_wire(interlay))

    async def comparing(self, interlay: InterlaySpec, serving: Serving, arena: Arena) -> Comparing:
        self.check_arena(arena)
        routes = [parse_route(route) for route in interlay.routes]
        credentials = credential_names(arena.credential_names, arena.harmless_names)
        plans = [
            dispatch_plan(contender.endpoint, interlay, None if contender.forward_credentials else credentials)
            for contender in arena.contenders
        ]
        natives = [plan.native for plan in (serving.plan, *plans)]
        reader = HttpReader(native_routes(routes), natives, arena.compared_headers)
        return Comparing(tuple(plans), reader, (*reader.labels, *(name for route in routes for name in route.names)))

    async def health(self, endpoint: Endpoint) -> list[Check]:
        return await health(_http(endpoint))

    async def readiness(
        self, interlay: InterlaySpec, serving: Serving, endpoint: Endpoint, *, has_hook: bool
    ) -> Readiness:
        return Readiness(tuple(await health(_http(endpoint), interlay.uuid.hex)), replicates=False)

    async def open_relay(self, interlay: InterlaySpec, serving: Serving, endpoint: Endpoint) -> Check:
        return open_relay(_http(endpoint))

    @asynccontextmanager
    async def open_handover(
        self, interlay: InterlaySpec, endpoint: Endpoint, *, replicates: bool
    ) -> AsyncIterator[Handover]:
        dialler = await Dialler.prepare(endpoint)
        await trio.aclose_forcefully(await dialler.connect())  # It may have gone while the run drained.
        yield HttpHandover(_http(endpoint), dialler)


def _http(endpoint: Endpoint) -> HttpEndpoint:
    assert isinstance(endpoint, HttpEndpoint)
    return endpoint


def _wire(interlay: InterlaySpec) -> HttpWire:
    return HttpWire(native_routes(map(parse_route, interlay.routes)), interlay.uuid.hex)


def dispatch_plan(endpoint: Endpoint, interlay: InterlaySpec, withheld: CredentialNames | None) -> DispatchPlan:
    assert isinstance(endpoint, HttpEndpoint)
    plan = HttpPlan(
        authority=endpoint.authority,
        uses_tls=endpoint.tls is not None,
        host=endpoint.host_header,
        prefix=endpoint.prefix,
        mark=interlay.uuid.hex,
        authorization=endpoint.authorization,
        withheld=withheld,
    )
    return DispatchPlan(plan, _rewrites(endpoint), PLAN_VERSION)


def _rewrites(endpoint: HttpEndpoint) -> str:
    rewrites = [name for name, applies in (("host", endpoint.host_header), ("prefix", endpoint.prefix)) if applies]
    return "+".join(rewrites) or "identity"
