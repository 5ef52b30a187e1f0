"""The units that one session has in flight, and the bytes kept of those that a run may compare.

Replies come in the order of their requests. Each unit that a run sees is counted exactly once, as soon as its fate is
known. `inlet` is None when there is no run. It all belongs to the session's thread.
"""
from libc.stdint cimport UINT32_MAX, UINT64_MAX
from libc.string cimport memset

from crucible._native.core.buffer cimport (
    buffer_append, buffer_consume, buffer_free, buffer_recycle, buffer_reserve, buffer_view,
)
from crucible._native.core.clock cimport NS_PER_S, NS_PER_US, elapsed, monotonic_ns
from crucible._native.core.span cimport span
from crucible._native.core.vocabulary cimport (
    ACCESS_READ, ACCESS_WRITE, REASON_CLIENT_GONE, REASON_NONE, REASON_NOT_APPLIED, REASON_RUN_BEGAN, REASON_RUN_ENDED,
    REASON_TOO_LARGE, REASON_UNSENT_BODY,
)
from crucible._native.engine.inlet cimport Record

cdef enum:
    KEPT_CAPACITY = 4096  # by an idle session
    MAX_CAPTURE_AGE_S = 2
    MAX_SLOW_CAPTURE_BYTES = 65536


cdef void forget_reply(Exchanges* open, Inlet inlet) noexcept nogil:
    inlet.spare_bytes += buffer_size(&open.reply)
    buffer_recycle(&open.reply, KEPT_CAPACITY)


cdef void stop_capturing(Exchanges* open, Inlet inlet, Exchange* exchange) noexcept nogil:
    exchange.capturing = False
    inlet.spare_bytes += exchange.kept_bytes
    if exchange == oldest(open):
        forget_reply(open, inlet)
        buffer_consume(&open.requests, exchange.kept_bytes)
    else:
        open.requests.end -= exchange.kept_bytes  # No later one has kept anything.
    exchange.kept_bytes = 0
    if buffer_size(&open.requests) == 0:
        buffer_recycle(&open.requests, KEPT_CAPACITY)


cdef void skip(Exchanges* open, Inlet inlet, Exchange* exchange, Reason reason) noexcept nogil:
    inlet.skip(&exchange.unit, reason)
    stop_capturing(open, inlet, exchange)


cdef bint may_keep(Exchanges* open, Inlet inlet, Exchange* exchange, size_t size) noexcept nogil:
    """Whether the exchange is still to be compared once one of its messages has `size` bytes."""
    if exchange.unit.skip != REASON_NONE:
        skip(open, inlet, exchange, exchange.unit.skip)
    elif max(size, exchange.unit.declared_bytes) > inlet.capture_limit_bytes:
        skip(open, inlet, exchange, REASON_TOO_LARGE)
    return exchange.capturing


cdef bint keep(Exchanges* open, Inlet inlet, Exchange* exchange, Buffer* into, Span piece) noexcept nogil:
    if piece.size <= inlet.spare_bytes and buffer_append(into, piece):
        inlet.spare_bytes -= piece.size
        return True
    inlet.drop(&exchange.unit)
    stop_capturing(open, inlet, exchange)
    return False


cdef inline void begin_write(Exchanges* open, Inlet inlet, Exchange* exchange) noexcept nogil:
    if exchange.unit.access == ACCESS_WRITE and not exchange.marks_write:
        exchange.marks_write = True
        inlet.writes.began(&exchange.unit, open.session)


cdef inline void decide(Exchanges* open, Inlet inlet, Exchange* exchange, uint64_t now_ns) noexcept nogil:
    exchange.began_at_ns = now_ns
    exchange.company = inlet.in_flight
    # What only waits is neither load nor a write, until it is answered.
    if not exchange.answered and not exchange.unit.open_ended:
        exchange.keeps_company = True
        inlet.in_flight += 1
        begin_write(open, inlet, exchange)
    elif not exchange.answered and exchange.unit.access == ACCESS_WRITE:
        exchange.marks_waiting = True
        inlet.writes.note_waiting(&exchange.unit, 1)
    if exchange.capturing and not inlet.admit(&exchange.unit):
        stop_capturing(open, inlet, exchange)


cdef inline void land(Exchanges* open, Inlet inlet, Exchange* exchange, uint64_t now_ns) noexcept nogil:
    if exchange.marks_waiting:
        exchange.marks_waiting = False
        inlet.writes.note_waiting(&exchange.unit, -1)
    if exchange.keeps_company:
        exchange.keeps_company = False
        inlet.in_flight -= 1
    if exchange.marks_write:
        exchange.marks_write = False
        inlet.writes.ended(&exchange.unit, open.session, now_ns)


