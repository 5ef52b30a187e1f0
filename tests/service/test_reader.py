import time
from itertools import pairwise

import numpy as np
import pytest
from hdrh.histogram import HdrHistogram
from hdrh.log import HistogramLogReader

from crucible._native.core.vocabulary import Access, Measure, Outcome, Reason
from crucible.model import timeseries
from crucible.model.errors import InvalidArgumentError
from crucible.service.reader import RunReader
from crucible.store.parquet import ParquetStore
from crucible.v1 import evidence_pb2 as pb
from tests.store.synthetic import DAY_S, OPERATION, PATH, Traffic, code, counted, make_run, reader_of, row, store_run

MIDNIGHT_S = int(time.time()) // DAY_S * DAY_S


def series_of(reader, **fields):
    return reader.timeseries(pb.GetTimeseriesRequest(**fields))


def all_pages(read, request, field):
    pages = [read(request)]
    while pages[-1].next_page_token:
        request.page_token = pages[-1].next_page_token
        pages.append(read(request))
    return [list(getattr(page, field)) for page in pages]


def test_each_point_has_the_counts_and_percentiles_of_its_own_time(tmp_path):
    traffic = Traffic([OPERATION, "GET /"])
    batches = [traffic.batch(3000, minute, at_s=MIDNIGHT_S + 60 * minute + 25) for minute in (0, 1, 5)]
    unaccepted = counted(row(Measure.MEASURE_DROPPED, 2), row(Measure.MEASURE_SKIPPED_WRITES, 7, 2), at_s=MIDNIGHT_S)
    points = series_of(reader_of(tmp_path, *batches, unaccepted), step_s=60).points
    assert [(point.start.seconds - MIDNIGHT_S, point.duration_s) for point in points] == [(0, 60), (60, 60), (300, 60)]
    assert [(each.seen, each.accepted, each.skipped, each.dropped) for each in points[:2]] == [
        (3009, 3000, 7, 2),
        (3000, 3000, 0, 0),
    ]
    assert [(point.targets[1].matched, point.targets[1].mismatched) for point in points[1:]] == [(2999, 1), (2995, 5)]
    for point, batch in zip(points, batches, strict=True):
        for target, exact in zip(
            point.targets, batch.observations["dispatch_latency_us"].to_numpy().reshape(-1, 2).T, strict=True
        ):
            reference = HdrHistogram(1, 2**32, 2)
            for value in exact.tolist():
                reference.record_value(value)
            latency = target.dispatch_latency_us
            assert [latency.p50, latency.p95, latency.p99] == list(map(reference.get_value_at_percentile, (50, 95, 99)))


def test_a_timeseries_is_narrowed_by_time_and_by_operation(tmp_path):
    batches = [
        Traffic([name]).batch(requests, at_s=MIDNIGHT_S + at_s)
        for name, requests, at_s in (("GET /a", 5, 0), ("GET /b", 7, 0), ("GET /a", 11, 100), ("GET /a", 13, 200))
    ]
    reader = reader_of(tmp_path, *batches)

    def accepted(**fields):
        return [
            (point.accepted, point.targets[1].dispatch_latency_us.count) for point in series_of(reader, **fields).points
        ]

    assert (
        accepted(operation="GET  /a") == accepted(operation=f"#{code('GET /a'):016x}") == [(5, 5), (11, 11), (13, 13)]
    )
    assert accepted(start={"seconds": MIDNIGHT_S + 10}, end={"seconds": MIDNIGHT_S + 200}) == [(11, 11)]
    assert accepted(operation="GET /never") == []


