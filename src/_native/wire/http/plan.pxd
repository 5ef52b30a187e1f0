cimport cython

from crucible._native.core.buffer cimport Buffer
from crucible._native.core.span cimport Span
from crucible._native.wire.http.credentials cimport CredentialNames
from crucible._native.wire.http.head cimport Field, Head
from crucible._native.wire.protocol cimport Plan


@cython.final
cdef class HttpPlan(Plan):
    cdef tuple owners
    cdef bint uses_tls
    cdef Span authority
    cdef Span host  # empty to keep the client's
    cdef Span prefix
    cdef Span copy_fields
    cdef bint has_own_authorization
    cdef CredentialNames withheld  # None when the endpoint may have the client's credentials

    cdef Span write_path(self, const Head* head, Buffer* out) noexcept nogil
    cdef void write_host(self, const Head* head, Buffer* out) noexcept nogil
    cdef bint write_query(self, Span query, Buffer* out) noexcept nogil
    cdef bint withholds(self, Span name) noexcept nogil
    cdef bint write_copy_field(self, const Field* field, Buffer* out) noexcept nogil
