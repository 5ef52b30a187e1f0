"""The start line and header fields of a message. A parsed head only points into its input, and holds no state.

Requests are read strictly, because whatever two parsers read differently can smuggle a request past the interlay.
Replies may end their lines with a bare LF, as clients accept that.
"""
from libc.stdint cimport uint8_t, uint64_t

from crucible._native.core.span cimport (
    equal_folded, find, is_digit, literal, load_word, skip, span, starts_with, take, take_until, trim,
)
from crucible._native.core.zero cimport zero
from crucible._native.libs.compiler cimport trailing_zeros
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


cdef inline uint64_t in_each_byte(uint8_t byte) noexcept nogil:
    return 0x0101010101010101ULL * byte


cdef inline bint take_plain_line(Span* cursor, Span* line) noexcept nogil:
    """Nearly every line ends in CRLF and has no byte below CR before that, which one pass can tell."""
    cdef size_t size = 0
    cdef uint64_t word, low_bytes
    while size + 8 <= cursor.size:
        word = load_word(cursor.data + size)
        low_bytes = (word - in_each_byte(c'\r' + 1)) & ~word & in_each_byte(0x80)
        if low_bytes:
            size += trailing_zeros(low_bytes) >> 3
            break
        size += 8
    while size < cursor.size and cursor.data[size] > c'\r':
        size += 1
    if size + 2 > cursor.size or cursor.data[size] != c'\r' or cursor.data[size + 1] != c'\n':
        return False
    line[0] = span(take(cursor, size + 2).data, size)
    return True


cdef inline Parsed take_line(Span* cursor, Span* line, bint needs_return) noexcept nogil:
    if take_plain_line(cursor, line):
        return COMPLETE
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


cdef inline bint split_plain_field(Span text, Field* field) noexcept nogil:
    field.name = take_token(&text)
    if field.name.size == 0 or not take_byte(&text, c':'):
        return False
    field.value = trim(text)
    return True


cdef bint split_field(Span text, Field* field) noexcept nogil:
    """False unless `text`, a line without its ending, is a well-formed field."""
    return find(text, 0) == text.size and find(text, c'\r') == text.size and split_plain_field(text, field)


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


cdef inline bint is_named(Span token, const char* lower_case) noexcept nogil:
    """For names of a word or more. The case bit turns no other byte of a token into a letter or a hyphen."""
    cdef Span name = literal(lower_case)
    cdef size_t at, index
    if token.size != name.size:
        return False
    for index in range((name.size + 7) // 8):
        at = min(8 * index, name.size - 8)
        if load_word(token.data + at) | in_each_byte(0x20) != load_word(name.data + at):
            return False
    return True


cdef inline void note_field(Head* head, Span name, Span value) noexcept nogil:
    if equal_folded(name, literal("host")):
        head.host = value
        head.host_count += 1
    elif is_named(name, "content-length"):
        note_length(head, value)
    elif is_named(name, "content-type"):
        head.content_type = value
    elif is_named(name, "connection"):
        note_connection_options(head, value)
    elif is_named(name, "transfer-encoding"):
        note_transfer_codings(head, value)
    elif equal_folded(name, literal("upgrade")):
        head.upgrades = True
    elif equal_folded(name, literal("expect")):
        head.expects = True
    elif is_named(name, "crucible-copy"):
        head.copy_mark = value
    elif is_named(name, "location") or is_named(name, "content-encoding"):
        head.has_location_or_coding = True
    elif (
        is_named(name, "x-http-method-override")
        or is_named(name, "x-http-method")
        or is_named(name, "x-method-override")
    ):
        head.overrides_method = True


cdef inline Parsed parse_fields(Span input, Span rest, Head* head, bint needs_return) noexcept nogil:
    cdef Span line
    cdef Field field
    cdef Parsed parsed
    cdef bint is_plain
    head.content_length = -1
    head.fields = span(rest.data, 0)
    while True:
        is_plain = take_plain_line(&rest, &line)
        parsed = COMPLETE if is_plain else take_line(&rest, &line, needs_return)
        if parsed != COMPLETE:
            return parsed
        if line.size == 0:
            break
        if not (split_plain_field(line, &field) if is_plain else split_field(line, &field)):
            return INVALID
        note_field(head, field.name, field.value)
        head.fields.size = rest.data - head.fields.data
    head.size = input.size - rest.size
    head.ambiguous |= head.has_transfer_coding and (head.content_length >= 0 or head.is_http10)
    return COMPLETE


cdef Parsed parse_request(Span input, Head* head) noexcept nogil:
    cdef Span line, rest = input
    cdef size_t index
    zero(head, sizeof(Head))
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
    zero(head, sizeof(Head))
    if not starts_with(literal("HTTP/1."), span(input.data, min(input.size, <size_t>7))):
        return INVALID
    if take_line(&rest, &line, False) != COMPLETE:
        return PARTIAL
    if not take_version(&line, head) or not take_byte(&line, c' '):
        return INVALID
    code = take(&line, 3)
    if code.size != 3 or code.data[0] == c'0' or (line.size and line.data[0] != c' '):
        return INVALID
    for index in range(3):
        if not is_digit(code.data[index]):
            return INVALID
        head.status = head.status * 10 + code.data[index] - c'0'
    return parse_fields(input, rest, head, False)


cdef Span media_type(Span content_type) noexcept nogil:
    return trim(take_until(&content_type, c';'))


cdef bint is_endless(Span media) noexcept nogil:
    return (
        equal_folded(media, literal("text/event-stream")) or equal_folded(media, literal("multipart/x-mixed-replace"))
    )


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
