"""The shadow thread of one run: it takes requests from the ring and from mailboxes, and gives each to every lane.

Raw bytes end here. Python sees only pages of the ledger, which it swaps out between two turns.
"""
import secrets
import time
from collections import Counter, namedtuple

from crucible._native.engine.evidence import Batch

cimport cython
from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport memset

from crucible._native.core.clock cimport NS_PER_MS
from crucible._native.core.ring cimport Ring
from crucible._native.core.sampler cimport Sampler, threshold_of
from crucible._native.core.span cimport Span, skip, take
from crucible._native.core.vocabulary cimport MAX_CONTENDERS, MEASURE_UNCLEAN_SHUTDOWN
from crucible._native.engine.collector cimport Collector, Stop
from crucible._native.engine.inlet cimport Inlet, Record
from crucible._native.engine.intake cimport Intake
from crucible._native.engine.lane cimport Lane
from crucible._native.engine.ledger cimport Ledger, Page
from crucible._native.engine.mailbox cimport Mailbox
from crucible._native.engine.mailbox_layout cimport PAUSED, RUNNING, Orders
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


cdef void count_unclean_shutdown(void* shadow, void* unused) noexcept nogil:
    (<Shadow>shadow).intake.count(MEASURE_UNCLEAN_SHUTDOWN, 0, 1)


cdef void add_stop(void* shadow, void* stop) noexcept nogil:
    (<Shadow>shadow).collector.add(<Stop>stop)


cdef void remove_stop(void* shadow, void* stop) noexcept nogil:
    (<Shadow>shadow).collector.remove(<Stop>stop)
    if (<Shadow>shadow).stopping:
        (<Shadow>shadow).wind_up()


cdef void turn_page(void* shadow, void* page) noexcept nogil:
    (<Shadow>shadow).collector.report_all()
    (<Shadow>shadow).ledger.page = page


cdef void ask_if_busy(void* shadow, void* answer) noexcept nogil:
    (<bint*>answer)[0] = (<Shadow>shadow).is_worth_waiting_for()


cdef void ask_for_progress(void* shadow, void* progress) noexcept nogil:
    (<Shadow>shadow).report_progress(<Progress*>progress)


