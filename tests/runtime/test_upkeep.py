import time

from crucible.model.evidence import RunState
from crucible.runtime.upkeep import UPKEEP_INTERVAL_S, maintain_forever
from tests.store.synthetic import DAY_S, make_run, store_run


async def test_the_store_is_tended_at_once_and_from_then_on_with_no_run_active(rig, mock_clock, nursery):
    crashed, old = make_run(), make_run(retention_days=1)
    store_run(rig.store, crashed, [rig.traffic.batch(10)], finish=False).close()
    nursery.start_soon(maintain_forever, rig.store)
    await rig.settle()
    assert not list(rig.data_dir.rglob("*.arrows"))
    assert rig.store.read(crashed.run_uuid).state is RunState.INTERRUPTED

    store_run(rig.store, old, [rig.traffic.batch(10, at_s=time.time() - 2 * DAY_S)])
    (rig.data_dir / "evidence").rename(rig.data_dir / "away")
    await rig.pass_time(UPKEEP_INTERVAL_S)
    (rig.data_dir / "away").rename(rig.data_dir / "evidence")
    await rig.pass_time(UPKEEP_INTERVAL_S)
    assert rig.store.read(old.run_uuid).removed.expired_requests == 10
