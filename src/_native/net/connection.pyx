"""One connection from dialling or accepting to closing: TCP or Unix, with or without TLS.

All zeroes is a closed connection. It is embedded in its owner, must not move while open, and belongs to its reactor's
thread. Sending never refuses: the owner bounds the backlog by not reading its source while `has_backlog`.
"""
from libc.errno cimport EINPROGRESS, errno
from libc.string cimport memset
from posix.unistd cimport close

from crucible._native.core.buffer cimport buffer_append, buffer_free, buffer_view
from crucible._native.core.clock cimport monotonic_ns
from crucible._native.core.span cimport span
from crucible._native.core.vocabulary cimport (
    OUTCOME_CERTIFICATE_REJECTED, OUTCOME_CONNECT_ERROR, OUTCOME_SUCCESS, OUTCOME_TLS_ERROR,
)
from crucible._native.libs.compiler cimport ACQUIRE, atomic_load
from crucible._native.libs.linux cimport (
    SHUT_WR, SO_LINGER, SOCK_CLOEXEC, SOCK_NONBLOCK, SOCK_STREAM, SOL_SOCKET, connect, linger, setsockopt, shutdown,
    sockaddr, socket,
)
from crucible._native.libs.openssl cimport (
    BIO, BIO_CTRL_FLUSH, BIO_METHOD, BIO_TYPE_SOURCE_SINK, SSL_ERROR_WANT_READ, SSL_ERROR_ZERO_RETURN, X509_V_OK,
    BIO_clear_retry_flags, BIO_get_data, BIO_meth_new, BIO_meth_set_ctrl, BIO_meth_set_read, BIO_meth_set_write,
    BIO_new, BIO_set_data, BIO_set_init, BIO_set_retry_read, ERR_clear_error, SSL_do_handshake, SSL_free, SSL_get_error,
    SSL_get_verify_mode, SSL_get_verify_result, SSL_read_ex, SSL_set_bio, SSL_shutdown, SSL_write_ex,
)
from crucible._native.net.remote cimport Address
from crucible._native.net.stream cimport stream_break, stream_flush, stream_receive, stream_send, stream_tune


cdef int read_ciphertext(BIO* bio, char* into, int size) noexcept nogil:
    cdef Stream* stream = <Stream*>BIO_get_data(bio)
    cdef size_t received = stream_receive(stream, <uint8_t*>into, size)
    BIO_clear_retry_flags(bio)
    if received or stream.ended:
        return received
    BIO_set_retry_read(bio)
    return -1


cdef int write_ciphertext(BIO* bio, const char* data, int size) noexcept nogil:
    # Records are only queued here, so that several leave in one system call and OpenSSL never has to wait.
    return size if buffer_append(&(<Stream*>BIO_get_data(bio)).unsent, span(data, size)) else -1


cdef long control_ciphertext(BIO* bio, int command, long number, void* pointer) noexcept nogil:
    return command == BIO_CTRL_FLUSH


cdef BIO_METHOD* over_stream = BIO_meth_new(BIO_TYPE_SOURCE_SINK, "stream")
if over_stream == NULL:
    raise MemoryError
BIO_meth_set_read(over_stream, read_ciphertext)
BIO_meth_set_write(over_stream, write_ciphertext)
BIO_meth_set_ctrl(over_stream, control_ciphertext)


cdef void close_socket(Connection* connection) noexcept nogil:
    if connection.phase != CLOSED and connection.phase != FAILED:
        (<Reactor>connection.reactor).unwatch(&connection.stream.watch)
        close(connection.stream.watch.fd)
        connection.phase = CLOSED


cdef void fail(Connection* connection, Outcome why) noexcept nogil:
    close_socket(connection)
    connection.phase = FAILED
    connection.failure = why


cdef void become_open(Connection* connection) noexcept nogil:
    connection.phase = OPEN
    connection.decrypted_more = connection.tls != NULL
    connection_send(connection, buffer_view(&connection.early))
    buffer_free(&connection.early)


cdef void socket_ready(Connection* connection, Tls tls) noexcept nogil:
    if tls is None:
        become_open(connection)
        return
    connection.tls = tls.new_session()
    cdef BIO* bio = BIO_new(over_stream) if connection.tls != NULL else NULL
    if bio == NULL:
        fail(connection, OUTCOME_TLS_ERROR)
        return
    BIO_set_data(bio, &connection.stream)
    BIO_set_init(bio, True)
    SSL_set_bio(connection.tls, bio, bio)
    connection.phase = HANDSHAKING


cdef void connection_adopt(Connection* connection, Reactor reactor, Task* task, int fd, Tls tls) noexcept nogil:
    connection.reactor = <void*>reactor
    connection.phase = CONNECTING
    if reactor.watch(&connection.stream.watch, fd, task):
        socket_ready(connection, tls)
    else:
        fail(connection, OUTCOME_CONNECT_ERROR)


cdef void connection_dial(Connection* connection, Reactor reactor, Task* task, Remote remote) noexcept nogil:
    connection.reactor = <void*>reactor
    connection.remote = <void*>remote
    connection.generation = atomic_load(&remote.generation, ACQUIRE)
    connection.stream.watch.task = task
    dial_next_address(connection)


