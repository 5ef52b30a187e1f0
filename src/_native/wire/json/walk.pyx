"""Reads one JSON text (RFC 8259, in UTF-8) into a tree of fields, in one pass and without recursion.

It never reads outside the text, which needs no padding. Scalars that are already canonical are borrowed from the text,
and the rest are rewritten into the tree's memory. There is no other state; the tree's thread calls it.
"""
from libc.stdint cimport uint8_t
from libc.string cimport memcpy

from crucible._native.core.span cimport is_digit, literal, load_word, skip, span, starts_with
from crucible._native.libs.compiler cimport trailing_zeros
from crucible._native.wire.fields.arena cimport Arena, Mark, arena_keep, arena_reserve
from crucible._native.wire.fields.numbers cimport canonical_number
from crucible._native.wire.fields.tree cimport (
    FIELD_BOOLEAN, FIELD_LIST, FIELD_MAP, FIELD_NULL, FIELD_NUMBER, FIELD_TEXT, WALK_INVALID, WALK_OK, WALK_TOO_COMPLEX,
    Builder, FieldType, add_scalar, close_container, open_container, open_type,
)
from crucible._native.wire.fields.words cimport each_byte, skip_digits
from crucible._native.wire.json.strings cimport skip_unescaped, unescape


cdef struct Reader:
    const uint8_t* at
    const uint8_t* end


cdef struct Unescaped:
    Walked walked
    const uint8_t* closing_quote
    Span text


cdef inline uint8_t peek(const Reader* reader) noexcept nogil:
    """0, which no token contains, at the end."""
    return reader.at[0] if reader.at != reader.end else 0


cdef inline bint accept(Reader* reader, uint8_t byte) noexcept nogil:
    if peek(reader) != byte:
        return False
    reader.at += 1
    return True


cdef inline uint8_t next_token(Reader* reader) noexcept nogil:
    """Skips white space, and peeks."""
    cdef uint8_t byte = peek(reader)
    while byte <= c' ' and (byte == c' ' or byte == c'\n' or byte == c'\r' or byte == c'\t'):
        reader.at += 1
        if byte == c'\n':
            skip_indentation(reader)
        byte = peek(reader)
    return byte


cdef inline void skip_indentation(Reader* reader) noexcept nogil:
    while reader.end - reader.at >= 8:
        if load_word(reader.at) != each_byte(c' '):
            reader.at += trailing_zeros(load_word(reader.at) ^ each_byte(c' ')) >> 3
            return
        reader.at += 8


cdef inline bint accept_digits(Reader* reader) noexcept nogil:
    if not is_digit(peek(reader)):
        return False
    reader.at += 1
    # Lone digits are common, and not worth a scan.
    if is_digit(peek(reader)):
        reader.at = skip_digits(reader.at + 1, reader.end)
    return True


cdef inline Walked added(Builder* builder, FieldType type, Span text) noexcept nogil:
    return WALK_OK if add_scalar(builder, type, text) else WALK_TOO_COMPLEX


cdef Unescaped read_escaped(Arena* arena, Span before, const uint8_t* end) noexcept nogil:
    """The rest of a string, whose first backslash follows `before`."""
    cdef uint8_t* out = arena_reserve(arena, end - before.data)
    cdef size_t size = before.size
    if out == NULL:
        return Unescaped(WALK_TOO_COMPLEX, NULL, before)
    memcpy(out, before.data, size)
    cdef const uint8_t* quote = unescape(before.data + before.size, end, out, &size)
    if quote == NULL:
        return Unescaped(WALK_INVALID, NULL, before)
    arena_keep(arena, size)
    return Unescaped(WALK_OK, quote, span(out, size))


cdef inline Walked read_string(Reader* reader, Builder* builder) noexcept nogil:
    cdef const uint8_t* start = reader.at + 1
    cdef const uint8_t* stop = skip_unescaped(start, reader.end)
    cdef Unescaped unescaped
    if stop == NULL:
        return WALK_INVALID
    cdef Span text = span(start, stop - start)
    if stop[0] != c'"':
        unescaped = read_escaped(&builder.tape.rewritten, text, reader.end)
        if unescaped.walked != WALK_OK:
            return unescaped.walked
        stop = unescaped.closing_quote
        text = unescaped.text
    reader.at = stop + 1
    return added(builder, FIELD_TEXT, text)


