# Short texts as machine words, read without touching a byte outside them.
from libc.stdint cimport uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy

from crucible._native.core.span cimport Span, is_digit, load_word
from crucible._native.libs.compiler cimport trailing_zeros


cdef inline uint64_t each_byte(uint8_t byte) noexcept nogil:
    return 0x0101010101010101ULL * byte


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


cdef inline const uint8_t* skip_digits(const uint8_t* at, const uint8_t* end) noexcept nogil:
    cdef uint64_t values, others
    while end - at >= 8:
        values = load_word(at) ^ each_byte(c'0')
        others = (values | values + each_byte(0x80 - 10)) & each_byte(0x80)
        if others:
            return at + (trailing_zeros(others) >> 3)
        at += 8
    while at != end and is_digit(at[0]):
        at += 1
    return at
