"""One run of an arena on an interlay: its shadow thread, its contenders' addresses and its evidence."""

import logging
import secrets
import socket
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial
from itertools import chain
from uuid import UUID, uuid4

import trio

from crucible._native.core.digest import KEY_BYTES
from crucible._native.engine.evidence import Batch
from crucible._native.engine.lane import Lane
from crucible._native.engine.shadow import Shadow
from crucible._native.wire.fields.rules import Rules, canonical_path
from crucible.adapters.adapter import Comparing, DispatchPlan, Serving
from crucible.model.arena import MIB, Arena, Contender
from crucible.model.endpoint import Endpoint
from crucible.model.errors import AbortedError, InvalidArgumentError, as_invalid_argument, require
from crucible.model.names import spelled_as_reported
from crucible.model.run import RunRecord, Semantics, TargetRecord
from crucible.runtime.addresses import SocketAddress
from crucible.runtime.descriptors import most_connections_to_each
from crucible.runtime.interlay import DRAIN_POLL_S, DRAIN_TIMEOUT_S, Interlay
from crucible.runtime.locator import Locator
from crucible.runtime.pump import Pump, open_pump
from crucible.store.protocol import EvidenceStore
from crucible.v1.summary_pb2 import Summary

LANE_BYTES = 32 * MIB
ALL_LANES_BYTES = 64 * MIB
DEFAULT_ORGANIZATION = UUID(int=0)
CATCH_UP_POLL_S = 0.001

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class RunIdentity:
    """What makes a run the same one after a restart."""

    run_uuid: UUID = field(default_factory=uuid4)
    organization_uuid: UUID = DEFAULT_ORGANIZATION
    started_at: datetime = field(default_factory=partial(datetime.now, UTC))
    fingerprint_key: bytes = field(default_factory=partial(secrets.token_bytes, KEY_BYTES), repr=False)
    earlier_starts: int = 0


class Run:
    """A lane is named by its contender's position in the arena."""

    def __init__(
        self,
        interlay: Interlay,
        shadow: Shadow,
        pump: Pump,
        record: RunRecord,
        locators: Sequence[Locator],
        warnings: Sequence[str],
    ) -> None:
        self._interlay = interlay
        self._shadow = shadow
        self.pump = pump
        self.record = record
        self.locators = locators
        self.warnings = warnings

    def summary(self) -> Summary:
        """Also once the run is over."""
        return self.pump.summary()

    def pause(self) -> None:
        """Requests are skipped from now on, so a mirror misses each write. What was accepted still finishes."""
        self._shadow.set_paused(True)

    def resume(self) -> None:
        self._shadow.set_paused(False)

    async def drain(self) -> None:
        """Takes no more traffic, and waits for the contenders that are still answering."""
        self._interlay.detach(self._shadow)
        with trio.move_on_after(DRAIN_TIMEOUT_S):
            while self._shadow.is_busy():
                await trio.sleep(DRAIN_POLL_S)

    async def flush(self) -> None:
        """Waits until all that has been handed over by now is compared and stored."""
        self._shadow.mark()
        while any(found.has_marked_work for found in self._shadow.progress()):
            await trio.sleep(CATCH_UP_POLL_S)
        await self.pump.flush()

    def lane_of(self, wanted: Locator) -> int | None:
        """Also if it is a contender under another name."""
        lanes = list(enumerate(self.locators))
        by_uuid = (lane for lane, own in lanes if own.endpoint.uuid == wanted.endpoint.uuid)
        by_address = (lane for lane, own in lanes if own.is_at(wanted.endpoint, wanted.addresses))
        return next(chain(by_uuid, by_address), None)

    async def finish_accepted(self, selected: int | None) -> None:
        """Waits for what has been accepted by now. Only the selected contender is waited for through a silence."""
        self._shadow.mark()
        while any(
            found.has_marked_work and not found.is_failing and (found.is_answering or lane == selected)
            for lane, found in enumerate(self._shadow.progress())
        ):
            await trio.sleep(DRAIN_POLL_S)

    async def finish_accepted_writes(self, lane: int) -> bool:
        """Waits for one mirror to apply what has been accepted by now, while more keeps coming. False if it fails."""
        self._shadow.mark()
        while (found := self._shadow.progress()[lane]).has_marked_work and found.has_writes and not found.is_failing:
            await trio.sleep(CATCH_UP_POLL_S)
        return not (found.has_marked_work and found.has_writes)

    async def finish_writes(self, lane: int) -> bool:
        """Waits until a mirror is owed no write, for which clients must be held. False if it only fails."""
        while (found := self._shadow.progress()[lane]).has_writes and not found.is_failing:
            await trio.sleep(CATCH_UP_POLL_S)
        return not found.has_writes

    def close_lane(self, lane: int) -> None:
        self._shadow.close_lane(lane)


