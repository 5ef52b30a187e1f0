"""Moves a run's evidence from the engine to the store, and keeps the summary whole while the store is slow or down."""

import logging
import math
import threading
from collections import Counter, deque
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from datetime import UTC, datetime
from functools import partial
from typing import TypeVar

import trio

from crucible._native.engine.evidence import Batch
from crucible.model import coverage, rollups
from crucible.model.errors import NotFoundError
from crucible.model.evidence import RunEvidence, by_fingerprint, no_evidence
from crucible.model.run import RunRecord
from crucible.runtime.backlog import Backlog
from crucible.runtime.snapshot import Snapshot
from crucible.store.protocol import EvidenceStore, describe
from crucible.v1.summary_pb2 import Summary

__all__ = ["Pump", "Snapshot", "open_pump"]

POLL_INTERVAL_S = 0.25
MIN_POLL_INTERVAL_S = 0.02
BATCH_BYTES = 4 << 20
"""Heavy traffic is polled more often, to keep batches near this: each is copied on its way to the disk."""

OPENING_GRACE_S = 0.25
"""Enough for a sound store to know of the run before its first request."""

RETRY_INTERVAL_S = 1
OVERDUE_S = 2
REFRESH_INTERVAL_S = 10
FLUSH_DEADLINE_S = 10
CLOSE_DEADLINE_S = 1

ID_BLOCK = 10**9
"""Each start begins a new block of comparison ids, clear of any that was shown live and then lost in a crash."""

T = TypeVar("T")
log = logging.getLogger(__name__)


