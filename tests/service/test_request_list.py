import time

import numpy as np
import pyarrow as pa
import pytest

from crucible._native.core.vocabulary import Outcome, Result
from crucible.model.errors import InvalidArgumentError, NotFoundError
from crucible.service.reader import RunReader
from crucible.store.parquet import ParquetStore, sealing, tables
from crucible.v1 import evidence_pb2 as pb
from crucible.v1.summary_pb2 import KIND_VALUE, ROLE_CONTENDER, ROLE_SERVING
from tests.store.synthetic import DAY_S, OPERATION, PATH, Traffic, code, make_run, reader_of, store_run


def listed(reader, **fields):
    return reader.comparisons(pb.ListComparisonsRequest(**fields))


def number(comparison):
    return int(comparison.comparison_id.rpartition("-")[2])


def numbers(reader, **fields):
    """Of every page."""
    found, before = [], fields.pop("before", "")
    while True:
        page = listed(reader, before=before, **fields)
        assert page.comparisons or not found
        found += map(number, page.comparisons)
        if not (before := page.next_before):
            return found


def changed(batch, table, column, rows, value):
    records = getattr(batch, table)
    values = records[column].to_numpy().copy()
    values[rows] = value
    place = records.schema.get_field_index(column)
    return batch._replace(**{table: records.set_column(place, column, pa.array(values))})


def mismatched_in(batches):
    rows = (row for batch in batches for row in batch.observations.to_pylist())
    return sorted((row["comparison_id"] for row in rows if row["result"] == Result.RESULT_MISMATCHED), reverse=True)


@pytest.fixture
def history(tmp_path, monkeypatch):
    """Four sealed journals of several row groups, and an open one. Only the second has anything rare."""
    monkeypatch.setattr(sealing, "MIN_ROW_GROUP_OBSERVATIONS", 1)
    monkeypatch.setattr("crucible.store.parquet.journal.MAX_CHUNK_DELIVERIES", 1)
    store, run, traffic = ParquetStore(tmp_path), make_run(), Traffic()
    batches = [traffic.batch(40, 4, at_s=time.time() - 600 + 10 * step) for step in range(15)]
    batches[4] = changed(batches[4], "observations", "outcome", 1, Outcome.OUTCOME_TIMEOUT)
    batches[4] = changed(batches[4], "observations", "outcome", 3, Outcome.OUTCOME_SKIP)
    batches[4] = changed(batches[4], "comparisons", "operation", 9, code("GET /rare"))
    for start in range(0, 15, 3):
        writer = store_run(store, run, batches[start : start + 3], finish=start < 12)
    yield RunReader(store, run.run_uuid, None), batches
    writer.close()


@pytest.mark.parametrize("limit", [7, 100, 500])
def test_pages_cover_the_whole_run_once_the_newest_first(history, limit):
    reader, _ = history
    assert numbers(reader, limit=limit) == list(range(600, 0, -1))
    assert len(listed(reader).comparisons) == 50


def test_filters_by_outcome_contender_and_operation(history):
    reader, batches = history
    mismatches = mismatched_in(batches)
    assert numbers(reader, outcome="mismatched", limit=9) == numbers(reader, outcome="no_consensus") == mismatches
    assert numbers(reader, outcome="mismatched", contender="rewrite", operation=OPERATION) == [
        each for each in mismatches if each != 170
    ]
    assert numbers(reader, outcome="timeout") == numbers(reader, outcome="timeout", contender="rewrite") == [161]
    assert numbers(reader, outcome="timeout", contender="serving") == numbers(reader, operation="GET /never") == []
    assert set(range(1, 601)) - set(numbers(reader, contender="rewrite", limit=500)) == {162}
    assert numbers(reader, operation="GET /rare") == numbers(reader, operation=f"#{code('GET /rare'):016x}") == [170]


def test_a_trace_id_finds_its_request_whether_sealed_or_not(tmp_path):
    store, run, traffic = ParquetStore(tmp_path), make_run(), Traffic(traced=True)
    store_run(store, run, [traffic.batch(40, 4)])
    writer = store_run(store, run, [traffic.batch(40)], finish=False)
    reader = RunReader(store, run.run_uuid, None)
    for wanted in (11, 75):
        trace_id = f"f0e1d2c3b4a59687{wanted:016x}"
        [found] = listed(reader, trace_id=trace_id).comparisons
        assert (number(found), found.trace_id) == (wanted, trace_id)
        assert numbers(reader, trace_id=f"00-{trace_id.upper()}-00f067aa0ba902b7-01") == [wanted]
    assert numbers(reader, trace_id=f"{11:032x}") == []
    assert listed(reader).comparisons[0].trace_id == ""
    writer.close()


