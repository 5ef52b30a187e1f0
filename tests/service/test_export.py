import time
from datetime import UTC, datetime
from uuid import UUID

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest

from crucible._native.core.vocabulary import Access, Measure, Outcome
from crucible.model import arrow_stream
from crucible.model.errors import InvalidArgumentError, NotFoundError
from crucible.service.reader import RunReader
from crucible.store.analytics import connect
from crucible.store.parquet import ParquetStore
from crucible.v1 import evidence_pb2 as pb
from tests.store.synthetic import DAY_S, OPERATION, PATH, Traffic, code, counted, delivery, make_run, row, store_run

VIEWS = {
    pb.EVIDENCE_TABLE_COMPARISONS: "endpoint_comparisons",
    pb.EVIDENCE_TABLE_OBSERVATIONS: "endpoint_comparison_target_observations",
    pb.EVIDENCE_TABLE_GAPS: "endpoint_comparison_delivery_gaps",
}
GAPS = counted(
    row(Measure.MEASURE_DROPPED, 1, Access.ACCESS_WRITE, operation=""),
    row(Measure.MEASURE_FAILED, 2, Outcome.OUTCOME_TIMEOUT, target=1),
    row(Measure.MEASURE_SKIPPED_READS, 9, 1),
)

each_table = pytest.mark.parametrize("table", VIEWS, ids=VIEWS.values())


def exporting(reader, table=pb.EVIDENCE_TABLE_OBSERVATIONS):
    return reader.export(pb.ExportEvidenceRequest(table=table))


def as_table(messages):
    messages = list(messages)
    table = pa.ipc.open_stream(b"".join(message.arrow_ipc for message in messages)).read_all()
    table.validate(full=True)
    assert {message.total_rows for message in messages} == {sum(message.rows for message in messages)} == {len(table)}
    return table


@pytest.fixture
def reader(tmp_path, monkeypatch):
    """Of a run in two segments and a journal, whose second part brings names that the first lacks."""
    store, run = ParquetStore(tmp_path), make_run(declared_names=(OPERATION, PATH))
    first, second = Traffic(traced=True), Traffic(["GET /a", "GET /b"], "$.other")
    second.sent = 300
    store_run(store, run, [first.batch(300, 20), GAPS])
    live = store_run(store, run, [second.batch(200, 10), GAPS], finish=False)
    monkeypatch.setattr(arrow_stream, "BATCH_ROWS", 128)
    yield RunReader(store, run.run_uuid, None)
    live.close()


def comparable(rows):
    def plain(name, value):
        if name == "digest":
            return value if isinstance(value, str) else f"{value % 2**64:016x}"
        if isinstance(value, datetime):
            return value.replace(tzinfo=UTC).timestamp()
        return str(value) if isinstance(value, UUID) else value

    return sorted(repr([(name, plain(name, value)) for name, value in each.items()]) for each in rows)


@each_table
def test_an_export_has_the_columns_and_rows_of_the_sql_view(reader, tmp_path, table):
    view = connect(tmp_path).sql(f"FROM analytics.{VIEWS[table]}")
    expected = [dict(zip(view.columns, values, strict=True)) for values in view.fetchall()]
    assert expected
    assert comparable(as_table(exporting(reader, table)).to_pylist()) == comparable(expected)


def write_ipc_file(table, path):
    with pa.ipc.new_file(path, table.schema) as file:
        file.write_table(table)


FORMATS = {
    "parquet": (pq.write_table, pd.read_parquet, pl.read_parquet, duckdb.read_parquet),
    "arrow": (
        write_ipc_file,
        lambda path: pa.ipc.open_file(path).read_pandas(),
        pl.read_ipc,
        lambda path: duckdb.from_arrow(pa.ipc.open_file(path).read_all()),
    ),
    "csv": (pyarrow.csv.write_csv, pd.read_csv, pl.read_csv, duckdb.read_csv),
}


@each_table
@pytest.mark.parametrize("suffix", FORMATS)
def test_an_export_reads_the_same_in_pandas_polars_and_duckdb(reader, tmp_path, table, suffix):
    exported, path = as_table(exporting(reader, table)), str(tmp_path / f"export.{suffix}")
    write, with_pandas, with_polars, with_duckdb = FORMATS[suffix]
    write(exported, path)
    in_pandas, in_polars, in_duckdb = with_pandas(path), with_polars(path), with_duckdb(path).to_arrow_table()
    for name in (field.name for field in exported.schema if not pa.types.is_timestamp(field.type)):
        expected = exported[name].to_pylist()
        assert [None if pd.isna(value) else value for value in in_pandas[name].tolist()] == expected, name
        assert in_polars[name].to_list() == expected, name
        assert in_duckdb[name].to_pylist() == expected, name


