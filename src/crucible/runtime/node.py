"""The interlays and runs that live in this process. They belong to the trio thread, which others enter by `call`."""

import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from functools import partial
from typing import NamedTuple, ParamSpec, TypeVar

import trio

from crucible.model.arena import Arena
from crucible.model.endpoint import Endpoint
from crucible.model.errors import AbortedError, UnavailableError, first_leaf
from crucible.model.interlay import InterlaySpec
from crucible.runtime.addresses import resolve
from crucible.runtime.interlay import DRAIN_TIMEOUT_S, Interlay
from crucible.runtime.metrics import Metrics
from crucible.runtime.proxy import open_proxy
from crucible.runtime.pump import Pump, Snapshot
from crucible.runtime.run import Run, RunIdentity, open_run
from crucible.runtime.tap import open_tap_point
from crucible.runtime.upkeep import maintain_forever
from crucible.store.protocol import EvidenceStore

MAX_ENDED_RUNS = 16
FLUSH_WAIT_S = 0.5

P = ParamSpec("P")
T = TypeVar("T")
log = logging.getLogger(__name__)


class Hosted(NamedTuple):
    leave: trio.Event
    left: trio.Event


class Node:
    def __init__(self, nursery: trio.Nursery, store: EvidenceStore) -> None:
        self.interlays: dict[str, Interlay] = {}
        self.runs: dict[str, Run] = {}
        self.ended: dict[str, Snapshot] = {}
        """The last view of the latest runs to end, whose learned names are nowhere else."""
        self.metrics = Metrics()
        self.is_stopping = False
        self._nursery = nursery
        self._store = store
        self._token = trio.lowlevel.current_trio_token()
        self._hosted: dict[str, Hosted] = {}
        self._flushing: dict[str, Pump] = {}
        self._interruptible: dict[str, trio.CancelScope] = {}

    def call(self, function: Callable[P, Awaitable[T]], *args: P.args, **kwargs: P.kwargs) -> T:
        """From any other thread."""
        try:
            return trio.from_thread.run(partial(function, *args, **kwargs), trio_token=self._token)
        except (trio.RunFinishedError, trio.Cancelled):
            raise UnavailableError("the server is stopping", "SERVER_STOPPING") from None
        except ExceptionGroup as group:
            raise first_leaf(group) from None

    async def open_interlay(self, spec: InterlaySpec) -> Interlay:
        """It takes no client until `accept_clients`."""
        opening: AbstractAsyncContextManager[Interlay] = open_proxy(spec) if spec.listen else open_tap_point(spec)
        interlay = self.interlays[str(spec.uuid)] = await self._host(str(spec.uuid), opening)
        return interlay

    async def accept_clients(self, interlay_uuid: str) -> None:
        self.interlays[interlay_uuid].start()

    async def close_interlay(self, uuid: str, *, drain: bool) -> None:
        if interlay := self.interlays.pop(uuid, None):
            if drain:
                await interlay.drain()
            if hosted := self._hosted.get(uuid):
                hosted.leave.set()
                await hosted.left.wait()
            self.metrics.forget(uuid)

    async def open_run(
        self, interlay_uuid: str, arena: Arena, identity: RunIdentity, *, paused: bool = False, resuming: bool = False
    ) -> Run:
        names = tuple(contender.endpoint.name for contender in arena.contenders)
        observe = self.metrics.observer(str(identity.organization_uuid), interlay_uuid, names)
        interlay, uuid = self.interlays[interlay_uuid], str(identity.run_uuid)
        opening = open_run(interlay, arena, self._store, identity, paused=paused, observe=observe, resuming=resuming)
        run = self.runs[uuid] = await self._host(uuid, opening)
        run.pump.set_patient(True)
        return run

    async def set_paused(self, run_uuid: str, paused: bool) -> None:
        if run := self.runs.get(run_uuid):
            (run.pause if paused else run.resume)()

    async def close_run(self, uuid: str, drain_s: float = DRAIN_TIMEOUT_S) -> None:
        """Does not wait for a store that fails: the run's last evidence is stored whenever it can be."""
        if run := self.runs.get(uuid):
            with trio.move_on_after(drain_s) as self._interruptible[str(run.record.interlay_uuid)]:
                await run.drain()
            if hosted := self._hosted.get(uuid):
                hosted.leave.set()
                await run.pump.has_ended.wait()
                with trio.move_on_after(FLUSH_WAIT_S):
                    await hosted.left.wait()
            if self.runs.pop(uuid, None):
                self._flushing[uuid] = run.pump
            for pump in list(self._flushing.values())[:-MAX_ENDED_RUNS]:
                pump.set_patient(False)

    async def flush(self) -> None:
        """Gives the runs that have ended a last few seconds to store their evidence."""
        for pump in self._flushing.values():
            pump.set_patient(False)
        for hosted in [self._hosted[uuid] for uuid in self._flushing]:
            await hosted.left.wait()

    async def snapshot(self, run_uuid: str) -> Snapshot | None:
        """Of a run whose evidence may still be in memory."""
        if pump := (run.pump if (run := self.runs.get(run_uuid)) else self._flushing.get(run_uuid)):
            pump.poll()
            return pump.snapshot()
        return None

    async def is_an_interlay(self, endpoint: Endpoint) -> bool:
        addresses = await resolve(endpoint.address)
        return any(interlay.is_at(addresses) for interlay in self.interlays.values())

    async def interruptibly(self, interlay_uuid: str, work: Callable[[], Awaitable[T]]) -> T:
        with trio.CancelScope() as self._interruptible[interlay_uuid]:
            return await work()
        raise AbortedError("a forced failover or a shutdown cut the switch short", "SWITCH_INTERRUPTED")

    async def interrupt(self, interlay_uuid: str) -> None:
        """Cuts short a switch, or the drain of a run that is ending."""
        if scope := self._interruptible.pop(interlay_uuid, None):
            scope.cancel()

    async def flush_interlay(self, uuid: str, timeout_s: float) -> bool:
        with trio.move_on_after(timeout_s):
            for run in [run for run in self.runs.values() if str(run.record.interlay_uuid) == uuid]:
                await run.flush()
            return True
        return False

    def begin_stopping(self) -> None:
        self.is_stopping = True
        for interlay in self.interlays.values():
            interlay.is_stopping = True

    async def drain(self) -> None:
        for group in (self.interlays, self.runs):
            async with trio.open_nursery() as nursery:
                for member in group.values():
                    nursery.start_soon(member.drain)

    async def close(self) -> None:
        self.begin_stopping()
        for uuid in list(self._interruptible):
            await self.interrupt(uuid)
        async with trio.open_nursery() as nursery:
            for uuid in self.runs:
                nursery.start_soon(self.close_run, uuid, 0)
        for uuid in list(self.interlays):
            await self.close_interlay(uuid, drain=False)
        await self.flush()

    async def _host(self, uuid: str, context: AbstractAsyncContextManager[T]) -> T:
        """Keeps `context` open in a task of its own."""
        hosted = Hosted(trio.Event(), trio.Event())

        async def hold(task_status: trio.TaskStatus[T]) -> None:
            try:
                async with context as value:
                    self._hosted[uuid] = hosted
                    task_status.started(value)
                    await hosted.leave.wait()
            except Exception:
                if self._hosted.get(uuid) is not hosted:
                    raise
                log.exception("%s ended with an error", uuid)  # The others carry production too.
            finally:
                if self._hosted.get(uuid) is hosted:
                    self._forget(uuid)
                hosted.left.set()

        value: T = await self._nursery.start(hold)
        return value

    def _forget(self, uuid: str) -> None:
        """However it ended, so that one which failed is brought back."""
        del self._hosted[uuid]
        self.interlays.pop(uuid, None)
        if pump := (run.pump if (run := self.runs.pop(uuid, None)) else self._flushing.pop(uuid, None)):
            self.ended[uuid] = pump.snapshot()
            if len(self.ended) > MAX_ENDED_RUNS:
                del self.ended[next(iter(self.ended))]


@asynccontextmanager
async def open_node(store: EvidenceStore) -> AsyncIterator[Node]:
    async with trio.open_nursery() as nursery:
        nursery.start_soon(maintain_forever, store)
        node = Node(nursery, store)
        try:
            yield node
        finally:
            with trio.CancelScope(shield=True):
                await node.close()
        nursery.cancel_scope.cancel()