@asynccontextmanager
async def open_run(
    interlay: Interlay,
    arena: Arena,
    store: EvidenceStore,
    identity: RunIdentity | None = None,
    *,
    paused: bool = False,
    observe: Callable[[Batch], None] | None = None,
    resuming: bool = False,
) -> AsyncIterator[Run]:
    """What a contender has not answered when this exits is counted as abandoned.

    A run that is `resuming` starts even if a contender must be sent nothing, and shows its copies as failed.
    """
    serving = interlay.serving
    require(
        interlay.loops or not (serving.wire.stateful and any(each.mirror_writes for each in arena.contenders)),
        f"a tap cannot mirror {interlay.adapter.kind} writes, since it sees no session's database or transaction",
    )
    locators = await _locate_contenders(interlay, arena)
    if not resuming:
        for locator in locators:
            locator.approve()
    with as_invalid_argument():
        comparing = await interlay.adapter.comparing(interlay.spec, serving, arena)
        record = _record(interlay, arena, comparing, identity or RunIdentity())
        shadow = _shadow(interlay, arena, comparing, locators, record)
    warnings = [*comparing.warnings, *_heed_objections(locators, comparing, resuming)]
    shadow.set_paused(paused)
    take_batch = partial(_take_observed, shadow, observe) if observe else shadow.take_batch
    async with open_pump(store, record, take_batch) as pump:
        # Unlike the nursery, this leaves a refusal as it was raised.
        with _attached(interlay, serving, shadow, record, locators):
            async with trio.open_nursery() as nursery:
                for locator in locators:
                    nursery.start_soon(locator.follow)
                yield Run(interlay, shadow, pump, record, locators, warnings)
                nursery.cancel_scope.cancel()


@contextmanager
def _attached(
    interlay: Interlay, serving: Serving, shadow: Shadow, record: RunRecord, locators: Sequence[Locator]
) -> Iterator[None]:
    if interlay.serving is not serving:
        raise AbortedError("the interlay's endpoint or routes changed while the run was starting; start it again")
    shadow.start("shadow", background=True)
    interlay.locator.rivals.extend(locators)
    try:
        interlay.attach(shadow, record)
        yield
    finally:
        for locator in locators:
            interlay.locator.rivals.remove(locator)
        interlay.detach(shadow)
        shadow.stop()


def _take_observed(shadow: Shadow, observe: Callable[[Batch], None]) -> Batch:
    batch = shadow.take_batch()
    try:
        observe(batch)
    except Exception:  # the batch is evidence, and must not be lost with it
        log.exception("cannot observe a batch of evidence")
    return batch


def _heed_objections(locators: Sequence[Locator], comparing: Comparing, resuming: bool) -> list[str]:
    for locator in locators:
        # An objection to its address ends when the address changes, and so must what the adapter found there.
        if not locator.publish():
            locator.ban = comparing.objections.get(locator.endpoint.name)
    reasons = [reason for locator in locators if (reason := locator.publish())]
    if reasons and not resuming:
        raise InvalidArgumentError(reasons[0])
    return reasons


async def _locate_contenders(interlay: Interlay, arena: Arena) -> list[Locator]:
    locators: list[Locator] = []
    for contender in arena.contenders:
        endpoint = contender.endpoint
        require(
            endpoint.kind == interlay.spec.serving.kind,
            f"contender {endpoint.name} speaks {endpoint.kind}, but the serving endpoint {interlay.spec.serving.kind}",
        )
        locators.append(Locator(endpoint, partial(_objection, endpoint, interlay, tuple(locators))))
    async with trio.open_nursery() as nursery:
        for locator in locators:
            nursery.start_soon(locator.look_up)
    return locators


