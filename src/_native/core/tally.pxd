from libc.stdint cimport uint32_t, uint64_t

cdef enum:
    SLOTS_PER_COUNT = 4


cdef struct Count:
    uint64_t key[3]
    uint64_t value


cdef struct Tally:
    Count* counts  # in the order of first use
    uint32_t* slots  # 1 + an index into counts, or 0
    size_t size
    size_t capacity


cdef uint64_t* tally_insert(Tally* tally, uint64_t first, uint64_t second, uint64_t third) noexcept nogil
cdef void tally_free(Tally* tally) noexcept nogil


cdef inline uint32_t* probe(Tally* tally, uint64_t first, uint64_t second, uint64_t third) noexcept nogil:
    """The slot that holds the key, or the empty one where it belongs."""
    cdef uint64_t mixed = (first + second * 0xbf58476d1ce4e5b9ULL + third) * 0x94d049bb133111ebULL
    cdef size_t mask = tally.capacity * SLOTS_PER_COUNT - 1
    cdef size_t index = ((mixed ^ (mixed >> 32)) * 0x9e3779b97f4a7c15ULL) >> 32 & mask
    cdef Count* count
    while tally.slots[index]:
        count = &tally.counts[tally.slots[index] - 1]
        if count.key[0] == first and count.key[1] == second and count.key[2] == third:
            break
        index = (index + 1) & mask
    return &tally.slots[index]


cdef inline uint64_t* tally_cell(
    Tally* tally, uint64_t first, uint64_t second, uint64_t third, size_t limit
) noexcept nogil:
    """The key's counter, valid until the next call. A new key starts at 0, or gets NULL once there are `limit` keys."""
    cdef uint32_t slot = probe(tally, first, second, third)[0] if tally.capacity else 0
    if slot:
        return &tally.counts[slot - 1].value
    return tally_insert(tally, first, second, third) if tally.size < limit else NULL
