"""The start line and header fields of a message. A parsed head only points into its input, and holds no state.

Requests are read strictly, because whatever two parsers read differently can smuggle a request past the interlay.
Replies may end their lines with a bare LF, as clients accept that.
"""
from libc.stdint cimport uint8_t
from libc.string cimport memset

from crucible._native.core.span cimport (
    equal_folded, find, is_digit, literal, skip, span, starts_with, take, take_until, trim,
)
from crucible._native.wire.parsing cimport COMPLETE, INVALID, PARTIAL

COPY_HEADER = "Crucible-Copy"

cdef enum:
    MAX_LENGTH_DIGITS = 18  # cannot overflow

cdef uint8_t[256] is_token
for byte in range(256):
    is_token[byte] = byte < 128 and (chr(byte).isalnum() or chr(byte) in "!#$%&'*+-.^_`|~")


cdef inline Span take_token(Span* cursor) noexcept nogil:
    cdef size_t size = 0
    while size < cursor.size and is_token[cursor.data[size]]:
        size += 1
    return take(cursor, size)


cdef inline bint take_byte(Span* cursor, uint8_t expected) noexcept nogil:
    return cursor.size and take(cursor, 1).data[0] == expected


cdef inline Parsed take_line(Span* cursor, Span* line, bint needs_return) noexcept nogil:
    cdef size_t size = find(cursor[0], c'\n')
    if size == cursor.size:
        return PARTIAL
    line[0] = span(take(cursor, size + 1).data, size)
    if size and line.data[size - 1] == c'\r':
        line.size -= 1
    elif needs_return:
        return INVALID
    return COMPLETE


cdef inline bint take_version(Span* cursor, Head* head) noexcept nogil:
    cdef Span version = take(cursor, 8)
    if version.size < 8 or not starts_with(version, literal("HTTP/1.")) or not is_digit(version.data[7]):
        return False
    head.is_http10 = version.data[7] == c'0'
    return True


cdef bint split_field(Span text, Field* field) noexcept nogil:
    """False unless `text`, a line without its ending, is a well-formed field."""
    cdef uint8_t forbidden = 0
    cdef size_t index
    field.name = take_token(&text)
    if field.name.size == 0 or not take_byte(&text, c':'):
        return False
    for index in range(text.size):
        forbidden |= (text.data[index] == 0) | (text.data[index] == c'\r')
    field.value = trim(text)
    return not forbidden


cdef bint next_field(Span* fields, Field* field) noexcept nogil:
    """Steps through the fields of a head that has been parsed."""
    cdef const uint8_t* start = fields.data
    cdef Span text
    if take_line(fields, &text, False) != COMPLETE:
        return False
    field.line = span(start, fields.data - start)
    field.name = take_until(&text, c':')
    field.value = trim(text)
    return True


cdef void note_length(Head* head, Span digits) noexcept nogil:
    cdef int64_t length = 0
    cdef size_t index
    if not 0 < digits.size <= MAX_LENGTH_DIGITS:
        head.ambiguous = True
        return
    for index in range(digits.size):
        head.ambiguous |= not is_digit(digits.data[index])
        length = length * 10 + (digits.data[index] - c'0') % 10u
    if head.content_length >= 0:
        head.repeats_length = True
        head.ambiguous |= length != head.content_length
    head.content_length = length


cdef void note_transfer_codings(Head* head, Span codings) noexcept nogil:
    head.has_transfer_coding = True
    head.other_transfer_coding |= codings.size == 0
    while codings.size:
        head.ambiguous |= head.chunked  # chunked must come last, and once
        head.chunked = equal_folded(trim(take_until(&codings, c',')), literal("chunked"))
        head.other_transfer_coding |= not head.chunked


cdef void note_connection_options(Head* head, Span options) noexcept nogil:
    cdef Span option
    while options.size:
        option = trim(take_until(&options, c','))
        head.says_close |= equal_folded(option, literal("close"))
        head.says_keep_alive |= equal_folded(option, literal("keep-alive"))


