"""One client and its own connection to the serving endpoint.

Bytes are forwarded as they come, and a side is not read while the other has a backlog, so a session holds little more
than one read. Nothing here waits for a comparison. A session belongs to its relay's thread, and frees itself.
"""
from libc.string cimport memset

from crucible._native.core.buffer cimport (
    buffer_append, buffer_clear, buffer_consume, buffer_free, buffer_recycle, buffer_size, buffer_view,
)
from crucible._native.core.clock cimport elapsed
from crucible._native.core.memory cimport allocate_zeroed, release
from crucible._native.core.span cimport Span, span, take
from crucible._native.core.vocabulary cimport (
    OUTCOME_CERTIFICATE_REJECTED, REASON_CLIENT_GONE, REASON_MALFORMED, REASON_NONE, REASON_NOT_UNDERSTOOD,
    REASON_SERVING_FAILED, REASON_TUNNEL,
)
from crucible._native.engine.exchanges cimport (
    Exchange, being_answered, being_requested, exchange_count, exchanges_abandon, exchanges_answer, exchanges_begin,
    exchanges_free, exchanges_reply, exchanges_request, exchanges_sent, exchanges_unsend, newest, oldest,
)
from crucible._native.engine.inlet cimport Inlet
from crucible._native.engine.seats cimport MAX_UNSEATED
from crucible._native.libs.compiler cimport RELAXED, atomic_add
from crucible._native.net.connection cimport (
    CLOSED, FAILED, HANDSHAKING, OPEN, connection_advance, connection_arrival_ns, connection_close, connection_dial,
    connection_receive, connection_send, connection_shut, has_backlog, has_input, is_outdated,
)
from crucible._native.net.reactor cimport SCRATCH_BYTES
from crucible._native.wire.protocol cimport (
    ASIDE, BEGAN, CLOSES, ENDED, NOT_REFUSED, REFUSED, SERVING_CLOSED, SERVING_UNREACHABLE, SERVING_UNTRUSTED, TUNNEL,
    UNPAIRED, Unit,
)

cdef enum:
    OWN_UNITS = 1024  # that any session may have in flight
    SHARED_UNITS = 262144  # that a thread's sessions may borrow between them
    MAX_REPEAT_BYTES = 65536
    KEPT_CAPACITY = 4096  # by an idle session

cdef uint64_t sessions_made = 0


cdef class Relay(Reactor):
    def __cinit__(self):
        self.inlet = <void*>None

    def __dealloc__(self):
        buffer_free(&self.outgoing)


cdef Session* session_new(Relay relay) noexcept nogil:
    """NULL when there is no room even to tell the client so."""
    cdef Session* session = <Session*>allocate_zeroed(sizeof(Session) + relay.wire.state_bytes)
    if session == NULL:
        return NULL
    session.seated = relay.seats.take()
    if not session.seated:
        if relay.unseated_count == MAX_UNSEATED:
            release(session)
            return NULL
        relay.unseated_count += 1
    session.open.session = atomic_add(&sessions_made, 2, RELAXED) | 1  # Odd, and so never NO_SESSION.
    session.task.run = run
    session.relay = <void*>relay
    session.active_at_ns = relay.now_ns
    session.next = relay.sessions
    if session.next != NULL:
        session.next.previous = session
    relay.sessions = session
    relay.session_count += 1
    return session


cdef void destroy(Relay relay, Session* session) noexcept nogil:
    if session.previous == NULL:
        relay.sessions = session.next
    else:
        session.previous.next = session.next
    if session.next != NULL:
        session.next.previous = session.previous
    relay.session_count -= 1
    relay.lent_units -= session.borrowed_units
    if session.seated:
        relay.seats.give_back()
    else:
        relay.unseated_count -= 1
    relay.wire.free_state(session.wire_state)
    exchanges_free(&session.open)
    buffer_free(&session.unframed_request)
    buffer_free(&session.unframed_reply)
    buffer_free(&session.repeat)
    release(session)


