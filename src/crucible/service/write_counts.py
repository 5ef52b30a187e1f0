"""Counts an interlay's writes across restarts, for what a rollback strands and what a new run's contenders lack."""

from typing import Any

from crucible.runtime.tap import TapPoint
from crucible.service.plane import Plane
from crucible.service.stations import Station
from crucible.store.control.records import Record, Transaction
from crucible.v1.completion_pb2 import COMPLETION_KIND_PROMOTION, Completion
from crucible.v1.interlay_pb2 import Interlay


def standing_promotion(transaction: Transaction, interlay_uuid: str) -> Record[Completion] | None:
    """The promotion that put the serving endpoint in place, if one did."""
    interlay = transaction.first(Interlay, uuid=interlay_uuid)
    last = transaction.first(Completion, uuid=interlay.notes.get("last_switch", "")) if interlay else None
    if interlay and last and last.message.selected_endpoint_uuid == interlay.message.serving_endpoint_uuid:
        return last if last.message.kind == COMPLETION_KIND_PROMOTION else None
    return None


def writes_taken(plane: Plane, station: Station, interlay_uuid: str) -> int:
    """By the endpoint that serves now."""
    return station.earlier_writes + plane.node.interlays[interlay_uuid].statistics().writes_forwarded


def writes_ever(interlay: Record[Interlay], taken: int | None = None) -> int:
    notes = interlay.notes
    return int(notes.get("predecessors_writes", 0) + (notes.get("writes_taken", 0) if taken is None else taken))


def after_a_switch(interlay: Record[Interlay], taken: int) -> dict[str, Any]:
    return {"predecessors_writes": writes_ever(interlay, taken), "writes_taken": 0, "undercounted": False}


def resume_counting(station: Station, interlay: Record[Interlay]) -> None:
    """A count that was still going on has lost its end to a crash."""
    station.earlier_writes = interlay.notes.get("writes_taken", 0)
    station.is_undercounted = interlay.notes.get("undercounted", False) or interlay.notes.get("counting", False)


def save_count(plane: Plane, station: Station, interlay_uuid: str, *, is_final: bool = False) -> None:
    if interlay_uuid not in plane.node.interlays:
        return
    taken = writes_taken(plane, station, interlay_uuid)
    now: dict[str, object] = {"writes_taken": taken, "undercounted": station.is_undercounted, "counting": not is_final}
    if isinstance(live := plane.node.interlays.get(interlay_uuid), TapPoint):
        now["gateways"] = live.identities()
    with plane.control.reading(None) as transaction:
        if now.items() <= transaction.get(Interlay, interlay_uuid).notes.items():
            return
    with plane.control.writing(None) as transaction:
        interlay = transaction.get(Interlay, interlay_uuid)
        interlay.notes |= now
        transaction.save(interlay)