cdef inline void note_field(Head* head, Span name, Span value) noexcept nogil:
    if equal_folded(name, literal("host")):
        head.host = value
        head.host_count += 1
    elif equal_folded(name, literal("content-length")):
        note_length(head, value)
    elif equal_folded(name, literal("content-type")):
        head.content_type = value
    elif equal_folded(name, literal("connection")):
        note_connection_options(head, value)
    elif equal_folded(name, literal("transfer-encoding")):
        note_transfer_codings(head, value)
    elif equal_folded(name, literal("upgrade")):
        head.upgrades = True
    elif equal_folded(name, literal("expect")):
        head.expects = True
    elif equal_folded(name, literal("crucible-copy")):
        head.copy_mark = value
    elif (
        equal_folded(name, literal("x-http-method-override"))
        or equal_folded(name, literal("x-http-method"))
        or equal_folded(name, literal("x-method-override"))
    ):
        head.overrides_method = True


cdef inline Parsed parse_fields(Span input, Span rest, Head* head, bint needs_return) noexcept nogil:
    cdef Span line
    cdef Field field
    cdef Parsed parsed
    head.content_length = -1
    head.fields = span(rest.data, 0)
    while True:
        parsed = take_line(&rest, &line, needs_return)
        if parsed != COMPLETE:
            return parsed
        if line.size == 0:
            break
        if not split_field(line, &field):
            return INVALID
        note_field(head, field.name, field.value)
        head.fields.size = rest.data - head.fields.data
    head.size = input.size - rest.size
    head.ambiguous |= head.has_transfer_coding and (head.content_length >= 0 or head.is_http10)
    return COMPLETE


cdef Parsed parse_request(Span input, Head* head) noexcept nogil:
    cdef Span line, rest = input
    cdef size_t index
    memset(head, 0, sizeof(Head))
    head.method = take_token(&rest)
    if rest.size == 0:
        return PARTIAL
    if head.method.size == 0 or not take_byte(&rest, c' '):
        return INVALID
    cdef Parsed parsed = take_line(&rest, &line, True)
    if parsed != COMPLETE:
        return parsed
    head.target = take_until(&line, c' ')
    for index in range(head.target.size):
        if head.target.data[index] < 0x21 or head.target.data[index] == 0x7f:
            return INVALID
    if head.target.size == 0 or not take_version(&line, head) or line.size:
        return INVALID
    return parse_fields(input, rest, head, True)


cdef Parsed parse_reply(Span input, Head* head) noexcept nogil:
    cdef Span line, code, rest = input
    cdef size_t index
    memset(head, 0, sizeof(Head))
    if not starts_with(literal("HTTP/1."), span(input.data, min(input.size, <size_t>7))):
        return INVALID
    if take_line(&rest, &line, False) != COMPLETE:
        return PARTIAL
    if not take_version(&line, head) or not take_byte(&line, c' '):
        return INVALID
    code = take_until(&line, c' ')
    if code.size != 3 or code.data[0] == c'0':
        return INVALID
    for index in range(3):
        if not is_digit(code.data[index]):
            return INVALID
        head.status = head.status * 10 + code.data[index] - c'0'
    return parse_fields(input, rest, head, False)


cdef Span media_type(Span content_type) noexcept nogil:
    return trim(take_until(&content_type, c';'))


cdef Span split_origin(Span* url) noexcept nogil:
    """Takes `http://authority` or `https://authority` off the front, and returns the authority, or an empty span."""
    cdef Span rest = url[0]
    cdef size_t size = 0
    if rest.size == 0 or rest.data[0] == c'/':
        return span(NULL, 0)
    cdef Span scheme = take_until(&rest, c':')
    if not (equal_folded(scheme, literal("http")) or equal_folded(scheme, literal("https"))):
        return span(NULL, 0)
    if not starts_with(rest, literal("//")):
        return span(NULL, 0)
    skip(&rest, 2)
    while size < rest.size and rest.data[size] not in b"/?#":
        size += 1
    url[0] = rest
    return take(url, size)


cdef Span path_of(Span target) noexcept nogil:
    split_origin(&target)
    return take_until(&target, c'?')
