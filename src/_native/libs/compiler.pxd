# GCC and Clang builtins.
from libc.stdint cimport int64_t, uint64_t


cdef extern from * nogil:
    enum:
        RELAXED "__ATOMIC_RELAXED"
        ACQUIRE "__ATOMIC_ACQUIRE"
        RELEASE "__ATOMIC_RELEASE"
        SEQ_CST "__ATOMIC_SEQ_CST"

    uint64_t atomic_load "__atomic_load_n"(const uint64_t* cell, int order)
    void atomic_store "__atomic_store_n"(uint64_t* cell, uint64_t value, int order)
    uint64_t atomic_add "__atomic_add_fetch"(uint64_t* cell, int64_t amount, int order)
    uint64_t atomic_exchange "__atomic_exchange_n"(uint64_t* cell, uint64_t value, int order)
    bint atomic_compare_exchange "__atomic_compare_exchange_n"(
        uint64_t* cell, uint64_t* expected, uint64_t value, bint weak, int success_order, int failure_order
    )
    void atomic_fence "__atomic_thread_fence"(int order)
    int leading_zeros "__builtin_clzll"(uint64_t value)
    int trailing_zeros "__builtin_ctzll"(uint64_t value)
