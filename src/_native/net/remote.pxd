cimport cython
from libc.stdint cimport uint64_t

from crucible._native.core.vocabulary cimport Outcome
from crucible._native.libs.linux cimport pthread_mutex_t, sockaddr_storage, socklen_t
from crucible._native.net.tls cimport Tls

cdef enum:
    MAX_ADDRESSES = 8


cdef struct Address:
    sockaddr_storage storage
    socklen_t size


@cython.final
cdef class Remote:
    cdef Tls tls  # None for plain text
    cdef pthread_mutex_t lock
    cdef Address addresses[MAX_ADDRESSES]
    cdef size_t address_count
    cdef size_t preferred
    cdef Outcome why_none
    cdef frozenset known
    cdef uint64_t generation  # rises whenever an address is withdrawn

    cdef Outcome choose(self, size_t* first, size_t tried, Address* chosen) noexcept nogil
    cdef void prefer(self, size_t index) noexcept nogil
