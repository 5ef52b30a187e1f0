cimport cython
from libc.stdint cimport int64_t, uint64_t

from crucible._native.libs.compiler cimport leading_zeros


cdef inline int precision_bits(int significant_digits) noexcept nogil:
    """log2 of the number of buckets in each power of two, for 1 to 5 digits."""
    cdef uint64_t distinct = 2
    for _ in range(significant_digits):
        distinct *= 10
    return 63 - leading_zeros(distinct - 1)


cdef inline size_t bucket_of(uint64_t value, int bits) noexcept nogil:
    """The index of `value` in HdrHistogram's counts array."""
    cdef int shift = 63 - bits - leading_zeros(value | (1ULL << bits))
    return (<size_t>shift << bits) + (value >> shift)


@cython.final
cdef class Histogram:
    cdef int64_t* counts
    cdef size_t bucket_count
    cdef int bits
    cdef readonly int significant_digits
    cdef readonly int64_t highest
    cdef readonly int64_t total_count

    cdef uint64_t top_of(self, size_t bucket) noexcept