cdef bint session_is_idle(const Session* session) noexcept nogil:
    return exchange_count(&session.open) == 0 and buffer_size(&session.unframed_request) == 0


cdef void session_close(Session* session, Reason reason) noexcept nogil:
    """Lets the client read what it has been sent. Closing outright would reset it if it were still writing."""
    exchanges_abandon(&session.open, <Inlet>(<Relay>session.relay).inlet, reason)
    connection_close(&session.upstream, False)
    connection_shut(&session.client)
    session.mode = CLOSING
    session.active_at_ns = (<Relay>session.relay).now_ns
    (<Relay>session.relay).schedule(&session.task)


cdef void session_finish(Session* session, Reason reason, bint abort) noexcept nogil:
    exchanges_abandon(&session.open, <Inlet>(<Relay>session.relay).inlet, reason)
    connection_close(&session.upstream, abort)
    connection_close(&session.client, abort)
    session.mode = FINISHED
    (<Relay>session.relay).schedule(&session.task)


cdef void session_refuse(Session* session, Refusal refusal, Reason reason) noexcept nogil:
    """Gives the client its protocol's own error, unless it already has part of a reply."""
    cdef Buffer* outgoing = &(<Relay>session.relay).outgoing
    cdef Exchange* exchange = oldest(&session.open)
    if session.open.reply_began_at_ns == 0 and session.mode != TUNNELLING:
        buffer_clear(outgoing)
        (<Relay>session.relay).wire.write_refusal(refusal, NULL if exchange == NULL else &exchange.unit, outgoing)
        connection_send(&session.client, buffer_view(outgoing))
    elif (<Relay>session.relay).wire.reply_ends_at_close(session.wire_state):
        session_finish(session, reason, True)  # An orderly close would pass for the end of the reply.
        return
    session_close(session, reason)


cdef Span receive(Relay relay, Connection* source, Buffer* unframed, bint wanted) noexcept nogil:
    """What is left over from earlier reads, followed by one new read if that is wanted."""
    cdef Span fresh = span(relay.scratch, 0)
    if wanted and has_input(source):
        fresh.size = connection_receive(source, relay.scratch, SCRATCH_BYTES)
    if buffer_size(unframed) == 0:
        return fresh
    buffer_append(unframed, fresh)
    return buffer_view(unframed)


cdef void keep_unframed(Buffer* unframed, Span rest) noexcept nogil:
    if buffer_size(unframed) == 0:
        buffer_append(unframed, rest)
    elif rest.size or unframed.failed:
        buffer_consume(unframed, buffer_size(unframed) - rest.size)
    else:
        buffer_recycle(unframed, KEPT_CAPACITY)


cdef inline bint takes_requests(const Session* session) noexcept nogil:
    cdef Exchange* exchange = newest(&session.open)
    if session.refusal != NOT_REFUSED or (session.has_last_reply and being_requested(&session.open) == NULL):
        return False
    return exchange == NULL or not exchange.requested or not exchange.unit.exclusive


cdef void stop_pairing(Relay relay, Session* session, Mode mode, Reason reason) noexcept nogil:
    session.mode = max(session.mode, mode)
    exchanges_abandon(&session.open, <Inlet>relay.inlet, reason)
    connection_send(&session.client, buffer_view(&session.unframed_reply))
    buffer_free(&session.unframed_reply)


cdef inline bint has_room(Relay relay, Session* session) noexcept nogil:
    if exchange_count(&session.open) > OWN_UNITS + session.borrowed_units:
        if relay.lent_units == SHARED_UNITS:
            return False
        relay.lent_units += OWN_UNITS
        session.borrowed_units += OWN_UNITS
    return True


