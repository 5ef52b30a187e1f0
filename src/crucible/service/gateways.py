"""What the gateways of an embedded interlay are told, and what they may ask."""

from contextlib import suppress

from crucible.model.arena import SERVING_NAME
from crucible.model.errors import CrucibleError
from crucible.model.notices import Notice, Serving, notice_file, unseen_traffic_file
from crucible.runtime.tap import TapPoint
from crucible.service.access import FIRST_ORGANIZATION
from crucible.service.plane import Plane
from crucible.store import files
from crucible.store.control.records import Record, Transaction
from crucible.v1.arena_pb2 import Arena
from crucible.v1.endpoint_pb2 import Endpoint
from crucible.v1.interlay_pb2 import Interlay


def tap_point(plane: Plane, name: str) -> TapPoint | None:
    """Whoever can open the data directory belongs to its first organization."""
    with plane.control.reading(FIRST_ORGANIZATION) as transaction:
        record = transaction.first(Interlay, name=name)
    live = plane.node.interlays.get(record.message.uuid) if record else None
    return live if isinstance(live, TapPoint) and live.is_open else None


def notice(plane: Plane, point: TapPoint) -> Notice:
    """From the node rather than the store, which learns of a run only once that has started."""
    run = point.record
    with plane.control.reading(None) as transaction:
        serving = serving_of(transaction, transaction.get(Interlay, str(point.spec.uuid)), str(point.spec.serving.uuid))
        targets = run.targets[1:] if run else ()
        return Notice(serving, {each.name: _endpoint(transaction, str(each.endpoint_uuid)).url for each in targets})


def serving_of(transaction: Transaction, interlay: Record[Interlay], uuid: str) -> Serving:
    """Under the name that the gateway knows it by."""
    endpoint = _endpoint(transaction, uuid)
    if interlay.notes.get("from_flags") and interlay.notes["declared_serving"] == uuid:
        return Serving(SERVING_NAME, endpoint.url)
    arenas = transaction.newest(Arena, interlay_uuid=interlay.message.uuid)
    labels = (each.name for arena in arenas for each in arena.message.contenders if each.endpoint_uuid == uuid)
    return Serving(next(labels, endpoint.name), endpoint.url)


def leave_notice(plane: Plane, interlay_uuid: str) -> None:
    """For a gateway that starts while no engine runs, and must still route to the endpoint that was promoted."""
    with suppress(OSError, CrucibleError), plane.control.reading(FIRST_ORGANIZATION) as transaction:
        record = transaction.first(Interlay, uuid=interlay_uuid)
        if record and record.message.embedded:
            file = notice_file(plane.data_dir, record.message.name)
            files.make_directory(file.parent)
            files.replace_json(file, serving_of(transaction, record, record.message.serving_endpoint_uuid))


def note_unseen_traffic(plane: Plane, interlay_uuid: str) -> None:
    point = plane.node.interlays.get(interlay_uuid)
    if not isinstance(point, TapPoint):
        return
    with plane.control.reading(FIRST_ORGANIZATION) as transaction:
        record = transaction.first(Interlay, uuid=interlay_uuid)
    pattern = unseen_traffic_file(plane.data_dir, record.message.name if record else "", "*")
    with suppress(OSError):
        for file in pattern.parent.glob(pattern.name):
            file.unlink()
            plane.node.call(point.note_unseen_traffic, file.name.partition("@")[0])


def _endpoint(transaction: Transaction, uuid: str) -> Endpoint:
    return transaction.get(Endpoint, uuid).message
