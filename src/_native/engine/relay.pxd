from libc.stdint cimport uint64_t

from crucible._native.core.buffer cimport Buffer, buffer_free, buffer_size
from crucible._native.core.span cimport Span
from crucible._native.engine.exchanges cimport Exchanges, exchange_count, exchanges_answer
from crucible._native.engine.inlet cimport Inlet
from crucible._native.engine.seats cimport Seats
from crucible._native.net.connection cimport CLOSED, Connection, connection_close, connection_dial, connection_send
from crucible._native.net.reactor cimport Reactor, Task
from crucible._native.net.remote cimport Remote
from crucible._native.wire.protocol cimport Refusal, Wire


cdef enum Mode:
    PAIRING  # requests and replies are framed and matched up
    FORWARDING  # requests are still framed, but replies can no longer be followed
    TUNNELLING
    CLOSING  # the client gets what is left, and is then closed
    FINISHED  # waiting to be freed


# How a session stands to its upstream connection. It begins a request only while TIED.
cdef enum Tie:
    TIED
    OUTDATED  # it leads to an endpoint that no longer serves, and is closed once it has nothing in flight
    UNTIED  # it has none, and the next one must first be brought to the session's state
    REPLAYING  # which is under way
    RECALLED  # its output is shut, so that the server's close will prove that nothing more can take effect
    DISMISSED  # the same, and the session ends with it


cdef enum Hold:
    FLOWING
    LENIENT  # a session that is guarded may still go on
    STRICT


cdef struct Session:
    Task task
    void* relay
    Session* previous
    Session* next
    Mode mode
    Tie tie
    bint seated  # False for a client that is only being told that there is no room
    Refusal refusal  # owed to the client once the replies before it are done
    Connection client
    Connection upstream
    Buffer unframed_request
    Buffer unframed_reply
    Buffer repeat  # what to send again if a reused upstream connection turns out to be closed, or is recalled
    bint has_last_reply  # the connection closes as soon as the request that it answered has been sent
    bint may_repeat
    bint has_written
    bint upstream_has_answered
    bint is_waiting_its_turn  # its next request is here, and is not read further until it may be sent
    bint is_starting  # part of a request's opening, or of a handshake, has come; more of it does not count as activity
    uint64_t active_at_ns
    uint64_t replied_at_ns
    uint64_t held_back_since_ns
    size_t borrowed_units
    Exchanges open
    uint64_t wire_state[1]  # as long as the wire needs


cdef class Relay(Reactor):
    cdef void* wire
    cdef void* plan
    cdef void* remote
    cdef void* inlet  # an Inlet, or None
    cdef bint stateful  # as its wire says
    cdef Buffer outgoing
    cdef Session* sessions
    cdef size_t session_count
    cdef size_t unseated_count
    cdef size_t lent_units
    cdef Seats seats
    cdef bint draining
    cdef Hold hold
    cdef size_t read_ahead_bytes  # that sessions may still take from the server for clients that are not reading
    cdef size_t dropped_count  # sessions that this hold has closed
    cdef uint64_t write_count  # sent to the endpoint that now serves; other threads read it


cdef Session* session_new(Relay relay, void (*run)(Task* task) noexcept nogil) noexcept nogil
cdef void session_free(Relay relay, Session* session) noexcept nogil


cdef inline bint session_is_idle(const Session* session) noexcept nogil:
    return exchange_count(&session.open) == 0 and buffer_size(&session.unframed_request) == 0


cdef inline bint session_is_held(Relay relay, const Session* session) noexcept nogil:
    """Whether it is the interlay that keeps the client's next request waiting."""
    return session.is_waiting_its_turn and (relay.hold != FLOWING or session.tie >= REPLAYING)


cdef inline void send_upstream(Relay relay, Session* session, Span data) noexcept nogil:
    if session.upstream.phase == CLOSED:
        connection_dial(&session.upstream, relay, &session.task, <Remote>relay.remote)
    session.upstream.stream.timed = <Inlet>relay.inlet is not None
    connection_send(&session.upstream, data)


cdef inline void forget_upstream(Session* session) noexcept nogil:
    connection_close(&session.upstream, False)
    buffer_free(&session.unframed_reply)
    session.upstream_has_answered = session.may_repeat = session.has_written = False


cdef inline void answer(Relay relay, Session* session, Span last_piece) noexcept nogil:
    cdef Span context = (<Wire>relay.wire).context(session.wire_state)
    exchanges_answer(&session.open, <Inlet>relay.inlet, last_piece, context, session.replied_at_ns)