def test_the_points_of_a_coarsened_month_are_bounded_apart_and_add_up(tmp_path):
    store, run, traffic = ParquetStore(tmp_path), make_run(), Traffic(per_s=0.1)
    for hours in [*range(29 * 24, 12, -30), 7, 1, 0.2]:
        store_run(store, run, [traffic.batch(50, 1, at_s=MIDNIGHT_S - hours * 3600)])
    store.maintain(MIDNIGHT_S)
    reader = RunReader(store, run.run_uuid, None)
    for step_s in (0, 10, 7000):
        series = series_of(reader, step_s=step_s)
        assert sum(point.accepted for point in series.points) == traffic.sent
        assert all(one.start.seconds + one.duration_s <= two.start.seconds for one, two in pairwise(series.points))
        assert min(point.duration_s for point in series.points) == series.step_s == (step_s or 10_800)
        assert max(point.duration_s for point in series.points) >= DAY_S


def test_too_fine_a_step_is_refused_and_the_default_fits(tmp_path):
    windows = range(timeseries.MAX_POINTS + 1)
    batch = counted(*(row(Measure.MEASURE_ACCEPTED, 1) | {"window_start": MIDNIGHT_S + 10 * at} for at in windows))
    reader = reader_of(tmp_path, batch)
    assert 100 < len(series_of(reader).points) <= timeseries.DEFAULT_POINTS
    assert series_of(reader, step_s=11).step_s == 20
    with pytest.raises(InvalidArgumentError) as refusal:
        series_of(reader, step_s=10)
    assert refusal.value.reason == "TOO_MANY_POINTS"


@pytest.mark.parametrize(
    "fields",
    [{"step_s": -1}, {"step_s": 2**31 - 1}, {"start": {"seconds": 9}, "end": {"seconds": 9}}, {"operation": "\0"}],
)
def test_a_senseless_timeseries_is_refused(tmp_path, fields):
    with pytest.raises(InvalidArgumentError):
        series_of(reader_of(tmp_path), **fields)


def test_the_histogram_log_is_read_back_with_the_same_percentiles(tmp_path):
    traffic = Traffic([OPERATION, "GET /"])
    reader = reader_of(tmp_path, *(traffic.batch(500, at_s=MIDNIGHT_S + 60 * minute) for minute in range(40)))
    path = tmp_path / "latency.hlog"
    path.write_text("".join(part.log for part in reader.histograms(pb.ExportHistogramsRequest(step_s=60))))
    log, wholes = HistogramLogReader(str(path), HdrHistogram(1, 2**32 - 1, 2)), {}

    def assert_same(histogram, latency):
        assert histogram.get_total_count() == latency.count
        assert list(map(histogram.get_value_at_percentile, (50, 95, 99))) == [latency.p50, latency.p95, latency.p99]

    for point in series_of(reader, step_s=60).points:
        for target in point.targets:
            interval = log.get_next_interval_histogram()
            assert (interval.get_tag(), interval.get_start_time_stamp()) == (target.name, point.start.seconds * 1000)
            assert_same(interval, target.dispatch_latency_us)
            wholes.setdefault(target.name, HdrHistogram(1, 2**32 - 1, 2)).add(interval)
    assert log.get_next_interval_histogram() is None
    log.close()
    for target in reader.summary().targets:
        assert_same(wholes[target.name], target.dispatch_latency_us)


def test_a_run_without_traffic_has_empty_answers(tmp_path):
    reader = reader_of(tmp_path)
    assert not series_of(reader).points
    assert not reader.gaps(pb.ListGapsRequest()).gaps
    assert not reader.operations(pb.ListOperationsRequest()).operations
    assert not reader.comparisons(pb.ListComparisonsRequest(outcome="timeout")).comparisons
    assert "Tag=" not in "".join(part.log for part in reader.histograms(pb.ExportHistogramsRequest()))


