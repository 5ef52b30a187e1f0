"""When each resource was last written, and by whom, to tell a read that raced a write from a real mismatch.

Serve threads mark it and any thread may ask, without locks. Resources share slots by hash, so the answer can be a
false "yes". That turns a mismatch into an unstable result, and never into a match.
"""
cimport cython
from libc.stdint cimport UINT32_MAX

from crucible._native.core.memory cimport allocate_zeroed, release
from crucible._native.libs.compiler cimport (
    ACQUIRE, RELAXED, RELEASE, atomic_add, atomic_compare_exchange, atomic_load, atomic_store,
)

cdef enum:
    ANY_WRITE = 65536  # the two slots that follow those of the hashes
    WRITE_OF_EVERYTHING = 65537
    SLOTS = 65538


cdef inline void begin(Writes* slot, uint64_t session) noexcept nogil:
    cdef uint64_t owner, after, before = atomic_load(&slot.in_flight, RELAXED)
    while True:
        owner = session if <uint32_t>before == 0 or before >> 32 == session else NO_SESSION
        after = owner << 32 | <uint32_t>before + 1
        if atomic_compare_exchange(&slot.in_flight, &before, after, True, RELAXED, RELAXED):
            return


cdef inline void end(Writes* slot, uint64_t session, uint64_t now_ns) noexcept nogil:
    cdef uint64_t last_ns = atomic_load(&slot.last_ended_at_ns, RELAXED)
    if atomic_load(&slot.last_session, RELAXED) != session:
        atomic_store(&slot.others_ended_at_ns, last_ns, RELAXED)
        atomic_store(&slot.last_session, session, RELAXED)
    atomic_store(&slot.last_ended_at_ns, max(now_ns, last_ns), RELAXED)
    atomic_add(&slot.in_flight, -1, RELEASE)


cdef inline bint was_written(const Writes* slot, uint64_t session, uint64_t since_ns) noexcept nogil:
    cdef uint64_t in_flight = atomic_load(&slot.in_flight, ACQUIRE)
    if in_flight & UINT32_MAX and (session == NO_SESSION or in_flight >> 32 != session):
        return True
    if session != NO_SESSION and atomic_load(&slot.last_session, RELAXED) == session:
        return atomic_load(&slot.others_ended_at_ns, RELAXED) > since_ns
    return atomic_load(&slot.last_ended_at_ns, RELAXED) > since_ns


cdef bint share_a_resource(const Unit* left, const Unit* right) noexcept nogil:
    cdef size_t one, other
    for one in range(left.resource_count):
        for other in range(right.resource_count):
            if left.resources[one] == right.resources[other]:
                return True
    return left.touches_everything or right.touches_everything


@cython.final
cdef class WriteClock:
    def __cinit__(self):
        self.slots = <Writes*>allocate_zeroed(SLOTS * sizeof(Writes))
        if self.slots == NULL:
            raise MemoryError

    def __dealloc__(self):
        release(self.slots)

    cdef void began(self, const Unit* write, uint32_t session) noexcept nogil:
        cdef size_t index
        begin(&self.slots[<int>ANY_WRITE], session)
        if write.touches_everything:
            begin(&self.slots[<int>WRITE_OF_EVERYTHING], session)
        for index in range(write.resource_count):
            begin(&self.slots[write.resources[index]], session)

    cdef void note_waiting(self, const Unit* write, int change) noexcept nogil:
        cdef size_t index
        for index in range(write.resource_count):
            atomic_add(&self.slots[write.resources[index]].waiting, change, RELEASE)

    cdef bint is_awaited(self, const Unit* unit) noexcept nogil:
        cdef size_t index
        for index in range(unit.dependency_count):
            if atomic_load(&self.slots[unit.resources[index]].waiting, ACQUIRE):
                return True
        return False

    cdef void ended(self, const Unit* write, uint32_t session, uint64_t now_ns) noexcept nogil:
        cdef size_t index
        end(&self.slots[<int>ANY_WRITE], session, now_ns)
        if write.touches_everything:
            end(&self.slots[<int>WRITE_OF_EVERYTHING], session, now_ns)
        for index in range(write.resource_count):
            end(&self.slots[write.resources[index]], session, now_ns)

    cdef bint overlapped(self, const Unit* unit, uint32_t session, uint64_t since_ns) noexcept nogil:
        """Whether a write to what the unit depends on was in flight at any time from `since_ns` until now.

        The writes of `session` do not count, since a server keeps the order of one connection.
        """
        cdef size_t index
        if not was_written(&self.slots[<int>ANY_WRITE], session, since_ns):
            return False
        if unit.touches_everything or was_written(&self.slots[<int>WRITE_OF_EVERYTHING], session, since_ns):
            return True
        for index in range(unit.dependency_count):
            if was_written(&self.slots[unit.resources[index]], session, since_ns):
                return True
        return False
