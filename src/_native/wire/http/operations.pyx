"""Names a request by its shape: `GET /orders/{id}`. It learns as it goes, and belongs to the shadow thread.

A declared route names its requests. Otherwise a segment is a variable if it looks like an id, or if its place in the
path has already had too many different values, as user names or slugs would.
"""
import os

cimport cython

from crucible._native.core.buffer cimport buffer_append, buffer_append_byte
from crucible._native.core.digest cimport fingerprint_of, key_from
from crucible._native.core.span cimport literal, take
from crucible._native.core.tally cimport tally_cell, tally_free
from crucible._native.wire.fields.identifiers cimport looks_like_id
from crucible._native.wire.http.routes cimport next_segment

cdef enum:
    MAX_METHOD_BYTES = 24
    MAX_SEGMENT_BYTES = 64
    MAX_SEGMENTS = 12
    MAX_VALUES_IN_ONE_PLACE = 128
    MAX_LEARNED = 65536

cdef enum Entry:
    KNOWN_SEGMENT
    VALUE_COUNT


cdef bint could_be_a_word(Span segment) noexcept nogil:
    cdef size_t index
    if segment.size > MAX_SEGMENT_BYTES:
        return False
    for index in range(segment.size):
        if segment.data[index] > 0x7e or segment.data[index] in b"%;=":
            return False
    return not looks_like_id(segment)


@cython.final
cdef class OperationNamer:
    def __cinit__(self, Routes routes not None):
        self.routes = routes
        self.key = key_from(os.urandom(sizeof(Key)))

    def __dealloc__(self):
        tally_free(&self.learned)

    cdef bint learn(self, uint64_t parent, uint64_t segment, bint found) noexcept nogil:
        """Whether the segment is, or now becomes, one of the fixed values that follow `parent`."""
        if tally_cell(&self.learned, parent, segment, KNOWN_SEGMENT, 0) != NULL:
            return True
        # Paths that do not exist have an allowance of their own, so a scanner cannot crowd out the real ones.
        cdef size_t limit = MAX_LEARNED if found else MAX_LEARNED // 2
        cdef uint64_t* values = tally_cell(&self.learned, parent, found, VALUE_COUNT, limit)
        if values == NULL or values[0] >= MAX_VALUES_IN_ONE_PLACE:
            return False
        values[0] += 1
        return tally_cell(&self.learned, parent, segment, KNOWN_SEGMENT, limit) != NULL

    cdef void write_name(self, Span method, Span path, bint found, Buffer* out) noexcept nogil:
        cdef Span segment, declared = self.routes.template(method, path)
        cdef uint64_t hashed, parent = 0
        cdef size_t depth = 0
        buffer_append(out, take(&method, MAX_METHOD_BYTES))
        buffer_append_byte(out, c' ')
        if declared.size:
            buffer_append(out, declared)
            return
        while depth < MAX_SEGMENTS and next_segment(&path, &segment):
            hashed = fingerprint_of(self.key, segment) if could_be_a_word(segment) else 0
            if not hashed or not self.learn(parent, hashed, found):
                segment = literal("{id}")
                hashed = 1
            buffer_append_byte(out, c'/')
            buffer_append(out, segment)
            parent = parent * 0x9e3779b97f4a7c15ULL + hashed
            depth += 1
        if depth == 0:
            buffer_append_byte(out, c'/')
        elif next_segment(&path, &segment):
            buffer_append(out, literal("/**"))
