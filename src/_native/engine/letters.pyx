"""Turns a mailbox's oldest letter into a job or a count, exactly one of the two. It belongs to the shadow thread.

The bytes stay in the mailbox until the job copies them. Sizes are read once, into private memory, and checked there.
Each letter is framed as if it came alone on a new connection.
"""
cimport cython
from libc.string cimport memcpy

from crucible._native.core.clock cimport NS_PER_US, elapsed
from crucible._native.core.memory cimport allocate_zeroed, release
from crucible._native.core.span cimport skip, span, take
from crucible._native.core.vocabulary cimport (
    ACCESS_READ, ACCESS_WRITE, MEASURE_SKIPPED_READS, MEASURE_SKIPPED_WRITES, OUTCOME_LOGIN_REFUSED,
    OUTCOME_PROTOCOL_ERROR, OUTCOME_SKIP, OUTCOME_SUCCESS, REASON_NONE, REASON_NOT_OBSERVED, REASON_PAUSED,
    REASON_SAMPLED_OUT, REASON_TOO_LARGE, REASON_WRITE, RESULT_FAILED, RESULT_NOT_COMPARED, Outcome,
)
from crucible._native.core.zero cimport zero
from crucible._native.engine.lane cimport Lane
from crucible._native.engine.mailbox_layout cimport SURE_READ, SURE_WRITE, Guess
from crucible._native.engine.races cimport NO_SESSION
from crucible._native.libs.compiler cimport RELAXED, atomic_add
from crucible._native.wire.whole cimport frame_reply, frame_request


cdef inline bint take_exactly(Span* rest, size_t size, Span* part) noexcept nogil:
    part[0] = take(rest, size)
    return part.size == size


cdef inline void leave_uncompared(Attempt* attempt, Reason reason) noexcept nogil:
    attempt.outcome = OUTCOME_SKIP
    attempt.result = RESULT_NOT_COMPARED
    attempt.reason = reason


cdef inline void fail(Attempt* attempt, Outcome why) noexcept nogil:
    attempt.outcome = why
    attempt.result = RESULT_FAILED