cdef void dial_next_address(Connection* connection) noexcept nogil:
    cdef Address address
    cdef Outcome outcome
    cdef int fd
    while True:
        close_socket(connection)
        outcome = (<Remote>connection.remote).choose(&connection.first_address, connection.addresses_tried, &address)
        if outcome != OUTCOME_SUCCESS:
            fail(connection, outcome)
            return
        connection.addresses_tried += 1
        fd = socket(address.storage.ss_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)
        if fd < 0:
            continue
        stream_tune(fd, True)
        connection.phase = CONNECTING
        connection.stream.watch.fd = fd
        connection.dialled_at_ns = (<Reactor>connection.reactor).now_ns
        if connect(fd, <sockaddr*>&address.storage, address.size) == 0 or errno == EINPROGRESS:
            if (<Reactor>connection.reactor).watch(&connection.stream.watch, fd, connection.stream.watch.task):
                return


cdef void connection_give_up_address(Connection* connection) noexcept nogil:
    """Opening has taken too long: moves on to the endpoint's next address, or fails."""
    if connection.phase == CONNECTING:
        dial_next_address(connection)
    else:
        fail(connection, OUTCOME_TLS_ERROR)


cdef void shake_hands(Connection* connection) noexcept nogil:
    cdef int returned = SSL_do_handshake(connection.tls)
    cdef bint waiting = returned != 1 and SSL_get_error(connection.tls, returned) == SSL_ERROR_WANT_READ
    if returned == 1:
        become_open(connection)
    stream_flush(&connection.stream)
    if returned == 1 or waiting:
        return
    ERR_clear_error()
    if SSL_get_verify_mode(connection.tls) and SSL_get_verify_result(connection.tls) != X509_V_OK:
        fail(connection, OUTCOME_CERTIFICATE_REJECTED)
    else:
        fail(connection, OUTCOME_TLS_ERROR)


cdef void connection_advance(Connection* connection) noexcept nogil:
    """Acts on the socket's news: opens, shakes hands, and sends the backlog."""
    cdef Stream* stream = &connection.stream
    if connection.phase == CONNECTING:
        if stream.watch.errored:
            dial_next_address(connection)
        elif stream.watch.writable:
            if connection.addresses_tried > 1:
                (<Remote>connection.remote).prefer(connection.first_address + connection.addresses_tried - 1)
            socket_ready(connection, (<Remote>connection.remote).tls)
    if connection.phase == HANDSHAKING:
        shake_hands(connection)
    if connection.phase != OPEN:
        return
    if stream.watch.errored:
        stream_break(stream)
    stream_flush(stream)
    if connection.shut and not connection.shut_sent:
        connection_shut(connection)


cdef size_t connection_receive(Connection* connection, uint8_t* into, size_t size) noexcept nogil:
    """0 when nothing is waiting, or when the input has ended."""
    cdef size_t received = 0, decrypted = 0
    cdef int error
    if connection.tls == NULL:
        received = stream_receive(&connection.stream, into, size)
        connection.ended = connection.stream.ended
        return received
    while received < size and SSL_read_ex(connection.tls, into + received, size - received, &decrypted):
        received += decrypted
    connection.decrypted_more = received == size
    if received < size:
        error = SSL_get_error(connection.tls, 0)
        if error != SSL_ERROR_WANT_READ:
            ERR_clear_error()
            connection.ended = True
            # Many servers close without close_notify. The protocol's own framing tells whether anything was cut off.
            if error != SSL_ERROR_ZERO_RETURN and not connection.stream.ended:
                stream_break(&connection.stream)
    stream_flush(&connection.stream)
    return received


cdef uint64_t connection_arrival_ns(Connection* connection) noexcept nogil:
    """When the latest bytes reached this machine, on the monotonic clock."""
    cdef uint64_t now_ns = monotonic_ns()
    cdef uint64_t stamp_ns = connection.stream.stamped_at_ns - (<Reactor>connection.reactor).wall_offset_ns
    # The wall clock may have been stepped since the stamp was made.
    return stamp_ns if connection.stream.stamped_at_ns and connection.dialled_at_ns < stamp_ns < now_ns else now_ns


cdef void connection_send(Connection* connection, Span data) noexcept nogil:
    cdef size_t written
    if data.size == 0 or connection.stream.broken:
        return
    if connection.phase != OPEN:
        if not buffer_append(&connection.early, data):
            fail(connection, OUTCOME_CONNECT_ERROR)
    elif connection.tls == NULL:
        stream_send(&connection.stream, data)
    elif SSL_write_ex(connection.tls, data.data, data.size, &written):
        stream_flush(&connection.stream)
    else:
        ERR_clear_error()
        connection.ended = True
        stream_break(&connection.stream)


cdef void connection_shut(Connection* connection) noexcept nogil:
    """Ends the output. Input can still be received."""
    connection.shut = True
    if connection.phase != OPEN or connection.shut_sent or has_backlog(connection):
        return
    if connection.tls != NULL and not connection.notified_close:
        connection.notified_close = True
        SSL_shutdown(connection.tls)
        ERR_clear_error()
        stream_flush(&connection.stream)
    if not has_backlog(connection):
        shutdown(connection.stream.watch.fd, SHUT_WR)
        connection.shut_sent = True


cdef void connection_close(Connection* connection, bint abort) noexcept nogil:
    """With `abort` the peer sees a reset, and so cannot take what it got for complete."""
    cdef linger at_once = linger(True, 0)
    if connection.phase == OPEN:
        if abort:
            setsockopt(connection.stream.watch.fd, SOL_SOCKET, SO_LINGER, &at_once, sizeof(at_once))
        elif connection.tls != NULL:
            connection_shut(connection)
    close_socket(connection)
    SSL_free(connection.tls)
    buffer_free(&connection.stream.unsent)
    buffer_free(&connection.early)
    memset(connection, 0, sizeof(Connection))
