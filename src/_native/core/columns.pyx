"""Fixed-width columns in Arrow's layout, filled without the GIL and handed to pyarrow without a copy.

One thread appends. Once `to_arrow` has been called the memory is shared with pyarrow, and no row can be added.
"""
cimport cython
from libc.stdint cimport uintptr_t
from libc.string cimport memcpy

from crucible._native.core.memory cimport reallocate, release

cdef enum:
    MIN_ROWS = 256


@cython.final
cdef class Columns:
    def __cinit__(self, schema, size_t max_rows):
        if len(schema) > MAX_COLUMNS:
            raise ValueError(f"at most {MAX_COLUMNS} columns")
        self.schema = schema
        self.max_rows = max_rows
        self.column_count = len(schema)
        for index, field in enumerate(schema):
            if field.type.bit_width not in (8, 16, 32, 64):
                raise ValueError(f"column {field.name} is not an integer of 1 to 8 bytes")
            self.widths[index] = field.type.byte_width

    def __dealloc__(self):
        for index in range(self.column_count):
            release(self.data[index])

    cdef bint reserve(self, size_t more_rows) noexcept nogil:
        """False at the row limit or when memory has run out."""
        cdef size_t index, needed = self.rows + more_rows
        cdef size_t capacity = min(max(2 * needed, <size_t>MIN_ROWS), self.max_rows)
        cdef void* grown
        if needed > self.max_rows:
            return False
        if needed <= self.capacity:
            return True
        for index in range(self.column_count):
            # A spare word lets `append` store every width as eight bytes.
            grown = reallocate(self.data[index], capacity * self.widths[index] + 8)
            if grown == NULL:
                return False
            self.data[index] = <uint8_t*>grown
        self.capacity = capacity
        return True

    cdef void append(self, const uint64_t* values) noexcept nogil:
        """Adds a reserved row, one value for each column."""
        cdef size_t index, row = self.rows
        for index in range(self.column_count):
            memcpy(self.data[index] + row * self.widths[index], values + index, 8)
        self.rows = row + 1

    def append_row(self, values):
        cdef uint64_t row[MAX_COLUMNS]
        if len(values) != <Py_ssize_t>self.column_count:
            raise ValueError(f"a row has {self.column_count} values")
        for index, value in enumerate(values):
            row[index] = value & 0xffffffffffffffff
        if not self.reserve(1):
            return False
        self.append(row)
        return True

    def to_arrow(self):
        import pyarrow

        self.max_rows = self.rows
        arrays = []
        for index, field in enumerate(self.schema):
            memory = pyarrow.foreign_buffer(<uintptr_t>self.data[index], self.rows * self.widths[index], base=self)
            arrays.append(pyarrow.Array.from_buffers(field.type, self.rows, [None, memory]))
        return pyarrow.RecordBatch.from_arrays(arrays, schema=self.schema)
