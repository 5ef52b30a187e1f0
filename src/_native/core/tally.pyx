"""A hash table from a key of three words to a counter.

All zeroes is a valid empty table; whoever embeds one frees it, on one thread. The hash is not keyed, so a key that
comes from traffic must already be a keyed fingerprint.
"""
from libc.string cimport memset

from crucible._native.core.memory cimport allocate_zeroed, reallocate, release

cdef enum:
    MIN_CAPACITY = 64


cdef bint grow(Tally* tally) noexcept nogil:
    cdef size_t index, capacity = max(<size_t>MIN_CAPACITY, 2 * tally.capacity)
    cdef Count* counts = <Count*>reallocate(tally.counts, capacity * sizeof(Count))
    if counts == NULL:
        return False
    tally.counts = counts
    cdef uint32_t* slots = <uint32_t*>allocate_zeroed(capacity * SLOTS_PER_COUNT * sizeof(uint32_t))
    if slots == NULL:
        return False
    release(tally.slots)
    tally.slots = slots
    tally.capacity = capacity
    for index in range(tally.size):
        probe(tally, counts[index].key[0], counts[index].key[1], counts[index].key[2])[0] = index + 1
    return True


cdef uint64_t* tally_insert(Tally* tally, uint64_t first, uint64_t second, uint64_t third) noexcept nogil:
    if tally.size == tally.capacity and not grow(tally):
        return NULL
    cdef uint32_t* slot = probe(tally, first, second, third)
    cdef Count* count = &tally.counts[tally.size]
    count.key[0], count.key[1], count.key[2], count.value = first, second, third, 0
    tally.size += 1
    slot[0] = tally.size
    return &count.value


cdef void tally_free(Tally* tally) noexcept nogil:
    release(tally.counts)
    release(tally.slots)
    memset(tally, 0, sizeof(Tally))
