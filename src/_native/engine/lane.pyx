"""One contender's queue of work, bounded in count, bytes and age, so that a stuck contender costs only itself.

Every attempt that is admitted is concluded exactly once. With mirrored writes the order of the queue is the order of
effect: a write, or a batch that holds one, is alone in flight. A lane belongs to the shadow thread.
"""
cimport cython
from libc.stdint cimport UINT32_MAX, uint32_t

from crucible._native.core.buffer cimport buffer_clear, buffer_free, buffer_recycle, buffer_view
from crucible._native.core.clock cimport NS_PER_MS, NS_PER_S, NS_PER_US, elapsed, monotonic_ns
from crucible._native.core.span cimport Span
from crucible._native.core.vocabulary cimport (
    ACCESS_READ, ACCESS_WRITE, OUTCOME_ABANDONED, OUTCOME_LANE_FULL, OUTCOME_SKIP, OUTCOME_STALE, OUTCOME_TIMEOUT,
    REASON_PROMOTED, REASON_TOO_LARGE, REASON_WRITE, RESULT_FAILED, RESULT_NOT_COMPARED,
)
from crucible._native.engine.job cimport pop_front, push_back, push_front
from crucible._native.engine.races cimport share_a_resource
from crucible._native.engine.referee cimport could_be_noise
from crucible._native.net.reactor cimport SCRATCH_BYTES, Reactor
from crucible._native.net.remote cimport Remote
from crucible._native.wire.protocol cimport ONLY_PREPARES, WITHHELD_CREDENTIALS

cdef enum:
    REREADS_PER_S = 20
    REREAD_BURST = 100
    MAX_EARLY_MS = 100
    MAX_BATCH_BYTES = 65536
    KEPT_CAPACITY = 262144


