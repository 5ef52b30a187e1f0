"""One client and its own connection to the serving endpoint.

Bytes are forwarded as they come, and a side is not read while the other has a backlog, so a session holds little more
than one read. Nothing here waits for a comparison. A session belongs to its relay's thread, and frees itself.
"""
from libc.string cimport memset

from crucible._native.core.buffer cimport (
    Buffer, buffer_append, buffer_clear, buffer_consume, buffer_free, buffer_recycle, buffer_size, buffer_view,
)
from crucible._native.core.clock cimport elapsed
from crucible._native.core.span cimport Span, span, take
from crucible._native.core.vocabulary cimport (
    ACCESS_WRITE, REASON_CLIENT_GONE, REASON_MALFORMED, REASON_NONE, REASON_NOT_UNDERSTOOD, REASON_SERVING_FAILED,
    REASON_TUNNEL, Reason,
)
from crucible._native.engine.endings cimport act_on_endings, linger, session_finish, session_refuse, upstream_ended
from crucible._native.engine.exchanges cimport (
    Exchange, being_answered, being_requested, exchange_count, exchanges_abandon, exchanges_begin, exchanges_reply,
    exchanges_request, exchanges_sent, newest,
)
from crucible._native.engine.inlet cimport Inlet
from crucible._native.engine.moves cimport begin_replay, follow_replay, must_wait, tend_tie
from crucible._native.engine.relay cimport (
    CLOSING, FINISHED, FLOWING, FORWARDING, OUTDATED, PAIRING, REPLAYING, TIED, TUNNELLING, UNTIED, Mode, Relay,
    Session, answer, forget_upstream, send_upstream, session_free,
)
from crucible._native.libs.compiler cimport RELAXED, atomic_store
from crucible._native.net.connection cimport (
    FAILED, HANDSHAKING, OPEN, Connection, connection_advance, connection_arrival_ns, connection_receive,
    connection_send, has_backlog, has_input, is_outdated,
)
from crucible._native.net.reactor cimport SCRATCH_BYTES
from crucible._native.wire.protocol cimport (
    ASIDE, BEGAN, CLOSES, ENDED, NOT_REFUSED, REFUSED, TUNNEL, UNPAIRED, Plan, Unit, Wire,
)

cdef enum:
    OWN_UNITS = 1024  # that any session may have in flight
    SHARED_UNITS = 262144  # that a thread's sessions may borrow between them
    MAX_REPEAT_BYTES = 65536
    KEPT_CAPACITY = 4096  # by an idle session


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


cdef inline bint is_restrained(Relay relay, Session* session) noexcept nogil:
    return (relay.hold != FLOWING or session.tie != TIED) and must_wait(relay, session)


cdef inline bint takes_replies(Relay relay, const Session* session) noexcept nogil:
    """A client may read nothing until it has written its whole pipeline, which under a hold it cannot."""
    if has_backlog(&session.client) and not (relay.read_ahead_bytes and exchange_count(&session.open)):
        return False
    return has_input(&session.upstream)


cdef inline bint takes_requests(Relay relay, Session* session) noexcept nogil:
    cdef Exchange* exchange = newest(&session.open)
    if session.refusal != NOT_REFUSED or (session.has_last_reply and being_requested(&session.open) == NULL):
        return False
    if is_restrained(relay, session):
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
        if session.mode == PAIRING and not relay.stateful and is_outdated(&session.upstream):
            forget_upstream(session)
        session.may_repeat = session.upstream_has_answered and not relay.stateful
        buffer_recycle(&session.repeat, KEPT_CAPACITY)
    session.may_repeat &= unit.repeatable
    if exchanges_begin(&session.open, <Inlet>relay.inlet, unit, relay.now_ns) == NULL:
        relay.outgoing.failed = True
        return False
    # Waiting instead would deadlock a client that writes its whole pipeline before it reads.
    if session.mode == FORWARDING or not has_room(relay, session):
        stop_pairing(relay, session, FORWARDING, REASON_NOT_UNDERSTOOD)
    return True


