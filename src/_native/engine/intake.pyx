"""Where every request enters a run's books, from a ring or a mailbox: as a job for each lane, or as a count.

It belongs to the shadow thread, but whoever has a page to itself may count on it.
"""
cimport cython

from crucible._native.core.clock cimport NS_PER_US, wall_ns
from crucible._native.core.vocabulary cimport (
    ACCESS_WRITE, MEASURE_DROPPED, MEASURE_SKIPPED_WRITES, MEASURE_WRITE_MISSED,
)
from crucible._native.engine.lane cimport Lane
from crucible._native.net.reactor cimport Reactor


@cython.final
cdef class Intake:
    def __cinit__(self, Reactor reactor not None, Referee referee not None, lanes):
        """The reactor owns this, and so outlives it."""
        cdef Lane lane
        self.reactor = <void*>reactor
        self.referee = referee
        self.lane_owners = tuple(lanes)
        for lane in self.lane_owners:
            self.lanes[self.lane_count] = <void*>lane
            self.lane_count += 1
            self.has_mirror |= lane.mirrors_writes

    cdef Job* open_job(self, const Record* record, Span context, Span request, Span reply) noexcept nogil:
        """NULL once it has been counted as dropped."""
        cdef Job* job = self.referee.open_job(record, context, request, reply, (<Reactor>self.reactor).wall_offset_ns)
        if job == NULL:
            self.count(MEASURE_DROPPED, record.unit.access, 1)
        return job

    cdef void accept(self, const Record* record, Span context, Span request, Span reply) noexcept nogil:
        cdef Job* job = self.open_job(record, context, request, reply)
        cdef size_t index
        if job != NULL:
            for index in range(self.lane_count):
                (<Lane>self.lanes[index]).admit(&job.attempts[index + 1])

    cdef void count(self, Measure measure, uint32_t key, uint64_t amount) noexcept nogil:
        self.count_on(<Page>self.referee.ledger.page, measure, key, amount)

    cdef void count_on(self, Page page, Measure measure, uint32_t key, uint64_t amount) noexcept nogil:
        """For the run as a whole. A write that was skipped or dropped is one that each mirror has missed."""
        cdef uint64_t now_us = wall_ns() // NS_PER_US
        cdef size_t index
        page.add(now_us, 0, 0, measure, key, 0, amount)
        if measure == MEASURE_SKIPPED_WRITES or (measure == MEASURE_DROPPED and key == ACCESS_WRITE):
            for index in range(self.lane_count):
                if (<Lane>self.lanes[index]).mirrors_writes:
                    page.add(now_us, index + 1, 0, MEASURE_WRITE_MISSED, 0, 0, amount)
