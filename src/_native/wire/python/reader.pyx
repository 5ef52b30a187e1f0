"""Reduces a function's result to what counts. An exception is an envelope with no body, and a value a body alone.

Values of different types never become the same field, except an int and a float that Python holds equal. A tree borrows
the reply's bytes. The reader never changes, so any thread may call it.
"""
cimport cython
from libc.math cimport fabs, isfinite
from libc.stdint cimport int64_t, uint8_t
from libc.stdio cimport snprintf
from libc.string cimport memcpy

from crucible._native.core.buffer cimport Buffer, buffer_append
from crucible._native.core.span cimport Span, is_digit, literal, skip, span, take
from crucible._native.core.vocabulary cimport (
    KIND_BODY, KIND_STATUS, OUTCOME_SERVER_ERROR, OUTCOME_SUCCESS, REASON_NONE, REASON_TOO_COMPLEX, REASON_TOO_LARGE,
    REASON_UNKNOWN_TYPE, Reason,
)
from crucible._native.wire.fields.arena cimport arena_take
from crucible._native.wire.fields.doubles cimport add_double
from crucible._native.wire.fields.numbers cimport Decimal, read_decimal, respell_number
from crucible._native.wire.fields.tree cimport (
    FIELD_BOOLEAN, FIELD_BYTES, FIELD_LIST, FIELD_MAP, FIELD_NULL, FIELD_NUMBER, FIELD_SET, FIELD_TEXT, Builder,
    FieldTree, FieldType, add_scalar, close_container, open_container,
)
from crucible._native.wire.protocol cimport Answer, Captured, Reader
from crucible._native.wire.python.format cimport (
    RAISED, RETURNED, SIZE_BYTES, TAG_ATOM, TAG_BIG_INTEGER, TAG_BYTES, TAG_DECIMAL, TAG_END, TAG_FALSE, TAG_FLOAT,
    TAG_INTEGER, TAG_LIST, TAG_MAP, TAG_NONE, TAG_PAIRS, TAG_SET, TAG_TEXT, TAG_TRAIT, TAG_TRUE, WORD_BYTES, take_sized,
)

cdef enum:
    MAX_WHOLE_DOUBLE_BYTES = 320
    NOT_UTF8 = 0xff

cdef double FIRST_INEXACT_INTEGER = 2.0 ** 53


cdef inline uint8_t next_tag(Span values) noexcept nogil:
    return values.data[0] if values.size else 0


cdef bint add_integer(Builder* builder, Span digits) noexcept nogil:
    cdef Span text = respell_number(&builder.tape.rewritten, digits)
    return text.data != NULL and add_scalar(builder, FIELD_NUMBER, text)


cdef bint add_word(Builder* builder, uint8_t tag, Span word) noexcept nogil:
    cdef char digits[MAX_WHOLE_DOUBLE_BYTES]
    cdef int64_t integer = 0
    cdef double real = 0
    if word.size != WORD_BYTES:
        return False
    if tag == TAG_INTEGER:
        memcpy(&integer, word.data, WORD_BYTES)
        return add_integer(builder, span(digits, snprintf(digits, sizeof(digits), "%lld", <long long>integer)))
    memcpy(&real, word.data, WORD_BYTES)
    if isfinite(real) and fabs(real) >= FIRST_INEXACT_INTEGER:  # In full, since 1e23 is not 10 ** 23.
        return add_integer(builder, span(digits, snprintf(digits, sizeof(digits), "%.0f", real)))
    return add_double(builder, real)


cdef bint add_marked(Builder* builder, FieldType type, Span mark, Span text) noexcept nogil:
    cdef uint8_t* joined = <uint8_t*>arena_take(&builder.tape.rewritten, mark.size + text.size)
    if joined == NULL:
        return False
    memcpy(joined, mark.data, mark.size)
    memcpy(joined + mark.size, text.data, text.size)
    return add_scalar(builder, type, span(joined, mark.size + text.size))


cdef bint add_decimal(Builder* builder, Span text) noexcept nogil:
    """A leading zero keeps Decimal("0.1") from passing for the float 0.1, and leaves it a number to a tolerance."""
    cdef Decimal number
    if not read_decimal(text, &number):
        return add_marked(builder, FIELD_NUMBER, literal("Decimal "), text)
    text = respell_number(&builder.tape.rewritten, text)
    if text.data == NULL:
        return False
    if is_digit(text.data[0]):
        return add_marked(builder, FIELD_NUMBER, literal("0"), text)
    skip(&text, 1)
    return add_marked(builder, FIELD_NUMBER, literal("-0"), text)


cdef bint add_sized(Builder* builder, uint8_t tag, Span text) noexcept nogil:
    cdef uint8_t mark[2]
    if tag == TAG_TEXT:
        return add_scalar(builder, FIELD_TEXT, text)
    if tag == TAG_TRAIT:
        return add_scalar(builder, FIELD_NULL, text)
    if tag == TAG_BIG_INTEGER:
        return add_integer(builder, text)
    if tag == TAG_DECIMAL:
        return add_decimal(builder, text)
    # As the key of a dict it is a value, which a path must show as a wildcard.
    mark[0] = NOT_UTF8
    mark[1] = tag
    return add_marked(builder, FIELD_BYTES, span(mark, 2), text)


