from libc.stdint cimport uint8_t
from libc.string cimport memcpy

from crucible._native.core.span cimport Span, span


cdef struct Buffer:
    uint8_t* data
    size_t start  # bytes before this are consumed
    size_t end
    size_t capacity
    bint failed  # an append ran out of memory; stays set until the buffer is cleared


cdef bint buffer_grow(Buffer* buffer, size_t room) noexcept nogil
cdef void buffer_free(Buffer* buffer) noexcept nogil


cdef inline size_t buffer_size(const Buffer* buffer) noexcept nogil:
    return buffer.end - buffer.start


cdef inline Span buffer_view(const Buffer* buffer) noexcept nogil:
    """Valid until the next append."""
    return span(buffer.data + buffer.start, buffer.end - buffer.start)


cdef inline bint buffer_reserve(Buffer* buffer, size_t room) noexcept nogil:
    """Makes `room` bytes writable at `data + end`."""
    return buffer.capacity - buffer.end >= room or buffer_grow(buffer, room)


cdef inline bint buffer_append(Buffer* buffer, Span more) noexcept nogil:
    if not buffer_reserve(buffer, more.size):
        return False
    if more.size:
        memcpy(buffer.data + buffer.end, more.data, more.size)
    buffer.end += more.size
    return True


cdef inline bint buffer_append_byte(Buffer* buffer, uint8_t byte) noexcept nogil:
    return buffer_append(buffer, span(&byte, 1))


cdef inline void buffer_consume(Buffer* buffer, size_t size) noexcept nogil:
    buffer.start += size
    if buffer.start >= buffer.end:
        buffer.start = buffer.end = 0


cdef inline void buffer_clear(Buffer* buffer) noexcept nogil:
    buffer.start = buffer.end = 0
    buffer.failed = False


cdef inline void buffer_recycle(Buffer* buffer, size_t kept_capacity) noexcept nogil:
    """Clears the buffer, and returns its memory if one large message has inflated it."""
    if buffer.capacity > kept_capacity:
        buffer_free(buffer)
    buffer_clear(buffer)
