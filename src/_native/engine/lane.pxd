cimport cython
from libc.stdint cimport uint64_t

from crucible._native.core.buffer cimport Buffer
from crucible._native.core.vocabulary cimport Outcome, Reason
from crucible._native.engine.job cimport Attempt, Attempts
from crucible._native.engine.link cimport Link, Pool
from crucible._native.engine.referee cimport Referee
from crucible._native.wire.protocol cimport Plan


@cython.final
cdef class Lane(Pool):
    cdef Plan plan
    cdef Referee referee
    cdef bint mirrors_writes
    cdef size_t max_attempts
    cdef size_t max_bytes
    cdef uint64_t max_age_ns
    cdef uint64_t timeout_ns
    cdef uint64_t reread_after_ns
    cdef uint64_t reread_credit_at_ns
    cdef Attempts waiting
    cdef Attempts to_reread
    cdef Attempts early  # answered before the write that woke them
    cdef size_t waiting_count
    cdef size_t held_count  # waiting, in flight or to be read again
    cdef size_t held_bytes
    cdef size_t held_writes
    cdef uint64_t last_marked_job
    cdef size_t marked_count  # held, of the jobs up to that one
    cdef uint64_t heard_at_ns  # its latest reply, or the mark if that was later
    cdef bint is_closed  # its contender now serves
    cdef size_t in_flight[2]  # by Access
    cdef size_t in_flight_bytes
    cdef uint64_t failing_since_ns  # 0 when the latest news was a reply
    cdef Buffer outgoing

    cdef void admit(self, Attempt* attempt) noexcept nogil
    cdef void dispatch(self) noexcept nogil
    cdef void check_deadlines(self) noexcept nogil
    cdef bint is_worth_waiting_for(self) noexcept nogil
    cdef void mark(self) noexcept nogil
    cdef bint is_answering(self) noexcept nogil
    cdef void abandon(self) noexcept nogil
    cdef bint may_start(self, const Attempt* attempt, const size_t* elsewhere) noexcept nogil
    cdef bint is_crowded(self, const Attempt* attempt) noexcept nogil
    cdef void fill(self, Link* link) noexcept nogil
    cdef void land(self, Attempt* attempt) noexcept nogil
    cdef bint may_reread(self, const Attempt* attempt) noexcept nogil
    cdef Attempt* next_waiting(self) noexcept nogil
    cdef void wait_last(self, Attempt* attempt) noexcept nogil
    cdef void release_early(self, const Attempt* next, bint is_queued) noexcept nogil
    cdef void wait_first(self, Attempt* attempt) noexcept nogil
    cdef void note_failure(self) noexcept nogil
    cdef void leave_uncompared(self, Attempt* attempt, Reason reason) noexcept nogil
    cdef void fail(self, Attempt* attempt, Outcome why) noexcept nogil
    cdef void finish(self, Attempt* attempt) noexcept nogil
    cdef Outcome why_unsent(self, Outcome otherwise) noexcept nogil