cdef void set_mark(void* shadow, void* unused) noexcept nogil:
    (<Shadow>shadow).mark_in_ring = atomic_load(&(<Shadow>shadow).ring.cursors.reserved, ACQUIRE)
    (<Shadow>shadow).collector.mark()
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
    cdef Intake intake
    cdef Collector collector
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
        self.intake = Intake(self, self.referee, lanes)
        self.collector = Collector(self.intake, wire)
        for lane in lanes:
            lane.reactor = <void*>self
            lane.wire = wire
            lane.referee = self.referee
            lane.max_reply_bytes = capture_limit_bytes
            lane.spare_reply_bytes = max(lane.max_bytes, 2 * capture_limit_bytes, <size_t>RECORD_BYTES_PER_TURN)

    def open_inlet(self, size_t budget_bytes, uint32_t peer_count):
        """For one of `peer_count` serving threads, whose unfinished captures share `budget_bytes`."""
        cdef Inlet inlet = Inlet()
        inlet.ring = self.ring
        inlet.consumer = self
        inlet.writes = self.referee.writes
        inlet.sampler = Sampler(self.sample_ratio, secrets.randbits(64))
        inlet.takes_writes = self.intake.has_mirror
        inlet.capture_limit_bytes = self.capture_limit_bytes
        inlet.peer_count = peer_count
        inlet.paused = self.paused
        inlet.spare_bytes = inlet.budget_bytes = max(budget_bytes // peer_count, 2 * self.capture_limit_bytes)
        self.inlets.append(inlet)
        return inlet

    def attach_mailbox(self, Mailbox mailbox not None, bytes run_token not None, tuple names not None, openings):
        """`names` are the lanes'. What was left in the mailbox under another token is discarded."""
        cdef Orders orders
        cdef Stop stop = Stop(mailbox)
        if len(names) != <Py_ssize_t>self.intake.lane_count:
            raise ValueError(f"the run has {self.intake.lane_count} contenders, not {len(names)}")
        memset(&orders, 0, sizeof(Orders))
        orders.state = PAUSED if self.paused else RUNNING
        orders.has_mirror = self.intake.has_mirror
        orders.sample_threshold = threshold_of(self.sample_ratio)
        orders.capture_limit_bytes = self.capture_limit_bytes
        mailbox.begin_run(&orders, run_token, names, openings)
        self.collector.stops[mailbox] = stop
        self.call(add_stop, <void*>stop)

    def detach_mailbox(self, Mailbox mailbox not None, *, bint producer_is_gone=False, bint suspend=False):
        """When this returns, what was queued has been taken and the mailbox is idle. With `suspend` its producer goes
        on queueing instead, for the next engine to attach it under the same token."""
        cdef Stop stop = self.collector.stops.pop(mailbox, None)
        if stop is None:
            return
        stop.producer_is_gone = producer_is_gone
        stop.is_suspended = suspend and not producer_is_gone
        if not stop.is_suspended:
            mailbox.end_run()
        self.call(remove_stop, <void*>stop)
        mailbox.is_attached = False

    def note_unclean_shutdown(self):
        self.call(count_unclean_shutdown, NULL)

    def set_paused(self, bint paused):
        self.paused = paused
        for mailbox in self.collector.stops:
            (<Mailbox>mailbox).set_paused(paused)
        for inlet in self.inlets:
            atomic_store(&(<Inlet>inlet).paused, paused, RELAXED)

    def mark(self):
        """Sets the work that has been handed over so far apart from what follows, for `progress`."""
        self.call(set_mark, NULL)

    def progress(self):
        """For each lane. What is still in the ring or a mailbox counts as work for all of them."""
        cdef Progress found
        self.call(ask_for_progress, &found)
        return [
            LaneProgress(found.has_marked_work[at], found.has_writes[at], found.is_answering[at], found.is_failing[at])
            for at in range(self.intake.lane_count)
        ]

    def close_lane(self, size_t index):
        """Its contender is sent nothing more. Unanswered writes are abandoned, and reads are left uncompared."""
        if index >= self.intake.lane_count:
            raise IndexError(index)
        self.call(close_for_good, self.intake.lanes[index])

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
            self.intake.count_on(full, measure, key, amount)
        self.reported = totals
        return Batch(
            full.comparisons.to_arrow(),
            full.observations.to_arrow(),
            full.rollup_rows(now_us),
            full.new_names(),
            max(self.ring.used_bytes() / <double>self.ring.capacity, self.collector.pressure()),
        )

    cdef bint has_work(self) noexcept nogil:
        return self.ring.peek().data != NULL

    cdef bint is_worth_waiting_for(self) noexcept nogil:
        cdef size_t index
        for index in range(self.intake.lane_count):
            if (<Lane>self.intake.lanes[index]).is_worth_waiting_for():
                return True
        return self.has_work() or self.collector.has_letters()

    cdef void pass_mark_on(self) noexcept nogil:
        cdef size_t index
        if self.lanes_are_marked or self.ring.cursors.consumed < self.mark_in_ring:
            return
        if self.collector.has_passed_mark():
            self.lanes_are_marked = True
            for index in range(self.intake.lane_count):
                (<Lane>self.intake.lanes[index]).mark()

    cdef void report_progress(self, Progress* found) noexcept nogil:
        cdef size_t index
        cdef void* lane
        cdef bint is_queued = self.ring.used_bytes() > 0 or self.collector.has_letters()
        self.pass_mark_on()
        for index in range(self.intake.lane_count):
            lane = self.intake.lanes[index]
            found.has_marked_work[index] = not self.lanes_are_marked or (<Lane>lane).marked_count > 0
            found.has_writes[index] = (<Lane>lane).mirrors_writes and (is_queued or (<Lane>lane).held_writes > 0)
            found.is_answering[index] = not self.lanes_are_marked or (<Lane>lane).is_answering()
            found.is_failing[index] = (<Lane>lane).held_count > 0 and not (<Lane>lane).is_worth_waiting_for()

    cdef void accept(self, Span record) noexcept nogil:
        cdef const Record* header = <const Record*>record.data
        skip(&record, sizeof(Record))
        cdef Span context = take(&record, header.context_bytes)
        cdef Span request = take(&record, header.request_bytes)
        self.intake.accept(header, context, request, record)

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
        if self.collector.first_stop != NULL:
            self.rounds += self.collector.collect(RECORDS_PER_TURN, RECORD_BYTES_PER_TURN) > 0
        if is_check_due:
            self.next_check_ns = self.now_ns + <uint64_t>BUSY_CHECK_INTERVAL_MS * NS_PER_MS
        # Going first is an advantage when contenders share a machine, so the lanes take turns.
        for index in range(self.intake.lane_count):
            lane = self.intake.lanes[(self.rounds + index) % self.intake.lane_count]
            if is_check_due:
                (<Lane>lane).check_deadlines()
            (<Lane>lane).dispatch()
            held += (<Lane>lane).held_count
        if self.dozing:
            return DOZE_MS
        return self.collector.sleep_ms(self.now_ns, BUSY_CHECK_INTERVAL_MS if held else IDLE_CHECK_INTERVAL_MS)

    cdef void wind_up(self) noexcept nogil:
        cdef size_t index
        while self.has_work():
            self.take_records()
        for index in range(self.intake.lane_count):
            (<Lane>self.intake.lanes[index]).abandon()
