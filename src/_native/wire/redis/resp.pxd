from libc.stdint cimport int64_t, uint8_t, uint64_t

from crucible._native.core.buffer cimport Buffer
from crucible._native.core.span cimport Span, find, is_digit, skip, span
from crucible._native.wire.parsing cimport COMPLETE, INVALID, PARTIAL, Parsed

cdef enum:
    MAX_LINE_BYTES = 1048576
    MAX_LENGTH_DIGITS = 12


# The first line of a value.
cdef struct Header:
    uint8_t type
    int64_t length  # of a blob or an aggregate; -1 for RESP2's nulls
    Span text  # of any other value


# Progress through one value. Nesting needs no stack, since an aggregate only adds to what is still to come.
cdef struct Scanner:
    uint64_t values
    uint64_t blob_bytes


cdef Parsed scan_value(Scanner* scanner, Span* input) noexcept nogil
cdef Span take_value(Span* whole) noexcept nogil
cdef Header take_header(Span* whole) noexcept nogil
cdef void write_length(Buffer* out, uint8_t type, size_t length) noexcept nogil
cdef void write_blob(Buffer* out, Span blob) noexcept nogil
cdef void write_number_blob(Buffer* out, uint64_t number) noexcept nogil


cdef inline bint is_blob(uint8_t type) noexcept nogil:
    return type in b"$=!"


cdef inline bint is_aggregate(uint8_t type) noexcept nogil:
    return type in b"*~%>|"


cdef inline bint is_error(const Header* header) noexcept nogil:
    return header.type in b"-!"


cdef inline bint is_null(const Header* header) noexcept nogil:
    return header.type == c'_' or header.length < 0


cdef inline Parsed read_length(Span* input, int64_t* length) noexcept nogil:
    """The number that follows a type byte, to the end of its line."""
    cdef const uint8_t* data = input.data
    cdef size_t first = 2 if input.size > 1 and data[1] == c'-' else 1
    cdef size_t end = first
    length[0] = 0
    while end < input.size and is_digit(data[end]) and end <= MAX_LENGTH_DIGITS:
        length[0] = length[0] * 10 + data[end] - c'0'
        end += 1
    if end == input.size or (end + 1 == input.size and data[end] == c'\r'):
        return PARTIAL
    if end == first or data[end] != c'\r' or data[end + 1] != c'\n':
        return INVALID
    if first == 2:
        length[0] = -length[0]
    skip(input, end + 2)
    return COMPLETE


cdef inline Parsed read_header(Span* input, Header* header) noexcept nogil:
    """Consumes nothing unless the line is complete."""
    cdef size_t end
    if input.size == 0:
        return PARTIAL
    header[0] = Header(input.data[0], 0, span(input.data, 0))
    if is_blob(header.type) or is_aggregate(header.type):
        return read_length(input, &header.length)
    if header.type not in b"+-:_,#(":
        return INVALID
    end = find(input[0], c'\n')
    if end > MAX_LINE_BYTES:
        return INVALID
    if end == input.size:
        return PARTIAL
    if end < 2 or input.data[end - 1] != c'\r':
        return INVALID
    header.text = span(input.data + 1, end - 2)
    skip(input, end + 1)
    return COMPLETE
