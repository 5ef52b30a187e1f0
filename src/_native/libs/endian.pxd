from libc.stdint cimport uint64_t


cdef extern from "<endian.h>" nogil:
    uint64_t be64toh(uint64_t)
