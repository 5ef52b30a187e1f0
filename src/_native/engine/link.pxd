from libc.stdint cimport uint64_t

from crucible._native.core.buffer cimport Buffer
from crucible._native.core.span cimport Span
from crucible._native.core.vocabulary cimport Outcome
from crucible._native.engine.job cimport Attempt, Attempts
from crucible._native.net.connection cimport Connection
from crucible._native.net.reactor cimport Reactor, Task
from crucible._native.net.remote cimport Remote
from crucible._native.wire.protocol cimport Wire


cdef enum Duty:
    OPENING
    IDLE
    BUSY
    RETIRED  # waiting to be freed


# One connection to a contender.
cdef struct Link:
    Task task
    void* pool
    Link* previous
    Link* next
    Link* next_idle
    Duty duty
    bint has_answered
    Connection connection
    Attempts in_flight
    Buffer replies
    size_t scanned_bytes  # of `replies`, all part of the oldest attempt's reply
    uint64_t arrived_at_ns
    uint64_t idle_since_ns
    uint64_t wire_state[1]  # as long as the wire needs


cdef class Pool:
    cdef void* reactor
    cdef Wire wire
    cdef Remote remote
    cdef size_t max_links
    cdef size_t max_reply_bytes  # of one reply
    cdef size_t spare_reply_bytes  # of all that are arriving
    cdef uint64_t connect_timeout_ns
    cdef Link* links
    cdef Link* idle  # the most recently used first, so that the rest can be closed
    cdef size_t link_count
    cdef size_t opening_count
    cdef size_t unproven_count  # that have yet to answer
    cdef size_t setbacks  # rounds in which a new connection failed, since one last worked
    cdef Outcome last_setback
    cdef uint64_t next_dial_at_ns

    cdef Link* take_idle(self, bint unused) noexcept nogil
    cdef void grow(self, size_t wanted) noexcept nogil
    cdef void send(self, Link* link, Span copies) noexcept nogil
    cdef void check_links(self) noexcept nogil
    cdef void retire_all(self, Outcome why) noexcept nogil
    cdef void retire(self, Link* link, Outcome why) noexcept nogil
    cdef void prove(self, Link* link) noexcept nogil
    cdef void set_back(self, Outcome why) noexcept nogil
    cdef void rest(self, Link* link) noexcept nogil
    cdef void step(self, Link* link) noexcept nogil
    cdef void receive(self, Link* link) noexcept nogil
    cdef void frame_replies(self, Link* link) noexcept nogil
    cdef void deliver(self, Link* link) noexcept nogil

    # For subclasses. Every attempt that is sent comes back through exactly one of the first three.
    cdef void replied(self, Attempt* attempt, Span reply, uint64_t arrived_at_ns) noexcept nogil
    cdef void replied_too_much(self, Attempt* attempt) noexcept nogil
    cdef void lost(self, Attempt* attempt, Outcome why, bint may_have_been_stale) noexcept nogil
    cdef void unreachable(self, Outcome why) noexcept nogil
