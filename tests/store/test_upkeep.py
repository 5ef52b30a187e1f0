import time
from datetime import UTC, datetime

from crucible._native.core.vocabulary import Measure
from crucible.model.summary import summarize
from crucible.store.analytics import connect
from crucible.store.parquet import ParquetStore, writer
from tests.store.synthetic import DAY_S, Traffic, bytes_in, counted, delivery, make_run, row, store_run, stored_summary

MIDNIGHT_S = int(time.time()) // DAY_S * DAY_S


def one(data_dir, query):
    return connect(data_dir).sql(query).fetchall()[0]


def test_a_month_of_rollups_is_coarsened_without_changing_a_count(tmp_path, monkeypatch):
    monkeypatch.setattr(writer, "MAX_JOURNAL_AGE_S", 0)
    store, traffic = ParquetStore(tmp_path), Traffic(per_s=0.1)
    batches = [traffic.batch(50, 1, at_s=MIDNIGHT_S - hours * 3600) for hours in range(29 * 24, 0, -6)]
    store_run(store, make_run(), batches)
    before = stored_summary(tmp_path)
    sums = "SELECT list((measure, total) ORDER BY measure) FROM (SELECT measure, sum(count) AS total {} GROUP BY 1)"
    counts = one(tmp_path, sums.format("FROM stored.rollups"))

    store.maintain(MIDNIGHT_S)
    assert stored_summary(tmp_path) == before
    assert one(tmp_path, sums.format("FROM stored.rollups")) == counts
    windows = "SELECT window_s, count(DISTINCT window_start) FROM stored.rollups GROUP BY 1"
    by_length = dict(connect(tmp_path).sql(windows).fetchall())
    assert (by_length.keys(), by_length[DAY_S], by_length[3600]) == ({300, 3600, DAY_S}, 26, 11)

    settled = set(tmp_path.rglob("*.rollups.parquet"))
    assert len(settled) == 26 + 11 + 1
    store.maintain(MIDNIGHT_S)
    assert set(tmp_path.rglob("*.rollups.parquet")) == settled


def test_each_run_expires_by_its_own_retention(tmp_path):
    store = ParquetStore(tmp_path)
    brief, lasting = make_run(retention_days=1), make_run(retention_days=30)
    for run in (brief, lasting):
        store_run(store, run, [Traffic().batch(100, 5)])
    store.maintain(time.time() + 2 * DAY_S)
    expired, kept = (stored_summary(tmp_path, run) for run in (brief, lasting))
    assert (expired.traffic.seen, expired.removed.expired_requests, expired.targets[1].mismatched) == (0, 100, 0)
    assert (kept.traffic.seen, kept.removed.expired_requests) == (100, 0)
    assert not list((tmp_path / "evidence" / str(brief.run_uuid)).glob("*.parquet"))


def test_a_live_run_forgets_only_what_has_expired(tmp_path, monkeypatch):
    store, traffic = ParquetStore(tmp_path), Traffic()
    batches = [traffic.batch(100, 5, at_s=time.time() - 2 * DAY_S), traffic.batch(30)]
    live = store_run(store, make_run(retention_days=1), batches, finish=False)
    with monkeypatch.context() as patch:
        patch.setattr(writer, "MAX_JOURNAL_AGE_S", 0)
        live.refresh()
    live.append(delivery(3, traffic.batch(7)))
    ParquetStore(tmp_path).maintain(time.time())
    for summary in (summarize(live.refresh(), datetime.now(UTC)), stored_summary(tmp_path)):
        contender = summary.targets[1]
        assert (summary.traffic.accepted, summary.removed.expired_requests) == (37, 100)
        assert (contender.matched, contender.pending, contender.dispatch_latency_us.count) == (37, 0, 37)
        assert not contender.differences


def test_the_budget_evicts_the_oldest_matches_and_keeps_every_count(tmp_path):
    budget = 1 << 20
    live, traffic = ParquetStore(tmp_path, budget).writer(make_run()), Traffic()
    live.append(delivery(1, counted(row(Measure.MEASURE_DROPPED, 9))))
    for step in range(2, 22):
        live.append(delivery(step, traffic.batch(5000, 10, at_s=time.time() + 10 * step)))
    live.finish()
    assert budget / 2 < bytes_in(tmp_path) <= budget

    summary = stored_summary(tmp_path)
    assert (summary.targets[1].matched, summary.targets[1].mismatched) == (99_800, 200)
    assert summary.removed.evicted_mismatches == 0
    rows = "SELECT count(*), min(comparison_id) FROM analytics.endpoint_comparisons WHERE consensus = '{}'"
    matches, oldest = one(tmp_path, rows.format("agreed"))
    assert matches == 99_800 - summary.removed.evicted_matches
    assert oldest > summary.removed.evicted_matches > 0
    assert one(tmp_path, rows.format("no_consensus"))[0] == 200
    assert one(tmp_path, "SELECT kind, count FROM analytics.endpoint_comparison_delivery_gaps") == ("queue_drop", 9)


def test_mismatches_go_last_and_the_budget_spans_runs(tmp_path):
    runs = [make_run(), make_run()]
    for age_s, run in zip((100, 0), runs, strict=True):
        store_run(ParquetStore(tmp_path), run, [Traffic().batch(20_000, 10_000, at_s=time.time() - age_s)])
    ParquetStore(tmp_path, 400_000).maintain(time.time())
    removed = [stored_summary(tmp_path, run).removed for run in runs]
    assert [(each.evicted_matches, each.evicted_mismatches) for each in removed] == [(10_000, 10_000), (10_000, 0)]
    assert bytes_in(tmp_path) <= 400_000
