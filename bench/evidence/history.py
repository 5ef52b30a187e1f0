"""A long run of steady traffic, stored as a server would have left it."""

import time
from dataclasses import replace
from datetime import UTC, datetime

from crucible._native.core.vocabulary import ROLLUP_WINDOW_S
from crucible.model import rollups
from crucible.model.run import RunRecord
from crucible.store.parquet import ParquetStore
from crucible.store.parquet.upkeep import TIERS
from crucible.store.parquet.writer import MAX_JOURNAL_AGE_S
from tests.store.synthetic import Traffic, delivery

OPERATIONS = [f"GET /resource{number}/{{id}}" for number in range(40)]
MISMATCHED_SHARE = 0.001


def store_history(store: ParquetStore, run: RunRecord, observations: int, span_s: int) -> None:
    now_s, journals = time.time(), span_s // MAX_JOURNAL_AGE_S
    requests = observations // len(run.targets) // journals
    traffic = Traffic(OPERATIONS, per_s=requests / MAX_JOURNAL_AGE_S)
    run = replace(run, started_at=datetime.fromtimestamp(now_s - span_s, UTC), declared_names=tuple(OPERATIONS))
    for sequence in range(1, journals + 1):
        age_s = (journals - sequence) * MAX_JOURNAL_AGE_S
        batch = traffic.batch(requests, round(requests * MISMATCHED_SHARE), now_s - age_s - MAX_JOURNAL_AGE_S)
        # Upkeep would widen these windows in any case, and they are much quicker to store that way.
        window_s = next((tier.window_s for tier in TIERS if age_s >= tier.age_s + tier.window_s), ROLLUP_WINDOW_S)
        whole = delivery(sequence, batch)
        writer = store.writer(run)
        writer.append(whole._replace(rollups=rollups.coarsen(whole.rollups, window_s)))
        writer.finish()
        writer.close()
    store.maintain(now_s)
