# A span is a borrowed view of bytes. It is also the cursor through which the wire is read:
# `take` and `skip` move its start, and never past its end.
from libc.stdint cimport uint8_t, uint64_t
from libc.string cimport memchr, memcmp, memcpy, strlen


cdef struct Span:
    const uint8_t* data
    size_t size


cdef inline Span span(const void* data, size_t size) noexcept nogil:
    cdef Span made
    made.data = <const uint8_t*>data
    made.size = size
    return made


cdef inline Span literal(const char* text) noexcept nogil:
    return span(text, strlen(text))


cdef inline Span span_of(bytes owner) noexcept:
    """The caller keeps `owner` alive."""
    return span(<const char*>owner, len(owner))


cdef inline bytes to_bytes(Span view):
    return (<const char*>view.data)[:view.size] if view.size else b""


cdef inline Span take(Span* cursor, size_t size) noexcept nogil:
    cdef Span taken = span(cursor.data, min(size, cursor.size))
    cursor.data += taken.size
    cursor.size -= taken.size
    return taken


cdef inline void skip(Span* cursor, size_t size) noexcept nogil:
    take(cursor, size)


cdef inline size_t find(Span view, uint8_t byte) noexcept nogil:
    """The offset of the first `byte`, or the span's size."""
    cdef const uint8_t* found = <const uint8_t*>memchr(view.data, byte, view.size) if view.size else NULL
    return view.size if found == NULL else <size_t>(found - view.data)


cdef inline Span take_until(Span* cursor, uint8_t separator) noexcept nogil:
    """Everything before the next `separator`, which is skipped."""
    cdef Span taken = take(cursor, find(cursor[0], separator))
    skip(cursor, 1)
    return taken


cdef inline Span trim(Span view) noexcept nogil:
    while view.size and (view.data[0] == c' ' or view.data[0] == c'\t'):
        skip(&view, 1)
    while view.size and (view.data[view.size - 1] == c' ' or view.data[view.size - 1] == c'\t'):
        view.size -= 1
    return view


cdef inline bint equal(Span left, Span right) noexcept nogil:
    return left.size == right.size and (left.size == 0 or memcmp(left.data, right.data, left.size) == 0)


cdef inline bint starts_with(Span view, Span prefix) noexcept nogil:
    return equal(take(&view, prefix.size), prefix)


cdef inline bint ends_with(Span view, Span suffix) noexcept nogil:
    return view.size >= suffix.size and equal(span(view.data + view.size - suffix.size, suffix.size), suffix)


cdef inline bint is_digit(uint8_t byte) noexcept nogil:
    return c'0' <= byte <= c'9'


cdef inline uint8_t lower(uint8_t byte) noexcept nogil:
    return byte | 0x20 if c'A' <= byte <= c'Z' else byte


cdef inline int hex_value(uint8_t byte) noexcept nogil:
    """-1 for a byte that is no hexadecimal digit."""
    if is_digit(byte):
        return byte - c'0'
    return lower(byte) - c'a' + 10 if c'a' <= lower(byte) <= c'f' else -1


cdef inline bint equal_folded(Span left, Span right) noexcept nogil:
    """Equal but for the case of ASCII letters."""
    cdef size_t index
    if left.size != right.size:
        return False
    for index in range(left.size):
        if lower(left.data[index]) != lower(right.data[index]):
            return False
    return True


cdef inline uint64_t load_word(const uint8_t* data) noexcept nogil:
    """Eight bytes at any alignment. Only little-endian machines are supported."""
    cdef uint64_t word = 0
    memcpy(&word, data, 8)
    return word