class Pump:
    """Evidence is in exactly one of three places: waiting, being sent, or stored. It moves only on the trio thread."""

    def __init__(self, store: EvidenceStore, run: RunRecord, take_batch: Callable[[], Batch]) -> None:
        self._store = store
        self._run_record = run
        self._writer = store.writer(run)
        self._writer_lock = threading.Lock()
        self._threads = trio.CapacityLimiter(math.inf)  # so that it never queues behind others' calls
        self._take_batch = take_batch
        self._in_hand: Batch | None = None
        self._poll_interval_s = POLL_INTERVAL_S
        self._waiting: Backlog | None = None
        self._sending: Backlog | None = None
        self._stored = no_evidence(run)
        self._stored_is_read = self._has_begun = self._has_finished = self._is_closed = False
        self._id_offset = 0
        self._earlier_write_counts: coverage.Counts = Counter()
        self._write_counts: coverage.Counts = Counter()
        self._timed = rollups.TimedOperations(len(run.targets))
        self._names = by_fingerprint(run, run.declared_names)
        self._new_names: deque[Mapping[int, str]] = deque()
        self._queue_pressure = self._peak_queue_pressure = 0.0
        self._opened_at = self._polled_at = trio.current_time()
        self._ended_at: datetime | None = None
        self._store_error = ""
        self._wake = trio.Event()
        self._store_answered = trio.Event()
        self._flush = trio.CancelScope(shield=True)  # The engine still yields evidence while a cancelled run drains.
        self._is_patient = False
        self.has_ended = trio.Event()
        """The engine's last batch has been taken, though perhaps not stored."""

    def set_patient(self, is_patient: bool) -> None:
        """A patient pump waits for a failing store for as long as it takes, also once its run has ended."""
        self._is_patient = is_patient
        if self._ended_at:
            self._flush.deadline = math.inf if is_patient else trio.current_time() + FLUSH_DEADLINE_S

    def snapshot(self) -> Snapshot:
        """Everything taken from the engine so far. It copies no evidence and adds none up."""
        if self._new_names:
            self._names = dict(self._names)  # earlier snapshots hold the old one
            while self._new_names:
                self._names |= self._new_names.popleft()
        backlogs = [backlog for backlog in (self._sending, self._waiting) if backlog]
        behind_since = min((backlog.since for backlog in backlogs), default=self._polled_at)
        lag_s = self._polled_at - (behind_since if self._has_begun else self._opened_at)
        first = self._stored.sequence + 1
        return Snapshot(
            stored=self._stored,
            stored_is_read=self._stored_is_read,
            unstored=tuple(backlog.frozen(at, self._id_offset) for at, backlog in enumerate(backlogs, first)),
            is_stored=self._has_begun and not backlogs,
            names=self._names,
            show_names=self._new_names.append,
            ended_at=self._ended_at,
            queue_pressure=self._queue_pressure,
            peak_queue_pressure=self._peak_queue_pressure,
            lag_s=lag_s,
            unstored_comparisons=sum(backlog.comparisons for backlog in backlogs),
            overdue=self._overdue(backlogs, lag_s),
            store_error=self._store_error or ("" if self._stored_is_read else "no answer yet"),
            write_counts=self._earlier_write_counts + self._write_counts,
        )

    def _overdue(self, backlogs: list[Backlog], lag_s: float) -> int:
        if self._has_begun and not (backlogs and (self._store_error or lag_s > OVERDUE_S)):
            return 0
        return max(sum(backlog.comparisons + backlog.unaccepted_requests for backlog in backlogs), 1)

    def summary(self) -> Summary:
        return self.snapshot().summary()

    def poll(self) -> None:
        """Takes the engine's current batch."""
        if self._ended_at:
            return
        self._polled_at = trio.current_time()
        try:
            # A batch that could not be taken in stays in hand, and the engine's own limits hold meanwhile.
            self._in_hand = self._in_hand or self._take_batch()
            self._take_in(self._in_hand)
            self._in_hand = None
        except Exception as error:  # out of memory or of descriptors, say; production must go on
            self._note_failure(describe(error))

    async def flush(self) -> None:
        """Waits until all that the engine has counted by now is stored."""
        self.poll()
        for backlog in filter(None, (self._sending, self._waiting)):
            while backlog in (self._sending, self._waiting):
                await trio.sleep(MIN_POLL_INTERVAL_S / 10)

    def _take_in(self, batch: Batch) -> None:
        if not batch.names.keys() <= self._names.keys():
            self._new_names.append(batch.names)
        self._queue_pressure = batch.queue_pressure
        self._peak_queue_pressure = max(self._peak_queue_pressure, batch.queue_pressure)
        # The one place where a name from traffic may pass towards the disk.
        pinned_names = batch.names if self._run_record.pin_learned_names else {}
        if batch.rollups.num_rows or batch.comparisons.num_rows or pinned_names:
            self._waiting = self._waiting or Backlog(self._polled_at)
            counts = self._waiting.with_loss(batch, self._timed.limit(rollups.windowed(batch.rollups)))
            write_counts = coverage.counts_in(counts)
            self._waiting.add(batch, counts, pinned_names)
            self._write_counts.update(write_counts)
            self._wake.set()
        fitting_s = self._poll_interval_s * BATCH_BYTES / (batch.comparisons.nbytes + batch.observations.nbytes + 1)
        self._poll_interval_s = min(max(fitting_s, MIN_POLL_INTERVAL_S), POLL_INTERVAL_S)

    async def _begin(self) -> None:
        # Read first, because a store that takes nothing may still say what it holds.
        await self._continue_from(self._read_stored)
        await self._continue_from(self._writer.refresh)
        self._has_begun = True
        self._store_answered.set()

    def _read_stored(self) -> RunEvidence:
        try:
            return self._store.read(self._run_record.run_uuid)
        except NotFoundError:
            return no_evidence(self._run_record)

    async def _continue_from(self, read: Callable[[], RunEvidence]) -> None:
        def take_stock() -> tuple[RunEvidence, coverage.Counts, set[int]]:
            stored = read()
            return stored, coverage.counts_of_run(stored), rollups.timed_in(stored.totals)

        self._stored, self._earlier_write_counts, timed = await self._persist(take_stock)
        self._stored_is_read = True
        self._id_offset = -(-self._stored.last_comparison_id // ID_BLOCK) * ID_BLOCK
        self._timed.keep(timed)

    async def _deliver_until_ended(self) -> None:
        await self._begin()
        refresh_at = trio.current_time() + REFRESH_INTERVAL_S
        while self._waiting or not self._ended_at:
            await _wait(self._wake, max(refresh_at - trio.current_time(), 0))
            self._wake = trio.Event()
            if self._waiting:
                self._sending, self._waiting = self._waiting, None
                self._stored = await self._persist(partial(self._append, self._sending, self._stored.sequence + 1))
                self._sending = None
            if trio.current_time() >= refresh_at:
                self._stored = await self._persist(self._writer.refresh)
                refresh_at = trio.current_time() + REFRESH_INTERVAL_S
        self._stored = await self._persist(self._writer.finish)
        self._has_finished = True

    def _append(self, backlog: Backlog, sequence: int) -> RunEvidence:
        return self._writer.append(backlog.as_delivery(sequence, self._id_offset))

    async def _persist(self, call: Callable[[], T]) -> T:
        while True:
            try:
                result = await self._in_thread(call)
            except Exception as error:  # whatever is wrong with the store, production must go on
                self._note_failure(describe(error))
                self._store_answered.set()
                await trio.sleep(RETRY_INTERVAL_S)
            else:
                self._store_error = ""
                return result

    async def _in_thread(self, call: Callable[[], T]) -> T:
        def in_turn() -> T:
            with self._writer_lock:  # an abandoned call may still be running
                if self._is_closed:  # or may start late, and must not take the run up again
                    raise trio.ClosedResourceError
                return call()

        return await trio.to_thread.run_sync(in_turn, abandon_on_cancel=True, limiter=self._threads)

    def _close_writer(self) -> None:
        self._is_closed = True
        self._writer.close()

    def _note_failure(self, reason: str) -> None:
        if reason != self._store_error:
            log.warning("cannot store evidence: %s", reason)
        self._store_error = reason

    async def _run(self, stop: trio.Event) -> None:
        try:
            with self._flush:
                async with trio.open_nursery() as nursery:
                    nursery.start_soon(self._deliver_until_ended)
                    while not self._ended_at:
                        await _wait(stop, self._poll_interval_s)
                        self.poll()
                        self._ended_at = datetime.now(UTC) if stop.is_set() else None
                    self._wake.set()
                    self.set_patient(self._is_patient)
                    self.has_ended.set()
            if not self._has_finished:
                self._note_failure(self._store_error or f"no answer within {FLUSH_DEADLINE_S} s")
        finally:
            with trio.move_on_after(CLOSE_DEADLINE_S, shield=True), suppress(OSError):
                await self._in_thread(self._close_writer)


async def _wait(event: trio.Event, at_most_s: float) -> None:
    with trio.move_on_after(at_most_s):
        await event.wait()


@asynccontextmanager
async def open_pump(store: EvidenceStore, run: RunRecord, take_batch: Callable[[], Batch]) -> AsyncIterator[Pump]:
    """Creates or continues the run, and stores its batches, whenever the store can take them.

    On exit, even a cancelled one, it stores the last and ends the run. If it cannot, that reads as an unclean shutdown.
    """
    pump = Pump(store, run, take_batch)
    stop = trio.Event()
    try:
        async with trio.open_nursery() as nursery:
            nursery.start_soon(pump._run, stop)
            try:
                with trio.CancelScope(shield=True):
                    await _wait(pump._store_answered, OPENING_GRACE_S)
                yield pump
            finally:
                stop.set()
    except BaseExceptionGroup as group:
        # The nursery is a detail of this function: the body's own error comes out as it went in.
        if len(group.exceptions) > 1:
            raise
        raise group.exceptions[0] from group.exceptions[0].__cause__
