"""The shadow thread of one run: it takes records off the ring, gives each to every lane, and keeps the books.

Raw bytes end here. Python sees only pages of the ledger, which it swaps out between two turns.
"""
import secrets
import time
from collections import Counter, namedtuple

from crucible._native.engine.evidence import Batch

cimport cython
from libc.stdint cimport uint32_t, uint64_t

from crucible._native.core.clock cimport NS_PER_MS, NS_PER_US
from crucible._native.core.ring cimport Ring
from crucible._native.core.sampler cimport Sampler
from crucible._native.core.span cimport Span
from crucible._native.core.vocabulary cimport (
    ACCESS_WRITE, MAX_CONTENDERS, MEASURE_DROPPED, MEASURE_SKIPPED_WRITES, MEASURE_WRITE_MISSED, Measure,
)
from crucible._native.engine.inlet cimport Inlet, Record
from crucible._native.engine.job cimport Job
from crucible._native.engine.lane cimport Lane
from crucible._native.engine.ledger cimport Ledger, Page
from crucible._native.engine.races cimport WriteClock
from crucible._native.engine.referee cimport Referee
from crucible._native.libs.compiler cimport ACQUIRE, RELAXED, atomic_load, atomic_store
from crucible._native.net.reactor cimport Reactor
from crucible._native.wire.fields.compare cimport Comparer
from crucible._native.wire.fields.rules cimport Rules
from crucible._native.wire.protocol cimport Reader, Wire

cdef enum:
    RECORDS_PER_TURN = 512
    RECORD_BYTES_PER_TURN = 4194304
    DOZE_MS = 1
    BUSY_CHECK_INTERVAL_MS = 20
    IDLE_CHECK_INTERVAL_MS = 1000
    RING_BYTES = 33554432

LaneProgress = namedtuple("LaneProgress", "has_marked_work has_writes is_answering is_failing")


# By lane.
cdef struct Progress:
    bint has_marked_work[MAX_CONTENDERS]
    bint has_writes[MAX_CONTENDERS]
    bint is_answering[MAX_CONTENDERS]
    bint is_failing[MAX_CONTENDERS]


cdef void turn_page(void* shadow, void* page) noexcept nogil:
    (<Shadow>shadow).ledger.page = page


cdef void ask_if_busy(void* shadow, void* answer) noexcept nogil:
    (<bint*>answer)[0] = (<Shadow>shadow).is_worth_waiting_for()


cdef void ask_for_progress(void* shadow, void* progress) noexcept nogil:
    (<Shadow>shadow).report_progress(<Progress*>progress)


cdef void set_mark(void* shadow, void* unused) noexcept nogil:
    (<Shadow>shadow).mark_in_ring = atomic_load(&(<Shadow>shadow).ring.cursors.reserved, ACQUIRE)
    (<Shadow>shadow).lanes_are_marked = False
    (<Shadow>shadow).pass_mark_on()


cdef void close_for_good(void* shadow, void* lane) noexcept nogil:
    (<Lane>lane).is_closed = True
    (<Lane>lane).abandon()


