from libc.stdint cimport int64_t

from crucible._native.core.span cimport Span

cdef enum:
    MAX_TOLERANCE_DIGITS = 17  # enough for any double, and few enough for sums in 64 bits


cdef struct Amount:
    int64_t digits
    int64_t exponent


cdef struct Tolerance:
    Amount absolute
    Amount relative


# Roughly where a number lies. Every number that is within tolerance of it has its `value` within `reach`.
cdef struct Estimate:
    double value
    double reach


cdef bint within_tolerance(const Tolerance* tolerance, Span served, Span contender) noexcept nogil
cdef Estimate estimate(const Tolerance* tolerance, Span number) noexcept nogil
