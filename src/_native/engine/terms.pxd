cimport cython
from libc.stdint cimport uint64_t

from crucible._native.core.span cimport Span
from crucible._native.libs.linux cimport sockaddr_storage
from crucible._native.net.tls cimport Tls


@cython.final
cdef class Terms:
    cdef Tls tls  # None for plain text
    cdef uint64_t connect_timeout_ns
    cdef uint64_t client_timeout_ns
    cdef uint64_t reply_timeout_ns
    cdef uint64_t idle_timeout_ns
    cdef bytes networks_owner
    cdef Span networks

    cdef bint admits(self, const sockaddr_storage* peer) noexcept nogil
