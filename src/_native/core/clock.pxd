from libc.stdint cimport uint64_t
from posix.time cimport CLOCK_MONOTONIC, CLOCK_REALTIME, clock_gettime, timespec

cdef enum:
    NS_PER_US = 1000
    NS_PER_MS = 1000000
    NS_PER_S = 1000000000


cdef inline uint64_t nanoseconds(const timespec* time) noexcept nogil:
    return <uint64_t>time.tv_sec * NS_PER_S + time.tv_nsec


cdef inline uint64_t monotonic_ns() noexcept nogil:
    cdef timespec time
    clock_gettime(CLOCK_MONOTONIC, &time)
    return nanoseconds(&time)


cdef inline uint64_t wall_ns() noexcept nogil:
    cdef timespec time
    clock_gettime(CLOCK_REALTIME, &time)
    return nanoseconds(&time)


cdef inline uint64_t elapsed(uint64_t start, uint64_t end) noexcept nogil:
    """Never negative: the two may have been read on different threads, or from the kernel's stamps."""
    return end - start if end > start else 0
