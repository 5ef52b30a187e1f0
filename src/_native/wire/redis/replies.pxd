from libc.stdint cimport int64_t

from crucible._native.core.span cimport Span
from crucible._native.wire.protocol cimport Unit
from crucible._native.wire.redis.notes cimport Context
from crucible._native.wire.redis.requests cimport Requests
from crucible._native.wire.redis.resp cimport Scanner


cdef struct Replies:
    Scanner scanner
    bint in_push
    Context context
    int64_t subscriptions[3]  # to channels, patterns and shard channels


cdef int follow_replies(Replies* state, Requests* requests, Span* input, Unit* unit) noexcept nogil
cdef bint is_forbidden(Span error) noexcept nogil
cdef bint is_out_of_service(Span error) noexcept nogil
cdef Span error_code(Span text) noexcept nogil
cdef bint is_one_of(Span code, const char* codes) noexcept nogil


cdef inline bint is_subscribed(const Replies* state) noexcept nogil:
    return state.subscriptions[0] + state.subscriptions[1] + state.subscriptions[2] > 0
