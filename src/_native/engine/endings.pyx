"""The ways that a session ends, and what it does when either of its connections has. It all belongs to its thread."""
from crucible._native.core.buffer cimport Buffer, buffer_clear, buffer_view
from crucible._native.core.span cimport span
from crucible._native.core.vocabulary cimport (
    OUTCOME_CERTIFICATE_REJECTED, REASON_CLIENT_GONE, REASON_MALFORMED, REASON_SERVING_FAILED,
)
from crucible._native.engine.exchanges cimport (
    Exchange, being_requested, exchange_count, exchanges_abandon, exchanges_unsend, oldest,
)
from crucible._native.engine.inlet cimport Inlet
from crucible._native.engine.relay cimport (
    CLOSING, FINISHED, PAIRING, TUNNELLING, answer, forget_upstream, send_upstream, session_is_held, session_is_idle,
)
from crucible._native.net.connection cimport (
    CLOSED, FAILED, connection_close, connection_receive, connection_send, connection_shut, has_backlog, has_input,
)
from crucible._native.net.reactor cimport SCRATCH_BYTES
from crucible._native.wire.protocol cimport NOT_REFUSED, SERVING_CLOSED, SERVING_UNREACHABLE, SERVING_UNTRUSTED, Wire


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
    cdef void* wire = (<Relay>session.relay).wire
    if session.open.reply_began_at_ns == 0 and session.mode != TUNNELLING:
        buffer_clear(outgoing)
        (<Wire>wire).write_refusal(refusal, NULL if exchange == NULL else &exchange.unit, outgoing)
        connection_send(&session.client, buffer_view(outgoing))
    elif (<Wire>wire).reply_ends_at_close(session.wire_state):
        session_finish(session, reason, True)  # An orderly close would pass for the end of the reply.
        return
    session_close(session, reason)


cdef void upstream_ended(Relay relay, Session* session) noexcept nogil:
    cdef bint was_reset = session.upstream.stream.broken
    cdef Reason reason = REASON_CLIENT_GONE if session.upstream.shut else REASON_SERVING_FAILED
    if session.mode == TUNNELLING and not was_reset and not session.client.ended:
        connection_shut(&session.client)  # The other direction may go on.
    elif session.mode != PAIRING and was_reset:
        session_finish(session, reason, True)
    elif session.mode != PAIRING or session.has_last_reply:
        session_close(session, reason)
    elif (<Wire>relay.wire).reply_ends_at_close(session.wire_state) and not was_reset:
        # After the client's own close, the serving endpoint may have cut the reply short, and nothing would show it.
        if not session.upstream.shut:
            answer(relay, session, span(NULL, 0))
        session_close(session, reason)
    elif exchange_count(&session.open) == 0 and not relay.stateful:
        forget_upstream(session)
    elif session.may_repeat and not session.upstream.shut:
        forget_upstream(session)
        exchanges_unsend(&session.open)
        send_upstream(relay, session, buffer_view(&session.repeat))
    elif exchange_count(&session.open) and not session.upstream.shut:
        session_refuse(session, SERVING_CLOSED, reason)
    else:
        session_close(session, reason)


cdef void client_ended(Session* session) noexcept nogil:
    """The client may still be reading, so the serving endpoint decides what a half-closed connection means."""
    cdef Exchange* exchange = oldest(&session.open)
    if session.upstream.phase == CLOSED or session.upstream.ended or (session.mode == PAIRING and exchange == NULL):
        session_close(session, REASON_CLIENT_GONE)
    else:
        connection_shut(&session.upstream)


cdef void act_on_endings(Relay relay, Session* session) noexcept nogil:
    cdef Exchange* exchange = oldest(&session.open)
    cdef bint is_stalled = session.is_waiting_its_turn and not session_is_held(relay, session)
    if session.unframed_request.failed or session.unframed_reply.failed:
        session_finish(session, REASON_SERVING_FAILED, True)
    elif session.client.stream.broken and (is_stalled if session.is_waiting_its_turn else session.client.ended):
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


cdef void linger(Relay relay, Session* session) noexcept nogil:
    if has_backlog(&session.client):
        return
    if has_input(&session.client):
        connection_receive(&session.client, relay.scratch, SCRATCH_BYTES)
    if session.client.ended:
        session_finish(session, REASON_CLIENT_GONE, False)
    elif has_input(&session.client):
        relay.schedule(&session.task)
