from crucible._native.core.span cimport Span


cdef bint looks_like_id(Span text) noexcept nogil
