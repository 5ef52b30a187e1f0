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
        self.threshold = threshold_of(ratio)

    cdef bint take(self) noexcept nogil:
        return is_within(next_random(&self.state), self.threshold)

    def sample(self):
        return self.take()
