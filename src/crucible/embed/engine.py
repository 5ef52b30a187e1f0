"""A whole server on a thread of its own, so that its host may use asyncio, trio or no event loop at all."""

import atexit
import logging
import os
import threading
from collections.abc import Iterator, Mapping
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Self, Unpack

import trio

from crucible.adapters.urls import listen_address
from crucible.api.pools import DaemonThreads
from crucible.api.server import Server, open_server
from crucible.client import Client
from crucible.embed.declarations import Settings, declaration_of
from crucible.embed.experiments import Decorator, Function, Options, experiment
from crucible.embed.tap import Tap
from crucible.model.declaration import Declaration
from crucible.model.errors import AlreadyExistsError, CrucibleError, UnavailableError, blaming, first_leaf
from crucible.model.settings import ApiSettings, Storage
from crucible.service import startup

CONNECT_TIMEOUT_S = 5
DRAIN_TIMEOUT_S = 5
EXIT_TIMEOUT_S = 25
"""Room for the drain and for a failing store's last chance. Past it, the process exits all the same."""
TAKEOVER_INTERVAL_S = 0.5
FORK_SUPPORT = "GRPC_ENABLE_FORK_SUPPORT"

log = logging.getLogger(__name__)


@contextmanager
def _without_fork_handlers() -> Iterator[None]:
    """gRPC cannot run them while it serves, and would say so on stderr at every fork. It reads this as it starts."""
    is_ours = FORK_SUPPORT not in os.environ
    os.environ.setdefault(FORK_SUPPORT, "0")
    try:
        yield
    finally:
        if is_ours:
            os.environ.pop(FORK_SUPPORT, None)


class Engine:
    """Compares what its taps are offered, and serves the gRPC API. Runs stay active, and go on at the next start."""

    def __init__(
        self,
        data_dir: str | os.PathLike[str] = "crucible-data",
        *,
        grpc: str = "127.0.0.1:0",
        http: str = "127.0.0.1:0",
        disk_budget_bytes: int | None = None,
    ) -> None:
        self.data_dir = Path(data_dir).absolute()
        with blaming("grpc"):
            grpc_address = listen_address(grpc)
        with blaming("http"):
            api = ApiSettings(grpc_address, listen_address(http))
        self._pid = os.getpid()
        self._lock = threading.Lock()
        self._taps: dict[str, Tap] = {}
        self._understudied: dict[str, Declaration] = {}
        self._is_closed = False
        self._last_problem = ""
        self._starter = DaemonThreads(1, "crucible-start")
        opened: Future[Server] = Future()
        storage = Storage(self.data_dir, disk_budget_bytes=disk_budget_bytes)
        self._thread = threading.Thread(
            target=trio.run, args=(self._serve, storage, api, opened), name="crucible-engine", daemon=True
        )
        with _without_fork_handlers(), ExitStack() as on_failure:
            on_failure.callback(setattr, self, "_is_closed", True)
            self._thread.start()
            self._server = opened.result()
            on_failure.pop_all()
        self.grpc_address, self.http_address = self._server.address.grpc, self._server.address.http
        atexit.register(self.close)

    def compare(self, name: str, *, serving: str, contenders: Mapping[str, str], **settings: Unpack[Settings]) -> Tap:
        """Starts a run, or goes on with the one that the same arguments started.

        If another process on this directory has the interlay, the tap feeds that one, and this engine stands in for it
        when it goes.
        """
        declaration = declaration_of(name, serving, contenders, settings)
        if os.getpid() != self._pid:
            raise CrucibleError(
                "this Engine belongs to the parent process: call compare before the fork, or make another"
            )
        with self._lock:
            if self._is_closed:
                raise UnavailableError("the engine is closed", "SERVER_STOPPING")
            if name in self._taps:
                raise AlreadyExistsError(f"this engine already has the tap {name!r}", "NAME_TAKEN")
            if not self._take(declaration):
                self._understudied[name] = declaration
            tap = self._taps[name] = Tap(self.data_dir, name)
        if name in self._understudied:
            log.warning("another process compares %r, so its arguments hold for as long as it lives", name)
        tap.wait_until_connected(CONNECT_TIMEOUT_S)
        return tap

    def experiment(self, name: str, *, contenders: Mapping[str, Function], **options: Unpack[Options]) -> Decorator:
        """Compares the decorated function with the contenders, in a run that `compare` starts."""

        def open_tap(serving: str, urls: Mapping[str, str], **settings: Unpack[Settings]) -> Tap:
            return self.compare(name, serving=serving, contenders=urls, **settings)

        return experiment(open_tap, name, contenders, **options)

    def client(self) -> Client:
        """With the admin key, to steer and complete runs."""
        return Client.for_data_dir(self.data_dir)

    def close(self) -> None:
        """Gives contenders a few seconds to answer what is queued, and stores the evidence."""
        if os.getpid() != self._pid or self._is_closed:
            return
        self._is_closed = True  # Without the lock, which a signal handler's own thread may hold.
        atexit.unregister(self.close)
        for tap in list(self._taps.values()):
            tap.close()
        with suppress(trio.RunFinishedError):
            self._token.run_sync_soon(self._stop.set)
        self._thread.join(EXIT_TIMEOUT_S)
        self._starter.shutdown()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _take(self, declaration: Declaration) -> bool:
        """False if another process has the interlay."""
        try:
            # On another thread, since the service cannot be called from one that runs trio, as the host's may.
            started = self._starter.submit(startup.start, self._server.plane, declaration, from_flags=True).result()
        except CrucibleError as error:
            if error.reason == "SERVED_ELSEWHERE":
                return False
            raise
        for warning in started.warnings:
            log.warning("%s", warning)
        return True

    def _take_what_is_left(self) -> None:
        for name, declaration in list(self._understudied.items()):
            try:
                tap = self._taps.get(name)
                if tap and not (self._is_closed or tap.is_connected) and self._take(declaration):
                    del self._understudied[name]
            except CrucibleError as error:
                if str(error) != self._last_problem:
                    log.warning("cannot take over %r: %s", name, error)
                self._last_problem = str(error)

    async def _serve(self, storage: Storage, api: ApiSettings, opened: Future[Server]) -> None:
        self._stop, self._token = trio.Event(), trio.lowlevel.current_trio_token()
        try:
            async with open_server(storage, api, None) as server:
                opened.set_result(server)
                while not self._stop.is_set() and not (self._is_closed and not self._taps):
                    with trio.move_on_after(TAKEOVER_INTERVAL_S):
                        await self._stop.wait()
                    if self._understudied:
                        await trio.to_thread.run_sync(self._take_what_is_left)
                with trio.move_on_after(DRAIN_TIMEOUT_S):
                    await server.drain()
        except Exception as error:  # The host goes on, whatever becomes of the engine.
            if opened.done():
                log.exception("the engine has stopped")
            else:
                opened.set_exception(first_leaf(error))
