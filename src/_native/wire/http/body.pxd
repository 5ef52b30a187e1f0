from libc.stdint cimport uint64_t

from crucible._native.core.span cimport Span
from crucible._native.wire.http.head cimport Head
from crucible._native.wire.parsing cimport Parsed


cdef enum Expecting:
    NO_BODY
    SIZED_DATA
    CHUNK_SIZE
    CHUNK_DATA
    CHUNK_END
    TRAILER
    DATA_UNTIL_CLOSE


cdef struct Body:
    Expecting expecting
    uint64_t remaining  # bytes of the body or the chunk, or those that trailers may still take


cdef Body body_of(const Head* head, bint may_end_at_close) noexcept nogil
cdef Parsed body_step(Body* body, Span* input, Span* data) noexcept nogil
cdef Parsed body_skip(Body* body, Span* input) noexcept nogil
cdef Span body_gather(Body body, Span framed) noexcept nogil
