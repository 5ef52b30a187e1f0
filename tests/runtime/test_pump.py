import time

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import trio
import trio.testing

from crucible._native.core.vocabulary import Measure
from crucible.model import rollups
from crucible.runtime import backlog
from crucible.runtime import pump as pumping
from crucible.runtime.pump import FLUSH_DEADLINE_S
from crucible.store.analytics import connect
from crucible.v1.summary_pb2 import RUN_STATE_ENDED
from tests.store.synthetic import OPERATION, PATH, Traffic, code, counted, files_in, row
from tests.support.waiting import wait_until

MARKER = "zq7marker"


async def test_a_batch_is_stored_as_soon_as_it_is_taken(rig, mock_clock):
    async with rig.open() as pump:
        await rig.send(rig.traffic.batch(100, 2)._replace(queue_pressure=0.5))
        for summary in (pump.summary(), rig.stored()):
            assert (summary.targets[1].mismatched, summary.telemetry.queue_pressure) == (2, 0.5)
        assert pump.summary().telemetry.lag_s == 0


async def test_an_idle_pump_offers_the_store_nothing(rig, mock_clock):
    async with rig.open():
        await rig.send(counted(), counted())
    assert rig.offered == []


async def test_cancellation_still_stores_the_last_batch_and_ends_the_run(rig, mock_clock):
    with trio.CancelScope() as scope:
        async with rig.open() as pump:
            rig.batches.append(rig.traffic.batch(100))
            scope.cancel()
            await trio.sleep_forever()
    assert scope.cancelled_caught
    for summary in (pump.summary(), rig.stored()):
        assert (summary.run.state, summary.traffic.accepted, list(summary.gaps)) == (RUN_STATE_ENDED, 100, [])


async def test_an_error_in_the_body_comes_out_as_itself(rig, mock_clock):
    with pytest.raises(LookupError, match="mine"):
        async with rig.open():
            raise LookupError("mine")
    assert rig.stored().run.state == RUN_STATE_ENDED


async def test_a_full_disk_sheds_detail_keeps_counts_and_recovers(rig, mock_clock, monkeypatch, caplog):
    monkeypatch.setattr(backlog, "MAX_WAITING_DETAIL_BYTES", 20_000)
    async with rig.open() as pump:
        rig.failing = True
        await rig.send(*(rig.traffic.batch(100) for _ in range(13)))
        down = pump.summary()
        assert (down.targets[1].matched, down.telemetry.lag_s) == (1300, 3)
        assert (down.telemetry.unstored_comparisons, down.telemetry.lost_comparisons) == (300, 1000)
        assert down.telemetry.store_error == "No space left on device"

        rig.failing = False
        await rig.pass_time(1)
        for summary in (pump.summary(), rig.stored()):
            assert summary.targets[1].matched == 1300
            assert [(gap.kind, gap.count) for gap in summary.gaps] == [("lost_evidence", 1000)]
            assert (summary.telemetry.lag_s, summary.telemetry.store_error) == (0, "")
    assert connect(rig.data_dir).sql("SELECT count(*) FROM analytics.endpoint_comparisons").fetchall()[0] == (300,)
    assert len(caplog.records) == 1


async def test_a_delivery_that_is_stored_but_not_acknowledged_counts_once(rig, mock_clock):
    async with rig.open() as pump:
        await rig.settle()
        rig.responsive.clear()
        await rig.send(rig.traffic.batch(100), rig.traffic.batch(10))
        assert pump.summary().traffic.accepted == 110
        rig.responsive.set()
        await rig.settle()
        assert pump.summary().traffic.accepted == rig.stored().traffic.accepted == 110


async def test_rollups_stay_bounded_through_a_long_outage(rig, mock_clock, monkeypatch):
    monkeypatch.setattr(backlog, "MAX_WAITING_ROLLUP_ROWS", 20)
    async with rig.open():
        rig.failing = True
        start_s = time.time() - 2000
        await rig.send(*(counted(row(Measure.MEASURE_ACCEPTED, 1), at_s=start_s + 10 * step) for step in range(200)))
        rig.failing = False
        await rig.pass_time(1)
    assert rig.offered[-1].rollups.num_rows <= 22
    assert rig.stored().traffic.accepted == 200


@pytest.mark.parametrize("fault", ["fails", "hangs"])
async def test_exit_gives_up_on_a_dead_store_at_the_deadline(rig, mock_clock, fault):
    async def run():
        nonlocal pump
        async with rig.open() as pump:
            await rig.settle()
            rig.failing = fault == "fails"
            if fault == "hangs":
                rig.responsive.clear()
            rig.batches.append(rig.traffic.batch(100))
            leaving.set()

    pump, leaving = None, trio.Event()
    async with trio.open_nursery() as nursery:
        nursery.start_soon(run)
        await leaving.wait()
        await rig.pass_time(FLUSH_DEADLINE_S)
        await rig.pass_time(pumping.CLOSE_DEADLINE_S)
    summary = pump.summary()
    assert (summary.traffic.accepted, summary.telemetry.unstored_comparisons) == (100, 100)
    assert summary.telemetry.store_error
    rig.responsive.set()
    wait_until(lambda: [gap.kind for gap in rig.stored().gaps] == ["unclean_shutdown"], "the writer lets go")


async def test_learned_names_show_live_and_reach_no_file_or_log(rig, mock_clock, caplog):
    def stored_bytes():
        tables = (str(pq.read_table(path).to_pydict()).encode() for path in rig.data_dir.rglob("*.parquet"))
        return b"".join([*(path.read_bytes() for path in files_in(rig.data_dir)), *tables])

    operation, path = f"GET /{MARKER}", f"$.{MARKER}"
    async with rig.open() as pump:
        rig.failing = True
        await rig.send(Traffic([operation], path).batch(50, 5))
        rig.failing = False
        await rig.pass_time(1)
        unsealed = stored_bytes()
    assert MARKER.encode() not in unsealed + stored_bytes() + caplog.text.encode()
    [live], [stored] = pump.summary().targets[1].differences, rig.stored().targets[1].differences
    assert (live.operation, live.path) == (operation, path)
    assert (stored.operation, stored.path) == (f"#{code(operation):016x}", f"#{code(path):016x}")


@pytest.mark.parametrize("consent", [{"pin_learned_names": True}, {"declared_names": (OPERATION, PATH)}])
async def test_names_are_stored_with_consent(rig, mock_clock, consent):
    async with rig.open(**consent):
        await rig.send(rig.traffic.batch(50, 5))
    [difference] = rig.stored().targets[1].differences
    assert (difference.operation, difference.path) == (OPERATION, PATH)


async def test_a_scan_does_not_take_the_histograms_of_a_busy_operation(rig, mock_clock, monkeypatch):
    monkeypatch.setattr(rollups, "MAX_TIMED_OPERATIONS", 20)
    async with rig.open() as pump:
        await rig.send(Traffic([f"GET /{number}" for number in range(500)]).batch(1000), rig.traffic.batch(300))
    summary = pump.summary()
    busiest = summary.operations[0]
    assert (busiest.name, busiest.targets[1].dispatch_latency_us.count) == (OPERATION, 300)
    offered = pa.concat_tables(each.rollups for each in rig.offered)
    timed = set(rollups.where(offered, "measure", rollups.HISTOGRAMS)["operation"].to_pylist())
    assert len(timed - {rollups.UNTIMED}) == 5 + 1
    assert summary.targets[1].dispatch_latency_us.count == 1300
