"""When each resource was last written, to tell a read that raced a write from a real mismatch.

Serve threads mark it and any thread may ask, without locks. Resources share slots by hash, so the answer can be a
false "yes". That turns a mismatch into an unstable result, and never into a match.
"""
cimport cython

from crucible._native.core.memory cimport allocate_zeroed, release
from crucible._native.libs.compiler cimport ACQUIRE, RELAXED, RELEASE, atomic_add, atomic_load, atomic_store

cdef enum:
    SLOTS = 65536


cdef inline size_t slot_of(const Unit* unit, size_t index) noexcept nogil:
    return (unit.resources[index] ^ unit.resources[index] >> 16) % SLOTS


@cython.final
cdef class WriteClock:
    def __cinit__(self):
        self.slots = <Writes*>allocate_zeroed(SLOTS * sizeof(Writes))
        if self.slots == NULL:
            raise MemoryError

    def __dealloc__(self):
        release(self.slots)

    cdef void began(self, const Unit* write) noexcept nogil:
        cdef size_t index
        for index in range(write.resource_count):
            atomic_add(&self.slots[slot_of(write, index)].in_flight, 1, RELAXED)

    cdef void ended(self, const Unit* write, uint64_t now_ns) noexcept nogil:
        cdef size_t index
        for index in range(write.resource_count):
            atomic_store(&self.slots[slot_of(write, index)].last_ended_at_ns, now_ns, RELAXED)
            atomic_add(&self.slots[slot_of(write, index)].in_flight, -1, RELEASE)

    cdef bint overlapped(self, const Unit* unit, uint64_t since_ns, bint is_in_flight_write) noexcept nogil:
        """Whether another write to what the unit depends on was in flight at any time from `since_ns` until now."""
        if unit.resource_count == 0:
            return False
        cdef Writes* slot = &self.slots[slot_of(unit, 0)]
        return (
            atomic_load(&slot.in_flight, ACQUIRE) > <uint64_t>is_in_flight_write
            or atomic_load(&slot.last_ended_at_ns, RELAXED) > since_ns
        )
