from crucible._native.core.vocabulary cimport Consensus
from crucible._native.engine.job cimport Job


cdef struct Standing:
    Consensus consensus
    size_t expected
    size_t observed
    int latency_winner  # a target, or -1


cdef Standing standing_of(const Job* job, bint compares_content) noexcept nogil
