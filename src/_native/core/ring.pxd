cimport cython
from libc.stdint cimport uint8_t, uint64_t

from crucible._native.core.span cimport Span


cdef struct Cursors:
    uint64_t reserved  # bytes ever claimed by producers
    uint8_t apart[120]  # keeps the two off each other's cache lines
    uint64_t consumed


cdef size_t ring_capacity(size_t at_least) except 0
cdef uint8_t* map_ring(int fd, size_t front_bytes, size_t capacity) except NULL


@cython.final
cdef class Ring:
    cdef uint8_t* mapping
    cdef size_t mapped_bytes
    cdef Cursors* cursors
    cdef uint8_t* records
    cdef readonly size_t capacity

    cdef uint8_t* reserve(self, size_t size) noexcept nogil
    cdef void commit(self, uint8_t* record, size_t size) noexcept nogil
    cdef Span peek(self) noexcept nogil
    cdef void pop(self, Span record) noexcept nogil
    cdef size_t used_bytes(self) noexcept nogil
