"""The counts behind the metrics, as far as a caller may see them."""

from collections import Counter
from typing import NamedTuple

from crucible.model import rollups
from crucible.model.arena import SERVING_NAME
from crucible.service.access import FIRST_ORGANIZATION
from crucible.service.organizations import own_organization
from crucible.service.plane import Call
from crucible.v1.interlay_pb2 import Interlay
from crucible.v1.scope_pb2 import SCOPE_OPERATE, SCOPE_READ


class Series(NamedTuple):
    organization: str
    interlay: str
    target: str
    measure: int
    key: int


class Counts(NamedTuple):
    series: Counter[Series]
    process: Counter[int] | None
    """By measure, over every organization, and so only for the server's own."""
    lags_s: dict[tuple[str, str], float]
    """Of each active run's evidence, by organization and interlay."""


def counts(call: Call) -> Counts:
    caller, node = call.caller, call.plane.node
    caller.require_scope(SCOPE_READ)
    with call.plane.control.reading(
        None if SCOPE_OPERATE in caller.scopes else caller.organization_uuid
    ) as transaction:
        places = {
            record.message.uuid: (
                own_organization(transaction.within(record.organization_uuid)).name,
                record.message.name,
            )
            for record in transaction.all(Interlay)
        }
    series: Counter[Series] = Counter()
    process: Counter[int] = Counter()
    for source, table in node.metrics.read().items():
        names, place = (SERVING_NAME, *source.contenders), places.get(source.interlay_uuid)
        for target, measure, key, count in rollups.rows_of(table):
            process[measure] += count
            if place:
                series[Series(*place, names[target], measure, key)] += count
    lags_s = {
        place: snapshot.lag_s
        for uuid, run in list(node.runs.items())
        if (place := places.get(str(run.record.interlay_uuid))) and (snapshot := node.call(node.snapshot, uuid))
    }
    return Counts(series, process if caller.organization_uuid == FIRST_ORGANIZATION else None, lags_s)