@each_table
def test_an_empty_export_has_its_schema(reader, tmp_path, table):
    store, run = ParquetStore(tmp_path), make_run()
    store_run(store, run, [])
    empty = as_table(exporting(RunReader(store, run.run_uuid, None), table))
    assert (len(empty), empty.schema) == (0, as_table(exporting(reader, table)).schema)
    assert list(empty.to_pandas().columns) == pl.from_arrow(empty).columns == empty.column_names


def test_a_dictionary_too_large_for_one_message_is_split(tmp_path):
    store, run = ParquetStore(tmp_path), make_run()
    traffic = Traffic([f"GET /{number}/{'x' * 1000}" for number in range(5000)])
    store_run(store, run, [traffic.batch(20_000)])
    messages = list(exporting(RunReader(store, run.run_uuid, None, traffic.names), pb.EVIDENCE_TABLE_COMPARISONS))
    assert max(message.ByteSize() for message in messages) < 4 << 20
    assert set(as_table(messages)["operation"].to_pylist()) <= set(traffic.names.values())


@pytest.mark.parametrize("change", ["sealed", "evicted", "deleted"])
def test_an_export_is_unchanged_by_what_happens_to_the_run_meanwhile(tmp_path, change):
    store, run, traffic = ParquetStore(tmp_path), make_run(), Traffic()
    for _ in range(8):
        store_run(store, run, [traffic.batch(100, 5)])
    live = store_run(store, run, [traffic.batch(100, 5)], finish=False)
    messages = exporting(RunReader(store, run.run_uuid, None), pb.EVIDENCE_TABLE_COMPARISONS)
    first = next(messages)
    live.append(delivery(10, traffic.batch(100)))
    live.finish()
    live.close()
    if change == "deleted":
        store.delete_run(run.run_uuid)
    ParquetStore(tmp_path, 1 if change == "evicted" else 1 << 30).maintain(time.time())
    assert bool(list(tmp_path.glob(f"evidence/{run.run_uuid}/*.comparisons.parquet"))) == (change == "sealed")
    assert sorted(as_table([first, *messages])["comparison_id"].to_pylist()) == list(range(1, 901))
    assert not list(tmp_path.rglob("*.scratch"))


def test_an_abandoned_export_lets_go_of_its_files(reader, tmp_path):
    messages = exporting(reader)
    next(messages)
    assert list(tmp_path.rglob("*.scratch"))
    messages.close()
    assert not list(tmp_path.rglob("*.scratch"))


def test_an_export_holds_little_at_once(tmp_path):
    store, run, traffic = ParquetStore(tmp_path), make_run(), Traffic()
    store_run(store, run, (traffic.batch(50_000) for _ in range(16)))
    before = pa.total_allocated_bytes()
    held, sent = zip(
        *(
            (pa.total_allocated_bytes() - before, each.ByteSize())
            for each in exporting(RunReader(store, run.run_uuid, None))
        ),
        strict=True,
    )
    assert max(held) < sum(sent) / 2


def test_rows_that_outlive_their_rollups_keep_their_operation(tmp_path):
    store, run = ParquetStore(tmp_path), make_run(retention_days=1)
    old, new = Traffic(["GET /old"]), Traffic()
    new.sent = 5
    store_run(store, run, [old.batch(5, at_s=time.time() - 2 * DAY_S), new.batch(5)])
    store.maintain(time.time())
    exported = as_table(exporting(RunReader(store, run.run_uuid, None), pb.EVIDENCE_TABLE_COMPARISONS))
    assert exported["operation"].to_pylist()[:5] == [f"#{code('GET /old'):016x}"] * 5


def test_an_unknown_table_or_run_is_refused(reader, tmp_path):
    with pytest.raises(InvalidArgumentError):
        next(exporting(reader, 9))
    with pytest.raises(NotFoundError):
        next(exporting(RunReader(ParquetStore(tmp_path), UUID(int=1), None)))
