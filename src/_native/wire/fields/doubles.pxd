from crucible._native.wire.fields.tree cimport Builder


cdef bint add_double(Builder* builder, double value) noexcept nogil
