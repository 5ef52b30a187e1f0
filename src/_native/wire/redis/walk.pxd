from crucible._native.core.span cimport Span
from crucible._native.wire.fields.tree cimport Builder
from crucible._native.wire.redis.calls cimport Call
from crucible._native.wire.redis.commands cimport Shape


cdef bint walk_reply(Builder* builder, Span* whole, Shape shape, const Call* call) noexcept nogil
cdef Span comparable_error(Span text) noexcept nogil
