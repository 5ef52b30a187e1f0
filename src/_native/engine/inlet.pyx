"""Where one serving thread hands its traffic to a run. Nothing here waits.

Every request that the run sees ends in exactly one of `skip`, `drop` or a record in the ring. Only the inlet's own
thread writes its counters; another may read them.
"""
cimport cython
from libc.stdint cimport uint8_t
from libc.string cimport memcpy

from crucible._native.core.vocabulary cimport (
    ACCESS_READ, ACCESS_WRITE, MEASURE_DROPPED, MEASURE_SKIPPED_READS, MEASURE_SKIPPED_WRITES, REASON_NONE,
    REASON_PAUSED, REASON_SAMPLED_OUT, REASON_WRITE,
)
from crucible._native.libs.compiler cimport RELAXED, atomic_load, atomic_store


cdef inline void bump(uint64_t* counter) noexcept nogil:
    atomic_store(counter, counter[0] + 1, RELAXED)


cdef inline uint8_t* put(uint8_t* room, Span part) noexcept nogil:
    if part.size:
        memcpy(room, part.data, part.size)
    return room + part.size


@cython.final
cdef class Inlet:
    cdef bint admit(self, const Unit* unit) noexcept nogil:
        """Whether a unit that has just begun should be captured. If not, it has been counted."""
        cdef Reason reason = unit.skip
        if reason == REASON_NONE and atomic_load(&self.paused, RELAXED):
            reason = REASON_PAUSED
        elif reason == REASON_NONE:
            # A sample of the writes would leave a contender with data that production never had.
            if unit.access == ACCESS_WRITE:
                reason = REASON_NONE if self.takes_writes else REASON_WRITE
            elif not self.sampler.take():
                reason = REASON_SAMPLED_OUT
        if reason != REASON_NONE:
            self.skip(unit, reason)
        return reason == REASON_NONE

    cdef void skip(self, const Unit* unit, Reason reason) noexcept nogil:
        bump(&self.skipped[<int>unit.access][<int>reason])

    cdef void drop(self, const Unit* unit) noexcept nogil:
        bump(&self.dropped[<int>unit.access])

    cdef void offer(self, const Record* record, Span context, Span request, Span reply) noexcept nogil:
        cdef size_t size = sizeof(Record) + context.size + request.size + reply.size
        cdef uint8_t* room = self.ring.reserve(size)
        if room == NULL:
            self.drop(&record.unit)
            return
        memcpy(room, record, sizeof(Record))
        put(put(put(room + sizeof(Record), context), request), reply)
        self.ring.commit(room, size)
        self.owes_wake_up = True

    cdef void flush(self) noexcept nogil:
        """Called once the clients have their replies, and once for all the offers of a turn."""
        if self.owes_wake_up:
            self.owes_wake_up = False
            self.consumer.wake()

    cdef dict totals(self):
        """All that was skipped or dropped so far, by (Measure, key)."""
        cdef int access, reason
        totals = {}
        for access, measure in ((ACCESS_READ, MEASURE_SKIPPED_READS), (ACCESS_WRITE, MEASURE_SKIPPED_WRITES)):
            if atomic_load(&self.dropped[access], RELAXED):
                totals[MEASURE_DROPPED, access] = atomic_load(&self.dropped[access], RELAXED)
            for reason in range(MAX_REASONS):
                if atomic_load(&self.skipped[access][reason], RELAXED):
                    totals[measure, reason] = atomic_load(&self.skipped[access][reason], RELAXED)
        return totals
