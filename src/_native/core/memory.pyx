"""The heap, with a count of live blocks so that tests can see a leak. Any thread may call it.

Allocation returns NULL when memory runs out, and every caller handles that.
"""
from libc.stdint cimport uint64_t
from libc.stdlib cimport calloc, free, malloc, realloc

from crucible._native.libs.compiler cimport RELAXED, atomic_add, atomic_load

cdef uint64_t live_blocks = 0


cdef inline void* counted(void* block) noexcept nogil:
    if block != NULL:
        atomic_add(&live_blocks, 1, RELAXED)
    return block


cdef void* allocate(size_t size) noexcept nogil:
    return counted(malloc(size))


cdef void* allocate_zeroed(size_t size) noexcept nogil:
    return counted(calloc(1, size))


cdef void* reallocate(void* block, size_t size) noexcept nogil:
    return allocate(size) if block == NULL else realloc(block, size)


cdef void release(void* block) noexcept nogil:
    if block != NULL:
        atomic_add(&live_blocks, -1, RELAXED)
        free(block)


def live_allocations():
    return atomic_load(&live_blocks, RELAXED)
