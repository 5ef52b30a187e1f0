"""A growable queue of bytes. All zeroes is a valid empty buffer; whoever embeds one frees it, on one thread."""
from libc.string cimport memmove, memset

from crucible._native.core.memory cimport reallocate, release

cdef enum:
    MIN_CAPACITY = 256


cdef bint buffer_grow(Buffer* buffer, size_t room) noexcept nogil:
    cdef size_t size = buffer_size(buffer)
    cdef size_t capacity = max(<size_t>MIN_CAPACITY, buffer.end + room, buffer.capacity + buffer.capacity // 2)
    cdef uint8_t* data
    # Sliding costs no more than the bytes already consumed, which keeps appends linear overall.
    if buffer.start >= size and buffer.capacity - size >= room:
        memmove(buffer.data, buffer.data + buffer.start, size)
        buffer.start = 0
        buffer.end = size
        return True
    data = <uint8_t*>reallocate(buffer.data, capacity)
    if data == NULL:
        buffer.failed = True
        return False
    buffer.data = data
    buffer.capacity = capacity
    return True


cdef void buffer_free(Buffer* buffer) noexcept nogil:
    release(buffer.data)
    memset(buffer, 0, sizeof(Buffer))