@cython.final
cdef class LetterOpener:
    def __cinit__(self, Intake intake not None, Wire wire not None):
        self.intake = intake
        self.wire = wire
        self.state = allocate_zeroed(wire.state_bytes + 1)
        if self.state == NULL:
            raise MemoryError

    def __dealloc__(self):
        release(self.state)

    cdef void open(self, Mailbox mailbox, uint64_t attached_at_ns) noexcept nogil:
        cdef const Letter* letter = &mailbox.oldest
        cdef Contents contents
        cdef Record record
        cdef Job* job
        if letter.run_number != mailbox.orders.run_number or not self.unpack(mailbox, &contents):
            mailbox.discard(<Guess>letter.guess)
            return
        zero(&record, sizeof(Record))
        cdef Reason reason = self.frame(letter, &contents, &record.unit) or self.reason_to_skip(letter, &record.unit)
        cdef bint writes = record.unit.access == ACCESS_WRITE
        if writes and letter.guess != SURE_WRITE:
            atomic_add(&mailbox.board.received.found_writes, 1, RELAXED)
        self.note_timing(letter, attached_at_ns, &record)
        memcpy(record.trace_id, letter.trace_id, sizeof(record.trace_id))
        if reason != REASON_NONE:
            self.intake.count(MEASURE_SKIPPED_WRITES if writes else MEASURE_SKIPPED_READS, reason, 1)
        elif not letter.is_observed:
            self.intake.accept(&record, self.wire.context(self.state), contents.request, contents.reply)
        else:
            job = self.intake.open_job(&record, self.wire.context(self.state), contents.request, contents.reply)
            if job != NULL:
                self.conclude_observed(job, &contents)
        self.reset_state()

    cdef bint unpack(self, Mailbox mailbox, Contents* contents) noexcept nogil:
        cdef const Letter* letter = &mailbox.oldest
        cdef Span listed, rest = span(mailbox.letters + (mailbox.read_to & (mailbox.capacity - 1)), letter.size)
        cdef Enclosure enclosure
        skip(&rest, sizeof(Letter))
        contents.enclosed_lanes = 0
        if not (
            take_exactly(&rest, letter.enclosure_count * sizeof(Enclosure), &listed)
            and take_exactly(&rest, letter.request_bytes, &contents.request)
            and take_exactly(&rest, letter.reply_bytes, &contents.reply)
        ):
            return False
        while listed.size:
            memcpy(&enclosure, take(&listed, sizeof(Enclosure)).data, sizeof(Enclosure))
            if enclosure.lane >= self.intake.lane_count or enclosure.outcome > OUTCOME_LOGIN_REFUSED:
                return False
            if not take_exactly(&rest, enclosure.reply_bytes, &contents.replies[enclosure.lane]):
                return False
            contents.enclosures[enclosure.lane] = enclosure
            contents.enclosed_lanes |= 1u << enclosure.lane
        return True

    cdef Reason frame(self, const Letter* letter, Contents* contents, Unit* unit) noexcept nogil:
        """Describes the unit, and says why it cannot be compared, if so."""
        cdef Reason trouble = frame_request(self.wire, self.state, &contents.request, unit)
        if trouble == REASON_NONE:
            contents.asked = unit[0]
            trouble = frame_reply(self.wire, self.state, &contents.reply, unit)
        elif letter.guess != SURE_READ:
            unit.access = ACCESS_WRITE
        return unit.skip or trouble

    cdef Reason reason_to_skip(self, const Letter* letter, const Unit* unit) noexcept nogil:
        if letter.excuse == REASON_PAUSED:
            return REASON_PAUSED
        if unit.access == ACCESS_WRITE and self.intake.has_mirror:
            return REASON_NONE
        if unit.access == ACCESS_WRITE and not letter.is_observed:
            return REASON_WRITE
        return REASON_SAMPLED_OUT if letter.excuse else REASON_NONE

    cdef void note_timing(self, const Letter* letter, uint64_t attached_at_ns, Record* record) noexcept nogil:
        """A request is taken to have ended when it was offered. Letters come in that order, so the clock knows of
        every write that was queued before this one ended."""
        record.latency_us = letter.latency_us
        record.began_at_ns = elapsed(<uint64_t>letter.latency_us * NS_PER_US, letter.offered_at_ns)
        # Waiting for an engine to come back does not make a copy stale: that would be held against the contender.
        record.captured_at_ns = max(letter.offered_at_ns, attached_at_ns)
        record.overlapped_a_write = self.intake.referee.writes.overlapped(&record.unit, NO_SESSION, record.began_at_ns)
        if record.unit.access != ACCESS_READ:
            self.intake.referee.writes.began(&record.unit, NO_SESSION)
            self.intake.referee.writes.ended(&record.unit, NO_SESSION, letter.offered_at_ns)

    cdef void conclude_observed(self, Job* job, const Contents* contents) noexcept nogil:
        cdef size_t lane
        cdef Attempt* attempt
        for lane in range(self.intake.lane_count):
            attempt = &job.attempts[lane + 1]
            attempt.mirrored = (<Lane>self.intake.lanes[lane]).mirrors_writes
            if contents.enclosed_lanes >> lane & 1:
                self.judge(attempt, contents)
            else:
                leave_uncompared(attempt, REASON_NOT_OBSERVED)
            self.intake.referee.conclude(attempt)

    cdef void judge(self, Attempt* attempt, const Contents* contents) noexcept nogil:
        cdef const Enclosure* enclosure = &contents.enclosures[attempt.target - 1]
        cdef Span reply = contents.replies[attempt.target - 1]
        attempt.dispatch_latency_us = attempt.total_latency_us = enclosure.latency_us
        if enclosure.outcome == OUTCOME_SKIP:
            leave_uncompared(attempt, REASON_TOO_LARGE)
        elif enclosure.outcome != OUTCOME_SUCCESS:
            fail(attempt, <Outcome>enclosure.outcome)
        elif enclosure.repeats_served:
            self.intake.referee.examine_repeat(attempt)
        else:
            self.reset_state()
            attempt.copy = contents.asked
            if frame_reply(self.wire, self.state, &reply, &attempt.copy) == REASON_NONE:
                self.intake.referee.examine(attempt, reply)
            else:
                fail(attempt, OUTCOME_PROTOCOL_ERROR)

    cdef void reset_state(self) noexcept nogil:
        self.wire.free_state(self.state)
        zero(self.state, self.wire.state_bytes)
