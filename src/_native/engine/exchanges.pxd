from libc.stdint cimport uint8_t, uint32_t, uint64_t

from crucible._native.core.buffer cimport Buffer, buffer_size
from crucible._native.core.span cimport Span
from crucible._native.core.vocabulary cimport Reason
from crucible._native.engine.inlet cimport Inlet
from crucible._native.wire.protocol cimport Unit


# One unit on its way through a session.
cdef struct Exchange:
    Unit unit
    uint64_t began_at_ns
    uint64_t sent_at_ns  # when the last of the request went to the serving endpoint; 0 until then
    size_t kept_bytes  # of its request, in `Exchanges.requests`
    uint32_t company  # how many others its thread had in flight when it began
    uint8_t keeps_company
    uint8_t capturing  # a run has seen it and has yet to count it
    uint8_t marks_write  # the write clock has it as in flight
    uint8_t marks_waiting
    uint8_t requested  # the request is complete
    uint8_t answered


cdef struct Exchanges:
    uint32_t session  # tells this session's writes from those of others
    Buffer queue  # of Exchange, oldest first
    Buffer requests
    Buffer reply  # to the oldest
    uint64_t reply_began_at_ns  # 0 until the oldest has part of its reply
    uint64_t held_back_ns  # how long that reply has waited for a slow client


cdef Exchange* exchanges_begin(Exchanges* open, Inlet inlet, const Unit* unit, uint64_t now_ns) noexcept nogil
cdef void exchanges_request(Exchanges* open, Inlet inlet, Span piece, bint ended, uint64_t now_ns) noexcept nogil
cdef void exchanges_sent(Exchanges* open, uint64_t sent_at_ns) noexcept nogil
cdef void exchanges_unsend(Exchanges* open) noexcept nogil
cdef void exchanges_reply(Exchanges* open, Inlet inlet, Span piece, uint64_t arrived_at_ns) noexcept nogil
cdef void exchanges_answer(
    Exchanges* open, Inlet inlet, Span last_piece, Span context, uint64_t arrived_at_ns
) noexcept nogil
cdef void exchanges_abandon(Exchanges* open, Inlet inlet, Reason reason) noexcept nogil
cdef void exchanges_shed(Exchanges* open, Inlet inlet, uint64_t now_ns) noexcept nogil
cdef void exchanges_join_run(Exchanges* open, Inlet inlet) noexcept nogil
cdef void exchanges_leave_run(Exchanges* open, Inlet inlet) noexcept nogil
cdef void exchanges_free(Exchanges* open) noexcept nogil


cdef inline size_t exchange_count(const Exchanges* open) noexcept nogil:
    return buffer_size(&open.queue) // sizeof(Exchange)


cdef inline Exchange* oldest(const Exchanges* open) noexcept nogil:
    return <Exchange*>(open.queue.data + open.queue.start) if buffer_size(&open.queue) else NULL


cdef inline Exchange* newest(const Exchanges* open) noexcept nogil:
    return <Exchange*>(open.queue.data + open.queue.end) - 1 if buffer_size(&open.queue) else NULL


cdef inline Exchange* being_requested(const Exchanges* open) noexcept nogil:
    cdef Exchange* exchange = newest(open)
    return exchange if exchange != NULL and not exchange.requested else NULL


cdef inline bint only_waits(const Exchanges* open) noexcept nogil:
    """Whether the oldest is still blocked, or is a transaction that is still open."""
    cdef Exchange* exchange = oldest(open)
    return exchange != NULL and exchange.unit.open_ended and (open.reply_began_at_ns == 0 or not exchange.requested)


cdef inline Exchange* being_answered(const Exchanges* open) noexcept nogil:
    cdef Exchange* exchange = oldest(open)
    return exchange if exchange != NULL and not exchange.answered else NULL