cdef inline void retire(Exchanges* open) noexcept nogil:
    cdef Exchange* exchange = oldest(open)
    if exchange.requested and exchange.answered:
        buffer_consume(&open.queue, sizeof(Exchange))
        open.reply_began_at_ns = open.held_back_ns = 0
        if buffer_size(&open.queue) == 0:
            buffer_recycle(&open.queue, KEPT_CAPACITY)


cdef Exchange* exchanges_begin(Exchanges* open, Inlet inlet, const Unit* unit, uint64_t now_ns) noexcept nogil:
    """NULL when memory has run out."""
    if not buffer_reserve(&open.queue, sizeof(Exchange)):
        return NULL
    open.queue.end += sizeof(Exchange)
    cdef Exchange* exchange = newest(open)
    memset(exchange, 0, sizeof(Exchange))
    exchange.unit = unit[0]
    exchange.began_at_ns = now_ns
    exchange.capturing = inlet is not None
    if exchange.capturing and not unit.undecided:
        decide(open, inlet, exchange, now_ns)
    return exchange


cdef void exchanges_request(Exchanges* open, Inlet inlet, Span piece, bint ended, uint64_t now_ns) noexcept nogil:
    """More of the newest request."""
    cdef Exchange* exchange = newest(open)
    if ended and exchange.unit.undecided and inlet is not None:
        decide(open, inlet, exchange, now_ns)
    if exchange.capturing and may_keep(open, inlet, exchange, exchange.kept_bytes + piece.size):
        if keep(open, inlet, exchange, &open.requests, piece):
            exchange.kept_bytes += piece.size
    if ended:
        exchange.requested = True
        retire(open)


cdef void exchanges_sent(Exchanges* open, uint64_t sent_at_ns) noexcept nogil:
    """Everything that the client has sent so far has gone to the serving endpoint."""
    cdef Exchange* first = oldest(open)
    cdef size_t count = exchange_count(open)
    while count and first[count - 1].sent_at_ns == 0:
        count -= 1
        if first[count].requested:
            first[count].sent_at_ns = sent_at_ns


cdef void exchanges_unsend(Exchanges* open) noexcept nogil:
    """They are about to be sent again."""
    cdef size_t index
    for index in range(exchange_count(open)):
        oldest(open)[index].sent_at_ns = 0


