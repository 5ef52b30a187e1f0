"""Brings a session to rest under a hold, and takes it from one serving endpoint to the next.

A session moves only with nothing in flight, and sends nothing more until its wire has rebuilt its state on the new
connection. One that cannot move is closed. It all belongs to the session's thread.
"""
from crucible._native.core.buffer cimport Buffer, buffer_append, buffer_clear, buffer_size, buffer_view
from crucible._native.core.clock cimport NS_PER_MS, elapsed
from crucible._native.core.vocabulary cimport ACCESS_WRITE, REASON_NOT_APPLIED, REASON_SERVING_FAILED
from crucible._native.engine.endings cimport session_close, session_finish, session_refuse
from crucible._native.engine.exchanges cimport (
    Exchange, being_requested, exchange_count, exchanges_abandon, oldest, only_waits,
)
from crucible._native.engine.inlet cimport Inlet
from crucible._native.engine.relay cimport (
    CLOSING, DISMISSED, FLOWING, FORWARDING, LENIENT, OUTDATED, PAIRING, RECALLED, REPLAYING, TIED, TUNNELLING, UNTIED,
    Tie, forget_upstream, send_upstream,
)
from crucible._native.libs.linux cimport explicit_bzero
from crucible._native.net.connection cimport CLOSED, OPEN, connection_close, connection_shut
from crucible._native.wire.protocol cimport (
    BOUND, ENDED, GUARDED, IN_TRANSACTION, MOVABLE, REFUSED, SERVING_REPLACED, SERVING_UNREACHABLE, SESSION_REFUSED,
    Footing, Wire,
)

cdef enum:
    PROMPT_REPLY_MS = 10  # a request that may wait, and is younger than this, may well be about to be answered


cdef inline Footing footing_of(Relay relay, Session* session) noexcept nogil:
    if session.mode == TUNNELLING:
        return BOUND
    cdef Footing footing = (<Wire>relay.wire).footing(session.wire_state)
    return footing if session.mode == PAIRING or footing == IN_TRANSACTION else BOUND


cdef inline bint can_move(Relay relay, Session* session) noexcept nogil:
    return exchange_count(&session.open) == 0 and session.tie != DISMISSED and footing_of(relay, session) == MOVABLE


cdef bint must_wait(Relay relay, Session* session) noexcept nogil:
    """Whether the client's next bytes stay here, given a hold or a session that is not tied."""
    if session.mode == TUNNELLING:
        return relay.stateful
    if session.tie != TIED:
        return True
    if being_requested(&session.open) != NULL:
        return False
    cdef Footing footing = footing_of(relay, session)
    return footing != IN_TRANSACTION and not (footing == GUARDED and relay.hold == LENIENT)


cdef Standing standing_in_flight(Relay relay, Session* session, const Exchange* exchange) noexcept nogil:
    if relay.stateful:
        if not only_waits(&session.open):
            return REQUESTING
        if relay.hold == LENIENT and (
            not exchange.unit.restartable or elapsed(exchange.began_at_ns, relay.now_ns) < PROMPT_REPLY_MS * NS_PER_MS
        ):
            return FINISHING
        # A read can change nothing, so one that cannot be begun again is left alone unless the switch is made.
        if exchange_count(&session.open) > 1 or exchange.unit.access == ACCESS_WRITE or exchange.unit.restartable:
            return UNSETTLED
        return AT_REST
    if not exchange.requested or session.open.reply_began_at_ns == 0:
        return REQUESTING
    if exchange.unit.open_ended:
        return AT_REST
    # A long reply can finish where it began, unless a mirror is waiting for its write.
    return REQUESTING if exchange.capturing and exchange.unit.access == ACCESS_WRITE else FINISHING


cdef Standing standing_of(Relay relay, Session* session) noexcept nogil:
    if session.mode >= CLOSING or (session.mode == TUNNELLING and not relay.stateful):
        return AT_REST
    if session.tie != TIED:
        return RETURNING if session.tie == RECALLED else AT_REST
    cdef Footing footing = footing_of(relay, session)
    if footing == IN_TRANSACTION:
        return TRANSACTING
    if session.mode != PAIRING:
        if being_requested(&session.open) != NULL:
            return REQUESTING
        return UNSETTLED if session.has_written else AT_REST
    if exchange_count(&session.open):
        return standing_in_flight(relay, session, oldest(&session.open))
    return FINISHING if footing == GUARDED else AT_REST


cdef void shut_upstream(Relay relay, Session* session, Tie tie) noexcept nogil:
    session.tie = tie
    session.active_at_ns = relay.now_ns
    connection_shut(&session.upstream)


