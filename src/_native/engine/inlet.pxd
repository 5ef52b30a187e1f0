cimport cython
from libc.stdint cimport uint8_t, uint32_t, uint64_t

from crucible._native.core.ring cimport Ring
from crucible._native.core.sampler cimport Sampler
from crucible._native.core.span cimport Span
from crucible._native.core.vocabulary cimport Reason
from crucible._native.engine.races cimport WriteClock
from crucible._native.net.reactor cimport Reactor
from crucible._native.wire.protocol cimport Unit

cdef enum:
    MAX_REASONS = 64


# The front of a record in the ring. The context, the request and the reply follow it.
cdef struct Record:
    Unit unit
    uint64_t began_at_ns
    uint64_t captured_at_ns
    uint8_t trace_id[16]  # in the order that it is spelled; zero when there is none
    uint32_t session
    uint32_t latency_us
    uint32_t company  # about how many other units production had in flight
    uint32_t context_bytes
    uint32_t request_bytes
    bint overlapped_a_write
    bint follows_a_write  # it had been waiting, and the write that must have woken it is not yet answered


@cython.final
cdef class Inlet:
    cdef Ring ring
    cdef Reactor consumer
    cdef WriteClock writes
    cdef Sampler sampler
    cdef bint takes_writes
    cdef uint64_t paused  # another thread sets it
    cdef size_t capture_limit_bytes
    cdef size_t budget_bytes  # for this thread's unfinished captures
    cdef size_t spare_bytes
    cdef uint32_t in_flight
    cdef uint32_t peer_count  # how many threads feed the run, each presumably as busy as this one
    cdef bint owes_wake_up
    cdef uint64_t skipped[2][MAX_REASONS]  # by Access and Reason
    cdef uint64_t dropped[2]

    cdef bint admit(self, const Unit* unit) noexcept nogil
    cdef void skip(self, const Unit* unit, Reason reason) noexcept nogil
    cdef void drop(self, const Unit* unit) noexcept nogil
    cdef void offer(self, const Record* record, Span context, Span request, Span reply) noexcept nogil
    cdef void flush(self) noexcept nogil
    cdef dict totals(self)