cdef inline void note_request(Relay relay, Session* session, const Unit* unit, Span piece, int found) noexcept nogil:
    cdef bint is_known = found & TUNNEL or found & (ENDED if unit.undecided else BEGAN)
    if is_known and unit.access == ACCESS_WRITE:
        session.has_written = True
        atomic_store(&relay.write_count, relay.write_count + 1, RELAXED)
    if unit.restartable:
        if found & BEGAN:
            buffer_clear(&session.repeat)
        buffer_append(&session.repeat, piece)


cdef void frame_requests(Relay relay, Session* session, Span* input) noexcept nogil:
    """Moves all that may be forwarded from `input` to the relay's outgoing buffer."""
    cdef Unit fresh
    cdef Unit* unit
    cdef Span piece
    cdef int found
    while input.size and takes_requests(relay, session):
        if being_requested(&session.open) == NULL:
            memset(&fresh, 0, sizeof(Unit))
            unit = &fresh
        else:
            unit = &newest(&session.open).unit
        piece = input[0]
        found = (<Wire>relay.wire).scan_request(session.wire_state, input, unit)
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
            (<Plan>relay.plan).forward(piece, &relay.outgoing)
        else:
            return
        note_request(relay, session, unit, piece, found)
        if found & (TUNNEL | UNPAIRED):
            stop_pairing(relay, session, TUNNELLING if found & TUNNEL else FORWARDING, REASON_NOT_UNDERSTOOD)
        exchanges_request(&session.open, <Inlet>relay.inlet, piece, found & (ENDED | TUNNEL), relay.now_ns)
        if found & TUNNEL:
            buffer_append(&relay.outgoing, take(input, input.size))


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
    if session.tie == UNTIED and relay.hold == FLOWING:
        begin_replay(relay, session)
    if session.mode == TUNNELLING:
        outgoing = take(&input, 0 if is_restrained(relay, session) else input.size)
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
    session.is_waiting_its_turn = input.size and not takes_requests(relay, session)
    keep_unframed(&session.unframed_request, input)


cdef int frame_replies(Relay relay, Session* session, Span* input) noexcept nogil:
    """Consumes all that may be forwarded. Returns the last scan's flags."""
    cdef Exchange* exchange
    cdef Span piece
    cdef int found = 0
    session.replied_at_ns = connection_arrival_ns(&session.upstream) if session.upstream.stream.timed else relay.now_ns
    while input.size and not found & CLOSES:
        exchange = being_answered(&session.open)
        piece = input[0]
        found = (<Wire>relay.wire).scan_reply(session.wire_state, input, NULL if exchange == NULL else &exchange.unit)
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
    if not takes_replies(relay, session):
        return
    cdef Span input = receive(relay, &session.upstream, &session.unframed_reply, True)
    cdef Span rest = input
    cdef int found = 0
    if input.size == 0:
        return
    session.upstream_has_answered = True
    session.may_repeat = False
    if session.tie == REPLAYING:
        follow_replay(relay, session, &rest)
        if session.tie == REPLAYING or rest.size == 0:
            keep_unframed(&session.unframed_reply, rest)
            return
        input = rest
    if has_backlog(&session.client):
        relay.read_ahead_bytes -= min(relay.read_ahead_bytes, input.size)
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


cdef void step(Relay relay, Session* session) noexcept nogil:
    connection_advance(&session.client)
    if session.client.phase == FAILED:
        session_finish(session, REASON_CLIENT_GONE, False)
        return
    if session.mode == CLOSING:
        linger(relay, session)
        return
    if session.tie == OUTDATED:
        tend_tie(relay, session)
    connection_advance(&session.upstream)
    note_sent(session)
    relay_replies(relay, session)
    if session.mode < CLOSING and (session.tie != TIED or (relay.hold != FLOWING and session.upstream.ended)):
        tend_tie(relay, session)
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
    if takes_replies(relay, session) or (
        has_input(&session.client) and not has_backlog(&session.upstream) and not session.is_waiting_its_turn
    ):
        relay.schedule(&session.task)


cdef void run_session(Task* task) noexcept nogil:
    cdef Session* session = <Session*>task
    if session.mode == FINISHED:
        session_free(<Relay>session.relay, session)
    else:
        step(<Relay>session.relay, session)