cdef inline uint32_t microseconds(uint64_t start_ns, uint64_t end_ns) noexcept nogil:
    return min(elapsed(start_ns, end_ns) // NS_PER_US, <uint64_t>UINT32_MAX)


@cython.final
cdef class Lane(Pool):
    def __init__(
        self,
        *,
        Remote remote not None,
        Plan plan not None,
        bint mirrors_writes,
        size_t max_connections,
        size_t max_attempts,
        size_t max_bytes,
        double max_age_s,
        double timeout_s,
        double reread_after_s,
    ):
        """With `reread_after_s` at 0, a mismatch counts without a second read."""
        self.remote = remote
        self.plan = plan
        self.mirrors_writes = mirrors_writes
        self.max_links = max_connections
        self.max_attempts = max_attempts
        self.max_bytes = max_bytes
        self.max_age_ns = <uint64_t>(max_age_s * NS_PER_S)
        self.connect_timeout_ns = self.timeout_ns = <uint64_t>(timeout_s * NS_PER_S)
        self.reread_after_ns = <uint64_t>(reread_after_s * NS_PER_S)

    def __dealloc__(self):
        buffer_free(&self.outgoing)

    cdef void admit(self, Attempt* attempt) noexcept nogil:
        cdef bint is_full = self.held_count >= self.max_attempts or self.held_bytes + attempt.job.size > self.max_bytes
        if self.early.first != NULL:
            self.release_early(attempt, False)
        attempt.mirrored = self.mirrors_writes
        self.held_count += 1
        self.held_bytes += attempt.job.size
        self.held_writes += attempt.job.captured.unit.access == ACCESS_WRITE
        if attempt.job.captured.unit.access == ACCESS_WRITE and not self.mirrors_writes:
            self.leave_uncompared(attempt, REASON_WRITE)
        elif self.is_closed:
            self.fail(attempt, OUTCOME_ABANDONED)
        elif is_full and self.held_count > 1:
            self.fail(attempt, OUTCOME_LANE_FULL)
        elif attempt.job.follows_a_write and self.mirrors_writes:
            push_back(&self.early, attempt)
        else:
            self.wait_last(attempt)
            if self.early.first != NULL and attempt.job.captured.unit.access == ACCESS_WRITE:
                self.release_early(attempt, True)

    cdef void release_early(self, const Attempt* next, bint is_queued) noexcept nogil:
        """Queues those of `next`'s own session before it, and those that it may have woken after it. With NULL, those
        whose write has not come in time."""
        cdef Attempts early = self.early
        cdef Attempt* attempt
        cdef bint is_due
        self.early.first = NULL
        while early.first != NULL:
            attempt = pop_front(&early)
            if next == NULL:
                is_due = elapsed(attempt.job.captured_at_ns, (<Reactor>self.reactor).now_ns) > MAX_EARLY_MS * NS_PER_MS
            elif not is_queued:
                is_due = attempt.job.session == next.job.session
            else:
                is_due = share_a_resource(&next.job.captured.unit, &attempt.job.captured.unit)
            if is_due:
                self.wait_last(attempt)
            else:
                push_back(&self.early, attempt)

    cdef void wait_last(self, Attempt* attempt) noexcept nogil:
        push_back(&self.waiting, attempt)
        self.waiting_count += 1

    cdef Attempt* next_waiting(self) noexcept nogil:
        self.waiting_count -= 1
        return pop_front(&self.waiting)

    cdef void wait_first(self, Attempt* attempt) noexcept nogil:
        push_front(&self.waiting, attempt)
        self.waiting_count += 1

    cdef bint may_start(self, const Attempt* attempt, const size_t* elsewhere) noexcept nogil:
        """`elsewhere` counts the reads and writes in flight on other connections, whose order is not assured."""
        if attempt == NULL or elsewhere[<int>ACCESS_WRITE]:
            return False
        if attempt.job.captured.unit.access == ACCESS_WRITE and elsewhere[<int>ACCESS_READ]:
            return False
        # The replies will be about as large as production's, and must fit together.
        return self.in_flight_bytes == 0 or self.in_flight_bytes + attempt.job.size <= self.max_bytes // 2

    cdef bint is_crowded(self, const Attempt* attempt) noexcept nogil:
        """Only lone requests are alike if they go in batches, which are a lighter load than as many clients, or if
        their replies take several reads, between which a busy thread keeps the server waiting."""
        cdef size_t others = self.in_flight[0] + self.in_flight[1]
        if self.wire.batch_units > 1 or attempt.job.attempts[0].reply_bytes > SCRATCH_BYTES:
            return others + self.waiting_count + attempt.job.company > 0
        return others > attempt.job.company

    cdef void fill(self, Link* link) noexcept nogil:
        """Sends all that is waiting and may share one write. It never waits for more."""
        cdef size_t[2] elsewhere = [self.in_flight[0], self.in_flight[1]]
        cdef uint64_t now_ns = monotonic_ns()
        cdef size_t count = 0
        cdef int written = 0
        cdef Attempt* attempt
        buffer_clear(&self.outgoing)
        while count < self.wire.batch_units and self.outgoing.end < MAX_BATCH_BYTES and not written & ONLY_PREPARES:
            if not self.may_start(self.waiting.first, elsewhere):
                break
            attempt = self.next_waiting()
            attempt.copy = attempt.job.captured.unit
            written = self.plan.write_copy(
                link.wire_state, &attempt.job.captured, &attempt.job.served, &attempt.copy, &self.outgoing
            )
            attempt.withheld_credentials = written & WITHHELD_CREDENTIALS != 0
            attempt.prepares = written & ONLY_PREPARES != 0
            attempt.due_at_ns = now_ns + self.timeout_ns + attempt.job.attempts[0].dispatch_latency_us * 1000ULL
            attempt.sent_at_ns = now_ns
            if not attempt.rereading:
                attempt.queue_delay_us = microseconds(attempt.job.captured_at_ns, now_ns)
                attempt.crowded = self.is_crowded(attempt)
            self.in_flight[<int>attempt.job.captured.unit.access] += 1
            self.in_flight_bytes += attempt.job.size
            push_back(&link.in_flight, attempt)
            count += 1
        if self.outgoing.failed:
            self.retire(link, OUTCOME_LANE_FULL)
        else:
            self.send(link, buffer_view(&self.outgoing))
        buffer_recycle(&self.outgoing, KEPT_CAPACITY)

    cdef void dispatch(self) noexcept nogil:
        cdef Link* link
        while self.may_start(self.waiting.first, self.in_flight):
            link = self.take_idle(self.waiting.first.repeated and not self.waiting.first.prepares)
            if link == NULL:
                self.grow((self.waiting_count - 1) // self.wire.batch_units + 1)
                return
            self.fill(link)

    cdef void land(self, Attempt* attempt) noexcept nogil:
        self.in_flight[<int>attempt.job.captured.unit.access] -= 1
        self.in_flight_bytes -= attempt.job.size

    cdef bint may_reread(self, const Attempt* attempt) noexcept nogil:
        """A contender that applies the writes itself cannot lag, and by now may have applied later ones."""
        cdef uint64_t now_ns = (<Reactor>self.reactor).now_ns, cost_ns = NS_PER_S // REREADS_PER_S
        if self.reread_after_ns == 0 or self.mirrors_writes or not attempt.job.captured.unit.repeatable:
            return False
        if not could_be_noise(attempt) or self.reread_credit_at_ns >= now_ns + REREAD_BURST * cost_ns:
            return False
        # Waiting for a second read must not crowd out first ones.
        if self.held_count > self.max_attempts // 2 or self.held_bytes > self.max_bytes // 2:
            return False
        self.reread_credit_at_ns = max(self.reread_credit_at_ns, now_ns) + cost_ns
        return True

    cdef void replied(self, Attempt* attempt, Span reply, uint64_t arrived_at_ns) noexcept nogil:
        self.land(attempt)
        self.failing_since_ns = 0
        self.heard_at_ns = arrived_at_ns
        if attempt.prepares:
            self.wait_first(attempt)
            return
        if attempt.rereading:
            self.referee.reexamine(attempt, reply)
            self.finish(attempt)
            return
        attempt.dispatch_latency_us = microseconds(attempt.sent_at_ns, arrived_at_ns)
        attempt.total_latency_us = microseconds(attempt.job.captured_at_ns, arrived_at_ns)
        self.referee.examine(attempt, reply)
        if self.may_reread(attempt):
            attempt.rereading = True
            attempt.repeated = False
            attempt.due_at_ns = (<Reactor>self.reactor).now_ns + self.reread_after_ns
            push_back(&self.to_reread, attempt)
        else:
            self.finish(attempt)

    cdef void replied_too_much(self, Attempt* attempt) noexcept nogil:
        self.land(attempt)
        self.leave_uncompared(attempt, REASON_TOO_LARGE)

    cdef void lost(self, Attempt* attempt, Outcome why, bint may_have_been_stale) noexcept nogil:
        self.land(attempt)
        self.note_failure()
        if may_have_been_stale and attempt.job.captured.unit.repeatable and not attempt.repeated:
            attempt.repeated = True
            self.wait_first(attempt)
            return
        if not attempt.rereading:
            attempt.dispatch_latency_us = microseconds(attempt.sent_at_ns, (<Reactor>self.reactor).now_ns)
        self.fail(attempt, why)

    cdef void unreachable(self, Outcome why) noexcept nogil:
        self.note_failure()
        # Writes keep their place until they are stale, so that a contender can restart without a gap.
        while self.waiting.first != NULL and self.waiting.first.job.captured.unit.access == ACCESS_READ:
            self.fail(self.next_waiting(), why)

    cdef void note_failure(self) noexcept nogil:
        if self.failing_since_ns == 0:
            self.failing_since_ns = (<Reactor>self.reactor).now_ns

    cdef Outcome why_unsent(self, Outcome otherwise) noexcept nogil:
        """Work that waited for a connection failed for the reason that none could be made."""
        return self.last_setback if self.setbacks and self.last_setback != OUTCOME_TIMEOUT else otherwise

    cdef void check_deadlines(self) noexcept nogil:
        cdef uint64_t now_ns = (<Reactor>self.reactor).now_ns
        cdef Outcome why = self.why_unsent(OUTCOME_STALE)
        self.check_links()
        self.release_early(NULL, False)
        while self.waiting.first != NULL and not self.waiting.first.rereading:
            if elapsed(self.waiting.first.job.captured_at_ns, now_ns) <= self.max_age_ns:
                break
            self.fail(self.next_waiting(), why)
        while self.to_reread.first != NULL and self.to_reread.first.due_at_ns <= now_ns:
            if self.failing_since_ns:
                self.finish(pop_front(&self.to_reread))
            else:
                self.wait_first(pop_front(&self.to_reread))

    cdef bint is_worth_waiting_for(self) noexcept nogil:
        """False once it has no work, or has had nothing but failures for a second."""
        if self.failing_since_ns and elapsed(self.failing_since_ns, (<Reactor>self.reactor).now_ns) > NS_PER_S:
            return False
        return self.held_count

    cdef void mark(self) noexcept nogil:
        """Sets what it holds now apart from what comes later."""
        self.last_marked_job = self.referee.jobs_opened
        self.marked_count = self.held_count
        self.heard_at_ns = (<Reactor>self.reactor).now_ns

    cdef bint is_answering(self) noexcept nogil:
        return elapsed(self.heard_at_ns, (<Reactor>self.reactor).now_ns) <= NS_PER_S

    cdef void abandon(self) noexcept nogil:
        cdef Outcome why = self.why_unsent(OUTCOME_ABANDONED)
        while self.waiting.first != NULL:
            self.fail(self.next_waiting(), why)
        while self.early.first != NULL:
            self.fail(pop_front(&self.early), why)
        while self.to_reread.first != NULL:
            self.finish(pop_front(&self.to_reread))
        self.retire_all(OUTCOME_ABANDONED)

    cdef void leave_uncompared(self, Attempt* attempt, Reason reason) noexcept nogil:
        if not attempt.rereading:
            attempt.outcome = OUTCOME_SKIP
            attempt.result = RESULT_NOT_COMPARED
            attempt.reason = reason
        self.finish(attempt)

    cdef void fail(self, Attempt* attempt, Outcome why) noexcept nogil:
        """A second read that fails leaves the first one's mismatch standing."""
        if self.is_closed and why == OUTCOME_ABANDONED and attempt.job.captured.unit.access == ACCESS_READ:
            self.leave_uncompared(attempt, REASON_PROMOTED)
            return
        if not attempt.rereading:
            attempt.outcome = why
            attempt.result = RESULT_FAILED
            attempt.total_latency_us = microseconds(attempt.job.captured_at_ns, (<Reactor>self.reactor).now_ns)
        self.finish(attempt)

    cdef void finish(self, Attempt* attempt) noexcept nogil:
        self.held_count -= 1
        self.held_bytes -= attempt.job.size
        self.held_writes -= attempt.job.captured.unit.access == ACCESS_WRITE
        self.marked_count -= attempt.job.number <= self.last_marked_job
        self.referee.conclude(attempt)
