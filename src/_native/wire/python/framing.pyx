"""Frames calls and their results. Every call is a read. The wire has no state, so any thread may call it."""
cimport cython

from crucible._native.core.span cimport Span
from crucible._native.core.vocabulary cimport ACCESS_READ
from crucible._native.wire.protocol cimport BEGAN, ENDED, UNPAIRED, Unit, Wire
from crucible._native.wire.python.format cimport RETURNED, RETURNED_OPAQUE, take_sized


@cython.final
cdef class PythonWire(Wire):
    def __cinit__(self):
        self.batch_units = 1

    cdef int scan_request(self, void* state, Span* input, Unit* unit) noexcept nogil:
        cdef Span request
        if not take_sized(input, &request):
            return 0
        unit.access = ACCESS_READ
        return BEGAN | ENDED

    cdef int scan_reply(self, void* state, Span* input, Unit* unit) noexcept nogil:
        """Notes the reply's Ending in the unit."""
        cdef Span reply
        if not take_sized(input, &reply):
            return 0
        if unit == NULL or reply.size < 2 or not RETURNED <= reply.data[0] <= RETURNED_OPAQUE:
            return UNPAIRED
        unit.note = reply.data[0]
        return ENDED
