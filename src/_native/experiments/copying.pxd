cimport cython


@cython.final
@cython.no_gc
cdef class Copier:
    cdef dict copies  # by the identity of the original
    cdef list originals  # kept alive, so that no identity is reused
    cdef size_t size_bytes

    cdef int charge(self, size_t size_bytes) except -1
    cdef object remember(self, object original, object copy)
    cdef object copy(self, object value, int depth)
    cdef object copy_tuple(self, tuple value, int depth)
    cdef object copy_object(self, object value, int depth)
    cdef object copy_by_own_method(self, object value, int depth)
    cdef int vet(self, object value, int depth) except -1
    cdef object rebuild(self, object value, tuple recipe, int depth)


@cython.final
cdef class Arguments:
    cdef readonly tuple positional
    cdef dict named  # None for none
    cdef list shared  # objects that are handed over as they are, wherever they appear; None for none
    cdef readonly size_t size_bytes

    cdef Arguments copy(self)


cdef Arguments snapshot(tuple positional, dict named, list shared)
