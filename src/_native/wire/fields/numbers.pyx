"""One spelling for each decimal value, of any size, so that equal numbers have equal bytes.

A number is spelled plainly (`-12.5`, `1000`, `0.001`, `0`) if that fits MAX_PLAIN_SIZE bytes, and otherwise as its
significant digits and an exponent (`125e-40`). New text goes into the caller's arena; there is no other state.
"""
from libc.stdint cimport uint64_t
from libc.string cimport memcpy, memmove, memset

from crucible._native.core.span cimport skip, span, take
from crucible._native.wire.fields.arena cimport arena_keep, arena_reserve
from crucible._native.wire.fields.words cimport skip_digits

cdef enum:
    INT64_DIGITS = 19


cdef inline bint take_byte(Span* cursor, uint8_t byte) noexcept nogil:
    if cursor.size == 0 or cursor.data[0] != byte:
        return False
    skip(cursor, 1)
    return True


cdef inline bint take_minus(Span* cursor) noexcept nogil:
    return not take_byte(cursor, c'+') and take_byte(cursor, c'-')


cdef inline Span take_digits(Span* cursor) noexcept nogil:
    return take(cursor, skip_digits(cursor.data, cursor.data + cursor.size) - cursor.data)


cdef bint read_decimal(Span text, Decimal* number) noexcept nogil:
    """False if `text` is no decimal."""
    cdef Span digits
    cdef size_t index
    cdef int sign
    number.negative = take_minus(&text)
    number.whole = take_digits(&text)
    number.fraction = take_digits(&text) if take_byte(&text, c'.') else span(NULL, 0)
    number.exponent = 0
    number.long_exponent = span(NULL, 0)
    if take_byte(&text, c'e') or take_byte(&text, c'E'):
        sign = -1 if take_minus(&text) else 1
        digits = take_digits(&text)
        if digits.size == 0:
            return False
        while take_byte(&digits, c'0'):
            pass
        if digits.size > MAX_EXPONENT_DIGITS:
            number.exponent = sign
            number.long_exponent = digits
        else:
            for index in range(digits.size):
                number.exponent = 10 * number.exponent + sign * (digits.data[index] - c'0')
    return text.size == 0 and number.whole.size + number.fraction.size > 0


cdef inline uint8_t* write_digits(uint8_t* out, const Decimal* number, int64_t first, int64_t end) noexcept nogil:
    """The digits from `first` up to `end`, counted as by `digit_at`. Returns where they end."""
    cdef int64_t point = number.whole.size
    cdef int64_t middle = min(max(point, first), end)
    if first < middle:
        memcpy(out, number.whole.data + first, middle - first)
    if middle < end:
        memcpy(out + middle - first, number.fraction.data + middle - point, end - middle)
    return out + end - first


cdef uint8_t* write_sum(uint8_t* out, Span digits, int64_t addend) noexcept nogil:
    """Writes `digits` + `addend`, which is not negative, and returns where it ends."""
    cdef uint8_t* end = out + digits.size + INT64_DIGITS
    cdef uint8_t* first = end
    cdef int64_t digit
    while digits.size or addend or first == end:
        if digits.size:
            digits.size -= 1
            addend += digits.data[digits.size] - c'0'
        digit = (addend % 10 + 10) % 10
        addend = (addend - digit) // 10
        first -= 1
        first[0] = c'0' + digit
    while first + 1 < end and first[0] == c'0':
        first += 1
    memmove(out, first, end - first)
    return out + (end - first)


cdef uint8_t* write_scientific(uint8_t* out, const Decimal* number, int64_t first, int64_t end) noexcept nogil:
    cdef int64_t shift = <int64_t>number.whole.size - end
    cdef bint negative
    out = write_digits(out, number, first, end)
    if number.long_exponent.size:
        negative = number.exponent < 0
    else:
        shift += number.exponent
        negative = shift < 0
    out[0] = c'e'
    out[1] = c'-'
    return write_sum(out + 1 + negative, number.long_exponent, -shift if negative else shift)


cdef uint8_t* write_plain(uint8_t* out, const Decimal* number, int64_t first, int64_t end) noexcept nogil:
    cdef int64_t point = <int64_t>number.whole.size + number.exponent
    memset(out, c'0', MAX_PLAIN_SIZE)
    if point >= end:
        return write_digits(out, number, first, end) + point - end
    if point <= first:
        out[1] = c'.'
        return write_digits(out + 2 + first - point, number, first, end)
    out = write_digits(out, number, first, point)
    out[0] = c'.'
    return write_digits(out + 1, number, point, end)


cdef Span respell_number(Arena* arena, Span text) noexcept nogil:
    """The canonical spelling of any decimal; other text stays as it is. Its data is NULL when memory has run out."""
    cdef Decimal number
    if not read_decimal(text, &number):
        return text
    # The significant digits are those from `first` up to `end`.
    cdef int64_t first = 0, end = number.whole.size + number.fraction.size
    while first < end and digit_at(&number, first) == 0:
        first += 1
    if first == end:
        return span(b"0", 1)
    while digit_at(&number, end - 1) == 0:
        end -= 1
    cdef int64_t point = <int64_t>number.whole.size + number.exponent
    cdef uint64_t plain_size = number.negative + max(end, point) - min(first, point - 1) + (point < end)
    cdef uint8_t* start = arena_reserve(arena, text.size + MAX_PLAIN_SIZE + INT64_DIGITS)
    cdef uint8_t* out
    if start == NULL:
        return span(NULL, 0)
    start[0] = c'-'
    if number.long_exponent.size or plain_size > MAX_PLAIN_SIZE:
        out = write_scientific(start + number.negative, &number, first, end)
    else:
        out = write_plain(start + number.negative, &number, first, end)
    arena_keep(arena, out - start)
    return span(start, out - start)
