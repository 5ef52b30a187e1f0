cimport cython
from libc.stdint cimport uint64_t

from crucible._native.core.buffer cimport Buffer
from crucible._native.core.digest cimport Key
from crucible._native.core.span cimport Span
from crucible._native.core.vocabulary cimport Kind, Reason
from crucible._native.engine.inlet cimport Record
from crucible._native.engine.job cimport Attempt, Job
from crucible._native.engine.ledger cimport Ledger
from crucible._native.engine.races cimport WriteClock
from crucible._native.wire.fields.compare cimport Comparer
from crucible._native.wire.fields.tree cimport FieldTree
from crucible._native.wire.protocol cimport Answer, Reader


@cython.final
cdef class Referee:
    cdef Reader reader
    cdef Comparer comparer  # None when only outcomes are compared
    cdef Ledger ledger
    cdef WriteClock writes
    cdef size_t target_count
    cdef size_t decode_limit_bytes
    cdef Key secret
    cdef uint64_t jobs_opened
    cdef FieldTree served_tree
    cdef FieldTree contender_tree
    cdef Buffer served_content
    cdef Buffer contender_content
    cdef Buffer name
    cdef Job* spare_job

    cdef Job* open_job(
        self, const Record* header, Span context, Span request, Span reply, uint64_t wall_offset_ns
    ) noexcept nogil
    cdef void examine_repeat(self, Attempt* attempt) noexcept nogil
    cdef void examine(self, Attempt* attempt, Span reply) noexcept nogil
    cdef void reexamine(self, Attempt* attempt, Span reply) noexcept nogil
    cdef void conclude(self, Attempt* attempt) noexcept nogil
    cdef Job* allocate_job(self, size_t size) noexcept nogil
    cdef void release_job(self, Job* job) noexcept nogil
    cdef void compare(self, Attempt* attempt, Answer answer) noexcept nogil
    cdef void compare_fields(self, Attempt* attempt, Answer* served, Answer* answer, Reason doubt) noexcept nogil
    cdef void note_difference(self, Attempt* attempt, Kind kind, Span path) noexcept nogil


cdef bint could_be_noise(const Attempt* attempt) noexcept nogil
