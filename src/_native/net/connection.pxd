from libc.stdint cimport uint8_t, uint64_t

from crucible._native.core.buffer cimport Buffer, buffer_size
from crucible._native.core.span cimport Span
from crucible._native.core.vocabulary cimport Outcome
from crucible._native.libs.compiler cimport ACQUIRE, atomic_load
from crucible._native.libs.openssl cimport SSL
from crucible._native.net.reactor cimport Reactor, Task
from crucible._native.net.remote cimport Remote
from crucible._native.net.stream cimport Stream
from crucible._native.net.tls cimport Tls


cdef enum Phase:
    CLOSED
    CONNECTING
    HANDSHAKING
    OPEN
    FAILED  # never opened; `failure` says why


cdef struct Connection:
    Stream stream
    Phase phase
    Outcome failure
    void* reactor
    void* remote  # NULL for an accepted connection
    SSL* tls
    Buffer early  # what was sent before the connection opened
    bint decrypted_more  # the TLS session may hold input that the socket no longer shows
    bint ended  # all input has been received
    bint shut  # the peer is told, once the backlog is sent, that nothing more follows
    bint notified_close
    bint shut_sent
    uint64_t generation  # of the remote's addresses when it was dialled
    size_t first_address
    size_t addresses_tried
    uint64_t dialled_at_ns


cdef void connection_adopt(Connection* connection, Reactor reactor, Task* task, int fd, Tls tls) noexcept nogil
cdef void connection_dial(Connection* connection, Reactor reactor, Task* task, Remote remote) noexcept nogil
cdef void connection_give_up_address(Connection* connection) noexcept nogil
cdef void connection_advance(Connection* connection) noexcept nogil
cdef size_t connection_receive(Connection* connection, uint8_t* into, size_t size) noexcept nogil
cdef uint64_t connection_arrival_ns(Connection* connection) noexcept nogil
cdef void connection_send(Connection* connection, Span data) noexcept nogil
cdef void connection_shut(Connection* connection) noexcept nogil
cdef void connection_close(Connection* connection, bint abort) noexcept nogil


cdef inline bint is_opening(const Connection* connection) noexcept nogil:
    return connection.phase == CONNECTING or connection.phase == HANDSHAKING


cdef inline bint is_outdated(const Connection* connection) noexcept nogil:
    """Whether it may lead to where its endpoint no longer is, and so perhaps to another target."""
    return connection.remote != NULL and (
        connection.generation != atomic_load(&(<Remote>connection.remote).generation, ACQUIRE)
    )


cdef inline bint has_backlog(const Connection* connection) noexcept nogil:
    return buffer_size(&connection.stream.unsent) or buffer_size(&connection.early)


cdef inline bint has_input(const Connection* connection) noexcept nogil:
    """Whether `connection_receive` may give bytes, or find the end."""
    return connection.phase == OPEN and not connection.ended and (
        connection.stream.watch.readable or connection.decrypted_more or connection.stream.ended
    )
