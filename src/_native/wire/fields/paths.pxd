from libc.stdint cimport uint8_t

from crucible._native.core.span cimport Span, span

cdef enum:
    MAX_PATH_BYTES = 256


cdef struct Path:
    size_t size
    bint full  # a step did not fit, so the path names an ancestor
    uint8_t text[MAX_PATH_BYTES]


cdef void path_start(Path* path, Span label) noexcept nogil
cdef void path_add(Path* path, Span step) noexcept nogil
cdef void path_add_name(Path* path, Span name) noexcept nogil


cdef inline Span path_text(const Path* path) noexcept nogil:
    return span(path.text, path.size)
