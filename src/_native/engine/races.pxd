cimport cython
from libc.stdint cimport uint64_t

from crucible._native.wire.protocol cimport Unit


cdef struct Writes:
    uint64_t in_flight
    uint64_t last_ended_at_ns


@cython.final
cdef class WriteClock:
    cdef Writes* slots

    cdef void began(self, const Unit* write) noexcept nogil
    cdef void ended(self, const Unit* write, uint64_t now_ns) noexcept nogil
    cdef bint overlapped(self, const Unit* unit, uint64_t since_ns, bint is_in_flight_write) noexcept nogil
