"""A function as an endpoint: `python://package.module/qualname`. Nothing here imports it or calls it."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from crucible._native.wire.protocol import Plan
from crucible._native.wire.python.framing import PythonWire
from crucible._native.wire.python.reader import PythonReader
from crucible.adapters.adapter import Comparing, DispatchPlan, Handover, Serving
from crucible.adapters.urls import NO_PORT, EndpointUrl
from crucible.model.arena import Arena
from crucible.model.checks import Check, Readiness, blocker, passed
from crucible.model.endpoint import Endpoint
from crucible.model.errors import require
from crucible.model.interlay import InterlaySpec
from crucible.model.run import Semantics

PLAN = DispatchPlan(Plan(), "identity", 1)


class NothingToHandOver:
    async def catch_up(self) -> None:
        """A function has no data of its own."""

    async def readiness(self, after_hook: bool) -> list[Check]:
        return []


class PythonAdapter:
    kind = "python"
    protocol_family = "python"
    version = 1
    forwards_credentials = False
    how_to_tell_apart = ""

    def __init__(self) -> None:
        self.default_ports = {"python": NO_PORT}

    def endpoint(self, name: str, url: EndpointUrl, *, serves: bool) -> Endpoint:
        require(url.path, f"{url.shown} names no function, as python://package.module/function does")
        return Endpoint(name=name, kind=self.kind, address=None, tls=None, url=url.shown, scope=url.shown)

    def check_arena(self, arena: Arena) -> None:
        require(
            not (arena.compared_headers or arena.credential_names or arena.harmless_names),
            "a function has no headers or credentials",
        )
        for contender in arena.contenders:
            require(
                not (contender.mirror_writes or contender.forward_credentials),
                "a function has no writes to mirror or credentials to forward: each sampled call reaches it whole",
            )

    def openings(self, interlay: InterlaySpec) -> tuple[tuple[bytes, ...], tuple[bytes, ...]]:
        return (b"",), ()

    def copy_plan(self, endpoint: Endpoint) -> tuple[str, int]:
        return PLAN.kind, PLAN.version

    async def serving(self, interlay: InterlaySpec) -> Serving:
        require(interlay.listen is None, "a function cannot serve an interlay that listens; use Engine.experiment")
        return self.rerouted(interlay, Serving(wire=PythonWire(), plan=PLAN))

    def rerouted(self, interlay: InterlaySpec, serving: Serving) -> Serving:
        require(not interlay.routes, "a function has no routes")
        return serving

    async def comparing(self, interlay: InterlaySpec, serving: Serving, arena: Arena) -> Comparing:
        self.check_arena(arena)
        reader = PythonReader(arena.semantics is Semantics.CANONICAL)
        return Comparing((PLAN,) * len(arena.contenders), reader, reader.labels)

    async def health(self, endpoint: Endpoint) -> list[Check]:
        return [passed("answers", f"{endpoint.url} is called in its gateway's own process, and needs no connection")]

    async def readiness(
        self, interlay: InterlaySpec, serving: Serving, endpoint: Endpoint, *, has_hook: bool
    ) -> Readiness:
        if endpoint.url == interlay.serving.url:
            same = blocker("direct", f"{endpoint.url} is the function that already serves; select another")
            return Readiness((same,), replicates=False)
        return Readiness(tuple(await self.health(endpoint)), replicates=False)

    async def open_relay(self, interlay: InterlaySpec, serving: Serving, endpoint: Endpoint) -> Check:
        return passed("open_relay", f"{endpoint.url} runs with its caller's rights")

    @asynccontextmanager
    async def open_handover(
        self, interlay: InterlaySpec, endpoint: Endpoint, *, replicates: bool
    ) -> AsyncIterator[Handover]:
        yield NothingToHandOver()
