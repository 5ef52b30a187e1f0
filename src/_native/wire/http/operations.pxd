cimport cython
from libc.stdint cimport uint64_t

from crucible._native.core.buffer cimport Buffer
from crucible._native.core.digest cimport Key
from crucible._native.core.span cimport Span
from crucible._native.core.tally cimport Tally
from crucible._native.wire.http.routes cimport Routes


@cython.final
cdef class OperationNamer:
    cdef Routes routes
    cdef Key key
    cdef Tally learned

    cdef bint learn(self, uint64_t parent, uint64_t segment, bint found) noexcept nogil
    cdef void write_name(self, Span method, Span path, bint found, Buffer* out) noexcept nogil
