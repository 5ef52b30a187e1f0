from libc.stdint cimport int64_t, uint8_t

from crucible._native.core.span cimport Span
from crucible._native.wire.fields.arena cimport Arena

cdef enum:
    MAX_PLAIN_SIZE = 24  # of the longest number that is spelled without an exponent
    MAX_EXPONENT_DIGITS = 17  # that arithmetic in 64 bits can take


# A decimal as written: its value is `whole`.`fraction` times ten to the `exponent`.
cdef struct Decimal:
    bint negative
    Span whole
    Span fraction
    int64_t exponent  # only its sign, if `long_exponent` is not empty
    Span long_exponent  # the digits of an exponent that has more than MAX_EXPONENT_DIGITS


cdef bint read_decimal(Span text, Decimal* number) noexcept nogil
cdef Span respell_number(Arena* arena, Span text) noexcept nogil


cdef inline int digit_at(const Decimal* number, size_t index) noexcept nogil:
    """Counts from the first written digit, across the point."""
    if index < number.whole.size:
        return number.whole.data[index] - c'0'
    return number.fraction.data[index - number.whole.size] - c'0'


cdef inline Span canonical_number(Arena* arena, Span text, bint has_point, bint has_exponent) noexcept nogil:
    """The one spelling of a decimal that has no plus sign or needless leading zero; most are a prefix of `text`.

    Its data is NULL when memory has run out. `respell_number` gives the same for any decimal.
    """
    cdef uint8_t last
    if has_exponent or text.size > MAX_PLAIN_SIZE:
        return respell_number(arena, text)
    while has_point:
        last = text.data[text.size - 1]
        if last > c'0':
            break
        text.size -= 1
        has_point = last != c'.'
    if text.size == 2 and text.data[0] == c'-' and text.data[1] == c'0':
        text.data += 1
        text.size = 1
    return text
