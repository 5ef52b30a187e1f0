from libc.stdint cimport uint64_t

from crucible._native.engine.relay cimport Relay


cdef class Holder(Relay):
    cdef uint64_t lapses_at_ns
    cdef object wire_owner
    cdef tuple endpoint_owners

    cdef void release_sessions(self) noexcept nogil
    cdef void check_lapse(self) noexcept nogil
