"""The engine's side of an interlay that is embedded in gateways: their mailboxes, and what they must be told."""

import threading
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass, field

import trio

from crucible._native.engine.mailbox import Mailbox
from crucible._native.engine.shadow import Shadow
from crucible._native.engine.tap import TapCore
from crucible.adapters.adapter import Serving
from crucible.adapters.registry import adapter_for
from crucible.model.checks import Check, warning
from crucible.model.errors import ResourceExhaustedError
from crucible.model.interlay import InterlaySpec
from crucible.model.run import RunRecord
from crucible.runtime.interlay import Interlay, Statistics, Successor, locate_serving
from crucible.runtime.locator import Locator

MAX_GATEWAYS = 256
PUBLISH_TIMEOUT_S = 1
PUBLISH_POLL_S = 0.002
RETURN_TIMEOUT_S = 5
"""For the gateways that were attached when the engine last stopped."""


@dataclass(eq=False)
class Gateway:
    """One process that has a tap."""

    identity: str
    mailbox: Mailbox
    news: trio.Event = field(default_factory=trio.Event)
    heard: int = -1
    """The last generation that it has acted on."""
    has_said_goodbye: bool = False


class TapPoint(Interlay):
    connection_mode = "tap"
    address = "embedded"

    def __init__(self, spec: InterlaySpec, locator: Locator, serving: Serving) -> None:
        super().__init__(spec, (), locator, serving)
        self.generation = 0
        """Rises whenever the serving endpoint or the run changes."""
        self.is_open = False
        self.is_closed = False
        self.record: RunRecord | None = None
        self.gateways: list[Gateway] = []
        self.awaited: set[str] = set()
        """Gateways that were attached when the engine last stopped, and have yet to come back."""
        self._openings = self.adapter.openings(spec)
        self._mailboxes: list[Mailbox] = []
        self._own_tap: TapCore | None = None
        self._writes = 0
        self._counting = threading.Lock()

    def start(self) -> None:
        self.is_open = True

    def statistics(self) -> Statistics:
        """A request that nobody examined counts as a write."""
        with self._counting:  # Any thread may ask.
            self._writes += sum(mailbox.take_possible_writes() for mailbox in list(self._mailboxes))
        return Statistics(len(self.gateways), self._writes)

    def identities(self) -> list[str]:
        return sorted({*self.awaited, *(each.identity for each in list(self.gateways) if each.mailbox.has_been_used())})

    async def drain(self) -> None:
        """The gateways go on serving."""

    async def own_tap(self) -> TapCore:
        """For traffic that reaches this process through the API."""
        if self._own_tap is None:
            self._own_tap, mailbox = TapCore(), Mailbox()
            self._own_tap.connect(mailbox)
            self._add(mailbox)
        return self._own_tap

    @contextmanager
    def admitted(self, identity: str, mailbox: Mailbox) -> Iterator[Gateway]:
        """A gateway that goes without a word may have served requests that it never offered."""
        if len(self.gateways) >= MAX_GATEWAYS:
            raise ResourceExhaustedError(f"at most {MAX_GATEWAYS} processes can attach to one tap", "TOO_MANY_GATEWAYS")
        gateway = Gateway(identity, mailbox)
        self._add(mailbox)
        self.gateways.append(gateway)
        self.awaited.discard(identity)
        try:
            yield gateway
        finally:
            if gateway.has_said_goodbye or not self.is_stopping:
                self._remove(gateway)

    async def publish_switch(self) -> list[Check]:
        with trio.move_on_after(PUBLISH_TIMEOUT_S, shield=True):
            while any(gateway.heard < self.generation for gateway in self.gateways):
                await trio.sleep(PUBLISH_POLL_S)
        if late := sum(gateway.heard < self.generation for gateway in self.gateways) + len(self.awaited):
            return [warning("gateways", f"processes that have yet to act on the switch, and serve as before: {late}")]
        return []

    async def note_unseen_traffic(self, identity: str) -> None:
        self.awaited.discard(identity)
        if self._shadow:
            self._shadow.note_unclean_shutdown()

    async def give_up_on_absentees(self) -> None:
        """What they queued while there was no engine went with them."""
        await trio.sleep(RETURN_TIMEOUT_S)
        if self.awaited and self._shadow:
            self._shadow.note_unclean_shutdown()
        self.awaited = set()

    def close(self) -> None:
        self.is_open, self.is_closed = False, True
        self._announce()

    def _add(self, mailbox: Mailbox) -> None:
        self._mailboxes.append(mailbox)
        self._instruct(mailbox)

    def _instruct(self, mailbox: Mailbox) -> None:
        if self._shadow and self.record:
            names = tuple(target.name for target in self.record.targets[1:])
            reads, writes = self._openings
            # What opens as a read may yet prove a write, as with a method override, and a mirror must miss none.
            reads = () if any(target.mirror_writes for target in self.record.targets) else reads
            self._shadow.attach_mailbox(mailbox, self.record.run_uuid.bytes, names, (reads, writes))
        else:
            mailbox.idle(self._openings)

    def _remove(self, gateway: Gateway) -> None:
        if self._shadow:
            self._shadow.detach_mailbox(gateway.mailbox, producer_is_gone=True)
            # Any forked child attaches, though it may be there for something else.
            if gateway.mailbox.has_been_used() and not gateway.has_said_goodbye:
                self._shadow.note_unclean_shutdown()
        self.statistics()
        self.gateways.remove(gateway)
        self._mailboxes.remove(gateway.mailbox)

    def _announce(self) -> None:
        self.generation += 1
        for gateway in self.gateways:
            gateway.news.set()

    def _feed(self, shadow: Shadow, record: RunRecord) -> None:
        self.record = record
        for mailbox in self._mailboxes:
            self._instruct(mailbox)
        self._announce()

    def _stop_feeding(self, shadow: Shadow) -> None:
        """While the engine is down, a gateway's traffic waits in its mailbox."""
        self.record = None
        outliving = [gateway.mailbox for gateway in self.gateways if self.is_stopping]
        for mailbox in self._mailboxes:
            shadow.detach_mailbox(mailbox, suspend=mailbox in outliving)
        if not self.is_stopping:
            self._announce()

    def _apply(self, spec: InterlaySpec, serving: Serving) -> None:
        self._openings = self.adapter.openings(spec)
        if self._shadow is None:
            for mailbox in self._mailboxes:
                self._instruct(mailbox)

    def _move(self, successor: Successor, by_force: bool) -> tuple[int, int]:
        self.statistics()
        self._writes = 0
        self._announce()
        return 0, 0


@asynccontextmanager
async def open_tap_point(spec: InterlaySpec) -> AsyncIterator[TapPoint]:
    locator = await locate_serving(spec.serving, ())
    point = TapPoint(spec, locator, await adapter_for(spec.serving).serving(spec))
    try:
        async with trio.open_nursery() as nursery:
            nursery.start_soon(point.follow_serving)
            nursery.start_soon(point.give_up_on_absentees)
            yield point
            nursery.cancel_scope.cancel()
    finally:
        point.close()
