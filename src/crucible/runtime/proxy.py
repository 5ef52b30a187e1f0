"""An interlay that listens: its address and its serve threads."""

import socket
from collections.abc import AsyncIterator, Sequence
from contextlib import ExitStack, asynccontextmanager
from pathlib import Path

import trio

from crucible._native.engine.interlay import ServeLoop
from crucible._native.engine.seats import Seats
from crucible._native.engine.shadow import Shadow
from crucible._native.engine.terms import Terms
from crucible._native.net.tls import Tls
from crucible.adapters.adapter import Serving
from crucible.adapters.registry import adapter_for
from crucible.model.arena import MIB
from crucible.model.checks import Check
from crucible.model.endpoint import Address, TcpAddress, UnixAddress
from crucible.model.errors import as_invalid_argument
from crucible.model.interlay import InterlaySpec
from crucible.model.run import RunRecord
from crucible.runtime.descriptors import most_clients
from crucible.runtime.interlay import DRAIN_POLL_S, DRAIN_TIMEOUT_S, Interlay, Statistics, Successor, locate_serving
from crucible.runtime.listeners import open_listeners
from crucible.runtime.locator import Locator

CAPTURE_BUDGET_BYTES = 48 * MIB


class Proxy(Interlay):
    connection_mode = "interlay"

    def __init__(
        self,
        spec: InterlaySpec,
        listeners: Sequence[socket.socket],
        locator: Locator,
        serving: Serving,
        cleanup: ExitStack,
    ) -> None:
        super().__init__(spec, [listeners[0].getsockname()], locator, serving)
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
        (bound,) = self.bound
        return UnixAddress(bound) if isinstance(bound, str) else TcpAddress(*bound[:2])

    def start(self) -> None:
        for number, loop in enumerate(self.loops):
            loop.start(f"serve-{number}")

    def statistics(self) -> Statistics:
        return Statistics(self._seats.occupied(), sum(loop.writes_forwarded for loop in self.loops))

    async def publish_switch(self) -> list[Check]:
        """It routes the traffic itself."""
        return []

    def _feed(self, shadow: Shadow, record: RunRecord) -> None:
        for loop in self.loops:
            loop.attach(shadow.open_inlet(CAPTURE_BUDGET_BYTES, len(self.loops)))

    def _stop_feeding(self, shadow: Shadow) -> None:
        for loop in self.loops:
            loop.attach(None)

    def _apply(self, spec: InterlaySpec, serving: Serving) -> None:
        terms = _terms(spec)
        self._seats.resize(_most_clients(spec))
        for loop in self.loops:
            loop.set_terms(terms)
            loop.replace_wire(serving.wire)

    def _move(self, successor: Successor, by_force: bool) -> tuple[int, int]:
        locator, serving = successor
        fates = [loop.switch(serving.wire, serving.plan.native, locator.remote, by_force) for loop in self.loops]
        return sum(moved for moved, _ in fates), sum(closed for _, closed in fates)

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


@asynccontextmanager
async def open_proxy(spec: InterlaySpec) -> AsyncIterator[Proxy]:
    assert spec.listen
    with ExitStack() as cleanup:
        listeners = [cleanup.enter_context(listener) for listener in open_listeners(spec.listen, spec.threads)]
        bound = listeners[0].getsockname()
        if isinstance(spec.listen, UnixAddress):
            cleanup.callback(Path(spec.listen.path).unlink, missing_ok=True)
        locator = await locate_serving(spec.serving, [bound])
        interlay = Proxy(spec, listeners, locator, await adapter_for(spec.serving).serving(spec), cleanup)
        async with trio.open_nursery() as nursery:
            nursery.start_soon(interlay.follow_serving)
            yield interlay
            nursery.cancel_scope.cancel()
