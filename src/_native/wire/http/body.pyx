"""Where a message's body ends. A line of chunked framing is consumed only once it is whole and valid."""
from libc.stdint cimport uint8_t
from libc.string cimport memmove

from crucible._native.core.span cimport find, hex_value, skip, span, take, trim
from crucible._native.wire.http.head cimport MAX_HEAD_BYTES, Field, split_field
from crucible._native.wire.parsing cimport COMPLETE, INVALID, PARTIAL

cdef enum:
    MAX_LINE_BYTES = 16384


cdef Body body_of(const Head* head, bint may_end_at_close) noexcept nogil:
    if head.chunked:
        return Body(CHUNK_SIZE, 0)
    if head.content_length > 0:
        return Body(SIZED_DATA, head.content_length)
    return Body(DATA_UNTIL_CLOSE if may_end_at_close and head.content_length < 0 else NO_BODY, 0)


cdef bint read_chunk_size(Body* body, Span line) noexcept nogil:
    cdef size_t index, digits = 0
    body.remaining = 0
    while digits < line.size and hex_value(line.data[digits]) >= 0:
        if body.remaining >> 56:
            return False
        body.remaining = body.remaining * 16 + hex_value(line.data[digits])
        digits += 1
    skip(&line, digits)
    line = trim(line)
    if digits == 0 or (line.size and line.data[0] != c';'):
        return False
    for index in range(line.size):
        if line.data[index] < 0x20 and line.data[index] != c'\t':
            return False
    if body.remaining:
        body.expecting = CHUNK_DATA
    else:
        body[0] = Body(TRAILER, MAX_HEAD_BYTES)
    return True


cdef bint read_line(Body* body, Span line) noexcept nogil:
    cdef Field trailer
    if body.expecting == CHUNK_SIZE:
        return read_chunk_size(body, line)
    if body.expecting == CHUNK_END:
        body.expecting = CHUNK_SIZE
        return line.size == 0
    if line.size == 0:
        body.expecting = NO_BODY
        return True
    if line.size > body.remaining:
        return False
    body.remaining -= line.size
    return split_field(line, &trailer)


cdef Parsed body_step(Body* body, Span* input, Span* data) noexcept nogil:
    """Consumes one run of data, which it points `data` at, or one line of framing."""
    cdef size_t size
    data[0] = span(input.data, 0)
    if input.size == 0:
        return PARTIAL
    if body.expecting == DATA_UNTIL_CLOSE:
        data[0] = take(input, input.size)
    elif body.expecting == SIZED_DATA or body.expecting == CHUNK_DATA:
        data[0] = take(input, body.remaining)
        body.remaining -= data.size
        if body.remaining == 0:
            body.expecting = NO_BODY if body.expecting == SIZED_DATA else CHUNK_END
    else:
        size = find(input[0], c'\n')
        if size > (1 if body.expecting == CHUNK_END else MAX_LINE_BYTES):
            return INVALID
        if size == input.size:
            return PARTIAL
        if size == 0 or input.data[size - 1] != c'\r' or not read_line(body, span(input.data, size - 1)):
            return INVALID
        skip(input, size + 1)
    return COMPLETE


cdef Parsed body_skip(Body* body, Span* input) noexcept nogil:
    """Consumes as much of the body as there is. COMPLETE means that it has ended."""
    cdef Span data
    cdef Parsed parsed = COMPLETE
    while body.expecting != NO_BODY and parsed == COMPLETE:
        parsed = body_step(body, input, &data)
    return parsed


cdef Span body_gather(Body body, Span framed) noexcept nogil:
    """The content of a whole body, moved together in place over its framing."""
    cdef uint8_t* start = <uint8_t*>framed.data
    cdef size_t size = 0
    cdef Span data
    while body.expecting != NO_BODY and body_step(&body, &framed, &data) == COMPLETE:
        if data.size and data.data != start + size:
            memmove(start + size, data.data, data.size)
        size += data.size
    return span(start, size)
