"""Brings an interlay in this process into line with the control store. Callers hold the interlay's turn."""

import logging
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from uuid import UUID, uuid4

from crucible._native.core.digest import KEY_BYTES
from crucible.model.errors import CrucibleError, UnavailableError
from crucible.runtime.interlay import Interlay
from crucible.runtime.run import RunIdentity
from crucible.runtime.tap import TapPoint
from crucible.service import audit, specs
from crucible.service.access import keyless
from crucible.service.gateways import leave_notice, note_unseen_traffic
from crucible.service.plane import Plane
from crucible.service.settlement import end_run, settle_pending
from crucible.service.stations import TURN_TIMEOUT_S, Station
from crucible.service.write_counts import resume_counting, save_count
from crucible.store.control.records import Record
from crucible.v1 import arena_pb2, interlay_pb2
from crucible.v1.run_pb2 import Run
from crucible.v1.summary_pb2 import RUN_STATE_FAILED, RUN_STATE_PAUSED, RUN_STATE_RUNNING

log = logging.getLogger(__name__)


def new_run(organization_uuid: str, arena: arena_pb2.Arena, serving_uuid: str) -> Record[Run]:
    run = Run(
        uuid=str(uuid4()),
        created_at=datetime.now(UTC),
        state=RUN_STATE_RUNNING,
        interlay_uuid=arena.interlay_uuid,
        serving_endpoint_uuid=serving_uuid,
        source_endpoint_kind=arena.source_endpoint_kind,
        arena=arena,
    )
    return Record(
        run,
        organization_uuid,
        {"fingerprint_key": secrets.token_hex(KEY_BYTES), "earlier_starts": 0, "earlier_writes": 0},
    )


def identity(record: Record[Run]) -> RunIdentity:
    return RunIdentity(
        run_uuid=UUID(record.message.uuid),
        organization_uuid=UUID(record.organization_uuid),
        started_at=record.message.created_at.ToDatetime(UTC),
        fingerprint_key=bytes.fromhex(record.notes["fingerprint_key"]),
        earlier_starts=record.notes["earlier_starts"],
    )


def open_run(plane: Plane, record: Record[Run], *, resuming: bool) -> None:
    run = record.message
    with plane.control.reading(record.organization_uuid) as transaction:
        arena = specs.run_arena(plane.vault, transaction, record)
    paused = run.state == RUN_STATE_PAUSED
    plane.node.call(plane.node.open_run, run.interlay_uuid, arena, identity(record), paused=paused, resuming=resuming)


@contextmanager
def turn(plane: Plane, uuid: str, *, switching: bool = False, timeout_s: float = TURN_TIMEOUT_S) -> Iterator[Station]:
    """The interlay's turn, with no earlier switch left unsettled."""
    with plane.stations.turn(uuid, switching=switching, timeout_s=timeout_s) as station:
        settle_pending(plane, uuid)
        yield station


def require_not_stopping(plane: Plane) -> None:
    if plane.node.is_stopping:
        raise UnavailableError("the server is stopping", "SERVER_STOPPING")


def listening(plane: Plane, interlay_uuid: str) -> Interlay:
    require_not_stopping(plane)
    if interlay := plane.node.interlays.get(interlay_uuid):
        return interlay
    station = plane.stations.held.get(interlay_uuid)
    why = station.problem if station else "no server holds it: restart `crucible serve`"
    raise CrucibleError(f"the interlay is not listening: {why}", "INTERLAY_NOT_LISTENING")


def bring_up(plane: Plane, station: Station, uuid: str, new: str = "") -> None:
    """Its run is attached before the first client is taken, so that it misses no write. `new` is a run yet to begin."""
    node = plane.node
    with plane.control.reading(None) as everyone:
        record = everyone.get(interlay_pb2.Interlay, uuid)
        spec = specs.interlay(plane.vault, everyone.within(record.organization_uuid), record)
        run = everyone.first(Run, active_on=uuid)
    interlay = node.call(node.open_interlay, spec)
    try:
        keep_address(plane, record, interlay)
        if isinstance(interlay, TapPoint) and not record.notes.get("counting"):  # A crash leaves a gap of its own.
            interlay.awaited = set(record.notes.get("gateways", ()))
        resume_counting(station, record)
        with suppress(UnavailableError):
            save_count(plane, station, uuid)
        if run and run.message.uuid == new:
            open_run(plane, run, resuming=False)
        elif run:
            _resume(plane, run)
    except BaseException:
        node.call(node.close_interlay, uuid, drain=False)
        raise
    leave_notice(plane, uuid)
    note_unseen_traffic(plane, uuid)
    node.call(node.accept_clients, uuid)
    station.problem = ""


def keep_address(plane: Plane, record: Record[interlay_pb2.Interlay], interlay: Interlay) -> None:
    """A port that the kernel picked is the interlay's from then on."""
    if record.message.listen.endswith(":0"):
        record.message.listen = str(interlay.address)
        with plane.control.writing(None) as transaction:
            transaction.save(record)


def _resume(plane: Plane, record: Record[Run]) -> None:
    """Production comes first: a run that cannot come back fails, and the interlay serves."""
    server = keyless("server", record.organization_uuid)
    record.notes["earlier_starts"] += 1
    with suppress(UnavailableError), plane.control.writing(record.organization_uuid) as transaction:
        transaction.save(record)
        audit.record(transaction, server, "run.recovered", record.message)
    try:
        open_run(plane, record, resuming=True)
    except CrucibleError as error:
        log.warning("run %s could not be resumed: %s", record.message.uuid, error)
        with suppress(UnavailableError), plane.control.writing(record.organization_uuid) as transaction:
            end_run(transaction, server, record, RUN_STATE_FAILED, f"it could not be resumed: {error}")


def reconcile(plane: Plane, station: Station, uuid: str) -> None:
    """Finishes whatever a crash, or a store that failed in mid-change, has left undone."""
    node = plane.node
    with plane.control.reading(None) as transaction:
        active = transaction.first(Run, active_on=uuid)
    wanted = active.message.uuid if active and uuid in node.interlays else ""
    for run_uuid, run in list(node.runs.items()):
        if str(run.record.interlay_uuid) == uuid and run_uuid != wanted:
            node.call(node.close_run, run_uuid, 0)
    if uuid not in node.interlays:
        try:
            bring_up(plane, station, uuid)
        except CrucibleError as error:
            station.problem = str(error)
    elif active:
        if active.message.uuid not in node.runs:
            _resume(plane, active)
        note_unseen_traffic(plane, uuid)
        node.call(node.set_paused, active.message.uuid, active.message.state == RUN_STATE_PAUSED)
