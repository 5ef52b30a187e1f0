"""One run of an arena on an interlay: its shadow thread, its contenders' addresses and its evidence."""

import secrets
import socket
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from datetime import UTC, datetime
from functools import partial
from uuid import UUID, uuid4

import trio

from crucible._native.core.digest import KEY_BYTES
from crucible._native.engine.lane import Lane
from crucible._native.engine.shadow import Shadow
from crucible._native.wire.fields.rules import Rules, canonical_path
from crucible.adapters.adapter import Comparing, DispatchPlan
from crucible.model.arena import MIB, Arena, Contender
from crucible.model.endpoint import Endpoint
from crucible.model.errors import as_invalid_argument, require
from crucible.model.names import spelled_as_reported
from crucible.model.run import RunRecord, Semantics, TargetRecord
from crucible.runtime.addresses import SocketAddress, lead_to_one_server
from crucible.runtime.descriptors import most_connections_to_each
from crucible.runtime.interlay import DRAIN_POLL_S, DRAIN_TIMEOUT_S, Interlay
from crucible.runtime.locator import Locator
from crucible.runtime.pump import Pump, open_pump
from crucible.store.protocol import EvidenceStore
from crucible.v1.summary_pb2 import Summary

CAPTURE_BUDGET_BYTES = 48 * MIB
LANE_BYTES = 32 * MIB
ALL_LANES_BYTES = 64 * MIB
DEFAULT_ORGANIZATION = UUID(int=0)


class Run:
    def __init__(
        self, interlay: Interlay, shadow: Shadow, pump: Pump, locators: Sequence[Locator], warnings: Sequence[str]
    ) -> None:
        self._interlay = interlay
        self._shadow = shadow
        self._pump = pump
        self.locators = locators
        self.warnings = warnings

    def summary(self) -> Summary:
        """Also once the run is over."""
        return self._pump.summary()

    async def drain(self) -> None:
        """Takes no more traffic, and waits for the contenders that are still answering."""
        self._interlay.detach()
        with trio.move_on_after(DRAIN_TIMEOUT_S):
            while self._shadow.is_busy():
                await trio.sleep(DRAIN_POLL_S)


@asynccontextmanager
async def open_run(interlay: Interlay, arena: Arena, store: EvidenceStore) -> AsyncIterator[Run]:
    """What a contender has not answered when this exits is counted as abandoned."""
    locators = await _locate_contenders(interlay, arena)
    with as_invalid_argument():
        comparing = await interlay.adapter.comparing(interlay.spec, interlay.serving, arena)
        record = _record(interlay, arena, comparing)
        shadow = _shadow(interlay, arena, comparing, locators, record)
    async with open_pump(store, record, shadow.take_batch) as pump, trio.open_nursery() as nursery:
        for locator in locators:
            nursery.start_soon(locator.follow)
        interlay.locator.rivals = locators
        shadow.start("shadow", background=True)
        try:
            interlay.attach(partial(shadow.open_inlet, CAPTURE_BUDGET_BYTES, interlay.spec.threads))
            yield Run(interlay, shadow, pump, locators, comparing.warnings)
        finally:
            interlay.locator.rivals = []
            interlay.detach()
            shadow.stop()
        nursery.cancel_scope.cancel()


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
    for locator in locators:
        locator.approve()
    return locators


def _objection(
    endpoint: Endpoint, interlay: Interlay, earlier: Sequence[Locator], addresses: Sequence[SocketAddress]
) -> str | None:
    """A copy that reached production, or one contender twice, would apply a write twice."""
    if interlay.is_at(addresses):
        return f"contender {endpoint.name} is this interlay itself ({interlay.address})"
    for other in (interlay.locator, *earlier):
        if other.endpoint.scope == endpoint.scope and lead_to_one_server(other.addresses, addresses):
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


def _record(interlay: Interlay, arena: Arena, comparing: Comparing) -> RunRecord:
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
        run_uuid=uuid4(),
        arena_uuid=arena.uuid,
        interlay_uuid=interlay.spec.uuid,
        organization_uuid=DEFAULT_ORGANIZATION,
        started_at=datetime.now(UTC),
        node=socket.gethostname(),
        listener=str(interlay.address),
        connection_mode="interlay",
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
        fingerprint_key=secrets.token_bytes(KEY_BYTES),
    )
