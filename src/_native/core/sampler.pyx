"""Independent coin flips from SplitMix64, so that no rhythm in the traffic lines up with the sample.

A sampler belongs to one thread.
"""
cimport cython


@cython.final
cdef class Sampler:
    def __cinit__(self, double ratio, uint64_t seed):
        if not 0 < ratio <= 1:
            raise ValueError("a sample ratio is above 0 and at most 1")
        self.state = seed
        self.threshold = <uint64_t>(ratio * (1ULL << 53))

    cdef bint take(self) noexcept nogil:
        self.state += 0x9e3779b97f4a7c15ULL
        cdef uint64_t mixed = self.state
        mixed = (mixed ^ (mixed >> 30)) * 0xbf58476d1ce4e5b9ULL
        mixed = (mixed ^ (mixed >> 27)) * 0x94d049bb133111ebULL
        return (mixed ^ (mixed >> 31)) >> 11 < self.threshold

    def sample(self):
        return self.take()
