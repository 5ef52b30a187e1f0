"""A running interlay: its listening address, its serve threads, and where its serving endpoint is."""

import socket
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import ExitStack, asynccontextmanager
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple, NoReturn

import trio

from crucible._native.engine.inlet import Inlet
from crucible._native.engine.interlay import ServeLoop
from crucible._native.engine.seats import Seats
from crucible._native.engine.terms import Terms
from crucible._native.net.tls import Tls
from crucible.adapters.adapter import Serving
from crucible.adapters.registry import adapter_for
from crucible.model.endpoint import Address, Endpoint, TcpAddress, UnixAddress
from crucible.model.errors import CrucibleError, as_invalid_argument, require
from crucible.model.interlay import InterlaySpec
from crucible.runtime.addresses import SocketAddress, lead_to_one_server
from crucible.runtime.descriptors import most_clients
from crucible.runtime.listeners import open_listeners
from crucible.runtime.locator import Locator

DRAIN_TIMEOUT_S = 30
DRAIN_POLL_S = 0.02


class Statistics(NamedTuple):
    clients: int
    writes_forwarded: int
    """To the endpoint that serves now, since it began to in this process."""


class Successor(NamedTuple):
    """An endpoint that is ready to be switched to."""

    locator: Locator
    serving: Serving


class Interlay:
    def __init__(
        self,
        spec: InterlaySpec,
        listeners: Sequence[socket.socket],
        locator: Locator,
        serving: Serving,
        cleanup: ExitStack,
    ) -> None:
        self.spec = spec
        self.adapter = adapter_for(spec.serving)
        self.serving = serving
        self.locator = locator
        self.bound: SocketAddress = listeners[0].getsockname()
        self.switching = trio.Lock()
        """Held from the first check of a successor until clients are released."""
        self.loops: list[ServeLoop] = []
        self._attached: object | None = None
        self._seats = Seats(_most_clients(spec))
        terms = _terms(spec)
        for listener in listeners:
            loop = ServeLoop(
                listener=listener.detach(),
                terms=terms,
                wire=serving.wire,
                plan=serving.plan.native,
                remote=locator.remote,
                seats=self._seats,
            )
            cleanup.callback(loop.stop)
            self.loops.append(loop)

    @property
    def address(self) -> Address:
        """With the real port, if 0 was asked for."""
        return UnixAddress(self.bound) if isinstance(self.bound, str) else TcpAddress(*self.bound[:2])

    def start(self) -> None:
        """Clients that connect earlier wait in the backlog, so a run that is attached first sees them all."""
        for number, loop in enumerate(self.loops):
            loop.start(f"serve-{number}")

    def statistics(self) -> Statistics:
        return Statistics(self._seats.occupied(), sum(loop.writes_forwarded for loop in self.loops))

    def attach(self, run: object, open_inlet: Callable[[], Inlet]) -> None:
        if self._attached is not None:
            raise CrucibleError("this interlay already has a run; stop it first")
        self._attached = run
        for loop in self.loops:
            loop.attach(open_inlet())

    def detach(self, run: object) -> None:
        """Does nothing if another has taken its place."""
        if self._attached is run:
            self._attached = None
            for loop in self.loops:
                loop.attach(None)

    async def update(self, spec: InterlaySpec) -> None:
        """Applies all of it or none, and drops no client. The certificate's files are read again."""
        await trio.lowlevel.checkpoint()
        for fixed in ("listen", "threads", "serving", "uuid"):
            require(
                getattr(spec, fixed) == getattr(self.spec, fixed), f"a running interlay's {fixed} cannot be updated"
            )
        serving = self.serving
        if spec.routes != self.spec.routes:
            if self._attached is not None or self.switching.locked():
                raise CrucibleError("routes cannot change during a run or a switch; stop the run first")
            with as_invalid_argument():
                serving = self.adapter.rerouted(spec, serving)
        terms = _terms(spec)
        self._seats.resize(_most_clients(spec))
        for loop in self.loops:
            loop.set_terms(terms)
            loop.replace_wire(serving.wire)
        self.spec, self.serving = spec, serving

    async def prepare_successor(self, endpoint: Endpoint) -> Successor:
        """Does all that is slow about a switch."""
        locator = await _locate(endpoint, self.bound)
        return Successor(locator, await self.adapter.serving(replace(self.spec, serving=endpoint)))

    def switch(self, successor: Successor, *, by_force: bool) -> tuple[int, int]:
        """Detaches any run, and returns how many sessions moved and how many were closed. Clients must be held."""
        locator, serving = successor
        self.detach(self._attached)
        fates = [loop.switch(serving.wire, serving.plan.native, locator.remote, by_force) for loop in self.loops]
        locator.rivals = self.locator.rivals
        self.spec, self.serving, self.locator = replace(self.spec, serving=locator.endpoint), serving, locator
        locator.publish()
        return sum(moved for moved, _ in fates), sum(closed for _, closed in fates)

    async def follow_serving(self) -> NoReturn:
        while True:
            await self.locator.refresh()

    def is_at(self, addresses: Sequence[SocketAddress]) -> bool:
        return lead_to_one_server([self.bound], addresses)

    async def drain(self) -> None:
        """Stops listening and lets requests finish. Tunnels and endless streams are not waited for."""
        for loop in self.loops:
            loop.drain()
        with trio.move_on_after(DRAIN_TIMEOUT_S):
            while any(loop.busy_sessions() for loop in self.loops):
                await trio.sleep(DRAIN_POLL_S)


def _most_clients(spec: InterlaySpec) -> int:
    return min(spec.max_connections, most_clients(spec.threads))


def _terms(spec: InterlaySpec) -> Terms:
    with as_invalid_argument():
        tls = Tls.accepting(spec.certificate.chain_file, spec.certificate.key_file) if spec.certificate else None
    return Terms(
        tls=tls,
        allowed_networks=spec.allowed_networks,
        connect_timeout_s=spec.timeouts.connect_s,
        client_timeout_s=spec.timeouts.client_s,
        reply_timeout_s=spec.timeouts.reply_s,
        idle_timeout_s=spec.timeouts.idle_s,
    )


async def _locate(serving: Endpoint, bound: SocketAddress) -> Locator:
    def objection(addresses: Sequence[SocketAddress]) -> str | None:
        if lead_to_one_server([bound], addresses):
            return f"the serving endpoint {serving.url} is this interlay's own address"
        return None

    locator = Locator(serving, objection)
    await locator.look_up()
    locator.approve()
    return locator


@asynccontextmanager
async def open_interlay(spec: InterlaySpec) -> AsyncIterator[Interlay]:
    with ExitStack() as cleanup:
        listeners = [cleanup.enter_context(listener) for listener in open_listeners(spec.listen, spec.threads)]
        bound = listeners[0].getsockname()
        if isinstance(spec.listen, UnixAddress):
            cleanup.callback(Path(spec.listen.path).unlink, missing_ok=True)
        locator = await _locate(spec.serving, bound)
        interlay = Interlay(spec, listeners, locator, await adapter_for(spec.serving).serving(spec), cleanup)
        async with trio.open_nursery() as nursery:
            nursery.start_soon(interlay.follow_serving)
            yield interlay
            nursery.cancel_scope.cancel()
