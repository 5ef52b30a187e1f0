"""Moves a run's evidence from the engine to the store, and keeps the summary whole while the store is slow or down."""

import logging
import threading
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from typing import TypeVar

import pyarrow as pa
import trio

from crucible._native.core.vocabulary import Measure
from crucible._native.engine.evidence import COMPARISONS, OBSERVATIONS, Batch
from crucible.model import rollups
from crucible.model.books import SERVING
from crucible.model.evidence import Delivery, RunEvidence, RunState
from crucible.model.run import RunRecord
from crucible.model.summary import summarize
from crucible.store.protocol import EvidenceStore, RunWriter, describe
from crucible.v1.summary_pb2 import Summary

POLL_INTERVAL_S = 0.25
MIN_POLL_INTERVAL_S = 0.02
BATCH_BYTES = 4 << 20
"""Heavy traffic is polled more often, to keep batches near this: each is copied on its way to the disk."""

RETRY_INTERVAL_S = 1
REFRESH_INTERVAL_S = 10
UPKEEP_INTERVAL_S = 60
FLUSH_DEADLINE_S = 10
CLOSE_DEADLINE_S = 1

MAX_WAITING_DETAIL_BYTES = 32 << 20
MAX_WAITING_BATCHES = 1024
MAX_WAITING_ROLLUP_ROWS = 250_000

T = TypeVar("T")
log = logging.getLogger(__name__)


class Backlog:
    """What has arrived since the last delivery was made up. Past its limits it sheds detail, but never a count."""

    def __init__(self) -> None:
        self.since = trio.current_time()
        self.counts = rollups.Accumulator(rollups.WINDOWED)
        self.comparisons = 0
        self._detail: list[Batch] = []
        self._detail_bytes = 0
        self._rollup_row_limit = MAX_WAITING_ROLLUP_ROWS
        self._pinned_names: dict[int, str] = {}
        self._queue_pressure = 0.0

    def add(self, batch: Batch, counts: pa.Table, pinned_names: dict[int, str]) -> None:
        self._compact()
        self._pinned_names |= pinned_names
        self._queue_pressure = max(self._queue_pressure, batch.queue_pressure)
        self.counts.add(counts)
        if rows := batch.comparisons.num_rows:
            if self._detail_bytes < MAX_WAITING_DETAIL_BYTES and len(self._detail) < MAX_WAITING_BATCHES:
                self._detail.append(batch._replace(rollups=None))
                self._detail_bytes += sum(table.get_total_buffer_size() for table in batch[:2])
                self.comparisons += rows
            else:
                lost = rollups.Count(SERVING, 0, Measure.MEASURE_DETAIL_LOST, 0, 0, rows)
                self.counts.add(rollups.in_window([lost], batch.comparisons["occurred_at"][0].value / 1e6))

    def _compact(self) -> None:
        """Gives up the rollups' resolution in time, if they have grown too many."""
        if self.counts.rows().num_rows > self._rollup_row_limit:
            collapsed = rollups.collapse(self.counts.rows())
            self.counts = rollups.Accumulator(rollups.WINDOWED)
            self.counts.add(collapsed)
            self._rollup_row_limit = collapsed.num_rows + MAX_WAITING_ROLLUP_ROWS

    def as_delivery(self, sequence: int) -> Delivery:
        return Delivery(
            sequence,
            pa.Table.from_batches([batch.comparisons for batch in self._detail], COMPARISONS),
            pa.Table.from_batches([batch.observations for batch in self._detail], OBSERVATIONS),
            self.counts.rows(),
            self._pinned_names,
            self._queue_pressure,
        )