cdef bint walk_pair(Builder* builder, Span* values) noexcept nogil:
    if not (open_container(builder, FIELD_LIST) and walk_value(builder, values) and walk_value(builder, values)):
        return False
    close_container(builder)
    return True


cdef bint walk_container(Builder* builder, uint8_t tag, Span* values) noexcept nogil:
    """The tree's maps have only scalars for names, so a dict with other keys becomes a labelled set of pairs."""
    cdef FieldType type = FIELD_LIST if tag == TAG_LIST else FIELD_MAP if tag == TAG_MAP else FIELD_SET
    cdef bint walked = open_container(builder, type)
    if walked and tag == TAG_PAIRS:
        walked = add_scalar(builder, FIELD_NULL, literal("dict"))
    while walked and next_tag(values[0]) != TAG_END:
        if tag == TAG_PAIRS:
            walked = walk_pair(builder, values)
        elif tag == TAG_MAP:
            walked = next_tag(values[0]) < TAG_LIST and walk_value(builder, values) and walk_value(builder, values)
        else:
            walked = walk_value(builder, values)
    if walked:
        skip(values, 1)
        close_container(builder)
    return walked


cdef bint walk_value(Builder* builder, Span* values) noexcept nogil:
    """False when it is too complex or malformed. The tree's limit on depth bounds the recursion."""
    cdef uint8_t tag = next_tag(values[0])
    cdef Span text
    skip(values, 1)
    if tag == TAG_NONE:
        return add_scalar(builder, FIELD_NULL, literal("None"))
    if tag in (TAG_FALSE, TAG_TRUE):
        return add_scalar(builder, FIELD_BOOLEAN, literal("True" if tag == TAG_TRUE else "False"))
    if tag in (TAG_INTEGER, TAG_FLOAT):
        return add_word(builder, tag, take(values, WORD_BYTES))
    if tag in (TAG_BIG_INTEGER, TAG_DECIMAL, TAG_TEXT, TAG_BYTES, TAG_ATOM, TAG_TRAIT):
        return take_sized(values, &text) and add_sized(builder, tag, text)
    return tag in (TAG_LIST, TAG_SET, TAG_MAP, TAG_PAIRS) and walk_container(builder, tag, values)


cdef bint is_empty(Span value) noexcept nogil:
    cdef uint8_t tag = next_tag(value)
    if tag in (TAG_TEXT, TAG_BYTES):
        return value.size == 1 + SIZE_BYTES
    return tag == TAG_NONE or (tag >= TAG_LIST and value.size == 2)


cdef Reason why_opaque(Span body) noexcept nogil:
    if next_tag(body) == RETURNED:
        return REASON_NONE
    skip(&body, 1)
    return <Reason>body.data[0] if next_tag(body) in (REASON_TOO_COMPLEX, REASON_TOO_LARGE) else REASON_UNKNOWN_TYPE


@cython.final
cdef class PythonReader(Reader):
    cdef bint compares_content

    def __cinit__(self, bint compares_content):
        self.compares_content = compares_content

    @property
    def labels(self):
        return ("call", "error", "$", "$[*]", "$[*][*]", "$.__class__")

    cdef void name_operation(self, const Captured* captured, const Answer* served, Buffer* out) noexcept nogil:
        buffer_append(out, literal("call"))

    cdef bint read(self, size_t target, const Captured* captured, Span reply, Answer* answer) noexcept nogil:
        cdef Span content = reply
        skip(&reply, SIZE_BYTES)
        skip(&content, SIZE_BYTES + 1)
        if next_tag(reply) == RAISED:
            answer.outcome = OUTCOME_SERVER_ERROR
            answer.envelope = reply
            answer.rejected = answer.trivial = True
            return True
        answer.outcome = OUTCOME_SUCCESS
        answer.body = reply
        answer.trivial = next_tag(reply) == RETURNED and is_empty(content)
        answer.result_count = not answer.trivial
        # Two opaque values have the same bytes, and must not get as far as a match. Either differs from an exception.
        if self.compares_content and captured.unit.note != RAISED:
            answer.doubt = why_opaque(reply)
        return True

    cdef bint walk(self, const Captured* captured, const Answer* answer, FieldTree tree, Reason* doubt) noexcept nogil:
        cdef Span values = answer.body
        if not tree.add_bytes_section(literal("error"), KIND_STATUS, answer.envelope):
            return False
        if answer.envelope.size:
            return True
        cdef Builder builder = tree.begin_document()
        cdef Reason reason = why_opaque(values)
        skip(&values, 1)
        if reason == REASON_NONE and walk_value(&builder, &values) and values.size == 0:
            return tree.end_document(builder)
        doubt[0] = REASON_TOO_COMPLEX if reason == REASON_NONE else reason
        return tree.add_bytes_section(literal("$"), KIND_BODY, answer.body)
