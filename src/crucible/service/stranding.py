"""Counts the writes that a promoted endpoint takes, across restarts, so that a rollback can say what it strands."""

from contextlib import suppress

from crucible.model.errors import UnavailableError
from crucible.service.plane import Plane
from crucible.service.stations import Station
from crucible.store.control.records import Record, Transaction
from crucible.v1.completion_pb2 import COMPLETION_KIND_PROMOTION, Completion
from crucible.v1.interlay_pb2 import Interlay


def standing_promotion(transaction: Transaction, interlay_uuid: str) -> Record[Completion] | None:
    """The promotion that put the serving endpoint in place, if one did."""
    interlay = transaction.get(Interlay, interlay_uuid)
    last = transaction.first(Completion, uuid=interlay.notes.get("last_switch", ""))
    is_standing = last and last.message.selected_endpoint_uuid == interlay.message.serving_endpoint_uuid
    return last if last and is_standing and last.message.kind == COMPLETION_KIND_PROMOTION else None


def writes_taken(plane: Plane, station: Station, interlay_uuid: str) -> int:
    return station.earlier_writes + plane.node.interlays[interlay_uuid].statistics().writes_forwarded


def resume_counting(plane: Plane, station: Station, interlay_uuid: str) -> None:
    with plane.control.reading(None) as transaction:
        promotion = standing_promotion(transaction, interlay_uuid)
    if promotion:
        station.earlier_writes = promotion.notes["writes_taken"]
        promotion.notes["undercounted"] |= promotion.notes["counting"]
        promotion.notes["counting"] = True
        with suppress(UnavailableError), plane.control.writing(None) as transaction:
            transaction.save(promotion)


def save_count(plane: Plane, station: Station, interlay_uuid: str, *, is_final: bool = False) -> None:
    if interlay_uuid not in plane.node.interlays:
        return
    with plane.control.reading(None) as transaction:
        promotion = standing_promotion(transaction, interlay_uuid)
    now = {"writes_taken": writes_taken(plane, station, interlay_uuid), "counting": not is_final}
    if promotion and promotion.notes | now != promotion.notes:
        promotion.notes |= now
        with plane.control.writing(None) as transaction:
            transaction.save(promotion)
