"""A server's first and last steps: recover, apply what is declared, and bring the interlays up."""

from contextlib import nullcontext, suppress
from dataclasses import dataclass
from uuid import UUID

from crucible.model.declaration import Declaration
from crucible.model.errors import CrucibleError, blaming
from crucible.service import audit, flags, hosting, write_counts
from crucible.service.access import FIRST_ORGANIZATION, keyless
from crucible.service.declaring import Declaring
from crucible.service.plane import Call, Plane
from crucible.service.settlement import settle_pending
from crucible.store.control.schema import KINDS
from crucible.v1.arena_pb2 import Arena
from crucible.v1.interlay_pb2 import Interlay
from crucible.v1.run_pb2 import Run


@dataclass(frozen=True)
class Started:
    interlay_uuids: list[str]
    warnings: list[str]


def start(plane: Plane, declaration: Declaration, *, from_flags: bool) -> Started:
    """From flags, only their own interlay is served. Otherwise every one that no other process has."""
    with plane.starting:
        earlier = set(plane.stations.held)
        try:
            return _start(plane, declaration, from_flags, earlier)
        except BaseException:
            for uuid in plane.stations.held.keys() - earlier:
                plane.stations.release(uuid)
            raise


def _start(plane: Plane, declaration: Declaration, from_flags: bool, earlier: set[str]) -> Started:
    call = Call(plane, keyless("command line" if from_flags else "config"))
    with plane.control.reading(None) as transaction:
        stored = transaction.all(Interlay)
        if from_flags:
            own = flags.named(plane.vault, transaction.within(call.caller.organization_uuid), declaration).interlays[0]
            stored = [
                each
                for each in stored
                if each.organization_uuid == FIRST_ORGANIZATION and each.message.name == own.name
            ]
    warnings = []
    for record in stored:
        if plane.stations.is_elsewhere(record.message.uuid):
            if from_flags and record.message.embedded:
                plane.stations.require_not_elsewhere(record.message.uuid)
            if from_flags and not record.message.embedded:
                raise CrucibleError(f"cannot listen on {record.message.listen}: address already in use")
            warnings.append(f"another process serves the interlay {record.message.name}")
        else:
            plane.stations.claim(record.message.uuid)
            try:
                settle_pending(plane, record.message.uuid)
            except CrucibleError as error:  # The store still says which endpoint serves.
                warnings.append(f"the last switch of the interlay {record.message.name} is not settled yet: {error}")
    declaring = None
    if declaration != Declaration():
        with call.writing() as transaction:
            declaration = flags.named(plane.vault, transaction, declaration) if from_flags else declaration
            declaring = Declaring(call, transaction, from_flags=from_flags)
            declaring.apply(declaration)
            plane.hooks |= {
                transaction.get(Interlay, name).message.uuid: hook for name, hook in declaration.hooks.items()
            }
        warnings += declaring.warnings
        warnings += [
            f"the config file no longer has the interlay {each.message.name}, which is served until it is deleted"
            for each in stored
            if each.notes.get("from_flags") is False and each.message.uuid not in declaring.interlay_uuids
        ]
    claimed = [uuid for uuid in plane.stations.held if uuid not in earlier]
    return Started(claimed, warnings + _bring_all_up(call, claimed, declaring, from_flags))


def _bring_all_up(call: Call, uuids: list[str], declaring: Declaring | None, from_flags: bool) -> list[str]:
    """What was declared must work. What was only stored is tried again later."""
    plane, warnings = call.plane, []
    created = [record.message for record in (declaring.created if declaring else ())]
    new_runs = {message.interlay_uuid: message.uuid for message in created if isinstance(message, Run)}
    for uuid in uuids:
        station = plane.stations.held[uuid]
        with plane.control.reading(None) as transaction:
            name = transaction.get(Interlay, uuid).message.name
        try:
            hosting.bring_up(plane, station, uuid, new_runs.get(uuid, ""))
        except CrucibleError as error:
            if declaring and (uuid in declaring.interlay_uuids or uuid in new_runs):
                _withdraw(call, declaring)
                with nullcontext() if from_flags else blaming(f"interlays.{name}"):
                    raise
            station.problem = str(error)
            warnings.append(f"the interlay {name} is not listening, and will be tried again: {error}")
    return warnings


def _withdraw(call: Call, declaring: Declaring) -> None:
    """A start that fails leaves no new interlay or run behind for the next one to trip over."""
    plane = call.plane
    for record in declaring.created:
        if isinstance(record.message, Run):
            plane.node.call(plane.node.close_run, record.message.uuid, 0)
            plane.evidence.delete_run(UUID(record.message.uuid))
    with call.writing() as transaction:
        gone = {record.message.uuid for record in declaring.created if isinstance(record.message, Interlay)}
        orphans = [arena for uuid in gone for arena in transaction.all(Arena, interlay_uuid=uuid)]
        for record in [each for each in declaring.created if isinstance(each.message, Interlay | Run)] + orphans:
            transaction.delete(record)
            action = f"{KINDS[type(record.message)].noun}.deleted"
            audit.record(transaction, call.caller, action, record.message, reason="the server could not start")


def finish(plane: Plane) -> None:
    """Once no client is left."""
    for uuid, station in list(plane.stations.held.items()):
        with suppress(CrucibleError):
            write_counts.save_count(plane, station, uuid, is_final=True)