class Pump:
    """Evidence is in exactly one of three places: waiting, being sent, or stored. It moves only on the trio thread."""

    def __init__(self, writer: RunWriter, stored: RunEvidence, take_batch: Callable[[], Batch]) -> None:
        self._writer = writer
        self._writer_lock = threading.Lock()
        self._take_batch = take_batch
        self._in_hand: Batch | None = None
        self._poll_interval_s = POLL_INTERVAL_S
        self._waiting: Backlog | None = None
        self._sending: Backlog | None = None
        self._stored = stored
        self._timed = rollups.TimedOperations(len(stored.run.targets))
        self._names = dict(stored.names)
        self._queue_pressure = self._peak_queue_pressure = 0.0
        self._polled_at = trio.current_time()
        self._ended_at: datetime | None = None
        self._store_error = ""
        self._wake = trio.Event()

    def summary(self) -> Summary:
        """Everything taken from the engine so far, stored or not, under its live names."""
        unstored = [backlog for backlog in (self._sending, self._waiting) if backlog]
        totals = [self._stored.totals, *(rollups.without_time(backlog.counts.rows()) for backlog in unstored)]
        evidence = replace(
            self._stored,
            state=RunState.ENDED if self._ended_at else RunState.RUNNING,
            ended_at=self._ended_at,
            totals=pa.concat_tables(totals),
            names=self._names,
            queue_pressure=self._queue_pressure,
            peak_queue_pressure=self._peak_queue_pressure,
        )
        summary = summarize(evidence, datetime.now(UTC))
        summary.telemetry.lag_s = self._polled_at - unstored[0].since if unstored else 0
        summary.telemetry.unstored_comparisons = sum(backlog.comparisons for backlog in unstored)
        summary.telemetry.store_error = self._store_error
        return summary

    def _poll(self) -> None:
        try:
            # A batch that could not be taken in stays in hand, and the engine's own limits hold meanwhile.
            self._in_hand = self._in_hand or self._take_batch()
            self._take_in(self._in_hand)
            self._in_hand = None
        except Exception as error:  # out of memory or of descriptors, say; production must go on
            self._note_failure(describe(error))

    def _take_in(self, batch: Batch) -> None:
        self._names |= batch.names
        self._queue_pressure = batch.queue_pressure
        self._peak_queue_pressure = max(self._peak_queue_pressure, batch.queue_pressure)
        # The one place where a name from traffic may pass towards the disk.
        pinned_names = batch.names if self._stored.run.pin_learned_names else {}
        if batch.rollups.num_rows or batch.comparisons.num_rows or pinned_names:
            self._waiting = self._waiting or Backlog()
            self._waiting.add(batch, self._timed.limit(rollups.windowed(batch.rollups)), pinned_names)
            self._wake.set()
        self._polled_at = trio.current_time()
        fitting_s = self._poll_interval_s * BATCH_BYTES / (batch.comparisons.nbytes + batch.observations.nbytes + 1)
        self._poll_interval_s = min(max(fitting_s, MIN_POLL_INTERVAL_S), POLL_INTERVAL_S)

    async def _deliver_until_ended(self) -> None:
        sequence = 0
        refresh_at = trio.current_time() + REFRESH_INTERVAL_S
        while self._waiting or not self._ended_at:
            await _wait(self._wake, max(refresh_at - trio.current_time(), 0))
            self._wake = trio.Event()
            if self._waiting:
                self._sending, self._waiting = self._waiting, None
                sequence += 1
                self._stored = await self._persist(partial(self._writer.append, self._sending.as_delivery(sequence)))
                self._sending = None
            if trio.current_time() >= refresh_at:
                self._stored = await self._persist(self._writer.refresh)
                refresh_at = trio.current_time() + REFRESH_INTERVAL_S
        self._stored = await self._persist(self._writer.finish)

    async def _persist(self, call: Callable[[], T]) -> T:
        while True:
            try:
                result = await self._in_thread(call)
            except Exception as error:  # whatever is wrong with the store, production must go on
                self._note_failure(describe(error))
                await trio.sleep(RETRY_INTERVAL_S)
            else:
                self._store_error = ""
                return result

    async def _in_thread(self, call: Callable[[], T]) -> T:
        def in_turn() -> T:
            with self._writer_lock:  # an abandoned call may still be running
                return call()

        return await trio.to_thread.run_sync(in_turn, abandon_on_cancel=True)

    def _note_failure(self, reason: str) -> None:
        if reason != self._store_error:
            log.warning("cannot store evidence: %s", reason)
        self._store_error = reason

    async def _run(self, store: EvidenceStore, stop: trio.Event) -> None:
        # Shielded, because the engine still yields evidence while a cancelled run drains.
        try:
            with trio.CancelScope(shield=True) as flush:
                async with trio.open_nursery() as nursery:
                    nursery.start_soon(self._deliver_until_ended)
                    nursery.start_soon(_maintain_until, stop, store)
                    while not self._ended_at:
                        await _wait(stop, self._poll_interval_s)
                        self._poll()
                        self._ended_at = datetime.now(UTC) if stop.is_set() else None
                    self._wake.set()
                    flush.relative_deadline = FLUSH_DEADLINE_S
            if self._stored.state is not RunState.ENDED:
                self._note_failure(self._store_error or f"no answer within {FLUSH_DEADLINE_S} s")
        finally:
            with trio.move_on_after(CLOSE_DEADLINE_S, shield=True), suppress(OSError):
                await self._in_thread(self._writer.close)


async def _wait(event: trio.Event, at_most_s: float) -> None:
    with trio.move_on_after(at_most_s):
        await event.wait()


async def _maintain_until(stop: trio.Event, store: EvidenceStore) -> None:
    while True:
        try:
            await trio.to_thread.run_sync(store.maintain, time.time(), abandon_on_cancel=True)
        except Exception as error:  # as in Pump._persist
            log.warning("cannot apply retention and the disk budget: %s", describe(error))
        await _wait(stop, UPKEEP_INTERVAL_S)
        if stop.is_set():
            return


@asynccontextmanager
async def open_pump(store: EvidenceStore, run: RunRecord, take_batch: Callable[[], Batch]) -> AsyncIterator[Pump]:
    """Creates the run and stores its batches. On exit, even a cancelled one, stores the last and ends the run."""
    with trio.CancelScope(shield=True):
        writer = await trio.to_thread.run_sync(store.create_run, run)
        pump = Pump(writer, await trio.to_thread.run_sync(writer.refresh), take_batch)
    stop = trio.Event()
    try:
        async with trio.open_nursery() as nursery:
            nursery.start_soon(pump._run, store, stop)
            try:
                yield pump
            finally:
                stop.set()
    except BaseExceptionGroup as group:
        # The nursery is a detail of this function: the body's own error comes out as it went in.
        if len(group.exceptions) > 1:
            raise
        raise group.exceptions[0] from group.exceptions[0].__cause__
