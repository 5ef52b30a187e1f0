cimport cython
from libc.stdint cimport uint32_t, uint64_t

from crucible._native.core.span cimport Span
from crucible._native.core.vocabulary cimport MAX_CONTENDERS, Measure
from crucible._native.engine.inlet cimport Record
from crucible._native.engine.job cimport Job
from crucible._native.engine.ledger cimport Page
from crucible._native.engine.referee cimport Referee


@cython.final
cdef class Intake:
    cdef void* reactor
    cdef Referee referee
    cdef tuple lane_owners
    cdef void* lanes[MAX_CONTENDERS]
    cdef size_t lane_count
    cdef bint has_mirror

    cdef Job* open_job(self, const Record* record, Span context, Span request, Span reply) noexcept nogil
    cdef void accept(self, const Record* record, Span context, Span request, Span reply) noexcept nogil
    cdef void count(self, Measure measure, uint32_t key, uint64_t amount) noexcept nogil
    cdef void count_on(self, Page page, Measure measure, uint32_t key, uint64_t amount) noexcept nogil
