"""Reading and writing RESP values. Nothing here has state of its own."""
from libc.stdint cimport UINT32_MAX

from crucible._native.core.buffer cimport buffer_append, buffer_append_byte
from crucible._native.core.span cimport literal, take


cdef Parsed scan_value(Scanner* scanner, Span* input) noexcept nogil:
    """Consumes as much of one value as there is. A scanner of zeroes starts a new one."""
    cdef Header header
    cdef Parsed parsed
    cdef bint is_nested = scanner.values or scanner.blob_bytes
    if not is_nested:
        scanner.values = 1
    while True:
        scanner.blob_bytes -= take(input, scanner.blob_bytes).size
        if scanner.blob_bytes:
            return PARTIAL
        if scanner.values == 0:
            return COMPLETE
        parsed = read_header(input, &header)
        if parsed != COMPLETE:
            scanner.values *= is_nested
            return parsed
        # Attributes, and a push that lands inside a reply, stand before a value without being one.
        if header.type != c'|' and not (header.type == c'>' and is_nested):
            scanner.values -= 1
        is_nested = True
        if header.length < 0:
            continue
        if is_blob(header.type):
            scanner.blob_bytes = header.length + 2
        elif header.length > UINT32_MAX:
            return INVALID
        else:
            scanner.values += 2 * header.length if header.type in b"%|" else header.length


cdef Span take_value(Span* whole) noexcept nogil:
    """The next value of a text that has been scanned before."""
    cdef Scanner scanner = Scanner(0, 0)
    cdef const uint8_t* start = whole.data
    if scan_value(&scanner, whole) != COMPLETE:
        skip(whole, whole.size)
    return span(start, whole.data - start)


cdef Header take_header(Span* whole) noexcept nogil:
    """Of the next value of a text that has been scanned before, with a blob's content as its text."""
    cdef Header header
    while read_header(whole, &header) == COMPLETE:
        if header.type not in b"|>":
            if is_blob(header.type) and header.length >= 0:
                header.text = take(whole, header.length)
                skip(whole, 2)
            return header
        for _ in range(2 * header.length if header.type == c'|' else header.length):
            if take_value(whole).size == 0:
                break
    skip(whole, whole.size)
    return Header(c'_', 0, span(whole.data, 0))


cdef Span decimal(uint64_t number, uint8_t* room_end) noexcept nogil:
    cdef uint8_t* start = room_end
    while start == room_end or number:
        start -= 1
        start[0] = c'0' + number % 10
        number //= 10
    return span(start, room_end - start)


cdef void write_length(Buffer* out, uint8_t type, size_t length) noexcept nogil:
    cdef uint8_t room[20]
    buffer_append_byte(out, type)
    buffer_append(out, decimal(length, room + sizeof(room)))
    buffer_append(out, literal("\r\n"))


cdef void write_blob(Buffer* out, Span blob) noexcept nogil:
    write_length(out, c'$', blob.size)
    buffer_append(out, blob)
    buffer_append(out, literal("\r\n"))


cdef void write_number_blob(Buffer* out, uint64_t number) noexcept nogil:
    cdef uint8_t room[20]
    write_blob(out, decimal(number, room + sizeof(room)))
