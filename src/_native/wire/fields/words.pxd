# Short texts as machine words, read without touching a byte outside them.
from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport memcpy

from crucible._native.core.span cimport Span


cdef inline uint64_t load_short(Span text) noexcept nogil:
    """0 to 7 bytes as a little-endian number. The loads overlap, which spares a loop."""
    cdef uint32_t first = 0, last = 0
    cdef size_t size = text.size
    if size >= 4:
        memcpy(&first, text.data, 4)
        memcpy(&last, text.data + size - 4, 4)
        return first | <uint64_t>last << 8 * (size - 4)
    if size == 0:
        return 0
    return text.data[0] | text.data[size >> 1] << 8 * (size >> 1) | text.data[size - 1] << 8 * (size - 1)
