"""A bounded queue of variable-length records, for many producers and one consumer. Nobody ever waits.

Records come out in the order that they were reserved. Each stands behind a word that is zero until it is committed,
so the consumer zeroes what it has read, which also wipes the payload. The records' pages are mapped twice in a row,
which lets a record run past the end without being split. All positions are offsets.
"""
import mmap as python_mmap
import os

cimport cython
from libc.errno cimport errno
from libc.string cimport memcpy, memset
from posix.mman cimport MAP_FAILED, MAP_FIXED, MAP_SHARED, PROT_READ, PROT_WRITE, mmap, munmap

from crucible._native.core.span cimport span, span_of, to_bytes
from crucible._native.libs.compiler cimport (
    ACQUIRE, RELAXED, RELEASE, atomic_compare_exchange, atomic_load, atomic_store,
)

cdef enum:
    WORD = 8


cdef inline size_t footprint(size_t size) noexcept nogil:
    return WORD + (size + WORD - 1) // WORD * WORD


cdef uint8_t* map_shared(void* address, size_t size, int fd, size_t offset) except NULL:
    cdef int flags = MAP_SHARED if address == NULL else MAP_SHARED | MAP_FIXED
    cdef void* mapped = mmap(address, size, PROT_READ | PROT_WRITE, flags, fd, offset)
    if mapped == MAP_FAILED:
        raise OSError(errno, os.strerror(errno))
    return <uint8_t*>mapped


cdef size_t ring_capacity(size_t at_least) except 0:
    """Rounds up to a power of two, and to a page."""
    cdef size_t capacity = python_mmap.PAGESIZE
    while capacity < at_least:
        capacity *= 2
    return capacity


cdef uint8_t* map_ring(int fd, size_t front_bytes, size_t capacity) except NULL:
    """Maps a file's front once, and the rest of it twice in a row. The caller unmaps all three as one."""
    cdef uint8_t* mapping = map_shared(NULL, front_bytes + 2 * capacity, fd, 0)
    try:
        map_shared(mapping + front_bytes + capacity, capacity, fd, front_bytes)
    except OSError:
        munmap(mapping, front_bytes + 2 * capacity)
        raise
    return mapping


@cython.final
cdef class Ring:
    def __cinit__(self, size_t capacity):
        cdef size_t page = python_mmap.PAGESIZE
        self.capacity = ring_capacity(capacity)
        self.mapped_bytes = page + 2 * self.capacity
        fd = os.memfd_create("crucible-ring")
        try:
            os.ftruncate(fd, page + self.capacity)
            self.mapping = map_ring(fd, page, self.capacity)
        finally:
            os.close(fd)
        self.cursors = <Cursors*>self.mapping
        self.records = self.mapping + page

    def __dealloc__(self):
        if self.mapping != NULL:
            munmap(self.mapping, self.mapped_bytes)

    cdef uint8_t* reserve(self, size_t size) noexcept nogil:
        """Room for one record, aligned to a word, or NULL when the ring is full."""
        cdef uint64_t start = atomic_load(&self.cursors.reserved, RELAXED)
        cdef uint64_t end
        while True:
            end = start + footprint(size)
            if end > atomic_load(&self.cursors.consumed, ACQUIRE) + self.capacity:
                return NULL
            if atomic_compare_exchange(&self.cursors.reserved, &start, end, True, RELAXED, RELAXED):
                return self.records + (start & (self.capacity - 1)) + WORD

    cdef void commit(self, uint8_t* record, size_t size) noexcept nogil:
        atomic_store(<uint64_t*>(record - WORD), size + 1, RELEASE)

    cdef Span peek(self) noexcept nogil:
        """The oldest record, which the consumer may change in place. Its data is NULL when there is none."""
        cdef uint8_t* slot = self.records + (self.cursors.consumed & (self.capacity - 1))
        cdef uint64_t committed = atomic_load(<uint64_t*>slot, ACQUIRE)
        return span(slot + WORD, committed - 1) if committed else span(NULL, 0)

    cdef void pop(self, Span record) noexcept nogil:
        memset(<uint8_t*>record.data - WORD, 0, footprint(record.size))
        atomic_store(&self.cursors.consumed, self.cursors.consumed + footprint(record.size), RELEASE)

    cdef size_t used_bytes(self) noexcept nogil:
        cdef uint64_t consumed = atomic_load(&self.cursors.consumed, ACQUIRE)
        return atomic_load(&self.cursors.reserved, RELAXED) - consumed

    def put_nowait(self, bytes record not None):
        """False when the ring is full."""
        cdef Span view = span_of(record)
        cdef uint8_t* room
        with nogil:
            room = self.reserve(view.size)
            if room != NULL:
                memcpy(room, view.data, view.size)
                self.commit(room, view.size)
        return room != NULL

    def get_nowait(self):
        cdef Span view = self.peek()
        if view.data == NULL:
            return None
        record = to_bytes(view)
        self.pop(view)
        return record