cdef bint begin_request(Relay relay, Session* session, const Unit* unit) noexcept nogil:
    if exchange_count(&session.open) == 0:
        if session.mode == PAIRING and not relay.wire.stateful and is_outdated(&session.upstream):
            forget_upstream(session)
        session.may_repeat = session.upstream_has_answered and not relay.wire.stateful
        buffer_recycle(&session.repeat, KEPT_CAPACITY)
    session.may_repeat &= unit.repeatable
    if exchanges_begin(&session.open, <Inlet>relay.inlet, unit, relay.now_ns) == NULL:
        relay.outgoing.failed = True
        return False
    # Waiting instead would deadlock a client that writes its whole pipeline before it reads.
    if session.mode == FORWARDING or not has_room(relay, session):
        stop_pairing(relay, session, FORWARDING, REASON_NOT_UNDERSTOOD)
    return True


cdef void frame_requests(Relay relay, Session* session, Span* input) noexcept nogil:
    """Moves all that may be forwarded from `input` to the relay's outgoing buffer."""
    cdef Unit fresh
    cdef Unit* unit
    cdef Span piece
    cdef int found
    while input.size and takes_requests(session):
        if being_requested(&session.open) == NULL:
            memset(&fresh, 0, sizeof(Unit))
            unit = &fresh
        else:
            unit = &newest(&session.open).unit
        piece = input[0]
        found = relay.wire.scan_request(session.wire_state, input, unit)
        piece.size -= input.size
        if found & REFUSED:
            session.refusal = unit.refusal
            if unit == &fresh and <Inlet>relay.inlet is not None:
                (<Inlet>relay.inlet).skip(unit, REASON_MALFORMED if unit.skip == REASON_NONE else unit.skip)
            return
        if found == 0 and piece.size == 0:
            return
        if found & ASIDE:
            continue
        if not found & BEGAN:
            buffer_append(&relay.outgoing, piece)
        elif begin_request(relay, session, unit):
            relay.plan.forward(piece, &relay.outgoing)
        else:
            return
        if found & (TUNNEL | UNPAIRED):
            stop_pairing(relay, session, TUNNELLING if found & TUNNEL else FORWARDING, REASON_NOT_UNDERSTOOD)
        exchanges_request(&session.open, <Inlet>relay.inlet, piece, found & (ENDED | TUNNEL), relay.now_ns)
        if found & TUNNEL:
            buffer_append(&relay.outgoing, take(input, input.size))


cdef void send_upstream(Relay relay, Session* session, Span data) noexcept nogil:
    if session.upstream.phase == CLOSED:
        connection_dial(&session.upstream, relay, &session.task, relay.remote)
    session.upstream.stream.timed = <Inlet>relay.inlet is not None
    connection_send(&session.upstream, data)


cdef inline void note_sent(Session* session) noexcept nogil:
    cdef Connection* upstream = &session.upstream
    if upstream.stream.timed and upstream.phase == OPEN and not has_backlog(upstream) and not upstream.stream.broken:
        exchanges_sent(&session.open, upstream.stream.sent_at_ns)


cdef void relay_requests(Relay relay, Session* session) noexcept nogil:
    if has_backlog(&session.upstream):
        return
    cdef Span input = receive(relay, &session.client, &session.unframed_request, not session.is_waiting_its_turn)
    cdef Span outgoing
    if input.size == 0:
        return
    if session.mode == TUNNELLING:
        outgoing = take(&input, input.size)
    else:
        buffer_clear(&relay.outgoing)
        frame_requests(relay, session, &input)
        outgoing = buffer_view(&relay.outgoing)
        if relay.outgoing.failed:
            session_finish(session, REASON_SERVING_FAILED, True)
            return
    if outgoing.size:
        send_upstream(relay, session, outgoing)
        note_sent(session)
        if session.may_repeat:
            session.may_repeat = (
                buffer_size(&session.repeat) + outgoing.size <= MAX_REPEAT_BYTES
                and buffer_append(&session.repeat, outgoing)
            )
    session.is_waiting_its_turn = input.size and not takes_requests(session)
    keep_unframed(&session.unframed_request, input)


