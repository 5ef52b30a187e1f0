"""A RESP value as a tree of fields. It has no state of its own.

Simple and bulk strings are one type, as are all the nulls. A score is the double that it denotes, however printed.
"""
from libc.stdint cimport int64_t
from libc.stdlib cimport strtod
from libc.string cimport memcpy

from crucible._native.core.span cimport equal, equal_folded, literal, skip, take
from crucible._native.wire.fields.doubles cimport add_double
from crucible._native.wire.fields.numbers cimport Decimal, read_decimal, respell_number
from crucible._native.wire.fields.tree cimport (
    FIELD_BOOLEAN, FIELD_BYTES, FIELD_LIST, FIELD_MAP, FIELD_NULL, FIELD_NUMBER, FIELD_SET, FIELD_TEXT, FieldType,
    add_scalar, close_container, open_container,
)
from crucible._native.wire.redis.calls cimport has_word, number_at
from crucible._native.wire.redis.commands cimport (
    ALL_SCORES, AS_SENT, BY_KEY, EVERY_SECOND_A_SCORE, NESTED_SCORES, PAIRS, PLACES, SCORED_IF_ASKED, THIRD_A_SCORE,
    UNORDERED,
)
from crucible._native.wire.redis.replies cimport error_code
from crucible._native.wire.redis.resp cimport Header, is_aggregate, is_error, is_null, take_header

cdef enum:
    MAX_DOUBLE_BYTES = 400
    VERBATIM_PREFIX_BYTES = 4


cdef Span comparable_error(Span text) noexcept nogil:
    """Servers word their errors differently, so the code is what counts. That is a first word in capitals, but not
    ERR, which stands for any error."""
    cdef Span code = error_code(text)
    cdef size_t index
    for index in range(code.size):
        if not c'A' <= code.data[index] <= c'Z':
            return text
    return text if code.size < 2 or equal(code, literal("ERR")) else code


cdef bint add_number(Builder* builder, Span text) noexcept nogil:
    cdef Decimal number
    if not read_decimal(text, &number):
        return add_scalar(builder, FIELD_TEXT, text)
    text = respell_number(&builder.tape.rewritten, text)
    return text.data != NULL and add_scalar(builder, FIELD_NUMBER, text)


cdef bint add_score(Builder* builder, Span text) noexcept nogil:
    cdef char spelled[MAX_DOUBLE_BYTES]
    cdef char* end = NULL
    if not 0 < text.size < MAX_DOUBLE_BYTES:
        return add_scalar(builder, FIELD_TEXT, text)
    memcpy(spelled, text.data, text.size)
    spelled[text.size] = 0
    cdef double value = strtod(spelled, &end)
    if end != spelled + text.size:
        return add_scalar(builder, FIELD_TEXT, text)
    return add_double(builder, value)


cdef bint is_score(Shape shape, size_t depth, int64_t index) noexcept nogil:
    if shape == EVERY_SECOND_A_SCORE:
        return depth > 0 and index % 2 == 1
    if shape == THIRD_A_SCORE:
        return index == 2
    if shape == NESTED_SCORES:
        return depth == 3 and index == 1
    if shape == PLACES:
        return depth == 3 or (depth == 2 and index > 0)
    return shape == ALL_SCORES


cdef FieldType container_type(const Header* header, Shape shape, size_t depth) noexcept nogil:
    if depth == 0 and shape == BY_KEY:
        return FIELD_LIST
    if header.type == c'%' or (depth == 0 and shape == PAIRS and header.length % 2 == 0):
        return FIELD_MAP
    return FIELD_SET if header.type == c'~' or (depth == 0 and shape == UNORDERED) else FIELD_LIST


cdef bint walk_value(
    Builder* builder, Span* whole, Shape shape, size_t depth, int64_t index, bint is_name
) noexcept nogil:
    cdef Header header = take_header(whole)
    cdef FieldType type
    cdef int64_t child
    if is_null(&header):
        return add_scalar(builder, FIELD_NULL, header.text)
    if is_error(&header):
        return add_scalar(builder, FIELD_BYTES, comparable_error(header.text))
    if header.type in b":(":
        return add_number(builder, header.text)
    if header.type == c'#':
        return add_scalar(builder, FIELD_BOOLEAN, header.text)
    if header.type == c',' or (header.type == c'$' and is_score(shape, depth, index)):
        return add_score(builder, header.text)
    if not is_aggregate(header.type):
        skip(&header.text, VERBATIM_PREFIX_BYTES if header.type == c'=' else 0)
        return add_scalar(builder, FIELD_TEXT, header.text)
    type = container_type(&header, shape, depth)
    # The tree's maps have only scalars for names.
    if is_name or not open_container(builder, type):
        return False
    for child in range(2 * header.length if header.type == c'%' else header.length):
        if not walk_value(builder, whole, shape, depth + 1, child, type == FIELD_MAP and child % 2 == 0):
            return False
    close_container(builder)
    return True


cdef size_t first_option(const Call* call) noexcept nogil:
    """It follows a range's key and bounds, or the counted keys of ZUNION and its like."""
    cdef Span name = call.words[0]
    return 4 if equal_folded(take(&name, 2), literal("zr")) else 2 + max(number_at(call, 1), 0)


cdef bint walk_reply(Builder* builder, Span* whole, Shape shape, const Call* call) noexcept nogil:
    """Adds the next value of a text that has been scanned before. False when it is too complex."""
    if shape == SCORED_IF_ASKED:
        shape = EVERY_SECOND_A_SCORE if has_word(call, first_option(call), literal("withscores")) else AS_SENT
    return walk_value(builder, whole, shape, 0, 0, False)
