from libc.stdint cimport int64_t

from crucible._native.core.span cimport Span
from crucible._native.wire.parsing cimport Parsed

cdef enum:
    MAX_HEAD_BYTES = 65536


cdef struct Field:
    Span name
    Span value
    Span line  # with its line ending


cdef struct Head:
    size_t size  # with the blank line
    Span method
    Span target
    int status
    bint is_http10
    Span fields
    int64_t content_length  # -1 when there is none
    bint repeats_length
    bint has_transfer_coding
    bint chunked  # the last transfer coding is chunked
    bint other_transfer_coding
    bint ambiguous  # two recipients could disagree on where the body ends
    bint says_close
    bint says_keep_alive
    bint upgrades
    bint expects
    bint overrides_method
    bint has_location_or_coding
    size_t host_count
    Span host
    Span content_type
    Span copy_mark  # its data is NULL when the request is no copy


cdef Parsed parse_request(Span input, Head* head) noexcept nogil
cdef Parsed parse_reply(Span input, Head* head) noexcept nogil
cdef bint split_field(Span text, Field* field) noexcept nogil
cdef bint next_field(Span* fields, Field* field) noexcept nogil
cdef Span media_type(Span content_type) noexcept nogil
cdef bint is_endless(Span media) noexcept nogil
cdef Span split_origin(Span* url) noexcept nogil
cdef Span path_of(Span target) noexcept nogil