cdef inline void answer(Relay relay, Session* session, Span last_piece) noexcept nogil:
    cdef Span context = relay.wire.context(session.wire_state)
    exchanges_answer(&session.open, <Inlet>relay.inlet, last_piece, context, session.replied_at_ns)


cdef int frame_replies(Relay relay, Session* session, Span* input) noexcept nogil:
    """Consumes all that may be forwarded. Returns the last scan's flags."""
    cdef Exchange* exchange
    cdef Span piece
    cdef int found = 0
    session.replied_at_ns = connection_arrival_ns(&session.upstream) if session.upstream.stream.timed else relay.now_ns
    while input.size and not found & CLOSES:
        exchange = being_answered(&session.open)
        piece = input[0]
        found = relay.wire.scan_reply(session.wire_state, input, NULL if exchange == NULL else &exchange.unit)
        piece.size -= input.size
        if found & REFUSED:
            session.refusal = exchange.unit.refusal
            break
        if found & (TUNNEL | UNPAIRED):
            session.mode = TUNNELLING if found & TUNNEL else FORWARDING
            exchanges_abandon(
                &session.open, <Inlet>relay.inlet, REASON_TUNNEL if found & TUNNEL else REASON_NOT_UNDERSTOOD
            )
            break
        if found == 0 and piece.size == 0:
            break
        if found & ENDED:
            answer(relay, session, piece)
        elif not found & ASIDE:
            exchanges_reply(&session.open, <Inlet>relay.inlet, piece, session.replied_at_ns)
    return found


cdef void relay_replies(Relay relay, Session* session) noexcept nogil:
    if has_backlog(&session.client) or not has_input(&session.upstream):
        return
    cdef Span input = receive(relay, &session.upstream, &session.unframed_reply, True)
    cdef Span rest = input
    cdef int found = 0
    if input.size == 0:
        return
    session.upstream_has_answered = True
    session.may_repeat = False
    if session.mode == PAIRING:
        found = frame_replies(relay, session, &rest)
    if session.mode != PAIRING:
        rest.size = 0
    connection_send(&session.client, span(input.data, input.size - rest.size))
    keep_unframed(&session.unframed_reply, rest)
    if found & REFUSED:
        session_refuse(session, session.refusal, REASON_SERVING_FAILED)
    elif found & CLOSES:
        session.has_last_reply = True


cdef void upstream_ended(Relay relay, Session* session) noexcept nogil:
    cdef bint was_reset = session.upstream.stream.broken
    cdef Reason reason = REASON_CLIENT_GONE if session.upstream.shut else REASON_SERVING_FAILED
    if session.mode == TUNNELLING and not was_reset and not session.client.ended:
        connection_shut(&session.client)  # The other direction may go on.
    elif session.mode != PAIRING and was_reset:
        session_finish(session, reason, True)
    elif session.mode != PAIRING or session.has_last_reply:
        session_close(session, reason)
    elif relay.wire.reply_ends_at_close(session.wire_state) and not was_reset:
        # After the client's own close, the serving endpoint may have cut the reply short, and nothing would show it.
        if not session.upstream.shut:
            answer(relay, session, span(NULL, 0))
        session_close(session, reason)
    elif exchange_count(&session.open) == 0 and not relay.wire.stateful:
        forget_upstream(session)
    elif session.may_repeat and not session.upstream.shut:
        forget_upstream(session)
        exchanges_unsend(&session.open)
        send_upstream(relay, session, buffer_view(&session.repeat))
    elif exchange_count(&session.open) and not session.upstream.shut:
        session_refuse(session, SERVING_CLOSED, reason)
    else:
        session_close(session, reason)


cdef void forget_upstream(Session* session) noexcept nogil:
    connection_close(&session.upstream, False)
    buffer_free(&session.unframed_reply)
    session.upstream_has_answered = session.may_repeat = False


