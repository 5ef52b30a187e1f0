"""A double as a number in a tree of fields. Its text goes into the builder's tape; there is no other state."""
from libc.math cimport isfinite, isnan
from libc.stdio cimport snprintf
from libc.stdlib cimport strtod

from crucible._native.core.span cimport Span, find, literal, span
from crucible._native.wire.fields.numbers cimport respell_number
from crucible._native.wire.fields.tree cimport FIELD_NUMBER, add_scalar


cdef bint add_double(Builder* builder, double value) noexcept nogil:
    """With the fewest digits that give it back, so that a tolerance sees 3.3 and not 3.2999999999999998."""
    cdef char spelled[32]
    cdef int size = 0, digits
    if not isfinite(value):
        return add_scalar(builder, FIELD_NUMBER, literal("nan" if isnan(value) else "inf" if value > 0 else "-inf"))
    for digits in range(15, 18):
        size = snprintf(spelled, sizeof(spelled), "%.*g", digits, value)
        if strtod(spelled, NULL) == value:
            break
    cdef Span text = span(spelled, size)
    cdef size_t comma = find(text, c',')  # A program that embeds the engine may have set a locale.
    if comma < text.size:
        spelled[comma] = c'.'
    text = respell_number(&builder.tape.rewritten, text)
    return text.data != NULL and <char*>text.data != spelled and add_scalar(builder, FIELD_NUMBER, text)
