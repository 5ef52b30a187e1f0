from libc.stdint cimport uint32_t, uint64_t


cdef struct Count:
    uint64_t key[3]
    uint64_t value


cdef struct Tally:
    Count* counts  # in the order of first use
    uint32_t* slots  # 1 + an index into counts, or 0
    size_t size
    size_t capacity


cdef uint64_t* tally_cell(Tally* tally, uint64_t first, uint64_t second, uint64_t third, size_t limit) noexcept nogil
cdef void tally_free(Tally* tally) noexcept nogil