cdef void recall(Relay relay, Session* session) noexcept nogil:
    """Closing outright could lose a reply that is already on its way, and with it what a pop has taken."""
    shut_upstream(relay, session, RECALLED)


cdef void untie(Session* session) noexcept nogil:
    forget_upstream(session)
    session.tie = UNTIED


cdef Fate leave_endpoint(Relay relay, Session* session, bint by_force) noexcept nogil:
    """Afterwards it no longer refers to the endpoint's remote. An idle connection is closed later, off the hold."""
    cdef bint is_open = session.upstream.phase == OPEN
    if session.mode >= CLOSING or (session.tie == DISMISSED and not by_force):
        return LEFT_ALONE
    session.upstream.remote = NULL
    if can_move(relay, session):
        if is_open and session.tie <= OUTDATED:
            session.tie = OUTDATED
        elif session.upstream.phase != CLOSED:
            untie(session)
        return MOVED
    if by_force or not is_open:
        connection_close(&session.upstream, True)  # A reset also discards what the kernel has yet to send.
        if session.mode == PAIRING and exchange_count(&session.open):
            session_refuse(session, SERVING_REPLACED, REASON_SERVING_FAILED)
        else:
            session_close(session, REASON_SERVING_FAILED)
    elif relay.stateful or session.mode == FORWARDING:
        shut_upstream(relay, session, DISMISSED)
    else:
        session.tie = OUTDATED
        return LEFT_ALONE
    return DROPPED


cdef void take_back_request(Relay relay, Session* session) noexcept nogil:
    """Puts the lone request in flight back in front of what the client has sent since."""
    cdef Buffer spent = session.unframed_request
    exchanges_abandon(&session.open, <Inlet>relay.inlet, REASON_NOT_APPLIED)
    buffer_append(&session.repeat, buffer_view(&spent))
    session.unframed_request = session.repeat
    session.repeat = spent
    session.is_waiting_its_turn = True


cdef void finish_recall(Relay relay, Session* session) noexcept nogil:
    cdef bint is_certain = not session.upstream.stream.broken and buffer_size(&session.unframed_reply) == 0
    cdef bint is_waiting = is_certain and only_waits(&session.open)
    if is_waiting and exchange_count(&session.open) == 1 and oldest(&session.open).unit.restartable:
        if footing_of(relay, session) == MOVABLE and not session.client.ended:
            take_back_request(relay, session)
    if is_certain and can_move(relay, session):
        untie(session)
    else:
        relay.dropped_count += 1
        session_close(session, REASON_NOT_APPLIED if is_waiting else REASON_SERVING_FAILED)


cdef void tend_tie(Relay relay, Session* session) noexcept nogil:
    """Acts on a session that is not tied, or whose upstream connection has ended under a hold."""
    if session.tie == OUTDATED:
        if session.mode == FORWARDING:
            shut_upstream(relay, session, DISMISSED)
        elif session.mode == PAIRING and exchange_count(&session.open) == 0:
            untie(session)
    elif not session.upstream.ended:
        return
    elif session.tie == RECALLED:
        finish_recall(relay, session)
    elif session.tie == DISMISSED:
        session_close(session, REASON_SERVING_FAILED)
    elif relay.hold != FLOWING and can_move(relay, session):
        untie(session)  # An operator's hook may stop the old server.
    elif session.tie == REPLAYING:
        session_refuse(session, SERVING_UNREACHABLE, REASON_SERVING_FAILED)


cdef void send_replay(Relay relay, Session* session) noexcept nogil:
    if relay.outgoing.failed:
        session_finish(session, REASON_SERVING_FAILED, True)
    elif buffer_size(&relay.outgoing):
        send_upstream(relay, session, buffer_view(&relay.outgoing))
        explicit_bzero(relay.outgoing.data, relay.outgoing.end)


cdef void begin_replay(Relay relay, Session* session) noexcept nogil:
    buffer_clear(&relay.outgoing)
    session.tie = REPLAYING if (<Wire>relay.wire).begin_replay(session.wire_state, &relay.outgoing) else TIED
    session.active_at_ns = relay.now_ns
    send_replay(relay, session)


cdef void follow_replay(Relay relay, Session* session, Span* input) noexcept nogil:
    """Consumes the server's answers, which the client has had before."""
    buffer_clear(&relay.outgoing)
    cdef int found = (<Wire>relay.wire).scan_replay(session.wire_state, input, &relay.outgoing)
    if found & REFUSED:
        session_refuse(session, SESSION_REFUSED, REASON_SERVING_FAILED)
        return
    if found & ENDED:
        session.tie = TIED
    send_replay(relay, session)
