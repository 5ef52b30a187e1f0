cimport cython
from libc.stdint cimport uint32_t, uint64_t

from crucible._native.core.buffer cimport Buffer
from crucible._native.core.columns cimport Columns
from crucible._native.core.digest cimport Key
from crucible._native.core.span cimport Span
from crucible._native.core.tally cimport Count, Tally
from crucible._native.core.vocabulary cimport Measure
from crucible._native.engine.job cimport Attempt, Job

cdef enum:
    MAX_UNPOSTED = 128


@cython.final
cdef class Page:
    cdef Columns comparisons
    cdef Columns observations
    cdef Tally rollups
    cdef Count unposted[MAX_UNPOSTED]  # not yet in the rollups
    cdef size_t unposted_count
    cdef Buffer names

    cdef void add(
        self, uint64_t at_us, size_t target, uint64_t operation, Measure measure, uint32_t key, uint64_t path,
        uint64_t amount,
    ) noexcept nogil
    cdef void post(self) noexcept nogil
    cdef rollup_rows(self, uint64_t now_us)
    cdef dict new_names(self)


@cython.final
cdef class Ledger:
    cdef void* page
    cdef Key fingerprint_key
    cdef bint compares_content
    cdef Tally operations
    cdef Tally paths
    cdef int bucket_bits
    cdef uint64_t comparison_count

    cdef uint64_t fingerprint(self, Tally* known, Span name) noexcept nogil
    cdef void count(self, const Attempt* attempt, Measure measure, uint32_t key) noexcept nogil
    cdef void count_observation(self, const Attempt* attempt) noexcept nogil
    cdef void count_differences(self, const Attempt* attempt, Measure measure) noexcept nogil
    cdef void count_result(self, const Attempt* attempt) noexcept nogil
    cdef void write_comparison(self, const Job* job) noexcept nogil
