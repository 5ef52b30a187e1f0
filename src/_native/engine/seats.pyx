"""An interlay's limit on clients, which all its serve threads share without a lock."""
cimport cython

from crucible._native.libs.compiler cimport RELAXED, atomic_add, atomic_compare_exchange, atomic_load, atomic_store


@cython.final
cdef class Seats:
    def __cinit__(self, uint64_t count):
        self.count = count

    def resize(self, uint64_t count):
        """Nobody loses a seat."""
        atomic_store(&self.count, count, RELAXED)

    def occupied(self):
        return atomic_load(&self.taken, RELAXED)

    cdef bint take(self) noexcept nogil:
        cdef uint64_t taken = atomic_load(&self.taken, RELAXED)
        while taken < atomic_load(&self.count, RELAXED):
            if atomic_compare_exchange(&self.taken, &taken, taken + 1, True, RELAXED, RELAXED):
                return True
        return False

    cdef void give_back(self) noexcept nogil:
        atomic_add(&self.taken, -1, RELAXED)
