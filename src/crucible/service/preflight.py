"""What stands between a run and its completion."""

from collections.abc import Iterable
from dataclasses import dataclass

from crucible.model.arena import SERVING_NAME
from crucible.model.books import SERVING
from crucible.model.checks import Check, Severity
from crucible.model.endpoint import Endpoint
from crucible.model.errors import CrucibleError, InvalidArgumentError
from crucible.model.preflight import RECENT_S, agreement_check, coverage_checks, data_doubts, recent_successes_check
from crucible.runtime import cutover
from crucible.service import hosting, specs
from crucible.service.endpoints import check_message
from crucible.service.evidence import reader_of
from crucible.service.plane import Call, Plane
from crucible.service.reader import RunReader
from crucible.service.runs import find_run, require_active, steered_run
from crucible.store.control.records import Transaction
from crucible.v1 import check_pb2, endpoint_pb2
from crucible.v1 import completion_pb2 as pb
from crucible.v1.interlay_pb2 import Interlay
from crucible.v1.run_pb2 import Run


@dataclass(frozen=True)
class Selection:
    target: int
    """Its position in the run's evidence."""
    name: str
    endpoint_uuid: str


def preflight_run(call: Call, request: pb.PreflightRunRequest) -> pb.Preflight:
    with call.reading() as transaction:
        run = steered_run(call, transaction, find_run(transaction, request.run_uuid).message.uuid).message
        selection = select(transaction, run, request.selected_endpoint_uuid)
    require_active(run, or_completing=True)
    station = call.plane.stations.held.get(run.interlay_uuid)
    return assess(call, run, selection, request.expected_interlay_revision, bool(station and station.switching))


def select(transaction: Transaction, run: Run, reference: str) -> Selection:
    copied = [contender for contender in run.arena.contenders if not contender.serving]
    choices = [
        Selection(SERVING, SERVING_NAME, run.serving_endpoint_uuid),
        *(Selection(target, each.name, each.endpoint_uuid) for target, each in enumerate(copied, 1)),
    ]
    endpoint = transaction.find(endpoint_pb2.Endpoint, reference)
    uuid = endpoint.message.uuid if endpoint else reference
    fits = [each for each in choices if each.name == reference] or [
        each for each in choices if each.endpoint_uuid == uuid
    ]
    if not fits:
        names = ", ".join(choice.name for choice in choices)
        raise InvalidArgumentError(f"{reference[:80]!r} is not in this run: select one of {names}", "NOT_IN_RUN")
    return fits[0]


def assess(call: Call, run: Run, selection: Selection, expected_revision: int, is_switching: bool) -> pb.Preflight:
    with call.reading() as transaction:
        revision = transaction.get(Interlay, run.interlay_uuid).message.revision
        endpoint, _ = selected_endpoint(call, transaction, run, selection)
        earlier_writes = transaction.get(Run, run.uuid).notes["earlier_writes"]
    hosting.listening(call.plane, run.interlay_uuid)
    is_stale = expected_revision not in (0, revision)
    checks = [
        Check(
            "permissions", Severity.PASSED, f"{call.caller.member.name} may read and write every endpoint of the run"
        ),
        Check(
            "revision",
            Severity.BLOCKER if is_stale else Severity.PASSED,
            f"the interlay is at revision {revision}" + f", not {expected_revision}" * is_stale,
        ),
        Check(
            "no_other_switch",
            Severity.BLOCKER if is_switching else Severity.PASSED,
            f"{'another' if is_switching else 'no other'} switch is under way",
        ),
    ]
    replicates = False
    if selection.target != SERVING:
        found = readiness(call, run.interlay_uuid, endpoint)
        checks += found.checks
        replicates = found.replicates
    reader = reader_of(call.plane, run)
    if selection.target != SERVING:
        checks.append(recent_successes_check(selection.name, reader.recent_successes(selection.target, RECENT_S)))
        checks.append(agreement_check(reader.summary().targets[selection.target]))
    coverage = coverage_of(reader, selection, earlier_writes, replicates)
    checks += coverage_checks(coverage)
    return pb.Preflight(
        run_uuid=run.uuid,
        selected_endpoint_uuid=selection.endpoint_uuid,
        selected_name=selection.name,
        interlay_revision=revision,
        checks=map(check_message, checks),
        ready=all(check.severity is not Severity.BLOCKER for check in checks),
        needs_evidence_ref=any(data_doubts(coverage)),
        write_coverage=coverage,
    )


def selected_endpoint(call: Call, transaction: Transaction, run: Run, selection: Selection) -> tuple[Endpoint, bool]:
    """As the run reached it, and whether that is in a contender's usual way."""
    as_tested = not transaction.get(Run, run.uuid).notes.get("as_served")
    return specs.serving_endpoint(
        call.plane.vault, transaction, selection.endpoint_uuid, as_tested=as_tested
    ), as_tested


def coverage_of(reader: RunReader, selection: Selection, earlier_writes: int, replicated: bool) -> pb.WriteCoverage:
    coverage = reader.write_coverage(selection.target)
    coverage.replicated = replicated
    coverage.writes_before_run = 0 if selection.target == SERVING else earlier_writes
    return coverage


def directness(plane: Plane, endpoint: Endpoint) -> list[Check]:
    if plane.node.call(plane.node.is_an_interlay, endpoint):
        return [Check("direct", Severity.BLOCKER, f"{endpoint.url} is an interlay itself: select what is behind it")]
    return []


def readiness(call: Call, interlay_uuid: str, endpoint: Endpoint) -> cutover.Readiness:
    plane, interlay = call.plane, hosting.listening(call.plane, interlay_uuid)
    if indirect := directness(plane, endpoint):
        return cutover.Readiness(tuple(indirect), replicates=False)
    return plane.node.call(cutover.preflight, interlay, endpoint, has_hook=interlay_uuid in plane.hooks)


def require_no_blocker(checks: Iterable[check_pb2.Check]) -> None:
    if blockers := [check for check in checks if check.severity == check_pb2.SEVERITY_BLOCKER]:
        names = ",".join(check.name for check in blockers)
        raise CrucibleError("; ".join(check.message for check in blockers), "PREFLIGHT_FAILED", checks=names)
