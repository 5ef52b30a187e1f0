"""A running interlay: its listening address, its serve threads, and where its serving endpoint is."""

import socket
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import ExitStack, asynccontextmanager
from pathlib import Path

import trio

from crucible._native.engine.inlet import Inlet
from crucible._native.engine.interlay import ServeLoop
from crucible._native.engine.seats import Seats
from crucible._native.net.tls import Tls
from crucible.adapters.adapter import Serving
from crucible.adapters.registry import adapter_for
from crucible.model.endpoint import Address, TcpAddress, UnixAddress
from crucible.model.errors import as_invalid_argument
from crucible.model.interlay import InterlaySpec
from crucible.runtime.addresses import SocketAddress, lead_to_one_server
from crucible.runtime.descriptors import most_clients
from crucible.runtime.listeners import open_listeners
from crucible.runtime.locator import Locator

DRAIN_TIMEOUT_S = 30
DRAIN_POLL_S = 0.02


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
        with as_invalid_argument():
            tls = Tls.accepting(spec.certificate.chain_file, spec.certificate.key_file) if spec.certificate else None
        seats = Seats(min(spec.max_connections, most_clients(spec.threads)))
        self._loops: list[ServeLoop] = []
        for listener in listeners:
            loop = ServeLoop(
                listener=listener.detach(),
                tls=tls,
                wire=self.serving.wire,
                plan=self.serving.plan.native,
                remote=self.locator.remote,
                seats=seats,
                connect_timeout_s=spec.timeouts.connect_s,
                client_timeout_s=spec.timeouts.client_s,
                reply_timeout_s=spec.timeouts.reply_s,
                idle_timeout_s=spec.timeouts.idle_s,
            )
            cleanup.callback(loop.stop)
            self._loops.append(loop)

    @property
    def address(self) -> Address:
        """With the real port, if 0 was asked for."""
        return UnixAddress(self.bound) if isinstance(self.bound, str) else TcpAddress(*self.bound[:2])

    def start(self) -> None:
        """Clients that connect earlier wait in the backlog, so a run that is attached first sees them all."""
        for number, loop in enumerate(self._loops):
            loop.start(f"serve-{number}")

    def attach(self, open_inlet: Callable[[], Inlet]) -> None:
        for loop in self._loops:
            loop.attach(open_inlet())

    def detach(self) -> None:
        for loop in self._loops:
            loop.attach(None)

    def is_at(self, addresses: Sequence[SocketAddress]) -> bool:
        return lead_to_one_server([self.bound], addresses)

    async def drain(self) -> None:
        """Stops listening and lets requests finish. Tunnels and endless streams are not waited for."""
        for loop in self._loops:
            loop.drain()
        with trio.move_on_after(DRAIN_TIMEOUT_S):
            while any(loop.busy_sessions() for loop in self._loops):
                await trio.sleep(DRAIN_POLL_S)


@asynccontextmanager
async def open_interlay(spec: InterlaySpec) -> AsyncIterator[Interlay]:
    def objection(addresses: Sequence[SocketAddress]) -> str | None:
        if lead_to_one_server([bound], addresses):
            return f"the serving endpoint {spec.serving.url} is this interlay's own address"
        return None

    with ExitStack() as cleanup:
        listeners = [cleanup.enter_context(listener) for listener in open_listeners(spec.listen, spec.threads)]
        bound = listeners[0].getsockname()
        if isinstance(spec.listen, UnixAddress):
            cleanup.callback(Path(spec.listen.path).unlink, missing_ok=True)
        locator = Locator(spec.serving, objection)
        await locator.look_up()
        locator.approve()
        interlay = Interlay(spec, listeners, locator, await adapter_for(spec.serving).serving(spec), cleanup)
        async with trio.open_nursery() as nursery:
            nursery.start_soon(interlay.locator.follow)
            yield interlay
            nursery.cancel_scope.cancel()
