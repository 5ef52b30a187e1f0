from libc.stdint cimport int64_t

from crucible._native.core.buffer cimport Buffer
from crucible._native.core.span cimport Span

cdef enum:
    UNKNOWN = -1


cdef class Message:
    cdef Buffer head
    cdef Buffer body
    cdef int64_t declared_bytes  # by Content-Length, or UNKNOWN
    cdef int64_t expected_bytes  # of the body, or UNKNOWN
    cdef bint is_chunked
    cdef bint is_endless
    cdef bint has_body
    cdef bint is_whole
    cdef bytes traceparent

    cdef int write_in_line(self, Span text) except -1
    cdef int write_fields(self, object fields) except -1
    cdef int add(self, object piece, bint is_last, str if_short) except -1
    cdef bytes framed(self)


cdef Message request_of(bytes opening, bytes target, object fields, bint is_multiplexed)
cdef Message reply_of(bytes opening, int status, object fields)
