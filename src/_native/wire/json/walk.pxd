from crucible._native.core.span cimport Span
from crucible._native.wire.fields.tree cimport FieldTree, Walked


cdef Walked walk_json(FieldTree tree, Span text) noexcept nogil
