from libc.stdint cimport uint64_t

from crucible._native.core.buffer cimport Buffer
from crucible._native.core.vocabulary cimport Reason
from crucible._native.engine.exchanges cimport Exchanges
from crucible._native.engine.seats cimport Seats
from crucible._native.net.connection cimport Connection
from crucible._native.net.reactor cimport Reactor, Task
from crucible._native.net.remote cimport Remote
from crucible._native.wire.protocol cimport Plan, Refusal, Wire


cdef enum Mode:
    PAIRING  # requests and replies are framed and matched up
    FORWARDING  # requests are still framed, but replies can no longer be followed
    TUNNELLING
    CLOSING  # the client gets what is left, and is then closed
    FINISHED  # waiting to be freed


cdef struct Session:
    Task task
    void* relay
    Session* previous
    Session* next
    Mode mode
    bint seated  # False for a client that is only being told that there is no room
    Refusal refusal  # owed to the client once the replies before it are done
    Connection client
    Connection upstream
    Buffer unframed_request
    Buffer unframed_reply
    Buffer repeat  # what to send again if a reused upstream connection turns out to be closed
    bint has_last_reply  # the connection closes as soon as the request that it answered has been sent
    bint may_repeat
    bint upstream_has_answered
    bint is_waiting_its_turn  # its next request is here, and is not read further until it may be sent
    bint is_starting  # part of a request's opening, or of a handshake, has come; more of it does not count as activity
    uint64_t active_at_ns
    uint64_t replied_at_ns
    uint64_t held_back_since_ns
    size_t borrowed_units
    Exchanges open
    uint64_t wire_state[1]  # as long as the wire needs


# What the sessions of one thread share.
cdef class Relay(Reactor):
    cdef Wire wire
    cdef Plan plan
    cdef Remote remote
    cdef void* inlet  # an Inlet, or None
    cdef Buffer outgoing
    cdef Session* sessions
    cdef size_t session_count
    cdef size_t unseated_count
    cdef size_t lent_units
    cdef Seats seats
    cdef bint draining


cdef Session* session_new(Relay relay) noexcept nogil
cdef bint session_is_idle(const Session* session) noexcept nogil
cdef void session_refuse(Session* session, Refusal refusal, Reason reason) noexcept nogil
cdef void session_close(Session* session, Reason reason) noexcept nogil
cdef void session_finish(Session* session, Reason reason, bint abort) noexcept nogil
