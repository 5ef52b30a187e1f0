cimport cython
from libc.stdint cimport uint64_t


@cython.final
cdef class Sampler:
    cdef uint64_t state
    cdef uint64_t threshold

    cdef bint take(self) noexcept nogil