@cython.final
cdef class Shadow(Reactor):
    cdef Ring ring
    cdef Referee referee
    cdef Ledger ledger
    cdef Page page
    cdef tuple lane_owners
    cdef void* lanes[MAX_CONTENDERS]
    cdef size_t lane_count
    cdef size_t rounds  # turns that had new work
    cdef bint batches
    cdef uint64_t dozes_until_ns
    cdef uint64_t next_check_ns
    cdef double sample_ratio
    cdef size_t capture_limit_bytes
    cdef uint64_t mark_in_ring
    cdef bint lanes_are_marked
    cdef bint paused
    cdef list inlets
    cdef object reported

    def __init__(
        self,
        *,
        Wire wire not None,
        Reader reader not None,
        Rules rules,
        lanes,
        bytes fingerprint_key not None,
        double sample_ratio,
        size_t capture_limit_bytes,
    ):
        """With no `rules`, only outcomes are compared."""
        cdef Lane lane
        if not 0 < len(lanes) <= MAX_CONTENDERS:
            raise ValueError(f"a run has 1 to {MAX_CONTENDERS} contenders")
        self.batches = wire.batch_units > 1
        self.sample_ratio = sample_ratio
        self.capture_limit_bytes = capture_limit_bytes
        self.ring = Ring(max(<size_t>RING_BYTES, 2 * capture_limit_bytes + sizeof(Record) + 16))
        self.page = Page()
        self.ledger = Ledger(fingerprint_key, rules is not None)
        self.ledger.page = <void*>self.page
        self.referee = Referee(
            reader, None if rules is None else Comparer(rules), self.ledger, WriteClock(), len(lanes) + 1,
            capture_limit_bytes,
        )
        self.inlets = []
        self.reported = Counter()
        self.lane_owners = tuple(lanes)
        for lane in self.lane_owners:
            lane.reactor = <void*>self
            lane.wire = wire
            lane.referee = self.referee
            lane.max_reply_bytes = capture_limit_bytes
            lane.spare_reply_bytes = max(lane.max_bytes, 2 * capture_limit_bytes, <size_t>RECORD_BYTES_PER_TURN)
            self.lanes[self.lane_count] = <void*>lane
            self.lane_count += 1

    def open_inlet(self, size_t budget_bytes, uint32_t peer_count):
        """For one of `peer_count` serving threads, whose unfinished captures share `budget_bytes`."""
        cdef Inlet inlet = Inlet()
        inlet.ring = self.ring
        inlet.consumer = self
        inlet.writes = self.referee.writes
        inlet.sampler = Sampler(self.sample_ratio, secrets.randbits(64))
        inlet.takes_writes = any([(<Lane>lane).mirrors_writes for lane in self.lane_owners])
        inlet.capture_limit_bytes = self.capture_limit_bytes
        inlet.peer_count = peer_count
        inlet.paused = self.paused
        inlet.spare_bytes = inlet.budget_bytes = max(budget_bytes // peer_count, 2 * self.capture_limit_bytes)
        self.inlets.append(inlet)
        return inlet

    def set_paused(self, bint paused):
        self.paused = paused
        for inlet in self.inlets:
            atomic_store(&(<Inlet>inlet).paused, paused, RELAXED)

    def mark(self):
        """Sets the work that has been handed over so far apart from what follows, for `progress`."""
        self.call(set_mark, NULL)

    def progress(self):
        """For each lane. What is still in the ring counts as work for all of them."""
        cdef Progress found
        self.call(ask_for_progress, &found)
        return [
            LaneProgress(found.has_marked_work[at], found.has_writes[at], found.is_answering[at], found.is_failing[at])
            for at in range(self.lane_count)
        ]

    def close_lane(self, size_t index):
        """Its contender is sent nothing more, and what it has not answered is counted as abandoned."""
        if index >= self.lane_count:
            raise IndexError(index)
        self.call(close_for_good, self.lanes[index])

    def is_busy(self):
        """Whether any accepted request still waits for a contender that is answering."""
        cdef bint busy = False
        self.call(ask_if_busy, &busy)
        return busy

    def take_batch(self):
        """All evidence since the last call. One thread at a time may call it, also after `stop`."""
        cdef Page full = self.page, blank = Page()
        self.call(turn_page, <void*>blank)
        self.page = blank
        now_us = time.time_ns() // 1000
        totals = Counter()
        for inlet in self.inlets:
            totals.update((<Inlet>inlet).totals())
        for (measure, key), amount in (totals - self.reported).items():
            self.count_unaccepted(full, now_us, measure, key, amount)
        self.reported = totals
        return Batch(
            full.comparisons.to_arrow(),
            full.observations.to_arrow(),
            full.rollup_rows(now_us),
            full.new_names(),
            self.ring.used_bytes() / <double>self.ring.capacity,
        )

    cdef void count_unaccepted(
        self, Page page, uint64_t now_us, Measure measure, uint32_t key, uint64_t amount
    ) noexcept nogil:
        """A write that was skipped or dropped is one that each mirror has missed."""
        cdef size_t index
        page.add(now_us, 0, 0, measure, key, 0, amount)
        if measure == MEASURE_SKIPPED_WRITES or (measure == MEASURE_DROPPED and key == ACCESS_WRITE):
            for index in range(self.lane_count):
                if (<Lane>self.lanes[index]).mirrors_writes:
                    page.add(now_us, index + 1, 0, MEASURE_WRITE_MISSED, 0, 0, amount)

    cdef bint has_work(self) noexcept nogil:
        return self.ring.peek().data != NULL

    cdef bint is_worth_waiting_for(self) noexcept nogil:
        cdef size_t index
        for index in range(self.lane_count):
            if (<Lane>self.lanes[index]).is_worth_waiting_for():
                return True
        return self.has_work()

    cdef void pass_mark_on(self) noexcept nogil:
        cdef size_t index
        if not self.lanes_are_marked and self.ring.cursors.consumed >= self.mark_in_ring:
            self.lanes_are_marked = True
            for index in range(self.lane_count):
                (<Lane>self.lanes[index]).mark()

    cdef void report_progress(self, Progress* found) noexcept nogil:
        cdef size_t index
        cdef void* lane
        cdef bint is_queued = self.ring.used_bytes() > 0
        self.pass_mark_on()
        for index in range(self.lane_count):
            lane = self.lanes[index]
            found.has_marked_work[index] = not self.lanes_are_marked or (<Lane>lane).marked_count > 0
            found.has_writes[index] = (<Lane>lane).mirrors_writes and (is_queued or (<Lane>lane).held_writes > 0)
            found.is_answering[index] = not self.lanes_are_marked or (<Lane>lane).is_answering()
            found.is_failing[index] = (<Lane>lane).held_count > 0 and not (<Lane>lane).is_worth_waiting_for()

    cdef void accept(self, Span record) noexcept nogil:
        cdef Job* job = self.referee.open_job(record, self.wall_offset_ns)
        cdef size_t index
        cdef uint64_t now_us
        cdef uint32_t access
        if job == NULL:
            now_us = (self.now_ns + self.wall_offset_ns) // NS_PER_US
            access = (<Record*>record.data).unit.access
            self.count_unaccepted(<Page>self.ledger.page, now_us, MEASURE_DROPPED, access, 1)
            return
        for index in range(self.lane_count):
            (<Lane>self.lanes[index]).admit(&job.attempts[index + 1])

    cdef size_t take_records(self) noexcept nogil:
        """Returns how many. Stops after a share, so that replies are read while the ring stays busy."""
        cdef size_t count = 0, size = 0
        cdef Span record = self.ring.peek()
        while record.data != NULL and count < RECORDS_PER_TURN and size < RECORD_BYTES_PER_TURN:
            self.accept(record)
            self.ring.pop(record)
            count += 1
            size += record.size
            record = self.ring.peek()
        return count

    cdef void take_new_work(self) noexcept nogil:
        """Where copies can share a write, busy traffic is collected for a moment: waking costs more than copying."""
        if self.now_ns < self.dozes_until_ns:
            return
        cdef size_t count = self.take_records()
        self.rounds += count > 0
        self.dozing = self.batches and count > 1 and not self.has_work()
        self.dozes_until_ns = self.now_ns + <uint64_t>DOZE_MS * NS_PER_MS if self.dozing else 0

    cdef int end_turn(self) noexcept nogil:
        cdef size_t index, held = 0
        cdef void* lane
        cdef bint is_check_due = self.now_ns >= self.next_check_ns
        self.take_new_work()
        if is_check_due:
            self.next_check_ns = self.now_ns + <uint64_t>BUSY_CHECK_INTERVAL_MS * NS_PER_MS
        # Going first is an advantage when contenders share a machine, so the lanes take turns.
        for index in range(self.lane_count):
            lane = self.lanes[(self.rounds + index) % self.lane_count]
            if is_check_due:
                (<Lane>lane).check_deadlines()
            (<Lane>lane).dispatch()
            held += (<Lane>lane).held_count
        if self.dozing:
            return DOZE_MS
        return BUSY_CHECK_INTERVAL_MS if held else IDLE_CHECK_INTERVAL_MS

    cdef void wind_up(self) noexcept nogil:
        cdef size_t index
        while self.has_work():
            self.take_records()
        for index in range(self.lane_count):
            (<Lane>self.lanes[index]).abandon()
