"""Returning to the endpoint that served before a promotion."""

from uuid import UUID

from crucible.model.errors import CrucibleError, InvalidArgumentError
from crucible.runtime.pump import Snapshot
from crucible.service import hosting, specs
from crucible.service.endpoints import check_message
from crucible.service.plane import Call
from crucible.service.preflight import readiness, require_no_blocker
from crucible.service.reader import RunReader
from crucible.service.runs import find_run
from crucible.service.stations import Station
from crucible.service.switch import Switch, deadlines, require_revision
from crucible.service.write_counts import standing_promotion, writes_taken
from crucible.store.control.records import Record, Transaction
from crucible.v1 import completion_pb2 as pb
from crucible.v1.endpoint_pb2 import Endpoint
from crucible.v1.interlay_pb2 import Interlay
from crucible.v1.run_pb2 import Run

EARLIER_ENDPOINT = 1
"""Its position in a reverse run."""


def roll_back_run(call: Call, request: pb.RollBackRunRequest) -> pb.Completion:
    limits, plane = deadlines(request.hold_timeout_s), call.plane
    with call.reading() as transaction:
        run = find_run(transaction, request.run_uuid) if request.run_uuid else _only_candidate(transaction)
        if "rollback" in run.notes:
            return transaction.get(pb.Completion, run.notes["rollback"]).message
        _promotion(call, transaction, run.message)
    with hosting.turn(plane, run.message.interlay_uuid, switching=not request.validate_only) as station:
        with call.reading() as transaction:
            promotion = _promotion(call, transaction, run.message)
            record = transaction.get(Interlay, run.message.interlay_uuid)
            interlay, earlier_uuid = record.message, promotion.message.previous_endpoint_uuid
            require_revision(interlay, request.expected_interlay_revision)
            as_tested = specs.serves_as_tested(record, earlier_uuid)
            endpoint = specs.serving_endpoint(plane.vault, transaction, earlier_uuid, as_tested=as_tested)
            strand = _Strand(call, station, transaction, promotion)
        found = readiness(call, interlay.uuid, endpoint)
        completion = pb.Completion(
            kind=pb.COMPLETION_KIND_ROLLBACK,
            interlay_uuid=interlay.uuid,
            run_uuid=run.message.uuid,
            previous_endpoint_uuid=promotion.message.selected_endpoint_uuid,
            previous_url=promotion.message.selected_url,
            selected_endpoint_uuid=earlier_uuid,
            selected_url=promotion.message.previous_url,
            checks=map(check_message, found.checks),
            stranded_writes=strand.count(plane.node.call(plane.node.snapshot, strand.mirror_uuid), found.replicates),
        )
        if request.validate_only:
            return completion
        require_no_blocker(completion.checks)
        _require_acknowledged(request, completion.stranded_writes)

        async def confirm(replicated: bool) -> None:
            completion.stranded_writes.CopyFrom(strand.count(await plane.node.snapshot(strand.mirror_uuid), replicated))
            _require_acknowledged(request, completion.stranded_writes)

        return Switch(call, station, completion, endpoint, as_tested, confirm, deadlines=limits).perform()


class _Strand:
    """Counts without touching the control store, so that it can be done again while clients are held."""

    def __init__(
        self, call: Call, station: Station, transaction: Transaction, promotion: Record[pb.Completion]
    ) -> None:
        self._plane, self._station, self._promotion = call.plane, station, promotion
        self._name = transaction.get(Endpoint, promotion.message.selected_endpoint_uuid).message.name
        reverse = transaction.first(Run, uuid=promotion.message.reverse_run_uuid)
        self.mirror_uuid = reverse.message.uuid if reverse and reverse.message.arena.contenders[0].mirror_writes else ""
        self._ended_mirror = pb.WriteCoverage()
        if reverse and self.mirror_uuid and reverse.message.HasField("ended_at") and not promotion.message.problem:
            self._ended_mirror = self._coverage(None)

    def count(self, mirror: Snapshot | None, replicated: bool) -> pb.StrandedWrites:
        promotion = self._promotion.message
        taken = writes_taken(self._plane, self._station, promotion.interlay_uuid)
        coverage = self._coverage(mirror) if mirror else self._ended_mirror
        mirrored = max(coverage.production_writes - coverage.write_gaps, 0)
        has_seen_every_write = mirror and not coverage.unclean_shutdowns
        stranded = max(coverage.write_gaps, 0 if has_seen_every_write else taken - mirrored)
        return pb.StrandedWrites(
            endpoint_uuid=promotion.selected_endpoint_uuid,
            endpoint_name=self._name,
            since=promotion.switched_at,
            writes_taken=taken,
            writes_mirrored_back=max(taken - stranded, 0),
            stranded=0 if replicated else stranded,
            at_least=self._station.is_undercounted and not replicated,
            writes_in_unknown_order=coverage.writes_in_unknown_order,
        )

    def _coverage(self, live: Snapshot | None) -> pb.WriteCoverage:
        return RunReader(self._plane.evidence, UUID(self.mirror_uuid), live).write_coverage(EARLIER_ENDPOINT)


def _require_acknowledged(request: pb.RollBackRunRequest, writes: pb.StrandedWrites) -> None:
    if request.acknowledge_stranded_writes:
        return
    if writes.stranded or writes.at_least:
        cause = (
            f"writes that only {writes.endpoint_name} has, since {writes.since.ToDatetime():%Y-%m-%d %H:%M:%S} UTC: "
            f"{'at least ' * writes.at_least}{writes.stranded:,}"
        )
    elif writes.writes_in_unknown_order:
        cause = f"writes that may have been mirrored back in another order: {writes.writes_in_unknown_order:,}"
    else:
        return
    raise CrucibleError(f"a rollback may lose data; {cause}", "WRITES_WOULD_BE_STRANDED", stranded=str(writes.stranded))


def _promotion(call: Call, transaction: Transaction, run: Run) -> Record[pb.Completion]:
    promotion = standing_promotion(transaction, run.interlay_uuid)
    if not promotion or promotion.message.run_uuid != run.uuid:
        raise CrucibleError("the endpoint that serves now was not promoted by this run", "NOTHING_TO_ROLL_BACK")
    made = promotion.message
    call.caller.require_permissions(transaction, [made.selected_endpoint_uuid, made.previous_endpoint_uuid])
    earlier = transaction.find(Endpoint, made.previous_endpoint_uuid)
    if not earlier or earlier.message.url != made.previous_url:
        raise CrucibleError(f"the endpoint at {made.previous_url} has been changed or deleted", "ENDPOINT_CHANGED")
    return promotion


def _only_candidate(transaction: Transaction) -> Record[Run]:
    promotions = [standing_promotion(transaction, interlay.message.uuid) for interlay in transaction.all(Interlay)]
    uuids = [promotion.message.run_uuid for promotion in promotions if promotion]
    uuids = [uuid for uuid in uuids if transaction.first(Run, uuid=uuid)]
    if len(uuids) > 1:
        raise InvalidArgumentError(f"several runs can be rolled back; name one of {', '.join(uuids)}", "RUN_AMBIGUOUS")
    if not uuids:
        last = transaction.first(pb.Completion)
        if last and last.message.kind == pb.COMPLETION_KIND_ROLLBACK:
            return transaction.get(Run, last.message.run_uuid)
        raise CrucibleError("no serving endpoint was promoted by a run", "NOTHING_TO_ROLL_BACK")
    return transaction.get(Run, uuids[0])
