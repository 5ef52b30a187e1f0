"""Ends a session that has been quiet for too long, and blames the side whose turn it was."""
from libc.stdint cimport uint64_t

from crucible._native.core.clock cimport NS_PER_MS, elapsed
from crucible._native.core.vocabulary cimport REASON_CLIENT_GONE, REASON_SERVING_FAILED
from crucible._native.engine.endings cimport session_close, session_finish, session_refuse
from crucible._native.engine.exchanges cimport Exchange, oldest
from crucible._native.engine.relay cimport (
    CLOSING, DISMISSED, FLOWING, RECALLED, REPLAYING, TUNNELLING, UNTIED, session_is_held, session_is_idle,
)
from crucible._native.net.connection cimport OPEN, connection_give_up_address, has_backlog, is_opening
from crucible._native.wire.protocol cimport REQUEST_TIMED_OUT, SERVING_TIMED_OUT

cdef enum:
    LINGER_MS = 2000


cdef inline bint is_clients_turn(const Exchange* exchange) noexcept nogil:
    return exchange == NULL or not (exchange.requested or exchange.unit.awaits_go_ahead)


cdef void check_timeouts(Relay relay, Terms terms, Session* session) noexcept nogil:
    cdef uint64_t quiet_ns = elapsed(session.active_at_ns, relay.now_ns)
    cdef bint has_lingered = quiet_ns > <uint64_t>LINGER_MS * NS_PER_MS
    cdef Exchange* exchange = oldest(&session.open)
    # When a session that holds state should end is for its server to say.
    cdef bint is_kept = relay.stateful and (session.upstream.phase == OPEN or session.tie == UNTIED)
    if has_backlog(&session.client) or session.client.phase != OPEN:
        if quiet_ns > terms.client_timeout_ns and not (is_kept and session.client.phase == OPEN):
            session_finish(session, REASON_CLIENT_GONE, True)
    elif session.mode == CLOSING:
        if has_lingered:
            session_finish(session, REASON_CLIENT_GONE, False)
    elif is_opening(&session.upstream):
        if elapsed(session.upstream.dialled_at_ns, relay.now_ns) > terms.connect_timeout_ns:
            connection_give_up_address(&session.upstream)
            relay.schedule(&session.task)
    elif session.tie == DISMISSED or session.tie == RECALLED:
        # Under a hold, only the server's own close proves that a recalled session can do nothing more.
        if has_lingered and (session.tie == DISMISSED or relay.hold == FLOWING):
            session_close(session, REASON_SERVING_FAILED)
    elif session.tie == REPLAYING:
        if quiet_ns > terms.reply_timeout_ns:
            session_refuse(session, SERVING_TIMED_OUT, REASON_SERVING_FAILED)
    elif exchange == NULL and session_is_held(relay, session):
        pass
    elif session.mode == TUNNELLING or (exchange != NULL and exchange.unit.open_ended):
        if (session.client.ended or session.upstream.ended) and quiet_ns > terms.client_timeout_ns:
            session_close(session, REASON_CLIENT_GONE)
    elif session_is_idle(session):
        if quiet_ns > terms.idle_timeout_ns and not is_kept:
            session_close(session, REASON_CLIENT_GONE)
    elif is_clients_turn(exchange) and not has_backlog(&session.upstream):
        if quiet_ns > terms.client_timeout_ns:
            session_refuse(session, REQUEST_TIMED_OUT, REASON_CLIENT_GONE)
    elif quiet_ns > terms.reply_timeout_ns:
        session_refuse(session, SERVING_TIMED_OUT, REASON_SERVING_FAILED)
