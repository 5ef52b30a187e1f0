"""A reply as a list of sections: opaque values, and documents made of fields.

Every scalar is held in one canonical spelling, so nothing that reads a tree needs to know the format it came from.
The tree owns its nodes and borrows the walked bytes and labels, which the caller keeps alive until the next `clear`.
One thread uses it at a time.
"""
cimport cython

from crucible._native.core.buffer cimport buffer_append, buffer_free, buffer_recycle, buffer_size
from crucible._native.core.memory cimport reallocate, release
from crucible._native.core.span cimport literal
from crucible._native.core.vocabulary cimport KIND_BODY
from crucible._native.wire.fields.arena cimport arena_recycle

cdef enum:
    MIN_NODES = 256


cdef bint tape_grow(Tape* tape) noexcept nogil:
    cdef size_t capacity = max(2 * tape.capacity, <size_t>MIN_NODES)
    cdef void* nodes = reallocate(tape.nodes, capacity * sizeof(Node)) if capacity <= MAX_NODES else NULL
    if nodes == NULL:
        return False
    tape.nodes = <Node*>nodes
    tape.capacity = capacity
    return True


cdef void tape_recycle(Tape* tape, size_t kept_bytes) noexcept nogil:
    if tape.capacity * sizeof(Node) > kept_bytes:
        release(tape.nodes)
        tape.nodes = NULL
        tape.capacity = 0
    tape.count = tape.scalar_bytes = 0
    arena_recycle(&tape.rewritten, kept_bytes)


@cython.final
cdef class FieldTree:
    def __dealloc__(self):
        tape_recycle(&self.tape, 0)
        buffer_free(&self.sections)

    cdef void clear(self) noexcept nogil:
        tape_recycle(&self.tape, KEPT_BYTES)
        buffer_recycle(&self.sections, KEPT_BYTES)

    cdef bint add_bytes_section(self, Span label, Kind kind, Span value) noexcept nogil:
        """An opaque value, whose difference is one of `kind` at `label`. False when memory has run out."""
        cdef Section section = Section(label, kind, value, 0, False)
        return buffer_append(&self.sections, span(&section, sizeof(Section)))

    cdef Builder begin_document(self) noexcept nogil:
        """To abandon the document, drop the builder."""
        cdef Tape* tape = &self.tape
        return Builder(tape, tape.nodes + tape.count, tape.nodes + tape.capacity, 0, 0, 0, 0)

    cdef bint end_document(self, Builder builder) noexcept nogil:
        """Adds the one complete value in `builder` as the section `$`. False when memory has run out."""
        cdef Section section = Section(literal("$"), KIND_BODY, span(NULL, 0), self.tape.count, True)
        if not buffer_append(&self.sections, span(&section, sizeof(Section))):
            return False
        self.tape.count = builder.next - self.tape.nodes
        self.tape.scalar_bytes += builder.scalar_bytes
        return True

    cdef const Section* section(self, size_t index) noexcept nogil:
        """NULL past the last one."""
        if index >= buffer_size(&self.sections) // sizeof(Section):
            return NULL
        return <const Section*>self.sections.data + index
