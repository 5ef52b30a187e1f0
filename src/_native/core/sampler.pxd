cimport cython
from libc.stdint cimport uint64_t


cdef inline uint64_t next_random(uint64_t* state) noexcept nogil:
    state[0] += 0x9e3779b97f4a7c15ULL
    cdef uint64_t mixed = state[0]
    mixed = (mixed ^ (mixed >> 30)) * 0xbf58476d1ce4e5b9ULL
    mixed = (mixed ^ (mixed >> 27)) * 0x94d049bb133111ebULL
    return mixed ^ (mixed >> 31)


cdef inline uint64_t threshold_of(double ratio) noexcept nogil:
    return <uint64_t>(ratio * (1ULL << 53))


cdef inline bint is_within(uint64_t random, uint64_t threshold) noexcept nogil:
    return random >> 11 < threshold


@cython.final
cdef class Sampler:
    cdef uint64_t state
    cdef uint64_t threshold

    cdef bint take(self) noexcept nogil
