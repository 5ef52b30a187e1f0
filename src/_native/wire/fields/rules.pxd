cimport cython
from libc.stdint cimport uint64_t

from crucible._native.core.span cimport Span, span
from crucible._native.wire.fields.arena cimport Arena
from crucible._native.wire.fields.tolerance cimport Tolerance


cdef struct Edge:
    Span label  # a name, or the eight bytes of an index
    const State* target


cdef struct Edges:
    Edge* sorted  # by size, then by bytes
    size_t count
    uint64_t sizes  # a bit for each label's size modulo 64, which turns most names away without a search


cdef struct State:
    bint ignored
    bint unordered
    const Tolerance* tolerance
    Edges names
    Edges indexes
    const State* other


# What the rules say about one field.
cdef struct Scope:
    const State* state  # NULL where no path leads
    const Tolerance* tolerance  # from the nearest enclosing field that has one, or NULL


@cython.final
cdef class Rules:
    cdef Scope root
    cdef Arena memory

    cdef void* take(self, size_t size) except NULL
    cdef Edges edges(self, dict targets, const State* states) except *


cdef const State* search_edges(const Edges* edges, Span label, const State* otherwise) noexcept nogil


cdef inline Scope no_rules() noexcept nogil:
    return Scope(NULL, NULL)


cdef inline bint is_ignored(Scope scope) noexcept nogil:
    return scope.state != NULL and scope.state.ignored


cdef inline bint is_unordered(Scope scope) noexcept nogil:
    return scope.state != NULL and scope.state.unordered


cdef inline Scope enter(Scope scope, const State* state) noexcept nogil:
    scope.state = state
    if state != NULL and state.tolerance != NULL:
        scope.tolerance = state.tolerance
    return scope


cdef inline Scope follow(Scope scope, const Edges* edges, Span label) noexcept nogil:
    if edges.sizes >> (label.size & 63) & 1:
        return enter(scope, search_edges(edges, label, scope.state.other))
    return enter(scope, scope.state.other)


cdef inline Scope member_scope(Scope scope, Span name) noexcept nogil:
    return scope if scope.state == NULL else follow(scope, &scope.state.names, name)


cdef inline Scope element_scope(Scope scope, uint64_t index) noexcept nogil:
    return scope if scope.state == NULL else follow(scope, &scope.state.indexes, span(&index, 8))


cdef inline Scope any_element_scope(Scope scope) noexcept nogil:
    """For an element whose position means nothing, which no rule with an index selects."""
    return scope if scope.state == NULL else enter(scope, scope.state.other)