@pytest.mark.parametrize("trace_id", ["0" * 32, "a" * 31, "g" * 32, "a" * 33])
def test_a_malformed_trace_id_is_refused(tmp_path, trace_id):
    with pytest.raises(InvalidArgumentError) as refusal:
        listed(reader_of(tmp_path), trace_id=trace_id)
    assert refusal.value.reason == "BAD_TRACE_ID"


def test_a_page_opens_only_the_files_that_can_hold_its_rows(history, monkeypatch):
    reader, _ = history
    opened, open_file = set(), tables.open_file
    monkeypatch.setattr(tables, "open_file", lambda path: opened.add(path.name) or open_file(path))
    oldest = listed(reader, limit=1).next_before.replace("-600", "-30")
    for fields in ({"before": oldest}, {"outcome": "timeout"}, {"operation": "GET /rare"}, {"limit": 130}):
        opened.clear()
        assert listed(reader, **fields).comparisons
        assert len({name.partition(".")[0] for name in opened}) == 1, fields


def test_paging_goes_on_from_a_row_that_has_been_evicted(history, tmp_path):
    reader, batches = history
    cursor = listed(reader, outcome="matched", limit=300).comparisons[-1]
    store = ParquetStore(tmp_path)
    [directory] = store.directories()
    matches_bytes = sum(segment.size_bytes for segment in directory.manifest().segments if not segment.mismatched)
    # A quarter of a budget is set aside for the open journal.
    ParquetStore(tmp_path, (directory.sealed_bytes(directory.manifest()) - matches_bytes + 100) * 4 // 3).maintain(
        time.time()
    )
    with pytest.raises(NotFoundError) as refusal:
        reader.comparison(pb.GetComparisonRequest(comparison_id=cursor.comparison_id))
    assert refusal.value.reason == "COMPARISON_NOT_FOUND"
    assert numbers(reader, before=cursor.comparison_id) == [
        each for each in mismatched_in(batches) if each < number(cursor)
    ]


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"limit": 0}, "BAD_LIMIT"),
        ({"limit": 501}, "BAD_LIMIT"),
        ({"before": "7"}, "BAD_CURSOR"),
        ({"outcome": "mismatch"}, "UNKNOWN_OUTCOME"),
        ({"contender": "nobody"}, "UNKNOWN_CONTENDER"),
    ],
)
def test_a_bad_request_is_refused_with_its_reason(tmp_path, fields, reason):
    with pytest.raises(InvalidArgumentError) as refusal:
        listed(reader_of(tmp_path), **fields)
    assert refusal.value.reason == reason


def test_an_id_is_good_only_in_its_own_run(tmp_path):
    reader, other = (reader_of(tmp_path, Traffic().batch(5)) for _ in range(2))
    own, foreign = (listed(each).comparisons[0].comparison_id for each in (reader, other))
    for bad in (foreign, own + "0" * 20, own + "\n", own.replace("-", "--")):
        with pytest.raises(InvalidArgumentError, match="not a comparison id of this run"):
            listed(reader, before=bad)
        with pytest.raises(InvalidArgumentError, match="not a comparison id of this run"):
            reader.comparison(pb.GetComparisonRequest(comparison_id=bad))


def test_a_comparison_has_the_fields_of_its_row_and_of_its_run(tmp_path):
    store, run, batch = ParquetStore(tmp_path), make_run(declared_names=(OPERATION, PATH)), Traffic().batch(20, 1)
    store_run(store, run, [batch])
    reader = RunReader(store, run.run_uuid, None)
    [found] = listed(reader, outcome="mismatched").comparisons
    assert reader.comparison(pb.GetComparisonRequest(comparison_id=found.comparison_id)) == found

    at = number(found) - 1
    assert found.occurred_at.ToMicroseconds() == np.asarray(batch.comparisons["occurred_at"]).view(np.int64)[at]
    assert found.expires_at.seconds - found.occurred_at.seconds == 30 * DAY_S
    assert (found.arena_uuid, found.source_endpoint_uuid) == (str(run.arena_uuid), str(run.targets[0].endpoint_uuid))
    assert (found.operation, found.route, found.operation_class) == (OPERATION, OPERATION, "read")
    assert (found.consensus, found.latency_winner, found.observed_targets) == ("no_consensus", "", 2)
    assert [(each.target, each.role, each.result, each.difference_path) for each in found.observations] == [
        ("serving", ROLE_SERVING, "served", ""),
        ("rewrite", ROLE_CONTENDER, "mismatched", PATH),
    ]
    assert found.observations[1].difference_kind == KIND_VALUE
    for shown, sent in zip(found.observations, batch.observations.slice(2 * at, 2).to_pylist(), strict=True):
        assert shown.latency_us == shown.dispatch_latency_us == sent["dispatch_latency_us"]
        assert (shown.total_latency_us, int(shown.digest, 16)) == (sent["total_latency_us"], sent["digest"])
