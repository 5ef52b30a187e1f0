"""Frames messages that were handed over whole: each must be exactly one unit's, with nothing missing or left over.

The caller owns the state and the bytes, which may be moved in place. Any thread may call it.
"""
from libc.stdint cimport uint8_t
from libc.string cimport memmove

from crucible._native.core.span cimport skip
from crucible._native.core.vocabulary cimport REASON_NONE, REASON_NOT_UNDERSTOOD, REASON_TUNNEL
from crucible._native.wire.protocol cimport ASIDE, ENDED, REFUSED, TUNNEL, UNPAIRED


cdef inline Reason frame(Wire wire, void* state, Span* message, Unit* unit, bint is_reply) noexcept nogil:
    """Leaves `message` without what belongs to no unit, such as an interim reply."""
    cdef Span rest = message[0]
    cdef size_t before
    cdef int found
    while rest.size:
        before = rest.size
        found = wire.scan_reply(state, &rest, unit) if is_reply else wire.scan_request(state, &rest, unit)
        if found & (REFUSED | TUNNEL | UNPAIRED):
            return REASON_TUNNEL if is_reply and found & TUNNEL else REASON_NOT_UNDERSTOOD
        if found & ENDED:
            return REASON_NOT_UNDERSTOOD if rest.size else REASON_NONE
        if rest.size == before:
            return REASON_NOT_UNDERSTOOD
        if found & ASIDE:
            memmove(<uint8_t*>message.data + (before - rest.size), message.data, message.size - before)
            skip(message, before - rest.size)
    return REASON_NONE if is_reply and wire.reply_ends_at_close(state) else REASON_NOT_UNDERSTOOD


cdef Reason frame_request(Wire wire, void* state, Span* request, Unit* unit) noexcept nogil:
    """NONE if it is whole."""
    return frame(wire, state, request, unit, False)


cdef Reason frame_reply(Wire wire, void* state, Span* reply, Unit* unit) noexcept nogil:
    return frame(wire, state, reply, unit, True)
