import numpy as np
import pytest

from crucible._native.core.vocabulary import Access, Consensus, Kind, Measure, Outcome, Reason
from crucible.model.summary import MAX_DIFFERENCES, MAX_OPERATIONS
from crucible.v1 import summary_pb2 as pb
from tests.store.synthetic import OPERATION, Traffic, counted, make_run, row, summary_of

BOOKS = counted(
    row(Measure.MEASURE_ACCEPTED, 90, Access.ACCESS_READ),
    row(Measure.MEASURE_ACCEPTED, 10, Access.ACCESS_WRITE),
    row(Measure.MEASURE_DROPPED, 2, Access.ACCESS_READ),
    row(Measure.MEASURE_DROPPED, 3, Access.ACCESS_WRITE),
    row(Measure.MEASURE_SKIPPED_READS, 20, Reason.REASON_SAMPLED_OUT),
    row(Measure.MEASURE_SKIPPED_READS, 1, Reason.REASON_TOO_LARGE),
    row(Measure.MEASURE_SKIPPED_WRITES, 4, Reason.REASON_TOO_LARGE),
    row(Measure.MEASURE_CONSENSUS, 6, Consensus.CONSENSUS_INCOMPLETE),
    row(Measure.MEASURE_MATCHED, 80, target=1),
    row(Measure.MEASURE_MISMATCHED, 8, target=1),
    row(Measure.MEASURE_UNSTABLE, 1, Reason.REASON_RACED_WRITE, target=1),
    row(Measure.MEASURE_FAILED, 4, Outcome.OUTCOME_TIMEOUT, target=1),
    row(Measure.MEASURE_FAILED, 2, Outcome.OUTCOME_LANE_FULL, target=1),
    row(Measure.MEASURE_READ_OUTCOME, 77, Outcome.OUTCOME_SUCCESS, target=1),
    row(Measure.MEASURE_READ_OUTCOME, 3, Outcome.OUTCOME_SERVER_ERROR, target=1),
    row(Measure.MEASURE_READ_OUTCOME, 3, Outcome.OUTCOME_TIMEOUT, target=1),
    row(Measure.MEASURE_READ_OUTCOME, 2, Outcome.OUTCOME_LANE_FULL, target=1),
    row(Measure.MEASURE_WRITE_OUTCOME, 9, Outcome.OUTCOME_SUCCESS, target=1),
    row(Measure.MEASURE_WRITE_OUTCOME, 1, Outcome.OUTCOME_TIMEOUT, target=1),
    row(Measure.MEASURE_WRITE_MISSED, 1, target=1),
    row(Measure.MEASURE_NOT_COMPARED, 10, Reason.REASON_WRITE, target=2),
    row(Measure.MEASURE_WRITE_OUTCOME, 10, Outcome.OUTCOME_SKIP, target=2),
)


@pytest.fixture
def summary():
    return summary_of(make_run(("mirror", "reader"), mirroring=("mirror",)), BOOKS)


def test_the_books_balance(summary):
    traffic, mirror = summary.traffic, summary.targets[1]
    assert (traffic.seen, traffic.accepted, traffic.dropped, traffic.incomplete_comparisons) == (130, 100, 5, 6)
    assert dict(traffic.skipped) == {"sampled_out": 20, "too_large": 5}
    assert (mirror.matched, mirror.mismatched, mirror.unstable, mirror.failed, mirror.pending) == (80, 8, 1, 6, 5)
    assert dict(mirror.failed_reasons) == {"timeout": 4, "lane_full": 2}
    assert [target.role for target in summary.targets] == [pb.ROLE_SERVING, pb.ROLE_CONTENDER, pb.ROLE_CONTENDER]


def test_gaps_in_reads_and_in_writes_are_counted_apart(summary):
    assert [target.write_gaps for target in summary.targets] == [0, 1, 0]
    assert [target.read_gaps for target in summary.targets] == [0, 2 + 3 + 2, 2]


def test_work_never_sent_is_not_an_attempt(summary):
    _, mirror, reader = summary.targets
    assert (mirror.read_attempts, mirror.write_attempts, mirror.timeouts, mirror.errors) == (83, 10, 4, 3)
    assert (mirror.availability, mirror.throughput_per_s) == (86 / 93, 8.6)
    assert (reader.write_attempts, reader.errors, dict(reader.not_compared_reasons)) == (0, 0, {"write": 10})


def test_percentiles_are_within_one_percent_of_exact():
    traffic = Traffic([OPERATION, "GET /"])
    batches = [traffic.batch(5000) for _ in range(4)]
    contender = summary_of(make_run(), *batches).targets[1]

    def column(name):
        return np.concatenate([batch.observations[name].to_numpy() for batch in batches]).reshape(-1, 2).T

    served, copied = column("dispatch_latency_us")
    for reported, exact in (
        (contender.dispatch_latency_us, copied),
        (contender.total_latency_us, column("total_latency_us")[1]),
        (contender.latency_ratio, copied / served),
    ):
        assert reported.count == 20_000
        assert [reported.p50, reported.p95, reported.p99] == pytest.approx(np.percentile(exact, [50, 95, 99]), 0.01)


def test_differences_and_operations_are_ranked_and_bounded():
    names = [f"name {number}" for number in range(1, 71)]
    rows = [
        each
        for count, name in enumerate(names, 1)
        for each in (
            row(Measure.MEASURE_ACCEPTED, count, operation=name),
            row(Measure.MEASURE_MISMATCHED, count, target=1, operation=name),
            row(Measure.MEASURE_DIFFERENCE, count, Kind.KIND_TYPE, target=1, path=name),
        )
    ]
    summary = summary_of(make_run(), counted(*rows, names=names))
    contender = summary.targets[1]
    assert [each.path for each in contender.differences] == names[::-1][:MAX_DIFFERENCES]
    assert [each.name for each in summary.operations] == names[::-1][:MAX_OPERATIONS]
    assert (contender.differences_omitted, summary.operations_omitted) == (70 - MAX_DIFFERENCES, 70 - MAX_OPERATIONS)
    assert [target.mismatched for target in summary.operations[0].targets] == [0, 70]


def test_a_status_difference_carries_the_commonest_change_of_its_operation():
    batch = counted(
        row(Measure.MEASURE_DIFFERENCE, 9, Kind.KIND_STATUS, target=1, path="status"),
        row(Measure.MEASURE_STATUS_CHANGE, 2, 200 << 16 | 404, target=1),
        row(Measure.MEASURE_STATUS_CHANGE, 7, 200 << 16 | 500, target=1),
        row(Measure.MEASURE_STATUS_CHANGE, 50, 200 << 16 | 503, target=1, operation="GET /"),
        row(Measure.MEASURE_STATUS_CHANGE, 50, 200 << 16 | 502, target=2),
    )
    [difference] = summary_of(make_run(("a", "b")), batch).targets[1].differences
    assert difference.status_change == pb.StatusChange(serving=200, contender=500, count=7)


def test_names_past_the_limit_show_as_other():
    batch = counted(row(Measure.MEASURE_DIFFERENCE, 1, Kind.KIND_VALUE, target=1, operation=""))
    [difference] = summary_of(make_run(), batch).targets[1].differences
    assert (difference.operation, difference.path) == ("(other)", "(other)")


def test_the_api_and_the_engine_name_the_same_kinds():
    assert dict(pb.Kind.items()) == {kind.name: int(kind) for kind in Kind}