def _objection(
    endpoint: Endpoint, interlay: Interlay, earlier: Sequence[Locator], addresses: Sequence[SocketAddress]
) -> str | None:
    """A copy that reached production, or one contender twice, would apply a write twice."""
    if interlay.is_at(addresses):
        return f"contender {endpoint.name} is this interlay itself ({interlay.address})"
    for other in (interlay.locator, *earlier):
        if other.is_at(endpoint, addresses):
            who = "the serving endpoint" if other is interlay.locator else f"contender {other.endpoint.name}"
            return (
                f"contender {endpoint.name} is the same server as {who} ({other.endpoint.url})"
                f"{interlay.adapter.how_to_tell_apart}"
            )
    return None


def native_rules(arena: Arena) -> Rules:
    tolerances = [(tolerance.path, tolerance.absolute, tolerance.relative) for tolerance in arena.rules.tolerances]
    return Rules(arena.rules.ignore, arena.rules.unordered, tolerances)


def _shadow(
    interlay: Interlay, arena: Arena, comparing: Comparing, locators: Sequence[Locator], record: RunRecord
) -> Shadow:
    limits = arena.limits
    lanes = [
        Lane(
            remote=locator.remote,
            plan=plan.native,
            mirrors_writes=contender.mirror_writes,
            max_connections=min(limits.concurrency, most_connections_to_each(interlay.spec.threads, len(locators))),
            max_attempts=limits.queue_requests,
            max_bytes=min(LANE_BYTES, ALL_LANES_BYTES // len(locators)),
            max_age_s=limits.queue_age_s,
            timeout_s=limits.timeout_s,
            reread_after_s=limits.reread_after_s,
        )
        for contender, locator, plan in zip(arena.contenders, locators, comparing.plans, strict=True)
    ]
    return Shadow(
        wire=interlay.serving.wire,
        reader=comparing.reader,
        rules=native_rules(arena) if arena.semantics is Semantics.CANONICAL else None,
        lanes=lanes,
        fingerprint_key=record.fingerprint_key,
        sample_ratio=arena.sample_ratio,
        capture_limit_bytes=limits.capture_bytes,
    )


def _record(interlay: Interlay, arena: Arena, comparing: Comparing, identity: RunIdentity) -> RunRecord:
    def target(endpoint: Endpoint, plan: DispatchPlan, contender: Contender | None = None) -> TargetRecord:
        return TargetRecord(
            name=endpoint.name,
            endpoint_uuid=endpoint.uuid,
            address=endpoint.url,
            dispatch_plan=plan.kind,
            dispatch_plan_version=plan.version,
            mirror_writes=bool(contender and contender.mirror_writes),
            forward_credentials=bool(contender and contender.forward_credentials),
        )

    contenders = zip(arena.contenders, comparing.plans, strict=True)
    pinned = map(spelled_as_reported, arena.pinned_names)
    return RunRecord(
        run_uuid=identity.run_uuid,
        arena_uuid=arena.uuid,
        interlay_uuid=interlay.spec.uuid,
        organization_uuid=identity.organization_uuid,
        started_at=identity.started_at,
        node=socket.gethostname(),
        listener=str(interlay.address),
        connection_mode=interlay.connection_mode,
        endpoint_kind=interlay.adapter.kind,
        protocol_family=interlay.adapter.protocol_family,
        adapter_id=interlay.adapter.kind,
        adapter_version=interlay.adapter.version,
        semantics=arena.semantics,
        sample_ratio=arena.sample_ratio,
        retention_days=arena.retention_days,
        targets=(
            target(interlay.spec.serving, interlay.serving.plan),
            *(target(contender.endpoint, plan, contender) for contender, plan in contenders),
        ),
        declared_names=(*comparing.declared_names, *map(canonical_path, arena.rules.paths), *pinned),
        pin_learned_names=arena.pin_learned_names,
        fingerprint_key=identity.fingerprint_key,
        earlier_starts=identity.earlier_starts,
    )
