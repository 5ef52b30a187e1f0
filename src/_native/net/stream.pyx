"""The bytes of one non-blocking socket, with as few system calls as edge-triggered polling allows.

A stream is embedded in a connection, and belongs to its reactor's thread.
"""
from libc.errno cimport EAGAIN, EINTR, errno
from libc.string cimport memset
from posix.time cimport timespec

from crucible._native.core.buffer cimport buffer_append, buffer_consume, buffer_free, buffer_size, buffer_view
from crucible._native.core.clock cimport monotonic_ns, nanoseconds
from crucible._native.core.span cimport skip
from crucible._native.libs.linux cimport (
    CMSG_DATA, CMSG_FIRSTHDR, IPPROTO_TCP, MSG_NOSIGNAL, SCM_TIMESTAMPNS, SO_KEEPALIVE, SO_TIMESTAMPNS, SOL_SOCKET,
    TCP_KEEPIDLE, TCP_KEEPINTVL, TCP_NODELAY, cmsghdr, iovec, msghdr, recv, recvmsg, send, setsockopt,
)

cdef enum:
    # Tunnels and event streams have no timeout, so only probes notice a peer that has vanished.
    KEEPALIVE_IDLE_S = 60
    KEEPALIVE_INTERVAL_S = 10
    KEPT_CAPACITY = 4096


cdef inline void set_option(int fd, int level, int name, int value) noexcept nogil:
    setsockopt(fd, level, name, &value, sizeof(value))


cdef void stream_tune(int fd, bint timestamps) noexcept nogil:
    """Accepted sockets inherit these from their listener. A Unix socket ignores those that are TCP's."""
    set_option(fd, IPPROTO_TCP, TCP_NODELAY, True)
    set_option(fd, SOL_SOCKET, SO_KEEPALIVE, True)
    set_option(fd, IPPROTO_TCP, TCP_KEEPIDLE, KEEPALIVE_IDLE_S)
    set_option(fd, IPPROTO_TCP, TCP_KEEPINTVL, KEEPALIVE_INTERVAL_S)
    if timestamps:
        set_option(fd, SOL_SOCKET, SO_TIMESTAMPNS, True)


cdef ssize_t receive_stamped(Stream* stream, uint8_t* into, size_t size) noexcept nogil:
    """The kernel's arrival time keeps this thread's own backlog out of an endpoint's latency."""
    cdef uint64_t control[8]
    cdef iovec vector = iovec(into, size)
    cdef msghdr message
    cdef cmsghdr* header
    memset(&message, 0, sizeof(message))
    message.msg_iov = &vector
    message.msg_iovlen = 1
    message.msg_control = control
    message.msg_controllen = sizeof(control)
    cdef ssize_t received = recvmsg(stream.watch.fd, &message, 0)
    if received >= 0:
        header = CMSG_FIRSTHDR(&message)
        stream.stamped_at_ns = 0
        if received and header != NULL and header.cmsg_type == SCM_TIMESTAMPNS:
            stream.stamped_at_ns = nanoseconds(<timespec*>CMSG_DATA(header))
    return received


cdef size_t stream_receive(Stream* stream, uint8_t* into, size_t size) noexcept nogil:
    """0 when nothing is waiting, or when the input has ended."""
    if stream.ended or not stream.watch.readable:
        return 0
    cdef int fd = stream.watch.fd
    cdef ssize_t received = receive_stamped(stream, into, size) if stream.timed else recv(fd, into, size, 0)
    if received > 0:
        # A short read has drained the socket, and more data would raise a new edge.
        stream.watch.readable = <size_t>received == size or stream.watch.hung_up
        return received
    if received == 0:
        stream.ended = True
    elif errno == EAGAIN:
        stream.watch.readable = False
    elif errno != EINTR:
        stream.ended = True
        stream_break(stream)
    return 0


cdef size_t send_some(Stream* stream, Span data) noexcept nogil:
    if not stream.watch.writable:
        return 0
    if stream.timed:
        stream.sent_at_ns = monotonic_ns()
    cdef ssize_t sent = send(stream.watch.fd, data.data, data.size, MSG_NOSIGNAL)
    if sent >= 0:
        stream.watch.writable = <size_t>sent == data.size
        return sent
    if errno == EAGAIN:
        stream.watch.writable = False
    else:
        stream_break(stream)
    return 0


cdef void stream_send(Stream* stream, Span data) noexcept nogil:
    """Sends from where the bytes lie, and copies only what the socket does not take."""
    if not stream.broken and buffer_size(&stream.unsent) == 0:
        skip(&data, send_some(stream, data))
    if data.size and not stream.broken and not buffer_append(&stream.unsent, data):
        stream.ended = True
        stream_break(stream)


cdef void stream_flush(Stream* stream) noexcept nogil:
    if buffer_size(&stream.unsent) == 0:
        return
    if not stream.broken:
        buffer_consume(&stream.unsent, send_some(stream, buffer_view(&stream.unsent)))
    if stream.broken or (buffer_size(&stream.unsent) == 0 and stream.unsent.capacity > KEPT_CAPACITY):
        buffer_free(&stream.unsent)


cdef void stream_break(Stream* stream) noexcept nogil:
    """Output is over. Input is still read to its end, since a peer may answer and then reset."""
    stream.broken = stream.watch.readable = stream.watch.hung_up = True
    buffer_free(&stream.unsent)
