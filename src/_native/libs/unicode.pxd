# CPython's character tables. They are constant, so reading them needs no GIL.
from libc.stdint cimport uint32_t


cdef extern from "Python.h" nogil:
    bint is_alphabetic "Py_UNICODE_ISALPHA"(uint32_t point)
    bint is_printable "Py_UNICODE_ISPRINTABLE"(uint32_t point)
