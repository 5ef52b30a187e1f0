cimport cython
from libc.stdint cimport uint64_t

from crucible._native.experiments.copying cimport Arguments


@cython.final
cdef class Lineup:
    cdef object tap
    cdef readonly object urls  # the tap's `contender_urls`, which this was made from
    cdef tuple lanes
    cdef object loop  # where its tasks run; None for threads

    cdef bint is_current(self) except -1


@cython.final
cdef class Call:
    cdef Lineup lineup
    cdef Arguments arguments
    cdef object context
    cdef object decimal_context  # None if the caller has none yet
    cdef object key
    cdef bytes reply
    cdef dict answers
    cdef uint64_t began_at_ns
    cdef uint64_t served_at_ns
    cdef size_t size_bytes

    cdef int keep_context(self) except -1
    cdef int hand_over(self, bytes reply) except -1
    cdef int answer(self, Lane lane, object reply, uint64_t latency_ns) except -1


@cython.final
cdef class Lane:
    cdef readonly str name
    cdef object function
    cdef object summon
    cdef set watched
    cdef size_t max_workers
    cdef size_t max_calls
    cdef size_t max_bytes
    cdef uint64_t max_age_ns
    cdef uint64_t timeout_ns
    cdef object waiting
    cdef dict running  # when each call began
    cdef set late  # calls that have been answered for a worker that is still inside them
    cdef size_t waiting_count
    cdef size_t held_bytes  # of the calls that it has yet to answer
    cdef size_t workers
    cdef bint is_watched

    cdef int submit(self, Call call) except -1
    cdef Call next_waiting(self)
    cdef uint64_t allowed_ns(self, Call call) noexcept
    cdef int end(self, Call call, object reply, uint64_t ended_at_ns) except -1
    cdef int give_up(self, Call call, str outcome) except -1
    cpdef Call take(self)
    cpdef void drop_waiting(self, str outcome)


cpdef tuple running_loop()
cdef bint is_in_contender() except -1
