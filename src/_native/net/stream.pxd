from libc.stdint cimport uint8_t, uint64_t

from crucible._native.core.buffer cimport Buffer
from crucible._native.core.span cimport Span
from crucible._native.net.reactor cimport Watch


cdef struct Stream:
    Watch watch
    Buffer unsent
    bint ended  # no more input will come
    bint broken  # reset or failed: what is sent goes nowhere
    bint timed  # keeps the two times below
    uint64_t sent_at_ns  # just before the latest send; monotonic clock
    uint64_t stamped_at_ns  # when the kernel got the latest bytes; wall clock, 0 if it did not say


cdef void stream_tune(int fd, bint timestamps) noexcept nogil
cdef size_t stream_receive(Stream* stream, uint8_t* into, size_t size) noexcept nogil
cdef void stream_send(Stream* stream, Span data) noexcept nogil
cdef void stream_flush(Stream* stream) noexcept nogil
cdef void stream_break(Stream* stream) noexcept nogil
