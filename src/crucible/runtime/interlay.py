"""What every running interlay has, whether it listens or is a tap in a gateway: its serving endpoint, and one run."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from typing import ClassVar, NamedTuple, NoReturn

import trio

from crucible._native.engine.interlay import ServeLoop
from crucible._native.engine.shadow import Shadow
from crucible.adapters.adapter import Serving
from crucible.adapters.registry import adapter_for
from crucible.model.checks import Check
from crucible.model.endpoint import Endpoint
from crucible.model.errors import CrucibleError, as_invalid_argument, require
from crucible.model.interlay import InterlaySpec
from crucible.model.run import RunRecord
from crucible.runtime.addresses import SocketAddress, lead_to_one_server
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


class Interlay(ABC):
    connection_mode: ClassVar[str]

    def __init__(self, spec: InterlaySpec, bound: Sequence[SocketAddress], locator: Locator, serving: Serving) -> None:
        self.spec = spec
        self.adapter = adapter_for(spec.serving)
        self.serving = serving
        self.locator = locator
        self.bound = bound
        self.switching = trio.Lock()
        """Held from the first check of a successor until clients are released."""
        self.loops: list[ServeLoop] = []
        """The threads that can hold its clients. A tap has none."""
        self.is_stopping = False
        self._shadow: Shadow | None = None

    @property
    @abstractmethod
    def address(self) -> object:
        """Where clients reach it, with the real port if 0 was asked for."""

    @abstractmethod
    def start(self) -> None:
        """Traffic waits until now, so that a run which is attached first sees it all."""

    @abstractmethod
    def statistics(self) -> Statistics: ...

    @abstractmethod
    async def drain(self) -> None:
        """Takes no more traffic, and lets what it has finish."""

    @abstractmethod
    async def publish_switch(self) -> list[Check]:
        """Returns when whoever routes the traffic has heard of a switch, or with a warning of those who have not."""

    @abstractmethod
    def _feed(self, shadow: Shadow, record: RunRecord) -> None: ...

    @abstractmethod
    def _stop_feeding(self, shadow: Shadow) -> None: ...

    @abstractmethod
    def _apply(self, spec: InterlaySpec, serving: Serving) -> None:
        """All of it or none."""

    @abstractmethod
    def _move(self, successor: Successor, by_force: bool) -> tuple[int, int]: ...

    def attach(self, shadow: Shadow, record: RunRecord) -> None:
        if self._shadow is not None:
            raise CrucibleError("this interlay already has a run; stop it first")
        self._shadow = shadow
        self._feed(shadow, record)

    def detach(self, shadow: Shadow | None) -> None:
        """Does nothing if another has taken its place."""
        if shadow is not None and self._shadow is shadow:
            self._shadow = None
            self._stop_feeding(shadow)

    async def update(self, spec: InterlaySpec) -> None:
        """Applies all of it or none, and drops no client. The certificate's files are read again."""
        await trio.lowlevel.checkpoint()
        for fixed in ("listen", "threads", "serving", "uuid"):
            require(
                getattr(spec, fixed) == getattr(self.spec, fixed), f"a running interlay's {fixed} cannot be updated"
            )
        serving = self.serving
        if spec.routes != self.spec.routes:
            if self._shadow is not None or self.switching.locked():
                raise CrucibleError("routes cannot change during a run or a switch; stop the run first")
            with as_invalid_argument():
                serving = self.adapter.rerouted(spec, serving)
        self._apply(spec, serving)
        self.spec, self.serving = spec, serving

    async def prepare_successor(self, endpoint: Endpoint) -> Successor:
        """Does all that is slow about a switch."""
        locator = await locate_serving(endpoint, self.bound)
        return Successor(locator, await self.adapter.serving(replace(self.spec, serving=endpoint)))

    def switch(self, successor: Successor, *, by_force: bool) -> tuple[int, int]:
        """Detaches any run, and returns how many sessions moved and how many were closed. Clients must be held."""
        locator, serving = successor
        self.detach(self._shadow)
        fates = self._move(successor, by_force)
        locator.rivals = self.locator.rivals
        self.spec, self.serving, self.locator = replace(self.spec, serving=locator.endpoint), serving, locator
        locator.publish()
        return fates

    async def follow_serving(self) -> NoReturn:
        while True:
            await self.locator.refresh()

    def is_at(self, addresses: Sequence[SocketAddress]) -> bool:
        return lead_to_one_server(self.bound, addresses)


async def locate_serving(serving: Endpoint, bound: Sequence[SocketAddress]) -> Locator:
    def objection(addresses: Sequence[SocketAddress]) -> str | None:
        if lead_to_one_server(bound, addresses):
            return f"the serving endpoint {serving.url} is this interlay's own address"
        return None

    locator = Locator(serving, objection)
    await locator.look_up()
    locator.approve()
    return locator
