cimport cython
from libc.stdint cimport uint8_t, uint64_t

cdef enum:
    MAX_COLUMNS = 24


@cython.final
cdef class Columns:
    cdef object schema
    cdef uint8_t* data[MAX_COLUMNS]
    cdef uint8_t widths[MAX_COLUMNS]
    cdef size_t column_count
    cdef size_t capacity
    cdef size_t max_rows
    cdef readonly size_t rows

    cdef bint reserve(self, size_t more_rows) noexcept nogil
    cdef void append(self, const uint64_t* values) noexcept nogil
