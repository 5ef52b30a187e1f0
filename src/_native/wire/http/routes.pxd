cimport cython
from libc.stdint cimport uint8_t

from crucible._native.core.span cimport Span, hex_value, take, take_until


# In rising order of caution. Where several routes match, the most cautious one counts.
cpdef enum Treatment:
    TREAT_BY_METHOD
    TREAT_AS_READ
    TREAT_AS_WRITE
    TREAT_AS_EXCLUDED


cdef struct Route:
    Span method  # empty for any
    Span template
    Treatment treatment


@cython.final
cdef class Routes:
    cdef list owners
    cdef Route* routes
    cdef size_t count

    cdef Treatment treatment(self, Span method, Span path) noexcept nogil
    cdef Span template(self, Span method, Span path) noexcept nogil


cdef inline bint next_segment(Span* path, Span* segment) noexcept nogil:
    """Empty segments are passed over, as most servers merge slashes."""
    while path.size:
        segment[0] = take_until(path, c'/')
        if segment.size:
            return True
    return False


cdef inline uint8_t take_decoded(Span* text) noexcept nogil:
    """The next byte of a text that is not empty, with its percent-encoding undone."""
    cdef const uint8_t* data = text.data
    if data[0] == c'%' and text.size >= 3 and hex_value(data[1]) >= 0 and hex_value(data[2]) >= 0:
        take(text, 3)
        return hex_value(data[1]) * 16 + hex_value(data[2])
    return take(text, 1).data[0]