cdef void client_ended(Session* session) noexcept nogil:
    """The client may still be reading, so the serving endpoint decides what a half-closed connection means."""
    cdef Exchange* exchange = oldest(&session.open)
    if session.upstream.phase == CLOSED or session.upstream.ended or (session.mode == PAIRING and exchange == NULL):
        session_close(session, REASON_CLIENT_GONE)
    else:
        connection_shut(&session.upstream)


cdef void act_on_endings(Relay relay, Session* session) noexcept nogil:
    cdef Exchange* exchange = oldest(&session.open)
    if session.unframed_request.failed or session.unframed_reply.failed:
        session_finish(session, REASON_SERVING_FAILED, True)
    elif session.client.stream.broken and (session.client.ended or session.is_waiting_its_turn):
        # What a client sent before it reset still counts, as it would for the server itself.
        if session.upstream.phase == FAILED or not has_backlog(&session.upstream):
            session_finish(session, REASON_CLIENT_GONE, False)
    elif session.upstream.phase == FAILED:
        session_refuse(
            session,
            SERVING_UNTRUSTED if session.upstream.failure == OUTCOME_CERTIFICATE_REJECTED else SERVING_UNREACHABLE,
            REASON_SERVING_FAILED,
        )
    elif session.has_last_reply and being_requested(&session.open) == NULL:
        if not has_backlog(&session.upstream):
            session_close(session, REASON_SERVING_FAILED)
    elif session.refusal != NOT_REFUSED and (exchange == NULL or not exchange.requested):
        session_refuse(session, session.refusal, REASON_MALFORMED)
    elif session.client.ended and not session.is_waiting_its_turn:
        client_ended(session)
    elif relay.draining and session.mode == PAIRING and session_is_idle(session):
        session_close(session, REASON_CLIENT_GONE)


cdef void note_progress(Relay relay, Session* session) noexcept nogil:
    cdef bint was_starting = session.is_starting
    if exchange_count(&session.open) == 0:
        relay.lent_units -= session.borrowed_units
        session.borrowed_units = 0
    session.is_starting = session.client.phase == HANDSHAKING or (
        exchange_count(&session.open) == 0 and buffer_size(&session.unframed_request)
    )
    if not (was_starting and session.is_starting):
        session.active_at_ns = relay.now_ns
    if session.held_back_since_ns and session.open.reply_began_at_ns:
        session.open.held_back_ns += elapsed(session.held_back_since_ns, relay.now_ns)
    session.held_back_since_ns = relay.now_ns if has_backlog(&session.client) else 0


cdef void linger(Relay relay, Session* session) noexcept nogil:
    if has_backlog(&session.client):
        return
    if has_input(&session.client):
        connection_receive(&session.client, relay.scratch, SCRATCH_BYTES)
    if session.client.ended:
        session_finish(session, REASON_CLIENT_GONE, False)
    elif has_input(&session.client):
        relay.schedule(&session.task)


cdef void step(Relay relay, Session* session) noexcept nogil:
    connection_advance(&session.client)
    if session.client.phase == FAILED:
        session_finish(session, REASON_CLIENT_GONE, False)
        return
    if session.mode == CLOSING:
        linger(relay, session)
        return
    connection_advance(&session.upstream)
    note_sent(session)
    relay_replies(relay, session)
    # A connection that the serving endpoint has closed must not be given the next request.
    if session.mode < CLOSING and session.upstream.ended:
        upstream_ended(relay, session)
    if session.mode < CLOSING:
        relay_requests(relay, session)
    if session.mode < CLOSING:
        act_on_endings(relay, session)
    if session.mode >= CLOSING:
        return
    note_progress(relay, session)
    if (has_input(&session.upstream) and not has_backlog(&session.client)) or (
        has_input(&session.client) and not has_backlog(&session.upstream) and not session.is_waiting_its_turn
    ):
        relay.schedule(&session.task)


cdef void run(Task* task) noexcept nogil:
    cdef Session* session = <Session*>task
    if session.mode == FINISHED:
        destroy(<Relay>session.relay, session)
    else:
        step(<Relay>session.relay, session)
