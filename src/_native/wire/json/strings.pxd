# JSON strings, checked and unescaped. Each function takes the position to read at and the end of the input, and
# returns the position after what it read, or NULL if that is malformed.
from libc.stdint cimport int32_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy

from crucible._native.core.span cimport load_word, span
from crucible._native.libs.compiler cimport trailing_zeros
from crucible._native.wire.fields.utf8 cimport character_size, write_character
from crucible._native.wire.fields.words cimport each_byte, load_short


cdef inline uint64_t special_bytes(uint64_t word) noexcept nogil:
    """Its lowest set bit is in the first quote, backslash, control character or byte that is not ASCII."""
    # Flipping one bit puts the quote just above the control characters, so that one subtraction finds them all.
    cdef uint64_t quote_or_control = (word ^ each_byte(0x02)) - each_byte(0x21)
    cdef uint64_t backslash = (word ^ each_byte(c'\\')) - each_byte(1)
    return (quote_or_control | backslash | word) & each_byte(0x80)


cdef inline const uint8_t* skip_unescaped(const uint8_t* at, const uint8_t* end) noexcept nogil:
    """Stops at a quote or a backslash."""
    cdef uint64_t special
    cdef size_t size
    while True:
        # The zeroes that pad the last word are control characters, so the end of the input stops the scan.
        special = special_bytes(load_word(at) if end - at >= 8 else load_short(span(at, end - at)))
        if special == 0:
            at += 8
            continue
        at += trailing_zeros(special) >> 3
        if at == end or at[0] < 0x20:
            return NULL
        if at[0] < 0x80:
            return at
        while at != end and at[0] >= 0x80:
            size = character_size(at, end - at)
            if size == 0:
                return NULL
            at += size


cdef inline int32_t unicode_escape(const uint8_t* at, const uint8_t* end) noexcept nogil:
    """The code unit of the `\\uXXXX` at `at`, or -1."""
    cdef uint32_t digits = 0, letters, decimal, nibbles
    if end - at < 6 or at[0] != c'\\' or at[1] != c'u':
        return -1
    memcpy(&digits, at + 2, 4)
    # All four at once: adding 0x80 - n sets the top bit of each byte that is at least n.
    decimal = (digits + 0x50505050U) & ~(digits + 0x46464646U)
    letters = ((digits | 0x20202020U) + 0x1f1f1f1fU) & ~((digits | 0x20202020U) + 0x19191919U)
    if (decimal | letters) & ~digits & 0x80808080U != 0x80808080U:
        return -1
    nibbles = (digits & 0x0f0f0f0fU) + 9 * (letters >> 7 & 0x01010101U)
    nibbles = nibbles << 4 | nibbles >> 8
    return (nibbles & 0xff) << 8 | nibbles >> 16 & 0xff


cdef inline int32_t short_escape(uint8_t letter) noexcept nogil:
    if letter == c'"' or letter == c'\\' or letter == c'/':
        return letter
    if letter == c'n':
        return c'\n'
    if letter == c't':
        return c'\t'
    if letter == c'r':
        return c'\r'
    if letter == c'b':
        return c'\b'
    return c'\f' if letter == c'f' else -1


cdef inline const uint8_t* read_escape(const uint8_t* at, const uint8_t* end, uint32_t* point) noexcept nogil:
    """A surrogate without its other half stands for itself."""
    cdef int32_t unit, low
    if end - at < 2:
        return NULL
    if at[1] != c'u':
        point[0] = unit = short_escape(at[1])
        if unit < 0:
            return NULL
        return at + 2
    point[0] = unit = unicode_escape(at, end)
    if unit < 0:
        return NULL
    if unit & 0xfc00 == 0xd800:
        low = unicode_escape(at + 6, end)
        if low & 0xfc00 == 0xdc00 and low >= 0:
            point[0] = 0x10000 + ((unit & 0x3ff) << 10 | low & 0x3ff)
            return at + 12
    return at + 6


cdef inline const uint8_t* unescape(const uint8_t* at, const uint8_t* end, uint8_t* out, size_t* size) noexcept nogil:
    """From a backslash up to the closing quote, onto the `size` bytes at `out`. It writes less than it reads."""
    cdef uint8_t* written = out + size[0]
    cdef const uint8_t* stop
    cdef uint32_t point = 0
    while at[0] != c'"':
        at = read_escape(at, end, &point)
        if at == NULL:
            return NULL
        written += write_character(written, point)
        if at != end and at[0] == c'\\':
            continue
        stop = skip_unescaped(at, end)
        if stop == NULL:
            return NULL
        memcpy(written, at, stop - at)
        written += stop - at
        at = stop
    size[0] = written - out
    return at
