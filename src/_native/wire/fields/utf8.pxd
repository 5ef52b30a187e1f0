# UTF-8, one character at a time.
from libc.stdint cimport uint8_t, uint32_t


cdef inline bint is_continuation(uint8_t byte) noexcept nogil:
    return byte & 0xc0 == 0x80


cdef inline size_t character_size(const uint8_t* data, size_t available) noexcept nogil:
    """The size of the character at `data`, or 0 if it is cut short, overlong, a surrogate or past U+10FFFF."""
    cdef uint8_t lead = data[0]
    if lead < 0x80:
        return 1
    if available < 2 or not is_continuation(data[1]):
        return 0
    if lead < 0xe0:
        return 2 if lead >= 0xc2 else 0
    if available < 3 or not is_continuation(data[2]):
        return 0
    if lead < 0xf0:
        return 0 if lead == (0xe0 if data[1] < 0xa0 else 0xed) else 3
    if available < 4 or not is_continuation(data[3]):
        return 0
    return 0 if lead > 0xf4 or lead == (0xf0 if data[1] < 0x90 else 0xf4) else 4


cdef inline uint32_t read_character(const uint8_t* data, size_t size) noexcept nogil:
    cdef uint32_t point = data[0] if size == 1 else data[0] & (0x7f >> size)
    cdef size_t index
    for index in range(1, size):
        point = point << 6 | data[index] & 0x3f
    return point


cdef inline size_t write_character(uint8_t* out, uint32_t point) noexcept nogil:
    """Returns its size. A surrogate gets three bytes that no valid text contains."""
    if point < 0x80:
        out[0] = point
        return 1
    if point < 0x800:
        out[0] = 0xc0 | point >> 6
        out[1] = 0x80 | point & 0x3f
        return 2
    if point < 0x10000:
        out[0] = 0xe0 | point >> 12
        out[1] = 0x80 | point >> 6 & 0x3f
        out[2] = 0x80 | point & 0x3f
        return 3
    out[0] = 0xf0 | point >> 18
    out[1] = 0x80 | point >> 12 & 0x3f
    out[2] = 0x80 | point >> 6 & 0x3f
    out[3] = 0x80 | point & 0x3f
    return 4