def test_gaps_come_in_pages_the_newest_first_and_a_skip_is_none(tmp_path):
    rows = (
        row(Measure.MEASURE_DROPPED, 1, Access.ACCESS_WRITE),
        row(Measure.MEASURE_FAILED, 2, Outcome.OUTCOME_TIMEOUT, target=1),
        row(Measure.MEASURE_FAILED, 3, Outcome.OUTCOME_TIMEOUT, target=1, operation="GET /"),
        row(Measure.MEASURE_SKIPPED_READS, 9, Reason.REASON_SAMPLED_OUT),
    )
    reader = reader_of(tmp_path, *(counted(*rows, at_s=MIDNIGHT_S + 10 * window) for window in range(60)))
    assert list(map(len, all_pages(reader.gaps, pb.ListGapsRequest(), "gaps"))) == [100, 20]
    pages = all_pages(reader.gaps, pb.ListGapsRequest(page_size=15), "gaps")
    assert list(map(len, pages)) == [15] * 8
    assert [
        (
            each.start.seconds - MIDNIGHT_S,
            each.duration_s,
            each.gap.kind,
            each.gap.target,
            each.gap.reason,
            each.gap.count,
        )
        for page in pages
        for each in page
    ] == [
        (at_s, 10, *gap)
        for at_s in range(590, -1, -10)
        for gap in (("target_failure", "rewrite", "timeout", 5), ("queue_drop", "", "write", 1))
    ]


def test_operations_come_in_pages_the_busiest_first(tmp_path):
    traffic = Traffic([f"GET /{number}" for number in range(120)])
    reader = reader_of(tmp_path, traffic.batch(6000, 60))
    pages = all_pages(reader.operations, pb.ListOperationsRequest(page_size=40), "operations")
    listed = [operation for page in pages for operation in page]
    assert (list(map(len, pages)), len({operation.name for operation in listed})) == ([40] * 3, 120)
    assert np.all(np.diff([operation.accepted for operation in listed]) <= 0)
    assert sum(operation.targets[1].mismatched for operation in listed) == 60
    assert listed[:50] == list(reader.summary().operations)


@pytest.mark.parametrize(("method", "kind"), [("gaps", pb.ListGapsRequest), ("operations", pb.ListOperationsRequest)])
def test_a_bad_page_size_or_token_is_refused(tmp_path, method, kind):
    batch = counted(*(row(Measure.MEASURE_DROPPED, 1, access) for access in Access))
    reader, other = (reader_of(tmp_path, Traffic([OPERATION, "GET /"]).batch(50), batch) for _ in range(2))
    own = {
        "gaps": reader.gaps(pb.ListGapsRequest(page_size=1)).next_page_token,
        "operations": reader.operations(pb.ListOperationsRequest(page_size=1)).next_page_token,
    }
    token, foreign = own.pop(method), getattr(other, method)(kind(page_size=1)).next_page_token
    assert getattr(reader, method)(kind(page_size=500, page_token=token))
    for fields, reason in [
        *(({"page_size": size}, "BAD_PAGE_SIZE") for size in (-1, 501)),
        *(({"page_token": bad}, "BAD_PAGE_TOKEN") for bad in ("1", foreign, *own.values(), token + "9" * 30)),
    ]:
        with pytest.raises(InvalidArgumentError) as refusal:
            getattr(reader, method)(kind(**fields))
        assert refusal.value.reason == reason


async def test_a_pinned_name_is_stored_and_a_live_run_shows_it_at_once(rig, mock_clock):
    async with rig.open():
        await rig.send(rig.traffic.batch(10, 1))
    async with rig.open() as pump:
        assert rig.reader(pump).summary().operations[0].name == f"#{code(OPERATION):016x}"
        pinned = rig.reader(pump).pin(pb.PinNamesRequest(names=[OPERATION, "$['total']", "$.typo"]))
        assert list(pinned.unseen) == ["$.typo"]
        for summary in (rig.reader(pump).summary(), rig.stored()):
            [difference] = summary.targets[1].differences
            assert (difference.operation, difference.path) == (OPERATION, PATH)


@pytest.mark.parametrize("names", [[], ["$["], ["x" * 1025], ["GET /"] * 1001])
def test_names_that_cannot_be_pinned_are_refused(tmp_path, names):
    with pytest.raises(InvalidArgumentError):
        reader_of(tmp_path).pin(pb.PinNamesRequest(names=names))