cdef inline Walked read_number(Reader* reader, Builder* builder) noexcept nogil:
    cdef const uint8_t* start = reader.at
    accept(reader, c'-')
    if not (accept(reader, c'0') or accept_digits(reader)):
        return WALK_INVALID
    cdef bint has_point = accept(reader, c'.')
    if has_point and not accept_digits(reader):
        return WALK_INVALID
    cdef bint has_exponent = peek(reader) | 0x20 == c'e'
    if has_exponent:
        reader.at += 1
        if not accept(reader, c'+'):
            accept(reader, c'-')
        if not accept_digits(reader):
            return WALK_INVALID
    cdef Span text = canonical_number(&builder.tape.rewritten, span(start, reader.at - start), has_point, has_exponent)
    return WALK_TOO_COMPLEX if text.data == NULL else added(builder, FIELD_NUMBER, text)


cdef inline Walked read_word(Reader* reader, Builder* builder, FieldType type, Span word) noexcept nogil:
    if not starts_with(span(reader.at, reader.end - reader.at), word):
        return WALK_INVALID
    reader.at += word.size
    return added(builder, type, word)


cdef inline Walked read_scalar(Reader* reader, Builder* builder, uint8_t first) noexcept nogil:
    if first == c'"':
        return read_string(reader, builder)
    if first <= c'9':
        return read_number(reader, builder)
    if first == c't':
        return read_word(reader, builder, FIELD_BOOLEAN, literal("true"))
    if first == c'f':
        return read_word(reader, builder, FIELD_BOOLEAN, literal("false"))
    return read_word(reader, builder, FIELD_NULL, literal("null"))


cdef inline Walked read_name(Reader* reader, Builder* builder) noexcept nogil:
    cdef Walked walked = read_string(reader, builder) if next_token(reader) == c'"' else WALK_INVALID
    if walked != WALK_OK:
        return walked
    next_token(reader)
    return WALK_OK if accept(reader, c':') else WALK_INVALID


cdef inline Walked read_document(Reader* reader, Builder* builder) noexcept nogil:
    cdef bint in_object = False
    cdef Walked walked
    cdef uint8_t token
    # Each turn reads a member or an element: all of a scalar, or the opening of a container.
    while True:
        if in_object:
            walked = read_name(reader, builder)
            if walked != WALK_OK:
                return walked
        token = next_token(reader)
        if token == c'{' or token == c'[':
            in_object = token == c'{'
            if not open_container(builder, FIELD_MAP if in_object else FIELD_LIST):
                return WALK_TOO_COMPLEX
            reader.at += 1
            if next_token(reader) != (c'}' if in_object else c']'):
                continue
        else:
            walked = read_scalar(reader, builder, token)
            if walked != WALK_OK:
                return walked
        while True:
            token = next_token(reader)
            if builder.depth == 0:
                return WALK_OK if reader.at == reader.end else WALK_INVALID
            if token == c',':
                reader.at += 1
                break
            if token != (c'}' if in_object else c']'):
                return WALK_INVALID
            reader.at += 1
            close_container(builder)
            in_object = open_type(builder) == FIELD_MAP


cdef Walked walk_json(FieldTree tree, Span text) noexcept nogil:
    """Adds the document section. On failure the tree is as it was."""
    cdef Span byte_order_mark = literal(b"\xef\xbb\xbf")
    if starts_with(text, byte_order_mark):
        skip(&text, byte_order_mark.size)
    cdef Reader reader = Reader(text.data, text.data + text.size)
    cdef Mark mark = tree.tape.rewritten.top
    cdef Builder builder = tree.begin_document()
    cdef Walked walked = read_document(&reader, &builder)
    if walked == WALK_OK and not tree.end_document(builder):
        walked = WALK_TOO_COMPLEX
    if walked != WALK_OK:
        tree.tape.rewritten.top = mark
    return walked
