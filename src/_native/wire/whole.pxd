from crucible._native.core.span cimport Span
from crucible._native.core.vocabulary cimport Reason
from crucible._native.wire.protocol cimport Unit, Wire


cdef Reason frame_request(Wire wire, void* state, Span* request, Unit* unit) noexcept nogil
cdef Reason frame_reply(Wire wire, void* state, Span* reply, Unit* unit) noexcept nogil
