"""A whole server: the stores, the node, the service and its transports. Every way to run Crucible is one of these."""

import ipaddress
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import ExitStack, asynccontextmanager
from dataclasses import dataclass, replace
from functools import partial

import trio

from crucible._native.net.tls import Tls
from crucible.api import tap_server
from crucible.api.grpc_server import GrpcServer
from crucible.api.http_server import HttpServer
from crucible.model.declaration import Declaration
from crucible.model.endpoint import Address, TcpAddress
from crucible.model.errors import as_invalid_argument, require
from crucible.model.settings import ApiSettings, Storage
from crucible.runtime.listeners import open_listeners
from crucible.runtime.node import open_node
from crucible.service import startup
from crucible.service.courier import deliver_forever
from crucible.service.keys import provide_admin_key
from crucible.service.opening import open_plane
from crucible.service.plane import Plane
from crucible.service.supervisor import supervise
from crucible.store import files
from crucible.store.servers import ADMIN_KEY_FILE, ServerAddress, announce

STOP_GRACE_S = 0.2
SWITCH_POLL_S = 0.02
LAST_WRITE_TIMEOUT_S = 5


@dataclass(frozen=True)
class Server:
    plane: Plane
    address: ServerAddress
    interlay_uuids: list[str]
    warnings: list[str]
    _supervising: trio.CancelScope

    async def drain(self) -> None:
        """Lets a switch that is under way end, then the clients' requests, then the comparisons."""
        self._supervising.cancel()
        self.plane.node.begin_stopping()
        while any(station.switching for station in list(self.plane.stations.held.values())):
            await trio.sleep(SWITCH_POLL_S)
        await self.plane.node.drain()


@asynccontextmanager
async def open_server(
    storage: Storage, api: ApiSettings, declaration: Declaration | None, *, from_flags: bool = False
) -> AsyncIterator[Server]:
    """With no declaration, it serves nothing until it is given something."""
    require(isinstance(api.grpc, TcpAddress) and isinstance(api.http, TcpAddress), "the API listens on TCP addresses")
    assert isinstance(api.grpc, TcpAddress)
    assert isinstance(api.http, TcpAddress)
    if api.certificate:
        with as_invalid_argument():
            Tls.accepting(api.certificate.chain_file, api.certificate.key_file)
    with ExitStack() as cleanup:
        plane = cleanup.enter_context(open_plane(storage, create=True))
        provide_admin_key(plane, storage.data_dir / ADMIN_KEY_FILE)
        plane.control.reserve_headroom()
        listener = files.not_inherited(cleanup.enter_context(open_listeners(api.http, 1)[0]))
        http, grpc = HttpServer(plane, listener, api.certificate), GrpcServer(plane, api.grpc, api.certificate)
        address = ServerAddress(
            _reachable(replace(api.grpc, port=grpc.port)),
            _reachable(replace(api.http, port=listener.getsockname()[1])),
            api.certificate.chain_file if api.certificate else None,
        )
        plane.stations.server = address.grpc
        cleanup.callback(plane.stations.release_all)
        async with open_node(plane.evidence) as plane.live, trio.open_nursery() as chores:
            started = startup.Started([], [])
            if declaration:
                started = await trio.to_thread.run_sync(
                    partial(startup.start, plane, declaration, from_flags=from_flags)
                )
            grpc.start()
            http.start()
            try:
                with tap_server.listen(plane.data_dir) as gateways, announce(storage.data_dir, address):
                    supervising = trio.CancelScope()
                    chores.start_soon(_within, supervising, partial(supervise, plane))
                    chores.start_soon(deliver_forever, plane)
                    chores.start_soon(tap_server.serve_gateways, plane, gateways)
                    yield Server(plane, address, started.interlay_uuids, started.warnings + _exposure(api), supervising)
            finally:
                plane.node.begin_stopping()
                chores.cancel_scope.cancel()
                with trio.move_on_after(LAST_WRITE_TIMEOUT_S, shield=True):
                    async with trio.open_nursery() as stopping:
                        for stop in (http.stop, partial(grpc.stop, STOP_GRACE_S), partial(startup.finish, plane)):
                            stopping.start_soon(partial(trio.to_thread.run_sync, stop, abandon_on_cancel=True))


async def _within(scope: trio.CancelScope, work: Callable[[], Awaitable[None]]) -> None:
    with scope:
        await work()


def _reachable(address: TcpAddress) -> str:
    return str(replace(address, host={"0.0.0.0": "127.0.0.1", "::": "::1"}.get(address.host, address.host)))


def _exposure(api: ApiSettings) -> list[str]:
    exposed = [address for address in (api.grpc, api.http) if not api.certificate and not _is_loopback(address)]
    return [f"the API on {address} has no TLS, so keys cross the network in plain text" for address in exposed]


def _is_loopback(address: Address) -> bool:
    try:
        return not isinstance(address, TcpAddress) or ipaddress.ip_address(address.host).is_loopback
    except ValueError:
        return isinstance(address, TcpAddress) and address.host == "localhost"