cdef void offer(
    Exchanges* open, Inlet inlet, Exchange* exchange, Span context, Span reply, uint64_t arrived_at_ns
) noexcept nogil:
    cdef Record record
    cdef uint64_t latency_ns = max(
        elapsed(exchange.sent_at_ns + open.held_back_ns, arrived_at_ns),
        elapsed(exchange.sent_at_ns, open.reply_began_at_ns),
    )
    record.unit = exchange.unit
    record.company = max(exchange.company, inlet.in_flight) * inlet.peer_count + inlet.peer_count - 1
    record.began_at_ns = exchange.began_at_ns
    record.captured_at_ns = arrived_at_ns
    record.latency_us = min(latency_ns // NS_PER_US, <uint64_t>UINT32_MAX)
    record.context_bytes = context.size
    record.request_bytes = exchange.kept_bytes
    record.session = open.session
    memset(record.trace_id, 0, sizeof(record.trace_id))
    record.overlapped_a_write = (
        exchange.unit.access == ACCESS_READ and inlet.writes.is_awaited(&exchange.unit)
    ) or inlet.writes.overlapped(&exchange.unit, open.session, exchange.began_at_ns)
    record.follows_a_write = exchange.unit.open_ended and inlet.writes.overlapped(
        &exchange.unit, open.session, UINT64_MAX
    )
    inlet.offer(&record, context, span(buffer_view(&open.requests).data, exchange.kept_bytes), reply)
    stop_capturing(open, inlet, exchange)


cdef void exchanges_reply(Exchanges* open, Inlet inlet, Span piece, uint64_t arrived_at_ns) noexcept nogil:
    """More of the oldest reply, but not the last of it."""
    cdef Exchange* exchange = oldest(open)
    if open.reply_began_at_ns == 0:
        open.reply_began_at_ns = arrived_at_ns
    if exchange.capturing and may_keep(open, inlet, exchange, buffer_size(&open.reply) + piece.size):
        if buffer_size(&open.reply) == 0 and exchange.unit.declared_bytes <= inlet.spare_bytes:
            buffer_reserve(&open.reply, piece.size + exchange.unit.declared_bytes)  # Growing would copy it again.
        keep(open, inlet, exchange, &open.reply, piece)


cdef void exchanges_answer(
    Exchanges* open, Inlet inlet, Span last_piece, Span context, uint64_t arrived_at_ns
) noexcept nogil:
    cdef Exchange* exchange = oldest(open)
    if open.reply_began_at_ns == 0:
        open.reply_began_at_ns = arrived_at_ns
    if exchange.unit.open_ended and inlet is not None:
        begin_write(open, inlet, exchange)
    land(open, inlet, exchange, arrived_at_ns)
    if exchange.capturing and may_keep(open, inlet, exchange, buffer_size(&open.reply) + last_piece.size):
        # In a pipeline the backlog is of later requests. A lone one that is answered early may never be read.
        if exchange.sent_at_ns == 0 and exchange.requested and not exchange.unit.exclusive:
            exchange.sent_at_ns = exchange.began_at_ns
        if exchange.sent_at_ns == 0:
            skip(open, inlet, exchange, REASON_UNSENT_BODY)
        elif buffer_size(&open.reply) == 0:
            offer(open, inlet, exchange, context, last_piece, arrived_at_ns)
        elif keep(open, inlet, exchange, &open.reply, last_piece):
            offer(open, inlet, exchange, context, buffer_view(&open.reply), arrived_at_ns)
    exchange.answered = True
    retire(open)


cdef void exchanges_abandon(Exchanges* open, Inlet inlet, Reason reason) noexcept nogil:
    """No reply will be followed for any of them. A request that is still arriving stays, as if answered."""
    cdef Exchange* exchange = oldest(open)
    # A write that is still blocked, or a transaction that is still open, has changed nothing for a mirror to miss.
    if (reason == REASON_CLIENT_GONE or reason == REASON_NOT_APPLIED) and only_waits(open):
        exchange.unit.access = ACCESS_READ
    while exchange != NULL:
        if exchange.capturing:
            skip(open, inlet, exchange, reason)
        land(open, inlet, exchange, monotonic_ns())
        exchange.answered = True
        if not exchange.requested:
            return
        retire(open)
        exchange = oldest(open)


cdef void exchanges_shed(Exchanges* open, Inlet inlet, uint64_t now_ns) noexcept nogil:
    """When room for captures runs low, a slow one gives up what it holds, so that it cannot keep the others out."""
    cdef Exchange* exchange = oldest(open)
    cdef size_t index = exchange_count(open)
    if inlet is None or exchange == NULL or inlet.spare_bytes > inlet.budget_bytes // 2:
        return
    if buffer_size(&open.requests) + buffer_size(&open.reply) <= MAX_SLOW_CAPTURE_BYTES:
        return
    if elapsed(max(exchange.began_at_ns, open.reply_began_at_ns), now_ns) > <uint64_t>MAX_CAPTURE_AGE_S * NS_PER_S:
        while index:
            index -= 1
            if exchange[index].capturing:
                inlet.drop(&exchange[index].unit)
                stop_capturing(open, inlet, &exchange[index])


cdef void exchanges_join_run(Exchanges* open, Inlet inlet) noexcept nogil:
    """A write whose start the run has missed cannot be copied. One that may yet come to nothing is counted later."""
    cdef size_t index
    cdef Exchange* exchange
    for index in range(exchange_count(open)):
        exchange = &oldest(open)[index]
        if exchange.unit.access != ACCESS_WRITE:
            continue
        if exchange.unit.skip == REASON_NONE:
            exchange.unit.skip = REASON_RUN_BEGAN
        exchange.capturing = only_waits(open) if index == 0 else exchange.unit.open_ended
        if not exchange.capturing:
            inlet.skip(&exchange.unit, exchange.unit.skip)


cdef void exchanges_leave_run(Exchanges* open, Inlet inlet) noexcept nogil:
    cdef size_t index
    cdef Exchange* first = oldest(open)
    cdef Unit counted
    for index in range(exchange_count(open)):
        if first[index].capturing:
            counted = first[index].unit  # A later run must still see it as the write that it may become.
            if index == 0 and only_waits(open):
                counted.access = ACCESS_READ
            inlet.skip(&counted, REASON_RUN_ENDED)
        first[index].capturing = first[index].marks_write = first[index].keeps_company = False
        first[index].marks_waiting = False
        first[index].kept_bytes = 0
    buffer_free(&open.requests)
    buffer_free(&open.reply)


cdef void exchanges_free(Exchanges* open) noexcept nogil:
    buffer_free(&open.requests)
    buffer_free(&open.reply)
    buffer_free(&open.queue)
