cimport cython
from libc.stdint cimport uint64_t

cpdef enum:
    MAX_UNSEATED = 32  # clients that one thread may be telling that there is no room


@cython.final
cdef class Seats:
    cdef uint64_t count
    cdef uint64_t taken

    cdef bint take(self) noexcept nogil
    cdef void give_back(self) noexcept nogil
