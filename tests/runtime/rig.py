"""A pump on a real store, with the store's faults and the clock in the test's hands."""

import errno
import threading
from collections import deque
from dataclasses import replace

import trio.testing

from crucible.runtime.pump import POLL_INTERVAL_S, open_pump
from crucible.service.reader import RunReader
from crucible.store.parquet import ParquetStore
from crucible.store.parquet.writer import ParquetRunWriter
from tests.store.synthetic import Traffic, counted, make_run


class Rig:
    """While `failing`, an append fails. Unless `responsive`, it hangs once it has stored its delivery."""

    def __init__(self, data_dir, clock, monkeypatch):
        self.data_dir, self.clock = data_dir, clock
        self.store, self.run = ParquetStore(data_dir), make_run()
        self.batches = deque()
        self.traffic = Traffic()
        self.failing = False
        self.responsive = threading.Event()
        self.responsive.set()
        self.offered = []
        append = ParquetRunWriter.append

        def faulty_append(writer, delivery):
            self.offered.append(delivery)
            if self.failing:
                raise OSError(errno.ENOSPC, "full")
            stored = append(writer, delivery)
            self.responsive.wait()
            return stored

        monkeypatch.setattr(ParquetRunWriter, "append", faulty_append)

    def open(self, **changes):
        """The same run each time, with an engine that counts from 1 again."""
        self.traffic.sent = 0
        return open_pump(self.store, replace(self.run, **changes), self.take_batch)

    def take_batch(self):
        return self.batches.popleft() if self.batches else counted()

    async def settle(self):
        await trio.testing.wait_all_tasks_blocked()
        while self.responsive.is_set() and trio.testing.active_thread_count():
            await trio.testing.wait_all_threads_completed()
            await trio.testing.wait_all_tasks_blocked()

    async def pass_time(self, seconds):
        await self.settle()
        self.clock.jump(seconds)
        await self.settle()

    async def send(self, *batches):
        for batch in batches:
            self.batches.append(batch)
            await self.pass_time(POLL_INTERVAL_S)

    def reader(self, pump=None):
        return RunReader(self.store, self.run.run_uuid, pump and pump.snapshot())

    def stored(self):
        return self.reader().summary()
