cimport cython
from libc.stdint cimport uint32_t, uint64_t

from crucible._native.wire.protocol cimport Unit

cdef enum:
    NO_SESSION = 0


cdef struct Writes:
    uint64_t in_flight  # their session << 32 | how many
    uint64_t waiting  # writes that block until they can be carried out, which may be at any moment
    uint64_t last_ended_at_ns
    uint64_t last_session
    uint64_t others_ended_at_ns  # of the last write by any other session


@cython.final
cdef class WriteClock:
    cdef Writes* slots

    cdef void began(self, const Unit* write, uint32_t session) noexcept nogil
    cdef void note_waiting(self, const Unit* write, int change) noexcept nogil
    cdef bint is_awaited(self, const Unit* unit) noexcept nogil
    cdef void ended(self, const Unit* write, uint32_t session, uint64_t now_ns) noexcept nogil
    cdef bint overlapped(self, const Unit* unit, uint32_t session, uint64_t since_ns) noexcept nogil


cdef bint share_a_resource(const Unit* left, const Unit* right) noexcept nogil
