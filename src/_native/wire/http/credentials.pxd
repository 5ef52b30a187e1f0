cimport cython

from crucible._native.core.span cimport Span


cdef struct Pattern:
    Span text
    bint any_start
    bint any_end
    bint is_credential


@cython.final
cdef class CredentialNames:
    cdef list owners
    cdef Pattern* patterns
    cdef size_t count

    cdef bint includes(self, Span name) noexcept nogil
