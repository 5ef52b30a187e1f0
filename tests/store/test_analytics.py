from datetime import UTC, timedelta

import pyarrow as pa
import pytest

from crucible._native.core.vocabulary import Access, Measure, Outcome
from crucible.store.analytics import connect
from crucible.store.parquet import ParquetStore
from tests.store.synthetic import OPERATION, PATH, Traffic, code, counted, make_run, row, store_run

VIEWS = ("endpoint_comparisons", "endpoint_comparison_target_observations", "endpoint_comparison_delivery_gaps")

sealed_or_not = pytest.mark.parametrize("finish", [True, False], ids=["sealed", "unsealed"])


def select(data_dir, view, rest=""):
    relation = connect(data_dir).sql(f"FROM analytics.{view} {rest}")
    return [dict(zip(relation.columns, values, strict=True)) for values in relation.fetchall()]


@sealed_or_not
def test_a_comparison_has_the_fields_of_its_run(tmp_path, finish):
    run, batch = make_run(declared_names=(OPERATION,)), Traffic().batch(1)
    store_run(ParquetStore(tmp_path), run, [batch], finish)
    [sent] = batch.comparisons.to_pylist()
    occurred_at = sent["occurred_at"].astimezone(UTC).replace(tzinfo=None)
    winner = run.targets[sent["latency_winner"]]
    assert select(tmp_path, VIEWS[0]) == [
        {
            "comparison_id": 1,
            "run_uuid": run.run_uuid,
            "arena_uuid": run.arena_uuid,
            "organization_uuid": run.organization_uuid,
            "interlay_uuid": run.interlay_uuid,
            "occurred_at": occurred_at,
            "source_endpoint_uuid": run.targets[0].endpoint_uuid,
            "source_endpoint_kind": "http",
            "protocol_family": "http",
            "adapter_id": "http",
            "adapter_version": 1,
            "dispatch_plan": "identity",
            "dispatch_plan_version": 1,
            "operation_class": "read",
            "operation_fingerprint": f"{code(OPERATION):016x}",
            "operation": OPERATION,
            "node": "node-1",
            "listener": "127.0.0.1:8000",
            "route": OPERATION,
            "connection_mode": "proxy",
            "expected_targets": 2,
            "observed_targets": 2,
            "consensus": "agreed",
            "latency_winner": winner.name,
            "latency_winner_endpoint_uuid": winner.endpoint_uuid,
            "expires_at": occurred_at + timedelta(days=30),
            "trace_id": None,
        }
    ]


@sealed_or_not
def test_observations_come_back_exactly_with_labels_for_numbers(tmp_path, finish):
    batch = Traffic().batch(2000, 100)
    extremes = pa.array([0, 2**32 - 1, *batch.observations["total_latency_us"].to_pylist()[2:]], pa.uint32())
    batch = batch._replace(observations=batch.observations.set_column(11, "total_latency_us", extremes))
    store_run(ParquetStore(tmp_path), make_run(), [batch], finish)
    stored = select(tmp_path, VIEWS[1], "ORDER BY comparison_id, role DESC")
    for column in ("comparison_id", "reply_bytes", "queue_delay_us", "dispatch_latency_us", "total_latency_us"):
        assert [each[column] for each in stored] == batch.observations[column].to_pylist()
    assert [int(each["digest"], 16) for each in stored] == batch.observations["digest"].to_pylist()
    labels = ("target", "outcome", "result", "reason", "difference_kind", "difference_path")
    assert {tuple(each[name] for name in labels) for each in stored} == {
        ("serving", "success", "served", None, None, None),
        ("rewrite", "success", "matched", None, None, None),
        ("rewrite", "success", "mismatched", None, "value", f"#{code(PATH):016x}"),
    }


@sealed_or_not
def test_each_kind_of_gap_has_a_row_and_a_skip_has_none(tmp_path, finish):
    batch = counted(
        row(Measure.MEASURE_DROPPED, 1, Access.ACCESS_WRITE, operation=""),
        row(Measure.MEASURE_FAILED, 1, Outcome.OUTCOME_TIMEOUT, target=1),
        row(Measure.MEASURE_WRITE_MISSED, 2, target=1),
        row(Measure.MEASURE_DETAIL_LOST, 3, operation=""),
        row(Measure.MEASURE_SKIPPED_READS, 9, 1),
        at_s=1_800_000_000,
    )
    _writer = store_run(ParquetStore(tmp_path), make_run(declared_names=(OPERATION,)), [batch, batch], finish)
    gaps = select(tmp_path, VIEWS[2], "ORDER BY kind")
    assert [(gap["kind"], gap["reason"], gap["target"], gap["operation"], gap["count"]) for gap in gaps] == [
        ("lost_evidence", None, None, None, 6),
        ("missed_write", None, "rewrite", OPERATION, 4),
        ("queue_drop", "write", None, None, 2),
        ("target_failure", "timeout", "rewrite", OPERATION, 2),
    ]
    assert {(gap["window_start"].isoformat(), gap["window_s"]) for gap in gaps} == {("2027-01-15T08:00:00", 10)}


def test_runs_stay_apart_in_a_directory_with_an_awkward_name(tmp_path):
    data_dir = tmp_path / "it's [a]=*"
    named, unnamed = make_run(declared_names=(OPERATION,)), make_run()
    store_run(ParquetStore(data_dir), named, [Traffic().batch(3)])
    store_run(ParquetStore(data_dir), unnamed, [Traffic().batch(5)])
    query = "SELECT run_uuid, operation, count(*) FROM analytics.endpoint_comparisons GROUP BY ALL ORDER BY 3"
    assert connect(data_dir).sql(query).fetchall() == [
        (named.run_uuid, OPERATION, 3),
        (unnamed.run_uuid, f"#{code(OPERATION):016x}", 5),
    ]


def test_an_empty_store_has_empty_views(tmp_path):
    ParquetStore(tmp_path)
    assert [select(tmp_path, view) for view in VIEWS] == [[], [], []]
